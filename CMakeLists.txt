cmake_minimum_required(VERSION 4.4)
project(tenon VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "SIMD, multithreaded join kernels and the benchmark that measures them")

include(cmake/compiler.cmake)
tenon_require_compiler(C)

option(TENON_BUILD_PROGRAMS "Build the programs as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_INSTALL "Install the library and the programs" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_PYTHON "Build the Python extension" OFF)
option(TENON_WERROR "Treat compiler warnings as errors" OFF)
set(TENON_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Not compile features of the targets, which would impose these standards on their consumers.
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # no source uses modules
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${TENON_WERROR}>:-Werror>)
if(TENON_SANITIZE)
    add_compile_options(-fsanitize=${TENON_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=${TENON_SANITIZE})
endif()

find_package(OpenMP REQUIRED COMPONENTS C)

add_subdirectory(kernels)

if(TENON_BUILD_PROGRAMS)
    enable_language(CXX)
    tenon_require_compiler(CXX)
    tenon_require_cxx_library()
endif()

if(TENON_BUILD_PROGRAMS OR TENON_BUILD_PYTHON)
    add_subdirectory(datasets)
    add_subdirectory(harness)
endif()

if(TENON_INSTALL)
    include(cmake/install.cmake)
    if(PROJECT_IS_TOP_LEVEL AND TENON_BUILD_PROGRAMS)
        include(cmake/packages.cmake)
    endif()
endif()

if(TENON_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
