find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/main.c)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA)

# tenon_add_run(NAME LABEL [ENVIRONMENT setting...] COMMAND program argument...): a test of CTest's.
# One labelled `slow` runs only under `ctest -C slow`.
function(tenon_add_run name label)
    cmake_parse_arguments(RUN "" "" "ENVIRONMENT;COMMAND" ${ARGN})
    if(label STREQUAL "slow")
        list(APPEND RUN_COMMAND CONFIGURATIONS slow)
    endif()
    add_test(NAME ${name} COMMAND ${RUN_COMMAND})
    # Tests use more threads than there are cores, where spinning at a barrier wastes seconds.
    list(APPEND RUN_ENVIRONMENT OMP_WAIT_POLICY=passive)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${RUN_ENVIRONMENT}" LABELS ${label})
endfunction()

add_custom_target(tenon_c_tests) # the programs that CTest runs

# tenon_add_test(NAME SOURCES file... LIBRARIES target...): one cmocka program, run by CTest.
function(tenon_add_test name)
    cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(test_${name} ${TEST_SOURCES})
    target_link_libraries(test_${name} PRIVATE test_support ${TEST_LIBRARIES})
    tenon_add_run(${name} c COMMAND test_${name})
    add_dependencies(tenon_c_tests test_${name})
endfunction()

if(TENON_BUILD_PROGRAMS)
    add_subdirectory(bench)
    add_subdirectory(datasets)
endif()

add_subdirectory(kernels)

if(TENON_BUILD_PROGRAMS)
    add_subdirectory(fuzz)
endif()

# The multithreaded tests, which the `races` preset builds and runs under ThreadSanitizer.
add_custom_target(tenon_race_tests)
foreach(name IN ITEMS threads datasets_csv_chunks datasets_generate datasets_oracle hash_regions
                      join_memory join_plans join_skew pool prepared_joins table_export table_union)
    if(TARGET test_${name})
        add_dependencies(tenon_race_tests test_${name})
        get_target_property(directory test_${name} BINARY_DIR)
        set_property(TEST ${name} DIRECTORY ${directory} APPEND PROPERTY LABELS races)
    endif()
endforeach()
