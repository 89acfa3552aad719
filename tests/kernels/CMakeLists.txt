add_library(join_test_support STATIC support/reference.c support/sides.c support/variants.c)
target_link_libraries(join_test_support PUBLIC tenon::tenon test_support)

foreach(name IN ITEMS before_main join_memory join_plans join_properties join_skew)
    tenon_add_test(${name} SOURCES test_${name}.c LIBRARIES join_test_support)
endforeach()

# These reach below the public API.
foreach(name IN ITEMS number_loops os range_loops simd)
    tenon_add_test(${name} SOURCES test_${name}.c LIBRARIES tenon_objects)
endforeach()

add_library(table_test_support STATIC support/tables.c)
target_link_libraries(table_test_support PUBLIC tenon_objects test_support)
# Test tables leave out the fields that they do not need.
target_compile_options(table_test_support PUBLIC -Wno-missing-field-initializers)

foreach(name IN ITEMS conditions equivalent_conditions join_many join_stream prepared_joins result_budget result_memory
                      table_contents table_export table_import table_union traffic)
    tenon_add_test(${name} SOURCES test_${name}.c LIBRARIES table_test_support)
endforeach()

tenon_add_run(join_stream_at_scale slow COMMAND test_join_stream *_at_scale)

add_executable(test_large_results test_large_results.c)
target_link_libraries(test_large_results PRIVATE table_test_support tenon_objects)
tenon_add_run(large_results slow COMMAND test_large_results)

add_library(call_test_support STATIC support/calls.c support/entry_points.c)
target_link_libraries(call_test_support PUBLIC table_test_support join_test_support)

foreach(name IN ITEMS hash_regions join_arguments low_memory_plans threads)
    tenon_add_test(${name} SOURCES test_${name}.c LIBRARIES call_test_support tenon_objects)
endforeach()
set_tests_properties(threads PROPERTIES COST 10) # among the longest, so it starts early
tenon_add_run(threads_at_scale slow COMMAND test_threads *_at_scale)
foreach(setting IN ITEMS OMP_THREAD_LIMIT=2 OMP_DYNAMIC=true)
    string(REGEX REPLACE "=.*" "" variable ${setting})
    tenon_add_run(threads_under_${variable} c ENVIRONMENT ${setting} COMMAND test_threads *granted)
endforeach()

add_executable(planted_errors planted_errors.c)
target_link_libraries(planted_errors PRIVATE tenon_objects)
add_dependencies(tenon_c_tests planted_errors)
if(TENON_SANITIZE MATCHES address)
    foreach(error IN ITEMS block_overrun block_underrun block_use_after_free arena_overrun
                           arena_use_after_free buffer_overrun)
        tenon_add_run(planted_${error} c COMMAND planted_errors ${error})
        set_tests_properties(planted_${error} PROPERTIES
            PASS_REGULAR_EXPRESSION "about to write.*AddressSanitizer: use-after-poison")
    endforeach()
endif()

# These need GNU ld's --wrap, and /proc.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    tenon_add_test(faults SOURCES test_faults.c LIBRARIES call_test_support tenon_objects)
    set_tests_properties(faults PROPERTIES COST 20)
    target_link_options(test_faults PRIVATE LINKER:--wrap=tn_arena_allocate,--wrap=tn_arena_copy_string)
    tenon_add_run(faults_at_scale slow COMMAND test_faults *_at_scale)
    tenon_add_test(pool SOURCES test_pool.c LIBRARIES tenon_objects)
    target_link_options(test_pool PRIVATE LINKER:--wrap=tn_os_get_numa_node)
    tenon_add_test(large_teams SOURCES test_large_teams.c LIBRARIES call_test_support tenon_objects)
    target_link_options(test_large_teams PRIVATE LINKER:--wrap=tn_run_tasks,--wrap=tn_parallel_for)
    tenon_add_run(large_teams_at_scale slow COMMAND test_large_teams *_at_scale)
    # Sanitizers reserve terabytes of address space, and QEMU ignores the limit.
    if(NOT TENON_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
        tenon_add_test(address_limit SOURCES test_address_limit.c LIBRARIES join_test_support)
        target_compile_options(test_address_limit PRIVATE -Wno-missing-field-initializers)
    endif()
endif()
