# Enables only C++, to test that the package does not require the C language.
cmake_minimum_required(VERSION 4.4)
project(installed LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 11)
add_compile_definitions(REQUIRE_2011_STANDARD)

find_package(tenon 0.1 REQUIRED)
set_source_files_properties(../consumer.c PROPERTIES LANGUAGE CXX)
foreach(library IN ITEMS tenon static)
    add_executable(with_${library} ../consumer.c)
    target_link_libraries(with_${library} PRIVATE tenon::${library})
endforeach()
