/* Chooses the inequalities that the range index evaluates. */
#pragma once

#include "expression/split.h"

/* An inequality, as a bound that each probe row sets on a value of the build side. */
typedef struct tn_bound {
    bool is_present, is_lower, is_strict;
    tn_side build_side;
    uint32_t term, build_operand, probe_operand;
} tn_bound;

/* Up to two bounds on the build side's sort key, and one on a second value, such as the ends of
 * intervals that are sorted by their starts. */
typedef struct tn_bounds {
    tn_bound sorted[2], secondary;
} tn_bounds;

/* Requires at least one inequality. If the index cannot evaluate them all, chooses the most
 * selective ones on a sample of pairs. */
bool tn_choose_bounds(const tn_evaluation *evaluation, tn_conjunction inequalities,
                      tn_side build_side, tn_bounds *out);

/* Estimates, with an upward bias, the fraction of all pairs that satisfy the chosen bounds. */
double tn_estimate_bounds_selectivity(const tn_evaluation *evaluation, tn_conjunction inequalities,
                                      tn_side build_side);

static inline bool tn_bounds_cover_term(const tn_bounds *bounds, uint32_t term) {
    return (bounds->sorted[0].is_present && bounds->sorted[0].term == term) ||
           (bounds->sorted[1].is_present && bounds->sorted[1].term == term) ||
           (bounds->secondary.is_present && bounds->secondary.term == term);
}
