/* A data frame: a reference-counted table in Arrow's layout, built column by column and exported
 * without copying. */
#pragma once

#include "datasets/support/error.h"
#include "datasets/support/string_view.h"

#include <tenon/arrow.h>
#include <tenon/join.h>

/* A column owns all that it points to. */
typedef struct tenon_column {
    char *name;
    char format[16]; /* the Arrow format string */
    size_t rows;
    size_t width;      /* bytes per value; 0 for strings and for bit-packed booleans */
    void *values;      /* the bytes of strings, or the 32-bit indices of a dictionary column */
    int64_t *offsets;  /* of strings */
    uint8_t *validity; /* null if no row is null */
    struct tenon_column *dictionary;
} tenon_column;

typedef struct tenon_frame {
    size_t rows, column_count;
    tenon_column *columns;
    size_t reference_count;
} tenon_frame;

/* Creates a frame for up to `capacity` columns. Returns null if out of memory. */
tenon_frame *tenon_frame_create(size_t row_count, size_t capacity);

/* Increments the reference count. */
tenon_frame *tenon_frame_retain(tenon_frame *frame);

/* Decrements the reference count; each export holds a reference too. Ignores null. */
void tenon_frame_release(tenon_frame *frame);

/* Adds a column that has no values yet. Null if out of memory. */
tenon_column *tenon_frame_add_column(tenon_frame *frame, const char *name);

/* Gives a column a fixed-width type and returns its uninitialised values. Null if out of memory
 * or `column` is null. */
void *tenon_column_allocate(tenon_column *column, const char *format, size_t width);

constexpr int TENON_FORMAT_BUFFER_BYTES = 128;

/* Returns a row's string, optionally using `buffer`. It is called concurrently, twice per row. */
typedef tenon_string_view (*tenon_row_formatter)(const void *state, size_t row, char *buffer);

/* Fills a string column. Returns false if out of memory or if `column` is null. */
bool tenon_column_fill_strings(tenon_column *column, tenon_row_formatter formatter,
                               const void *state);

static inline bool tenon_test_bit(const void *bits, size_t index) {
    return ((const uint8_t *)bits)[index / 8] >> (index % 8) & 1;
}

static inline bool tenon_column_is_null(const tenon_column *column, size_t row) {
    return column->validity && !tenon_test_bit(column->validity, row);
}

/* A column of 32- or 64-bit integers, as keys that borrow its memory. */
static inline tenon_keys tenon_column_get_keys(const tenon_column *column) {
    const tenon_keys keys = {column->values, column->validity, column->rows,
                             (unsigned)column->width * 8};
    return keys;
}

/* Returns the bytes of a string or fixed-width value. */
static inline tenon_string_view tenon_column_get_bytes(const tenon_column *column, size_t row) {
    const size_t start = column->offsets ? (size_t)column->offsets[row] : row * column->width;
    const size_t end = column->offsets ? (size_t)column->offsets[row + 1] : start + column->width;
    const tenon_string_view bytes = {(const char *)column->values + start, end - start};
    return bytes;
}

/* Also accepts a boolean column, whose values become "0" and "1". */
static inline tenon_string_view tenon_column_get_value(const tenon_column *column, size_t row) {
    if (column->format[0] != 'b') return tenon_column_get_bytes(column, row);
    return tenon_make_view(tenon_test_bit(column->values, row) ? "1" : "0");
}

/* Exports at most `row_count` rows from the start, as a struct array that shares the frame's memory
 * and keeps it alive. False, with nothing to release, if out of memory. */
TENON_DATASETS_API bool tenon_frame_export(tenon_frame *frame, uint64_t row_count,
                                           struct ArrowSchema *schema, struct ArrowArray *array);

/* The same rows as a stream of batches of `chunk_rows`, or of one batch if that is 0. */
TENON_DATASETS_API bool tenon_frame_stream(tenon_frame *frame, uint64_t row_count,
                                           uint64_t chunk_rows, struct ArrowArrayStream *stream);
