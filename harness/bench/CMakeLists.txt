# tenon-bench, the benchmark program.
find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A separate target, because the loops that measure the machine need full optimization.
file(GLOB machine_sources CONFIGURE_DEPENDS machine/*.cpp)
add_library(tenon_machine STATIC ${machine_sources})
target_link_libraries(tenon_machine
    PUBLIC tenon_datasets tenon_harness_common PkgConfig::HWLOC PRIVATE OpenMP::OpenMP_CXX)

# An object library, so that the tests can link the same program with test doubles.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp results/*.c suites/*.c)
list(REMOVE_ITEM sources ${machine_sources})
add_library(tenon_bench OBJECT ${sources})
target_link_libraries(tenon_bench PUBLIC tenon_machine ${CMAKE_DL_LIBS} PRIVATE tenon_commit OpenMP::OpenMP_CXX)
target_include_directories(tenon_bench SYSTEM PRIVATE ${TENON_XXHASH_INCLUDE_DIR})
target_link_libraries(tenon_bench PUBLIC benchmark::benchmark PkgConfig::JEMALLOC)
# Only one-line callbacks run inside the timed region, so favour compile time.
target_compile_options(tenon_bench PRIVATE -O1)
# Parsing the standard library would otherwise take most of each file's compile time.
foreach(header IN ITEMS algorithm chrono cmath filesystem format fstream functional map memory
                        optional print ranges span sstream string vector)
    target_precompile_headers(tenon_bench PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()
# Its C files use #embed, and older ccache releases do not notice a change to an embedded file.
set_target_properties(tenon_bench PROPERTIES C_COMPILER_LAUNCHER "")

string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
set(kernel_flags "$<JOIN:$<FILTER:$<TARGET_PROPERTY:tenon_static,COMPILE_OPTIONS>,EXCLUDE,^-W>, >")
string(REPLACE "\"" "\\\"" c_flags "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${config}}")
set_property(SOURCE results/run_metadata.cpp PROPERTY COMPILE_DEFINITIONS
    TENON_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
    TENON_COMPILER_FLAGS="${CMAKE_BUILD_TYPE} ${c_flags} ${kernel_flags}")

add_executable(tenon-bench)
target_link_libraries(tenon-bench PRIVATE tenon_bench)
set_target_properties(tenon-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
