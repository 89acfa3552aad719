find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tenon_cli ${sources})
target_compile_definitions(tenon_cli PRIVATE _GNU_SOURCE) # O_TMPFILE, tdestroy()
target_link_libraries(tenon_cli PRIVATE tenon_datasets OpenMP::OpenMP_C Threads::Threads m)
set_target_properties(tenon_cli PROPERTIES
    OUTPUT_NAME tenon RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
