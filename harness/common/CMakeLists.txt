# What tenon-bench and tenon-peers share. It is plain C, because the wheel builds it.
add_library(tenon_harness_common STATIC cpu_generation.c machine.c statistics.c suite_reader.c)
target_include_directories(tenon_harness_common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(tenon_harness_common PRIVATE _GNU_SOURCE=1) # for sched_getaffinity
target_link_libraries(tenon_harness_common PRIVATE tenon_datasets tenon::static OpenMP::OpenMP_C m)
