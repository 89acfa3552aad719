/* A vectorized interpreter for the subtrees of a bound condition, with SQL's three-valued logic. */
#pragma once

#include "expression/vector.h"

/* Nodes that must all be true. */
typedef struct tn_conjunction {
    uint32_t *roots;
    size_t count;
} tn_conjunction;

/* Appends `terms` to `list`, which must have the capacity. */
static inline void tn_add_terms(tn_conjunction *list, tn_conjunction terms) {
    for (size_t i = 0; i < terms.count; i++) list->roots[list->count++] = terms.roots[i];
}

/* One thread's vectors. */
typedef struct tn_evaluator {
    tn_worker *worker;
    const tn_node *nodes;
    const tenon_table *tables[2];
    tn_rows rows[2]; /* by side: the rows to evaluate, set by the caller */
    /* In tn_test_row(): nodes with these `sides` are read only at `broadcast_lane`. */
    unsigned broadcast_sides;
    size_t broadcast_lane;
    tn_vector unconverted, broadcasts[2]; /* temporaries */
    tn_vector vectors[];                  /* by node */
} tn_evaluator;

/* A condition and the tables that it reads, for the duration of one job. */
typedef struct tn_evaluation {
    tn_job *job;
    const tn_expression *expression;
    const tenon_table *tables[2];
    tn_evaluator **evaluators; /* by thread; created on first use */
} tn_evaluation;

bool tn_evaluation_begin(tn_evaluation *evaluation, tn_job *job, const tn_expression *expression,
                         const tenon_table *const tables[2]);

/* Makes `inner` a copy of `outer` that shares its existing evaluators. Those that `inner` creates
 * are not visible to `outer`, so they can be freed first. */
bool tn_evaluation_nest(tn_evaluation *inner, const tn_evaluation *outer);

/* Returns the worker's evaluator, bound to the tables of `evaluation`. */
tn_evaluator *tn_get_evaluator(const tn_evaluation *evaluation, tn_worker *worker);

/* Returns the values of `root` for evaluator->rows, converted to its target type. */
const tn_vector *tn_evaluate(tn_evaluator *evaluator, uint32_t root, size_t row_count);

/* Fails the job if the last evaluation of `root` overflowed in one of `lanes`. */
bool tn_check_overflow(tn_evaluator *evaluator, uint32_t root, const tn_mask *lanes);

/* Whether arithmetic in `term` over columns of both sides may overflow for some pair of rows.
 * Unless `scans_rows`, it uses the ranges of the column types instead of those of their values. */
bool tn_may_overflow(const tn_evaluation *evaluation, uint32_t term, bool scans_rows);

/* Sets in `passed` the lanes in which all of `terms` and none of `excluded` are true. */
void tn_test_terms(tn_evaluator *evaluator, tn_conjunction terms, tn_conjunction excluded,
                   size_t row_count, tn_mask *passed);

/* Evaluates node `test`, an IS NULL or a comparison with a constant, on the Arrow buffers of node
 * `column`, without its negation. Returns false if the column or the rows are unsupported. */
bool tn_test_in_place(tn_evaluator *evaluator, uint32_t test, uint32_t column);

/* Step 1 of testing all pairs of two batches: evaluates the subtrees that read only `side`. */
void tn_evaluate_side(tn_evaluator *evaluator, tn_conjunction terms, tn_side side,
                      size_t row_count);

/* Step 2, optional: clears in `candidates` the lanes of `side` for which the equalities of `terms`
 * rule out every pair. `row_counts` is by side. */
void tn_prefilter_equalities(tn_evaluator *evaluator, tn_conjunction terms, tn_side side,
                             const size_t row_counts[2], tn_mask *candidates);

/* Step 3: tests one `lane` of `side` against `row_count` lanes of the other side. */
void tn_test_row(tn_evaluator *evaluator, tn_conjunction terms, tn_side side, size_t lane,
                 size_t row_count, tn_mask *passed);

typedef void tn_batch_visitor(void *state, tn_evaluator *evaluator, tn_span rows);

/* Calls `visit` in parallel for each batch of `side`. Batches are aligned to TN_BATCH_ROWS. */
bool tn_scan_side(const tn_evaluation *evaluation, tn_side side, tn_batch_visitor *visit,
                  void *state);

/* On fewer pairs, the worst plan costs about as much as a sample. */
static inline bool tn_has_many_pairs(const tn_evaluation *evaluation) {
    const tenon_table *const *tables = evaluation->tables;
    return (uint64_t)tables[TN_LEFT]->row_count * tables[TN_RIGHT]->row_count >
           TN_BATCH_ROWS * TN_BATCH_ROWS;
}

/* Returns `round_count` masks for each term, with a bit set for each sampled pair that satisfies
 * it. Requires round_count <= TN_BATCH_ROWS / 2, and that neither table is empty. */
const tn_mask *tn_sample_pairs(const tn_evaluation *evaluation, tn_conjunction terms,
                               size_t round_count);
