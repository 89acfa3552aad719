#include "planner/planner.h"

#include "planner/statistics.h"
#include "strategy/strategy.h"

/* Up to this many rows for each key, testing an inequality on all of them beats a search. */
static constexpr double MAX_SCANNED_ROWS_PER_KEY = 2.5;
/* A side with at most this many rows is not worth an index. */
static constexpr size_t MAX_TINY_ROW_COUNT = 8;

static const char requested_reason[] = "it was requested";

static tn_strategy_choice choose_by_terms(const tn_join_request *request, bool can_split) {
    if (can_split)
        return (tn_strategy_choice){TENON_STRATEGY_OR_SPLIT, "each branch of an OR can be indexed"};
    if (request->split->inequalities.count)
        return (tn_strategy_choice){TENON_STRATEGY_RANGE,
                                    "the condition has inequalities and no equality"};
    return (tn_strategy_choice){TENON_STRATEGY_NESTED_LOOP,
                                "the condition has no term that is worth an index"};
}

bool tn_validate_strategy(const tn_join_request *request) {
    const tn_strategy *strategy = tn_get_strategy(request->query->options.strategy);
    if (!strategy) return true;
    const char *problem = nullptr;
    if (strategy->requirement == TN_REQUIRES_EQUALITY && !request->has_equality) {
        tenon_strategy alternative = choose_by_terms(request, request->branches.count).strategy;
        return tn_fail(request->job, TENON_ERROR_UNSUPPORTED,
                       "%s needs an equality between the two sides; %s does not", strategy->name,
                       tn_get_strategy(alternative)->name);
    }
    if (strategy->requirement == TN_REQUIRES_INEQUALITY && !request->split->inequalities.count)
        problem = "needs an inequality between the two sides that no OR encloses";
    else if (strategy->requirement == TN_REQUIRES_DISJUNCTION && !request->branches.count)
        problem = "needs an OR of equalities, inequalities or terms that read one side";
    else if (request->is_prepared && !strategy->build_index)
        problem = "partitions both sides together, so it cannot be prepared; broadcast can";
    return !problem ||
           tn_fail(request->job, TENON_ERROR_UNSUPPORTED, "%s %s", strategy->name, problem);
}

static bool is_build_side_fixed(const tn_join_request *request) {
    return request->query->options.build_side != TENON_BUILD_AUTO || request->is_prepared;
}

/* A build side whose matches are tracked also pays for the match bitmap. */
static uint64_t estimate_build_cost(const tn_join_request *request, tn_side side) {
    tn_join_semantics semantics = tn_get_join_semantics(request->query->options.type);
    return request->valid_row_counts[side] * (tn_tracks_matches(&semantics, side) ? 3 : 2);
}

tn_side tn_get_cheaper_side(const tn_join_request *request) {
    if (is_build_side_fixed(request))
        return request->query->options.build_side == TENON_BUILD_LEFT ? TN_LEFT : TN_RIGHT;
    uint64_t left_cost = estimate_build_cost(request, TN_LEFT);
    return left_cost < estimate_build_cost(request, TN_RIGHT) ? TN_LEFT : TN_RIGHT;
}

static bool emits_pairs(const tn_join_request *request) {
    return tn_get_join_semantics(request->query->options.type).emits_pairs;
}

/* Whether something other than equalities and inequalities relates the two sides. */
static bool has_other_terms(const tn_join_request *request) {
    return request->split->residual_terms.count > 0 || request->query->predicate;
}

bool tn_allows_deduplication(const tn_join_request *request) {
    const tenon_join_options *options = &request->query->options;
    if (options->strategy != TENON_STRATEGY_AUTO || options->build_side == TENON_BUILD_LEFT)
        return false;
    if (!request->has_equality || request->has_empty_side) return false;
    return !emits_pairs(request) && !request->split->inequalities.count &&
           !has_other_terms(request);
}

/* Whether the equality keys alone give a row more than `match_count` matches. */
static bool has_more_key_matches(const tn_join_request *request, tn_side side, double match_count) {
    const tn_key_column *keys = request->keys[side];
    const tn_key_column *other_keys = request->keys[tn_get_opposite_side(side)];
    return tn_estimate_rows_per_key(request->job, keys) > match_count ||
           (!request->is_prepared &&
            tn_estimate_matches_per_row(request->job, keys, other_keys) > match_count);
}

