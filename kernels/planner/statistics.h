/* Estimates from samples: statistics of key columns, and the selectivity of terms. */
#pragma once

#include "expression/split.h"
#include "primitives/key_column.h"

typedef struct tn_key_statistics {
    size_t working_set_keys; /* keys that cover nearly all rows; under skew, fewer than all keys */
    bool is_sorted;
    size_t mean_run_length; /* of adjacent rows with equal keys */
} tn_key_statistics;

bool tn_sample_key_statistics(tn_job *job, const tn_key_column *keys, tn_key_statistics *out);

/* The expected number of rows that have the key of a random row. */
double tn_estimate_rows_per_key(tn_job *job, const tn_key_column *keys);

/* The expected number of matches of a random probe row. It scans all of `build`, because a key that
 * is frequent in `probe` may be missing from a sample of `build`. */
double tn_estimate_matches_per_row(tn_job *job, const tn_key_column *build,
                                   const tn_key_column *probe);

/* Whether the branches together keep too many of the pairs that `inequalities` alone would keep. */
bool tn_has_unselective_branches(const tn_evaluation *evaluation, const tn_branches *branches,
                                 tn_conjunction inequalities);

/* Whether `inequalities` only approximate the condition, and keep too many pairs to test. */
bool tn_has_unselective_approximate_bounds(const tn_evaluation *evaluation,
                                           tn_conjunction inequalities);
