# CPack reads this once for each kind of package.
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_directory)
if(CPACK_GENERATOR STREQUAL TGZ)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_directory} tenon bundle /)
else()
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_directory} tenon cxx_runtime /)
endif()
