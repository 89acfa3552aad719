add_library(dataset_checks STATIC checks.c)
target_link_libraries(dataset_checks PUBLIC tenon_datasets test_support OpenMP::OpenMP_C m)

foreach(topic csv csv_chunks distribution generate key_patterns oracle star tables)
    tenon_add_test(datasets_${topic} SOURCES test_${topic}.c LIBRARIES dataset_checks)
endforeach()

# This test includes kernel internals, to check that its keys still target their hash and samples.
tenon_add_test(datasets_cliffs SOURCES test_cliffs.c LIBRARIES dataset_checks)
target_include_directories(test_datasets_cliffs PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
