# `cpack` makes a .deb, which depends on the system's libraries, and an archive, which bundles them.
# Both bundle the compiler's libstdc++, as the system's may be too old for tenon-bench.
set(bundle_directory ${CMAKE_INSTALL_LIBDIR}/tenon)
file(RELATIVE_PATH programs_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(program IN ITEMS tenon-bench tenon_cli)
    set_property(TARGET ${program} APPEND PROPERTY
                 INSTALL_RPATH $ORIGIN/${programs_to_libraries}/tenon)
    # Otherwise CMake pads the built program's path with empty entries: the working directory.
    set_target_properties(${program} PROPERTIES
        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
    # RPATH, unlike RUNPATH, also applies to the bundled libraries' own dependencies.
    target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

# std::format converts bfloat16 through a helper that Debian 12's libgcc_s lacks. Naming libgcc.a
# first links the helpers statically, and leaves the unwinder shared.
target_link_libraries(tenon-bench PRIVATE gcc)

set(system_directory /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
foreach(component IN ITEMS bundle cxx_runtime)
    install(CODE "
        set(programs \"$<TARGET_FILE:tenon-bench>\" \"$<TARGET_FILE:tenon_cli>\")
        set(library_directory \"\${CMAKE_INSTALL_PREFIX}/${bundle_directory}\")
        set(notice_directory \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/bundled\")
        set(system_directory \"${system_directory}\")
        set(strip \"${CMAKE_STRIP}\")
        set(compiler \"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\")
        include(\"${CMAKE_CURRENT_LIST_DIR}/bundle.cmake\")"
        COMPONENT ${component} EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_options.cmake)
set(CPACK_PACKAGE_CONTACT Tenon CACHE STRING "The maintainer field of the .deb")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION "The C library with its headers, tenon-bench, and the tenon program.")
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Searched first, so that the dependency is on Debian's libgomp even if the compiler has its own.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${system_directory})
# CPack's own shlibs file would offer the private libstdc++ to other packages too.
set(control ${PROJECT_BINARY_DIR}/debian)
get_target_property(soversion tenon_shared SOVERSION)
file(WRITE ${control}/shlibs "libtenon ${soversion} tenon (= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
include(CPack)
