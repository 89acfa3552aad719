/* Loads a whole file, pipe or standard input into memory. */
#pragma once

#include "datasets/support/error.h"
#include "datasets/support/string_view.h"

typedef struct tenon_text_file {
    const char *name;       /* for messages */
    tenon_string_view text; /* without a byte-order mark */
    char *memory;
    size_t mapped_bytes; /* 0 if `memory` is from malloc */
} tenon_text_file;

/* The path "-" is standard input. If `encoding` is not null, the text is converted to UTF-8;
 * otherwise it is not validated. After a failure there is nothing to close. */
bool tenon_text_file_open(const char *path, const char *encoding, tenon_text_file *file,
                          tenon_error *error);

void tenon_text_file_close(tenon_text_file *file);

tenon_string_view tenon_strip_byte_order_mark(tenon_string_view text);

/* Returns the length of the longest prefix that is valid UTF-8 and contains no NUL. */
size_t tenon_get_valid_utf8_length(tenon_string_view text);
