/* The planner chooses the strategy and the build side, and assigns each term (conjunct) of the
 * condition to the index or the residual. It reads samples, changes no input and runs nothing. */
#pragma once

#include "encoding/encoding.h"
#include "match/join_plan.h"
#include "text/string_writer.h"

/* What the caller asked for, and the keys after filtering and encoding. */
typedef struct tn_join_request {
    tn_job *job;
    const tenon_query *query; /* only its options and its predicate are read */
    const tn_key_column *keys[2];
    size_t valid_row_counts[2]; /* rows that can match, as far as nulls and filters show */
    bool has_equality;
    bool has_empty_side;     /* if set, the keys of tables are not encoded */
    bool is_prepared;        /* only the build side has rows yet */
    size_t result_row_bytes; /* the least that a stored result takes for each row; else 0 */

    /* In a join of key arrays, `evaluation` is null and the rest is empty. */
    const tn_evaluation *evaluation;
    const tn_split *split;
    tn_branches branches;
    tn_conjunction equality_keys;
    bool is_gathered[2]; /* by side: the result has some of its columns */
} tn_join_request;

/* A strategy with the reason for it, which `explain` prints after "because". */
typedef struct tn_strategy_choice {
    tenon_strategy strategy;
    const char *reason;
} tn_strategy_choice;

/* Fails if the request specifies a strategy that does not support it. */
bool tn_validate_strategy(const tn_join_request *request);

/* The side with the lower estimated build cost, unless the request specifies a build side. */
tn_side tn_get_cheaper_side(const tn_join_request *request);

/* Whether removing duplicate right keys keeps the result, and may reduce the cost. */
bool tn_allows_deduplication(const tn_join_request *request);

bool tn_plan_join(const tn_join_request *request, tn_join_plan *plan);

/* The step of tn_plan_join that follows the choice of the build side. Under `auto` it sets the
 * strategy, and for dense keys their transform and whether threads share the table. */
bool tn_plan_equi_join(const tn_join_request *request, tn_join_plan *plan);

/* The last step of tn_plan_join: if the plan's working memory and the expected result exceed the
 * available memory, changes it to the fastest plan that fits. */
void tn_fit_plan_to_memory(const tn_join_request *request, tn_join_plan *plan);

/* For a job whose run of `plan` has failed. If the memory limit caused that and a plan with much
 * less working memory exists, sets `plan` to it, clears the error and returns true. The caller must
 * not have delivered any row. */
bool tn_replan_with_less_memory(tn_job *job, const tn_key_column *const keys[2],
                                tn_join_plan *plan);

/* Returns a description of `plan`, which is stored in the job's context. */
const char *tn_explain(const tn_join_plan *plan, const tn_evaluation *evaluation,
                       const tn_encoding *encoding);

/* Appends a line with `heading` and the source of `terms`, if there are any. */
void tn_write_terms(tn_string_writer *writer, const char *heading, const tn_node *nodes,
                    tn_conjunction terms);
