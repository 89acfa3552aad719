/* Additive summaries of sets of rows, and their grouping by key id. */
#pragma once

#include "datasets/oracle/digest.h"
#include "datasets/table/key_ids.h"

/* A set of one side's rows: the row count in the low half and the sum of weights in the high half.
 * Addition gives the union of disjoint sets, because a row count never exceeds 32 bits. */
typedef uint64_t tenon_row_aggregate;

static inline tenon_row_aggregate tenon_aggregate_label(tenon_side side, uint32_t row) {
    return (uint64_t)tenon_get_row_weight(side, row) << 32 | 1;
}

static inline uint32_t tenon_get_row_count(tenon_row_aggregate aggregate) {
    return (uint32_t)aggregate;
}

static inline uint32_t tenon_get_weight_sum(tenon_row_aggregate aggregate) {
    return (uint32_t)(aggregate >> 32);
}

/* The values that identify a side's rows in a digest. */
typedef struct tenon_labels {
    tenon_side side;
    uint32_t *fingerprints; /* null for row numbers */
} tenon_labels;

static inline uint32_t tenon_get_label(tenon_labels labels, size_t row) {
    return labels.fingerprints ? labels.fingerprints[row] : (uint32_t)row;
}

static inline tenon_row_aggregate tenon_aggregate_row(tenon_labels labels, size_t row) {
    return tenon_aggregate_label(labels.side, tenon_get_label(labels, row));
}

/* Returns a new array of one aggregate per id, including the null id; null if out of memory. */
tenon_row_aggregate *tenon_aggregate_by_id(const tenon_key_ids *column, tenon_labels labels);
