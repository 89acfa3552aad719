/* Passes in-memory tables to the library without copying them. */
#pragma once

#include "datasets/table/frame.h"

#include <tenon/tenon.h>

/* A query with its inputs, which hold only the compared columns. */
typedef struct cli_join {
    tenon_context *context;
    tenon_frame *frames[2];
    tenon_query query;
} cli_join;

/* Returns a view of `row_count` rows from `first_row`, or NULL on failure. */
static inline tenon_table *cli_import_rows(tenon_context *context, tenon_frame *frame,
                                           size_t first_row, size_t row_count) {
    struct ArrowSchema schema;
    struct ArrowArray array;
    if (!tenon_frame_export(frame, first_row + row_count, &schema, &array)) return nullptr;
    array.offset = (int64_t)first_row;
    array.length = (int64_t)row_count;
    tenon_table *table;
    return tenon_table_from_batch(context, &schema, &array, &table) == TENON_OK ? table : nullptr;
}

/* Returns the error of the last library call or function in this file. */
static inline const char *cli_get_error_message(const tenon_context *context) {
    const char *message = tenon_context_message(context);
    return *message ? message : "out of memory";
}

/* Joins `row_count` left rows, from `first_row`, with all right rows. */
static inline tenon_status cli_join_slice(const cli_join *join, size_t first_row, size_t row_count,
                                          tenon_result *result) {
    tenon_frame *const *frames = join->frames;
    tenon_table *left = cli_import_rows(join->context, frames[0], first_row, row_count);
    tenon_table *right =
        left ? cli_import_rows(join->context, frames[1], 0, frames[1]->rows) : nullptr;
    const tenon_status status =
        right ? tenon_join(join->context, left, right, &join->query, result) : TENON_ERROR_MEMORY;
    tenon_table_free(left);
    tenon_table_free(right);
    return status;
}
