/* Predicate derivation: finds equalities and inequalities that a condition implies and that an
 * index can evaluate, with one side in each operand. `left.a - right.b < 5` implies
 * `left.a < right.b + 5`.
 *
 * A derived term is stored after the condition's root, and linked to the term that implies it. Only
 * its operands are ever evaluated. That term is still tested unless an index covers an equivalent
 * derived term. */
#pragma once

#include "expression/tree.h"

/* Converts a bound expression to negation normal form, and appends the derived terms. */
bool tn_derive_terms(tn_job *job, tn_expression *expression);

static inline bool tn_has_unbounded_rows(const tn_node *term, tn_side side) {
    return term->derivation &&
           (term->derivation->unbounded_if[side].count || term->derivation->overflow_is_unbounded);
}

/* Whether a null operand can pass the inequality, as in `t < hi OR hi IS NULL`. */
static inline bool tn_accepts_nulls(const tn_node *term) {
    return term->derivation && (term->derivation->unbounded_if[TN_LEFT].count ||
                                term->derivation->unbounded_if[TN_RIGHT].count);
}

/* Derives terms from `comparison` with each side's summands in one operand, if it is linear.
 * Exact values are added in a type that cannot overflow. Floating-point values get an error margin,
 * so that the derived term accepts at least the pairs that `comparison` does. */
void tn_separate_sides(tn_job *job, tn_expression *expression, uint32_t comparison);

/* Whether comparison `a` implies the non-strict form of inequality `b` because they differ only in
 * added constants, as `x < y` implies `x - y <= 5`. Unless `allows_rounding`, the result is false
 * for floating-point comparisons and for constants that a double cannot add exactly. */
bool tn_implies_inequality(const tn_node *nodes, uint32_t a, uint32_t b, bool allows_rounding);
