/* A file's rows in the output dialect, addressed by row index. A row that needs no change points
 * into the file's buffer; any other is re-encoded once, however often it is joined. */
#pragma once

#include "datasets/csv/reader.h"

#include <stdint.h>

constexpr size_t CLI_PADDING_BYTES = 32; /* readable past the end of any row */
constexpr int CLI_DIRECTORY_SHIFT = 8;

/* A row is split into segments only where the result needs it: at the start and the end of each run
 * of adjacent columns. A segment includes one byte for the delimiter that follows it. */
typedef struct __attribute__((packed, aligned(4))) cli_row {
    const char *bytes;
    uint32_t ends[]; /* of each segment */
} cli_row;

typedef struct cli_chunk {
    alignas(64) char *rows; /* written by one thread */
    size_t first_row, row_count;
    struct cli_page *pages;
    size_t free_bytes; /* in the newest page */
} cli_chunk;

typedef struct cli_row_store {
    const tenon_csv_file *file;
    char delimiter;          /* of the output */
    size_t *segment_indices; /* for each column, and for the row's end: the segments before it */
    size_t *segment_ends;    /* the column that follows each segment */
    size_t segment_count, stride, row_count;
    cli_chunk *chunks;
    const cli_chunk **directory; /* the chunk of every 2^CLI_DIRECTORY_SHIFT-th row */
} cli_row_store;

/* is_boundary[i] is set if a run starts or ends before column i, or at the row's end.
 * Free the rows even on failure. */
bool cli_row_store_init(cli_row_store *rows, const tenon_csv_file *file, char delimiter,
                        const bool *is_boundary);

/* The reader's row callback, whose state is the store. Afterwards, call cli_row_store_finish(). */
tenon_csv_action cli_row_store_append(void *state, const tenon_csv_row *row);

/* Returns false if memory runs out. */
bool cli_row_store_finish(cli_row_store *rows);

void cli_row_store_free(cli_row_store *rows);

static inline const cli_row *cli_row_store_get_row(const cli_row_store *rows, size_t row_index) {
    const cli_chunk *chunk = rows->directory[row_index >> CLI_DIRECTORY_SHIFT];
    while (row_index - chunk->first_row >= chunk->row_count) chunk++;
    return (const cli_row *)(chunk->rows + (row_index - chunk->first_row) * rows->stride);
}
