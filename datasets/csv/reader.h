/* Reads a CSV file as rows of string fields under named columns. open.c finds the dialect and the
 * header, and reader.c iterates over the rows. */
#pragma once

#include "datasets/csv/chunks.h"
#include "datasets/csv/text_file.h"

/* How to treat rows that are probably not data: units, totals or a repeated header. */
typedef enum tenon_extra_rows {
    TENON_EXTRA_KEEP,
    TENON_EXTRA_SKIP,
    TENON_EXTRA_REJECT
} tenon_extra_rows;

typedef struct tenon_csv_options {
    bool no_header;           /* the data starts on line 1, and the columns are _c0, _c1, ... */
    const char *known_column; /* optional: a name that distinguishes the header from a title */
    const char *encoding;     /* an iconv name; null for UTF-8 */
    tenon_extra_rows extra_rows;
    size_t chunk_bytes; /* 0 for TENON_CSV_CHUNK_BYTES */
} tenon_csv_options;

typedef struct tenon_csv_file {
    tenon_csv_source source;
    char **names; /* trimmed */
    size_t column_count;
    bool is_column_count_final; /* empty trailing columns have been dropped */
    bool has_title;             /* nonblank rows above the header were skipped */
    size_t header_field_count;  /* exceeds `column_count` if the header ends in a delimiter */
    size_t header_line;         /* 0 if there is no header */
    tenon_extra_rows extra_rows;
    size_t units_line, footer_line; /* 0 if absent, or if extra rows are kept */
    size_t chunk_count;
    tenon_csv_boundary *boundaries; /* `chunk_count` + 1 elements */
    tenon_text_file contents;
} tenon_csv_file;

/* Opens a file, a pipe or standard input ("-"), and reads its header. After a failure there is
 * nothing to close. An open file may be replaced by a rename, but must not be truncated. */
bool tenon_csv_open(const char *path, tenon_csv_options options, tenon_csv_file *file,
                    tenon_error *error);

void tenon_csv_close(tenon_csv_file *file);

/* Fails if `name` is ambiguous, or if it is unknown, in which case it suggests similar names. */
bool tenon_csv_find_column(const tenon_csv_file *file, const char *name, size_t *column,
                           tenon_error *error);

/* Calls `callback` on this thread for each nonblank row below the header, in order. Each row has
 * one field per column: a short row is padded, and a long or truncated row is an error. */
bool tenon_csv_read_rows(const tenon_csv_file *file, tenon_csv_callback callback, void *state,
                         tenon_error *error);

/* `row` is called concurrently for different chunks, and in order within a chunk. It returns
 * TENON_CSV_CONTINUE, or TENON_CSV_FAIL after setting the row's error. */
typedef struct tenon_csv_sink {
    tenon_csv_callback row;
    void *state;
} tenon_csv_sink;

/* The parallel form of tenon_csv_read_rows(). It reports the first error in file order. */
bool tenon_csv_read_parallel(const tenon_csv_file *file, tenon_csv_sink sink, tenon_error *error);

/* Returns the first line of a row. It rereads the file, so use it only for error messages. */
size_t tenon_csv_find_row_line(const tenon_csv_file *file, size_t row);

/* Detects a row of units below the header, and a footer of totals or a Markdown code fence, by the
 * heuristics of docs/csv.md. Sets `units_line`, `footer_line` and `extra_rows` of `file`. */
bool tenon_csv_find_extra_rows(tenon_csv_file *file, tenon_csv_options options, tenon_error *error);

constexpr size_t TENON_CSV_SAMPLE_ROWS = 100;

/* A sample of 1 MiB or more needs only a tenth of the rows. */
static inline bool tenon_csv_is_sample_complete(size_t row_count, size_t byte_count) {
    return row_count >= (byte_count < 1 << 20 ? TENON_CSV_SAMPLE_ROWS : TENON_CSV_SAMPLE_ROWS / 10);
}

typedef struct tenon_csv_dialect {
    char delimiter;
    size_t header_line; /* below any title; 0 if the text has no rows */
} tenon_csv_dialect;

/* Examines a sample of the first rows. `known_column` is as in tenon_csv_options. */
tenon_csv_dialect tenon_csv_detect_dialect(tenon_string_view text, const char *known_column);
