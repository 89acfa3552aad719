cmake_minimum_required(VERSION 4.4)
project(fetched LANGUAGES C)

set(CMAKE_C_STANDARD 11)
add_compile_definitions(REQUIRE_2011_STANDARD)

include(FetchContent)
FetchContent_Declare(tenon GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(tenon)

add_executable(consumer ../consumer.c)
target_link_libraries(consumer PRIVATE tenon::tenon)
install(TARGETS consumer)
