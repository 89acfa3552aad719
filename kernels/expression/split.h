/* Classifies the conjuncts of a condition by how a join can evaluate them, and splits ORs. */
#pragma once

#include "expression/derive.h"

/* The equalities and inequalities include derived terms. */
typedef struct tn_split {
    tn_conjunction terms;          /* every conjunct, without derived terms */
    tn_conjunction equalities;     /* one side's value equals the other's */
    tn_conjunction inequalities;   /* <, <=, > or >= between the sides' values */
    tn_conjunction residual_terms; /* any other term that reads both sides */
    tn_conjunction filters[2];     /* by side; constant terms count as left */

    /* For a branch of an OR: the preceding branches, whose pairs are already in the result. */
    tn_conjunction excluded_rows[2]; /* by side: those that read only that side */
    tn_conjunction excluded_pairs;
    size_t join_count; /* as in tn_branches; 0 for the whole condition */
} tn_split;

bool tn_split_condition(tn_job *job, tn_expression *expression, tn_split *split);

/* Returns the derived term that is equivalent to `term`, or 0. */
uint32_t tn_find_equivalent_term(const tn_node *nodes, uint32_t term);

/* An OR among a condition's terms, as one condition for each of its branches. */
typedef struct tn_branches {
    uint32_t *roots;
    size_t count;
    size_t one_sided_counts[2]; /* by side: the leading branches, which read only that side */
    tn_conjunction shared;      /* the condition's other terms */
    const tn_split *parent;     /* the condition, which may itself be a branch */
    size_t join_count;          /* the product of `count` and those of the enclosing ORs */
} tn_branches;

/* Chooses the most selective OR among those in which no branch needs a nested loop. `out->count` is
 * 0 if there is none. Unless `is_required`, skips an OR that has an equivalent derived term. */
bool tn_find_branches(const tn_evaluation *evaluation, const tn_split *split, bool is_required,
                      tn_branches *out);

/* Classifies the conjuncts of branch number `branch` together with the shared terms. */
bool tn_split_branch(tn_job *job, tn_node *nodes, const tn_branches *branches, size_t branch,
                     tn_split *out);
