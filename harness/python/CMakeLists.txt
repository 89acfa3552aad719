find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

function(add_extension target name)
    Python_add_library(${target} MODULE ${ARGN})
    # The stable ABI: one binary serves Python 3.11 and every later version.
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name} SUFFIX .abi3.so C_VISIBILITY_PRESET hidden)
    install(TARGETS ${target} LIBRARY DESTINATION tenon COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

add_extension(tenon_python _native native/arguments.c native/call.c native/column_streams.c
    native/join_stream.c native/module.c)
target_link_libraries(tenon_python PRIVATE tenon_objects)

add_extension(tenon_python_datasets _datasets native/datasets.c)
target_link_libraries(tenon_python_datasets PRIVATE tenon_datasets tenon_harness_common tenon_commit)
add_dependencies(tenon_python tenon_python_datasets)

add_extension(tenon_python_statistics _statistics native/statistics.c)
target_link_libraries(tenon_python_statistics PRIVATE tenon_harness_common)
add_dependencies(tenon_python tenon_python_statistics)
