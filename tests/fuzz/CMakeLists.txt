# Every build compiles the targets, so that they stay up to date. Only tests/fuzz/run links them.
option(TENON_FUZZ "Link the fuzz targets with Clang's libFuzzer" OFF)

# add_fuzz_target(NAME FILE LIBRARY...)
function(add_fuzz_target name source)
    if(TENON_FUZZ)
        add_executable(fuzz_${name} ${source})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${source})
    endif()
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(fuzz_${name} PRIVATE _GNU_SOURCE=1) # for memfd_create
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

add_fuzz_target(condition condition.c table_test_support)
add_fuzz_target(csv_tables csv_tables.c tenon_datasets OpenMP::OpenMP_C)
add_fuzz_target(csv_tokens csv_tokens.c tenon_datasets)

add_fuzz_target(cli cli.c tenon_datasets OpenMP::OpenMP_C)
if(TENON_FUZZ)
    get_target_property(sources tenon_cli SOURCES)
    list(FILTER sources EXCLUDE REGEX "/(main|generate[a-z_]*)\\.c$")
    target_sources(fuzz_cli PRIVATE ${sources})
endif()

# The rest of tenon-bench parses nothing, and takes minutes to compile with sanitizers.
set(bench_parsers options/expansion.cpp options/option_table.cpp options/options.cpp
    suites/builtin_suites.c suites/suite.cpp support/strings.cpp)
list(TRANSFORM bench_parsers PREPEND ${PROJECT_SOURCE_DIR}/harness/bench/)
if(TENON_FUZZ)
    add_library(bench_parsers STATIC ${bench_parsers})
    target_link_libraries(bench_parsers PUBLIC tenon_machine)
else()
    add_library(bench_parsers ALIAS tenon_machine)
endif()
add_fuzz_target(bench_options bench_options.cpp bench_parsers)
add_fuzz_target(bench_suite bench_suite.cpp bench_parsers)
