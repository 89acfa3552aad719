/* The parser of suite files (docs/suites.md), for tenon-bench and tenon-peers. */
#pragma once

#include "datasets/support/error.h"

#include <stddef.h>

enum { TENON_MAX_SUITE_TOKENS = 512 };

/* The caller sets `cursor` to the file's contents, which the reader tokenizes in place. */
typedef struct tenon_suite_reader {
    char *cursor; /* null after the last line */
    size_t line_number;
    bool has_version;
    const char *comment; /* of the current line */
    /* The tokens of the latest --defaults line, then those of the current line's sweep, if any. */
    const char *tokens[TENON_MAX_SUITE_TOKENS];
    size_t default_count, token_count;
} tenon_suite_reader;

TENON_DATASETS_API bool tenon_read_suite_line(tenon_suite_reader *reader, tenon_error *error);
