# Run at every build: writes the commit of SOURCE_DIR to HEADER, touching it only if that changed.
set(commit "")
if(EXISTS ${SOURCE_DIR}/.git)
    execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                    WORKING_DIRECTORY ${SOURCE_DIR} OUTPUT_VARIABLE commit
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
file(CONFIGURE OUTPUT ${HEADER} CONTENT "#define TENON_COMMIT \"${commit}\"\n")
