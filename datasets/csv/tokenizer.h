/* Splits CSV text into rows of fields, without copying or modifying the fields. */
#pragma once

#include "datasets/support/error.h"
#include "datasets/support/string_view.h"

/* Valid only during the callback, except for the fields' bytes, which belong to the source. */
typedef struct tenon_csv_row {
    /* A field is quoted if and only if it contains the delimiter, a quote or a line end. */
    const tenon_string_view *fields;
    size_t field_count;
    size_t padding; /* the number of empty fields appended to a short row */
    size_t line;    /* the row's first line, from 1 */
    size_t chunk;
    bool is_unterminated; /* the source ends without a line end */
    /* The row without its line end; empty if the row has redundant quotes or padding. */
    tenon_string_view raw;
    tenon_error *error; /* for a callback that fails; private to the thread */
    struct tenon_csv_tokenizer *tokenizer;
} tenon_csv_row;

static inline bool tenon_csv_is_quoted(tenon_string_view field) {
    return field.size > 0 && field.bytes[0] == '"';
}

/* Removes the outer quotes. Inner quotes stay doubled. */
static inline tenon_string_view tenon_csv_strip_quotes(tenon_string_view field) {
    const size_t quote_bytes = tenon_csv_is_quoted(field);
    const tenon_string_view content = {field.bytes + quote_bytes, field.size - 2 * quote_bytes};
    return content;
}

/* Replaces a quoted `field` by its value. Call it through tenon_csv_get_value(). */
TENON_DATASETS_API bool tenon_csv_unquote(const tenon_csv_row *row, tenon_string_view *field);

/* Gets a field's unquoted value, which is valid until the next call. Returns false, with
 * `row->error` set, if out of memory. */
static inline bool tenon_csv_get_value(const tenon_csv_row *row, size_t column,
                                       tenon_string_view *value) {
    *value = row->fields[column];
    return !tenon_csv_is_quoted(*value) || tenon_csv_unquote(row, value);
}

typedef enum tenon_csv_action {
    TENON_CSV_CONTINUE,
    TENON_CSV_STOP,
    TENON_CSV_FAIL, /* the callback has set the row's error */
} tenon_csv_action;

typedef tenon_csv_action (*tenon_csv_callback)(void *state, const tenon_csv_row *row);

typedef struct tenon_csv_source {
    const char *path; /* for error messages */
    tenon_string_view text;
    char delimiter;
    size_t chunk, lines_before; /* nonzero if `text` starts in the middle of its file */
    size_t min_field_count;     /* shorter rows are padded */
} tenon_csv_source;

/* Calls `callback` for each row, skipping empty lines. Lines end in LF, CRLF or CR. */
TENON_DATASETS_API bool tenon_csv_tokenize(const tenon_csv_source *source,
                                           tenon_csv_callback callback, void *state,
                                           tenon_error *error);

/* A blank field contains only whitespace. */
size_t tenon_csv_count_nonblank_fields(const tenon_csv_row *row);

/* Returns the field count without trailing blank fields. */
size_t tenon_csv_get_trimmed_field_count(const tenon_csv_row *row);

/* Whether the byte at `offset` is the last byte of a line end. */
static inline bool tenon_is_line_end(tenon_string_view text, size_t offset) {
    return text.bytes[offset] == '\n' ||
           (text.bytes[offset] == '\r' &&
            (offset + 1 == text.size || text.bytes[offset + 1] != '\n'));
}

/* Counts the line ends in the byte range [start, end). */
size_t tenon_count_lines(tenon_string_view text, size_t start, size_t end);
