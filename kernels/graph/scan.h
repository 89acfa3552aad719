/* Scans one table's rows with a sequence of predicates, each on the survivors of the one before. */
#pragma once

#include "expression/evaluate.h"
#include "graph/row_set.h"
#include "primitives/key_filter.h"

/* Either a key filter on `column`, or terms of the scan's condition. */
typedef struct tn_predicate {
    const tn_column *column;
    tn_key_filter filter;
    tn_conjunction terms;
    double cost;      /* per row, relative to comparing an integer with a constant */
    double pass_rate; /* in a sample */
} tn_predicate;

typedef struct tn_scan {
    const tenon_table *table;
    const tn_evaluation *evaluation; /* with the table on the left; null if there are no terms. The
                                        caller validates its dictionaries. */
    tn_predicate *predicates;
    size_t predicate_count;
} tn_scan;

/* Whether key filters can read `column`: it stores integers of 4 or 8 bytes. */
bool tn_is_integer_column(const tn_column *column);

/* Loads such a column's values in ascending `rows`, sign-extended. A null's value is arbitrary. */
void tn_load_integers(const tenon_table *table, const tn_column *column, tn_rows rows,
                      size_t row_count, int64_t *out);

/* Writes those of up to TN_BATCH_ROWS ascending rows that pass the scan's `predicates`, and returns
 * their number. `out` needs padding, and must not overlap the input. */
size_t tn_apply_predicates(const tn_scan *scan, tn_span predicates, tn_worker *worker, tn_rows rows,
                           size_t row_count, uint32_t *out);

/* Orders the predicates by cost and pass rate, and replaces `rows` by those that pass them all. */
bool tn_run_scan(tn_job *job, tn_scan *scan, tn_row_set *rows);
