/* CSV output: fields, between which the caller writes delimiters and line ends, and file names. */
#pragma once

#include "datasets/support/error.h"
#include "datasets/support/string_view.h"

#include <stdio.h>

/* Writes one string field, quoted if necessary. To prevent formula injection, a string that starts
 * with = + - or @ gets a leading apostrophe, so write numbers with fprintf() instead. Returns false
 * if the write fails. */
TENON_DATASETS_API bool tenon_csv_write_text(FILE *file, const char *text);

/* Copies `value` to `output`, quoted only if it contains the delimiter, a quote or a line end.
 * Returns the end of the output. */
TENON_DATASETS_API char *tenon_csv_encode_field(char *output, tenon_string_view value,
                                                char delimiter);

/* An upper bound on the bytes that tenon_csv_encode_field() writes. */
static inline size_t tenon_csv_get_max_field_bytes(tenon_string_view value) {
    return 2 * value.size + 2;
}

/* Returns the delimiter that the extension implies in any case, such as a tab for .tsv, or 0. */
char tenon_csv_get_implied_delimiter(const char *path);

/* Fails if the extension names a compression or a format other than delimited text; with
 * `is_comma_only`, also if it implies another delimiter. */
TENON_DATASETS_API bool tenon_csv_check_output_path(const char *path, bool is_comma_only,
                                                    tenon_error *error);