static tn_strategy_choice choose_without_keys(const tn_join_request *request, tn_side cheaper_side,
                                              bool can_split) {
    if (request->valid_row_counts[cheaper_side] <= MAX_TINY_ROW_COUNT &&
        request->valid_row_counts[tn_get_opposite_side(cheaper_side)] > TN_MORSEL_ROWS)
        return (tn_strategy_choice){TENON_STRATEGY_NESTED_LOOP,
                                    "one side has too few rows to index"};
    if (!can_split && request->split->inequalities.count && emits_pairs(request) &&
        tn_has_unselective_approximate_bounds(request->evaluation, request->split->inequalities))
        return (tn_strategy_choice){TENON_STRATEGY_NESTED_LOOP,
                                    "the inequalities hold for many pairs"};
    return choose_by_terms(request, can_split);
}

/* Returns `auto` for an equi-join, whose strategy depends on the build side. */
static tn_strategy_choice choose_by_condition(const tn_join_request *request,
                                              tn_side cheaper_side) {
    tenon_strategy requested = request->query->options.strategy;
    if (requested != TENON_STRATEGY_AUTO) return (tn_strategy_choice){requested, requested_reason};
    if (request->has_empty_side)
        return (tn_strategy_choice){TENON_STRATEGY_NESTED_LOOP,
                                    "one side has no row that can match"};
    tn_conjunction inequalities = request->split->inequalities;
    size_t branch_count = request->branches.count;
    bool can_split =
        branch_count > 0 &&
        !(emits_pairs(request) &&
          tn_has_unselective_branches(request->evaluation, &request->branches, inequalities));
    if (!request->has_equality) return choose_without_keys(request, cheaper_side, can_split);
    /* A search pays if the keys leave many pairs to test. Each branch costs a join of its own. */
    if (can_split && has_more_key_matches(request, cheaper_side,
                                          2 * MAX_SCANNED_ROWS_PER_KEY * (double)branch_count))
        return (tn_strategy_choice){TENON_STRATEGY_OR_SPLIT,
                                    "the branches of an OR filter each key's rows"};
    if (inequalities.count && has_more_key_matches(request, cheaper_side, MAX_SCANNED_ROWS_PER_KEY))
        return (tn_strategy_choice){TENON_STRATEGY_RANGE, "inequalities filter each key's rows"};
    return (tn_strategy_choice){TENON_STRATEGY_AUTO, nullptr};
}

/* A semi or anti join that builds the left side tests every candidate pair. One that probes with it
 * stops at each row's first match. `strategy` is null for an equi-join under `auto`. */
static bool gains_from_early_exit(const tn_join_request *request, const tn_strategy *strategy) {
    if (emits_pairs(request) || request->has_empty_side) return false;
    if (strategy && strategy->evaluates_condition) return strategy->traits.is_quadratic;
    tn_conjunction inequalities = request->split->inequalities;
    bool searches_bounds = strategy && strategy->requirement == TN_REQUIRES_INEQUALITY;
    size_t row_count = request->valid_row_counts[TN_LEFT];
    if (!has_other_terms(request) && inequalities.count <= searches_bounds) return false;
    if (row_count <= MAX_TINY_ROW_COUNT) return false;
    if (!searches_bounds) return has_more_key_matches(request, TN_LEFT, MAX_SCANNED_ROWS_PER_KEY);
    double selectivity = tn_estimate_bounds_selectivity(request->evaluation, inequalities, TN_LEFT);
    return selectivity * (double)row_count > MAX_TINY_ROW_COUNT;
}

typedef struct side_choice {
    tn_side side;
    const char *reason;
} side_choice;

