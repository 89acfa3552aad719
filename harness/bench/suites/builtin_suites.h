/* The suite files of this directory, embedded in the program. #embed is standard only in C. */
#pragma once

typedef struct tenon_builtin_suite {
    const char *name, *source;
} tenon_builtin_suite;

/* Terminated by an entry whose name is null. */
extern const tenon_builtin_suite tenon_builtin_suites[];
