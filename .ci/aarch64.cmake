# Cross-compiles with Clang 22, and runs the tests under QEMU. `.ci/run aarch64` prepares the
# sysroot, of Debian's arm64 packages, and GCC 16's runtime libraries.
cmake_path(SET sysroot NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/arm64-sysroot)
cmake_path(SET gcc_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/arm64-gcc)
file(GLOB gcc_directory ${gcc_prefix}/lib/gcc/*/*)
set(debian_libraries ${sysroot}/usr/lib/aarch64-linux-gnu)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${sysroot})
set(CMAKE_LINKER_TYPE LLD)
set(flags --target=aarch64-linux-gnu --gcc-install-dir=${gcc_directory})
set(CMAKE_C_COMPILER clang-22 ${flags})
set(CMAKE_CXX_COMPILER clang++-22 ${flags})

foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${sysroot})
set(ENV{PKG_CONFIG_LIBDIR} ${debian_libraries}/pkgconfig)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${sysroot} -E LD_LIBRARY_PATH=${gcc_prefix}/lib)
