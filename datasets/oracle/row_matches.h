/* Finds each row's matches: by a sweep over sorted endpoints in an interval-overlap join, or by the
 * reference evaluator under any condition. Index 0 is the left side; `row_matches` starts as zeros.
 */
#pragma once

#include "datasets/oracle/reference.h"
#include "datasets/oracle/row_aggregate.h"

/* The non-empty interval [start, end). */
typedef struct tenon_span {
    uint64_t start, end;
} tenon_span;

typedef tenon_span (*tenon_span_getter)(const tenon_frame *table, size_t row);

/* Adds, or subtracts, the pairs of rows whose spans overlap. */
typedef struct tenon_overlap_term {
    tenon_span_getter left, right;
    bool subtracts;
} tenon_overlap_term;

typedef struct tenon_oracle_side {
    const tenon_frame *table;
    tenon_labels labels;
    tenon_row_aggregate *row_matches; /* for each row, the aggregate of the rows that match it */
} tenon_oracle_side;

/* Adds one term to both sides' `row_matches`. Returns false if out of memory. */
bool tenon_add_overlaps(const tenon_overlap_term *term, const tenon_oracle_side *left,
                        const tenon_oracle_side *right);

/* If the tables are small, finds the matches of every row and sets `*is_complete`. Otherwise it
 * chooses `sample` and finds the matches of the sampled rows. Returns false if out of memory. */
bool tenon_find_reference_matches(const tenon_reference *reference,
                                  const tenon_oracle_side sides[2], tenon_row_sample *sample,
                                  bool *is_complete);
