/* Structural operations on the nodes of an expression. */
#pragma once

#include "expression/evaluate.h"

/* Applies De Morgan's laws to `node` if it is a negated AND or OR. */
void tn_push_negation_down(tn_node *nodes, tn_node *node);

/* Appends to `out` the operands of the chain of `connective` nodes at `root`. Returns false if
 * `out->count` would exceed `capacity`. */
bool tn_flatten_chain(tn_node *nodes, uint32_t root, tn_operation connective, tn_conjunction *out,
                      size_t capacity);

/* Whether two subtrees compute the same value, before its conversion for their parents. */
bool tn_is_same_value(const tn_node *nodes, uint32_t a, uint32_t b);

/* tn_is_same_value(), and both subtrees have the same conversion. */
static inline bool tn_is_same_operand(const tn_node *nodes, uint32_t a, uint32_t b) {
    return nodes[a].target_type == nodes[b].target_type && nodes[a].factor == nodes[b].factor &&
           tn_is_same_value(nodes, a, b);
}

/* Whether `term` compares one side's value with the other's. */
static inline bool tn_compares_sides(const tn_node *nodes, const tn_node *term) {
    return term->operation == TN_COMPARE && term->sides == TN_BOTH_SIDES &&
           nodes[term->operands[0]].sides != TN_BOTH_SIDES &&
           nodes[term->operands[1]].sides != TN_BOTH_SIDES;
}

/* Returns the operand that reads `side`, for a term that satisfies tn_compares_sides(). */
static inline uint32_t tn_get_side_operand(const tn_node *nodes, uint32_t term, tn_side side) {
    return nodes[term].operands[nodes[nodes[term].operands[0]].sides != 1U << side];
}

/* Appends `node` and returns its index, or 0 if allocation fails. May move expression->nodes. */
uint32_t tn_append_node(tn_job *job, tn_expression *expression, tn_node node);

/* Both build a condition that is not bound yet. The connective's operands are the last two
 * subtrees. */
void tn_append_subtree(tn_job *job, const tn_node *nodes, uint32_t root, tn_expression *out);
void tn_append_connective(tn_job *job, tn_operation connective, tn_expression *out);

/* How a derived term relates to the term that implies it. See derive.h. */
typedef struct tn_derivation {
    uint32_t origin;            /* the node that implies the term */
    uint32_t sampled_term;      /* the node whose selectivity approximates the term's */
    bool is_equivalent;         /* the term also implies `origin`, unless that overflows */
    bool overflow_is_unbounded; /* the term holds for all pairs of a row whose operand overflows */
    /* By side: an inequality also holds for all pairs of a row for which any of these is true. */
    tn_conjunction unbounded_if[2];
} tn_derivation;

/* Appends `comparison`, and links it to the term `owner`. */
void tn_append_derived_term(tn_job *job, tn_expression *expression, uint32_t owner,
                            tn_node comparison, tn_derivation derivation);

bool tn_may_be_null(const tn_evaluation *evaluation, uint32_t root);
