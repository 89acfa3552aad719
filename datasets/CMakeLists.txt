find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
add_library(tenon_datasets STATIC ${sources})
target_include_directories(tenon_datasets PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CSV_INCLUDE_DIR})
target_include_directories(tenon_datasets SYSTEM PRIVATE ${TENON_XXHASH_INCLUDE_DIR})
target_link_libraries(tenon_datasets PUBLIC tenon::static PRIVATE OpenMP::OpenMP_C ${CSV_LIBRARY} m)
