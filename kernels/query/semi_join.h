/* The last step before planning, for joins of key arrays and of tables alike. */
#pragma once

#include "planner/planner.h"
#include "primitives/deduplicate.h"

/* A semi or anti join on keys alone needs each right key once. `right_keys` is the column that
 * `request` points to. */
static inline void tn_deduplicate_right_side(tn_join_request *request, tn_key_column *right_keys) {
    if (!tn_allows_deduplication(request) || !tn_deduplicate_keys(request->job, right_keys)) return;
    tn_record_fast_path(request->job, "distinct_right");
    request->valid_row_counts[TN_RIGHT] = right_keys->row_count;
}
