/* The projection: resolves a query's `select` list to the columns of the join's result. */
#pragma once

#include "arrow/column_names.h"

typedef struct tn_selection_request {
    const tenon_table *tables[2];
    const tenon_query *query;
    const size_t (*using_keys)[2]; /* in a USING join, each key's column index on each side */
    size_t using_key_count;
} tn_selection_request;

constexpr size_t TN_MAX_TABLES = 64;

/* from[i], unless NULL, is a column of the selection's tables[table_indices[i]]. Both are set only
 * for a merged key, which takes the first table's row or, if that is missing, the second's. */
typedef struct tn_selected_column {
    tn_column column; /* the name and type in the result */
    const tn_column *from[2];
    size_t table_indices[2];
} tn_selected_column;

typedef struct tn_selection {
    const tenon_table *const *tables; /* those that no column uses may be NULL */
    size_t table_count, column_count;
    tn_selected_column columns[];
} tn_selection;

/* Result rows, as one row number per table. TENON_NO_ROW is a missing row. */
typedef struct tn_row_tuples {
    const uint32_t *const *rows; /* by table; may be NULL for a table that no column uses */
    size_t row_count;
} tn_row_tuples;

/* Allocates an empty selection from scratch memory. It borrows `tables`. */
tn_selection *tn_allocate_selection(tn_job *job, const tenon_table *const *tables,
                                    size_t table_count, size_t column_capacity);

/* Allocates from scratch memory. Fails on an unresolved name or an unsupported column type.
 * Both `from` and the selection's tables are indexed by side. */
const tn_selection *tn_select_columns(tn_job *job, const tn_selection_request *request);

/* The mean size of a result row, estimated from a sample of the tables' chunks. */
size_t tn_estimate_row_bytes(const tn_selection *selection);

/* The bytes that gathering `batches` would allocate for values and strings. String lengths come
 * from every `stride`-th row, so a stride of 1 is exact. */
double tn_measure_gather(const tn_selection *selection, const tenon_batch *batches,
                         size_t batch_count, size_t stride);

/* Whether that gather stays within the memory limit. Sets `*bytes` to its size: an estimate if it
 * fits, and otherwise exact. */
bool tn_check_gather_fits(tn_job *job, const tn_selection *selection, const tenon_batch *batches,
                          size_t batch_count, double *bytes);

static inline bool tn_has_right_columns(tenon_join_type type) {
    return type != TENON_JOIN_LEFT_SEMI && type != TENON_JOIN_LEFT_ANTI;
}
