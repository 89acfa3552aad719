# Stops the configuration unless the compiler of `language` is GCC 16, Clang 22 or a later one.
function(tenon_require_compiler language)
    set(minimum_GNU 16)
    set(minimum_Clang 22)
    set(id ${CMAKE_${language}_COMPILER_ID})
    set(version ${CMAKE_${language}_COMPILER_VERSION})
    if(NOT DEFINED minimum_${id} OR version VERSION_LESS "${minimum_${id}}")
        message(FATAL_ERROR
            "Tenon needs GCC ${minimum_GNU} or Clang ${minimum_Clang}, or a later version, but "
            "${CMAKE_${language}_COMPILER} is ${id} ${version}. Set CC and CXX to a newer compiler, "
            "and delete ${CMAKE_BINARY_DIR}/CMakeCache.txt, which records the old one.")
    endif()
endfunction()

# Clang uses the C++ library of whichever GCC it finds, and that may be older than Clang.
function(tenon_require_cxx_library)
    try_compile(is_supported SOURCE_FROM_CONTENT library.cpp
        "#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= 16);\nint main() {}\n" NO_CACHE)
    if(NOT is_supported)
        message(FATAL_ERROR
            "Tenon's programs need the libstdc++ of GCC 16 or later, but ${CMAKE_CXX_COMPILER} uses "
            "another C++ library. With Clang, add --gcc-install-dir=DIRECTORY to CMAKE_CXX_FLAGS, "
            "where DIRECTORY holds GCC 16's libgcc.a.")
    endif()
endfunction()