static side_choice choose_build_side(const tn_join_request *request, tn_side cheaper_side,
                                     const tn_strategy *strategy) {
    tn_side other_side = tn_get_opposite_side(cheaper_side);
    if (is_build_side_fixed(request)) return (side_choice){cheaper_side, requested_reason};
    if (cheaper_side == TN_LEFT && gains_from_early_exit(request, strategy))
        return (side_choice){TN_RIGHT, "a left row can then stop at its first match"};
    if (request->valid_row_counts[cheaper_side] > request->valid_row_counts[other_side])
        return (side_choice){cheaper_side, "its rows need no match bitmap"};
    if (request->keys[cheaper_side]->row_count > request->keys[other_side]->row_count)
        return (side_choice){cheaper_side, "fewer of its rows can match"};
    return (side_choice){cheaper_side, "it is the smaller"};
}

static bool is_indexed(const tn_node *nodes, const tn_join_plan *plan, uint32_t term) {
    return nodes[term].relation == TN_EQUAL ? plan->equality_keys.count > 0
                                            : tn_bounds_cover_term(&plan->bounds, term);
}

/* A term with an indexed equivalent is still tested if it may overflow, which is an error. */
static bool needs_test(const tn_join_request *request, const tn_join_plan *plan, uint32_t term) {
    const tn_node *nodes = request->evaluation->expression->nodes;
    if (nodes[term].derivation) return false;
    uint32_t equivalent = tn_find_equivalent_term(nodes, term);
    return !equivalent || !is_indexed(nodes, plan, equivalent) ||
           tn_may_overflow(request->evaluation, term, !request->is_prepared);
}

/* The terms that no index answers go to the nested loop, or else to the residual. */
static bool assign_terms(const tn_join_request *request, tn_join_plan *plan) {
    const tn_strategy *strategy = tn_get_strategy(plan->strategy);
    const tn_split *split = request->split;
    const tn_node *nodes = request->evaluation->expression->nodes;
    tn_conjunction *tested =
        strategy->traits.is_quadratic ? &plan->nested_loop_predicate : &plan->residual;
    tested->roots = tn_allocate_scratch(request->job, split->terms.count * sizeof *tested->roots);
    if (!tested->roots) return false;
    if (strategy->requirement == TN_REQUIRES_INEQUALITY &&
        !tn_choose_bounds(request->evaluation, split->inequalities, plan->build_side,
                          &plan->bounds))
        return false;
    const tn_conjunction *groups[] = {&split->equalities, &split->inequalities,
                                      &split->residual_terms};
    for (size_t group = 0; group < TN_COUNT_OF(groups); group++) {
        for (size_t i = 0; i < groups[group]->count; i++) {
            uint32_t term = groups[group]->roots[i];
            if (groups[group] != &split->residual_terms && is_indexed(nodes, plan, term)) continue;
            if (needs_test(request, plan, term)) tested->roots[tested->count++] = term;
        }
    }
    return tn_is_job_ok(request->job);
}

bool tn_plan_join(const tn_join_request *request, tn_join_plan *plan) {
    const tenon_query *query = request->query;
    tn_side cheaper_side = tn_get_cheaper_side(request);
    tn_strategy_choice choice = choose_by_condition(request, cheaper_side);
    const tn_strategy *strategy = tn_get_strategy(choice.strategy);
    side_choice build = choose_build_side(request, cheaper_side, strategy);
    *plan = (tn_join_plan){
        .options = query->options,
        .semantics = tn_get_join_semantics(query->options.type),
        .strategy = choice.strategy,
        .strategy_reason = choice.reason,
        .build_side = build.side,
        .probe_side = tn_get_opposite_side(build.side),
        .build_side_reason = build.reason,
        .has_empty_side = request->has_empty_side,
        .valid_row_counts = {request->valid_row_counts[TN_LEFT],
                             request->valid_row_counts[TN_RIGHT]},
        .equality_keys = request->equality_keys,
        .branches = request->branches,
        .excluded_branches =
            emits_pairs(request) ? request->split->excluded_pairs : (tn_conjunction){},
        .predicate = query->predicate,
        .predicate_state = query->predicate_state,
    };
    bool needs_table_choice = !strategy || strategy->traits.requires_dense_keys;
    bool has_key_codes = !request->evaluation || !request->has_empty_side;
    if (needs_table_choice && has_key_codes && !tn_plan_equi_join(request, plan)) return false;
    tn_fit_plan_to_memory(request, plan);
    return request->evaluation ? assign_terms(request, plan) : tn_is_job_ok(request->job);
}
