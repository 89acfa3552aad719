# Run at install time: copies libraries that `programs` load to `library_directory`, and their
# licence notices, which Debian's packages hold, to `notice_directory`. The component `cxx_runtime`
# copies only libstdc++. `system_directory` holds Debian's libraries; `compiler` names the compiler.
find_program(dpkg_query dpkg-query REQUIRED)

# Sets `result` to the Debian package that owns `path`, or to "" if none does.
function(find_owner result path)
    # dpkg may know a file in /usr/lib by its name in /lib.
    string(REGEX REPLACE "^/usr" "" path ${path})
    execute_process(COMMAND ${dpkg_query} --search *${path} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX REPLACE ":.*" "" package "${owner}")
    set(${result} "${package}" PARENT_SCOPE)
endfunction()

# The compiler's runtime libraries may belong to no package. Debian's library of the same soname is
# another version of the same source, under the same licence.
function(install_notice library soname)
    find_owner(package ${library})
    if(package)
        execute_process(COMMAND ${dpkg_query} --show
                        "--showformat=apt-get source \${source:Package}=\${source:Version}\n"
                        ${package} OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
    else()
        find_owner(package ${system_directory}/${soname})
        set(source "${soname} is not Debian's build. It came with ${compiler}.\n")
    endif()
    if(NOT package)
        message(FATAL_ERROR "Cannot bundle ${library}: no installed Debian package provides "
                            "${soname} and its licence notice. Install the one that does.")
    endif()
    set(directory ${notice_directory}/${package})
    set(notice /usr/share/doc/${package}/copyright)

    # A notice refers to the common licences instead of quoting them.
    file(READ ${notice} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" licences "${text}")
    list(REMOVE_DUPLICATES licences)
    file(INSTALL ${notice} ${licences} DESTINATION ${directory} FOLLOW_SYMLINK_CHAIN)
    file(WRITE $ENV{DESTDIR}${directory}/source "${source}")
endfunction()

# The C runtime stays the system's, because it must match the dynamic loader.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s)\\.so")
if(CMAKE_INSTALL_COMPONENT STREQUAL "cxx_runtime")
    list(FILTER libraries INCLUDE REGEX "/libstdc\\+\\+\\.so")
endif()
foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    file(REAL_PATH ${library} library)
    file(INSTALL ${library} TYPE FILE DESTINATION ${library_directory} RENAME ${soname})
    if(CMAKE_INSTALL_DO_STRIP)
        execute_process(COMMAND ${strip} --strip-debug $ENV{DESTDIR}${library_directory}/${soname}
                        COMMAND_ERROR_IS_FATAL ANY)
    endif()
    install_notice(${library} ${soname})
endforeach()
