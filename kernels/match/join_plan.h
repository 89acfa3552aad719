/* The plan of one join. The planner writes it; all other code reads it through a const pointer. */
#pragma once

#include "expression/bounds.h"
#include "primitives/key_column.h"

/* Which rows a join type emits. */
typedef struct tn_join_semantics {
    bool emits_pairs;
    bool emits_matched[2];   /* by side: each row with a match, once and without the other side */
    bool emits_unmatched[2]; /* by side: each row without a match */
} tn_join_semantics;

static inline tn_join_semantics tn_get_join_semantics(tenon_join_type type) {
    switch (type) {
    case TENON_JOIN_LEFT: return (tn_join_semantics){true, .emits_unmatched[TN_LEFT] = true};
    case TENON_JOIN_RIGHT: return (tn_join_semantics){true, .emits_unmatched[TN_RIGHT] = true};
    case TENON_JOIN_FULL: return (tn_join_semantics){true, .emits_unmatched = {true, true}};
    case TENON_JOIN_LEFT_SEMI: return (tn_join_semantics){.emits_matched[TN_LEFT] = true};
    case TENON_JOIN_LEFT_ANTI: return (tn_join_semantics){.emits_unmatched[TN_LEFT] = true};
    default: return (tn_join_semantics){.emits_pairs = true};
    }
}

/* Whether the join must record which rows of `side` have a match. */
static inline bool tn_tracks_matches(const tn_join_semantics *semantics, tn_side side) {
    return semantics->emits_matched[side] || semantics->emits_unmatched[side];
}

/* How a partitioned join divides its work to fit in memory. Both are 0 if memory is sufficient. */
typedef struct tn_memory_plan {
    size_t key_range_count; /* joined one after another; each takes a scan of both sides */
    size_t max_chunk_rows;  /* probe rows stored at once; each chunk indexes its range again */
} tn_memory_plan;

typedef struct tn_join_plan {
    tenon_join_options options;
    tn_join_semantics semantics;
    tenon_strategy strategy;
    tn_side build_side, probe_side;
    const char *strategy_reason, *build_side_reason;
    bool has_empty_side; /* no row of one side can match, so no strategy runs */

    size_t valid_row_counts[2]; /* rows that can match, as far as nulls and filters show */
    bool reads_in_place;        /* both sides appear sorted, so the strategy should copy neither */
    tn_memory_plan memory;

    /* For a strategy that requires dense keys. */
    tn_key_transform dense_transform;
    bool shares_table; /* among all threads; otherwise it partitions */

    /* In a join of tables: which component evaluates which terms of the condition. */
    tn_conjunction equality_keys;         /* encoded as key codes */
    tn_bounds bounds;                     /* searched by the strategy */
    tn_branches branches;                 /* of an OR, joined one by one */
    tn_conjunction nested_loop_predicate; /* tested by the strategy on every pair */
    tn_conjunction residual;              /* tested by the matcher on each candidate pair */
    tn_conjunction excluded_branches;     /* earlier OR branches, whose pairs are already emitted */
    tenon_predicate predicate;            /* the caller's; tested after the residual */
    void *predicate_state;
} tn_join_plan;

/* Whether the matcher must test the pairs that the strategy finds. */
static inline bool tn_has_residual(const tn_join_plan *plan) {
    return plan->residual.count > 0 || plan->excluded_branches.count > 0 || plan->predicate;
}

/* Whether a semi or anti join tests pairs one by one. It can then stop at a left row's first match,
 * but only if the left side probes. */
static inline bool tn_stops_at_first_match(const tn_join_plan *plan) {
    return !plan->semantics.emits_pairs &&
           (tn_has_residual(plan) || plan->nested_loop_predicate.count > 0 ||
            plan->bounds.secondary.is_present);
}

/* Whether a strategy must find every match of a probe row, rather than any one. */
static inline bool tn_needs_all_matches(const tn_join_plan *plan, tn_side build_side) {
    return plan->semantics.emits_pairs || tn_tracks_matches(&plan->semantics, build_side) ||
           tn_has_residual(plan);
}
