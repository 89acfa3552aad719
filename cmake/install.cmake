# The install rules. Every path is relative, so the prefix is relocatable.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The static library needs the OpenMP runtime that it was compiled for, whichever compiler links it.
list(TRANSFORM OpenMP_C_LIB_NAMES PREPEND -l OUTPUT_VARIABLE runtime_flags)
list(JOIN runtime_flags " " static_flags)
foreach(flag IN LISTS runtime_flags)
    target_link_libraries(tenon_static INTERFACE $<INSTALL_INTERFACE:${flag}>)
endforeach()

set_target_properties(tenon_shared PROPERTIES EXPORT_NAME tenon)
set_target_properties(tenon_static PROPERTIES EXPORT_NAME static)
install(TARGETS tenon_shared tenon_static EXPORT tenon
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY kernels/include/tenon TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
install(EXPORT tenon NAMESPACE tenon:: FILE tenonConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH pkgconfig_to_include
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TENON_BUILD_PROGRAMS)
    install(TARGETS tenon-bench tenon_cli)
    install(FILES harness/bench/plugin/tenon_plugin.h TYPE INCLUDE)
endif()
