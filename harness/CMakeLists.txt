# harness/commit.h, for the programs that record what they measured. They include it with its
# folder, so that no commit.h that an earlier build left elsewhere can stand in for it.
set(commit_header ${CMAKE_CURRENT_BINARY_DIR}/commit.h)
add_custom_target(tenon_commit_header BYPRODUCTS ${commit_header} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DHEADER=${commit_header}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake)
add_library(tenon_commit INTERFACE)
target_include_directories(tenon_commit INTERFACE ${PROJECT_BINARY_DIR})
add_dependencies(tenon_commit tenon_commit_header)

add_subdirectory(common)

if(TENON_BUILD_PROGRAMS)
    add_subdirectory(bench)
    add_subdirectory(cli)
endif()

if(TENON_BUILD_PYTHON)
    add_subdirectory(python)
endif()
