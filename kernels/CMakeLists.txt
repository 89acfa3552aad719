find_package(Threads REQUIRED)
find_path(TENON_XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # used header-only

file(GLOB sources CONFIGURE_DEPENDS */*.c strategy/range/*.c)
add_library(tenon_objects OBJECT ${sources} simd/isa/scalar.c)
target_include_directories(tenon_objects PUBLIC include .)
target_include_directories(tenon_objects SYSTEM PRIVATE ${TENON_XXHASH_INCLUDE_DIR})
target_compile_definitions(tenon_objects PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon_objects PUBLIC OpenMP::OpenMP_C Threads::Threads)
set_target_properties(tenon_objects PROPERTIES C_VISIBILITY_PRESET hidden)

# Only these files are compiled for more than the baseline CPU; dispatch.c picks one at run time.
# SLP vectorisation is off because it makes the unrolled hash probes spill registers.
set_source_files_properties(simd/isa/scalar.c PROPERTIES
    COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(tenon_objects PRIVATE simd/isa/avx2.c simd/isa/avx512.c)
    set_source_files_properties(simd/isa/avx2.c PROPERTIES
        COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2;-mpopcnt;-fno-tree-slp-vectorize")
    set_source_files_properties(simd/isa/avx512.c PROPERTIES COMPILE_OPTIONS
        "-mavx512bw;-mavx512dq;-mavx512vl;-mprefer-vector-width=512;-mbmi;-mbmi2;-mpopcnt;-fno-tree-slp-vectorize")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_sources(tenon_objects PRIVATE simd/isa/neon.c)
    set_source_files_properties(simd/isa/neon.c PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
endif()

foreach(kind IN ITEMS static shared)
    string(TOUPPER ${kind} type)
    add_library(tenon_${kind} ${type} $<TARGET_OBJECTS:tenon_objects>)
    target_include_directories(tenon_${kind} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(tenon_${kind} PRIVATE
        $<BUILD_INTERFACE:OpenMP::OpenMP_C> $<BUILD_INTERFACE:Threads::Threads>)
    set_target_properties(tenon_${kind} PROPERTIES OUTPUT_NAME tenon)
endforeach()
# Before 1.0, a minor release may change the ABI.
set_target_properties(tenon_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# tenon::tenon is static unless BUILD_SHARED_LIBS is set, so executables need no libtenon.so.
add_library(tenon::static ALIAS tenon_static)
if(BUILD_SHARED_LIBS)
    add_library(tenon::tenon ALIAS tenon_shared)
else()
    add_library(tenon::tenon ALIAS tenon_static)
endif()
