/* The interface of a join strategy. A strategy reports every row of both sides to the matchers.
 * Other code knows it only through its descriptor, tn_strategy. */
#pragma once

#include "match/matcher.h"

/* The build side's index, which all threads probe. Each strategy's index type starts with it. */
typedef struct tn_index {
    tn_build_rows build;        /* the caller sets `side` */
    tn_key_transform transform; /* to apply to probe keys */
    size_t work_per_row;        /* the estimated cost of a probe row; a hash lookup is 1 */
    bool skips_nulls;           /* otherwise a probe batch is consecutive rows, nulls included */
    size_t bytes;               /* for the report */
} tn_index;

/* The kind of term that a strategy needs in the condition, and answers. */
typedef enum tn_requirement {
    TN_REQUIRES_NOTHING,
    TN_REQUIRES_EQUALITY,
    TN_REQUIRES_INEQUALITY,  /* the plan then has `bounds` */
    TN_REQUIRES_DISJUNCTION, /* the plan then has `branches` */
} tn_requirement;

typedef struct tn_strategy {
    const char *name;
    tn_requirement requirement;
    tenon_strategy_traits traits;
    bool evaluates_condition; /* including the equalities, so the keys of tables are not encoded */

    /* Runs the whole join. If null, the join is tn_run_index_join(). */
    bool (*run)(tn_join_state *join);
    /* If null, the strategy cannot be prepared. */
    const tn_index *(*build_index)(tn_join_state *join);
    void (*probe_index)(const tn_index *index, tn_matcher *matcher, const tn_batch *batch);
    /* The peak working memory, from the job, the plan and the sizes of the keys. If null, the
     * planner does not adapt the plan to the memory limit. */
    size_t (*estimate_bytes)(const tn_join_state *join);
} tn_strategy;

/* Null for `auto`, and past the last strategy. */
const tn_strategy *tn_get_strategy(tenon_strategy strategy);

/* Builds the index, unless it is prepared, and probes it in input order. */
bool tn_run_index_join(tn_join_state *join);

/* Each branch of an OR is a query of its own. Strategies lie below the planner, so the API layer
 * passes them these functions. */
typedef struct tn_branch_runner {
    /* Plans and indexes every branch. */
    const tn_index *(*prepare)(const tn_join_state *join);
    /* Streams one branch's pairs or, in a semi or anti join, its matched left rows. */
    bool (*run)(const tn_join_state *join, size_t branch, tn_sink_options sink_options);
} tn_branch_runner;
