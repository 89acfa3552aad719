#include "executor/executor.h"

#include "strategy/strategy.h"

static bool run_strategy(tn_join_state *join) {
    if (join->plan->has_empty_side)
        return tn_emit_side_by_match(join, TN_LEFT, nullptr) &&
               tn_emit_side_by_match(join, TN_RIGHT, nullptr);
    const tn_strategy *strategy = tn_get_strategy(join->plan->strategy);
    return strategy->run ? strategy->run(join) : tn_run_index_join(join);
}

bool tn_run_into_sink(tn_join_state join, tn_sink_options sink_options, tenon_pairs **pairs) {
    tn_job *job = join.job;
    join.sink_options = sink_options;
    join.matchers = tn_allocate_zeroed(job, job->thread_count * sizeof(tn_matcher *));
    if (!join.matchers) return false;
    const tn_evaluation *outer = join.evaluation;
    tn_evaluation nested;
    if (outer) join.evaluation = &nested;
    if (!outer || tn_evaluation_nest(&nested, outer)) run_strategy(&join);
    job->report->strategy = join.plan->strategy;
    job->report->build_side =
        join.plan->build_side == TN_LEFT ? TENON_BUILD_LEFT : TENON_BUILD_RIGHT;
    tn_finish_sinks(&join, pairs);
    tn_free_scratch_since(join.matchers);
    return tn_is_job_ok(job);
}

/* Whether counting takes time in proportion to the input, because no pair has to be tested. */
static bool is_count_linear(const tn_join_state *join) {
    const tn_join_plan *plan = join->plan;
    bool compares_all_pairs = tn_get_strategy(plan->strategy)->traits.is_quadratic &&
                              (plan->nested_loop_predicate.count || join->keys[TN_LEFT]->key_bytes);
    return !tn_has_residual(plan) && !plan->bounds.secondary.is_present && !compares_all_pairs;
}

tn_budget tn_make_budget(const tn_join_state *join, size_t row_bytes) {
    return (tn_budget){.input_row_count =
                           join->keys[TN_LEFT]->row_count + join->keys[TN_RIGHT]->row_count,
                       .probe_row_count = join->keys[join->plan->probe_side]->row_count,
                       .row_bytes = row_bytes};
}

bool tn_check_row_count(const tn_join_state *join, const tn_budget *stopped) {
    tn_job *job = join->job;
    tn_clear_error(job);
    tn_budget budget = tn_make_budget(join, stopped->row_bytes);
    tn_sink_options counting = {TN_SINK_COUNT, .budget = is_count_linear(join) ? nullptr : &budget};
    bool is_exact = tn_run_into_sink(*join, counting, nullptr);
    if (!is_exact && budget.status == TN_WITHIN_BUDGET) return false;
    tn_clear_error(job);
    uint64_t row_count = is_exact ? job->report->result_rows : budget.row_count;
    double bytes = tn_estimate_result_bytes(&budget, (double)row_count);
    job->report->table_bytes = 0;
    if (is_exact && tn_memory_has_capacity(job->context->memory, bytes)) return tn_is_job_ok(job);
    return tn_reject_result(join, row_count, bytes, !is_exact);
}

bool tn_execute_join(const tn_join_state *join, tenon_pairs **pairs) {
    if (join->sink_options.kind != TN_SINK_STORE)
        return tn_run_into_sink(*join, join->sink_options, pairs);
    tn_budget budget = tn_make_budget(join, 2 * sizeof(uint32_t));
    tn_sink_options storing = {TN_SINK_STORE, .budget = &budget};
    if (tn_run_into_sink(*join, storing, pairs)) return true;
    if (budget.status == TN_WITHIN_BUDGET || !tn_check_row_count(join, &budget)) return false;
    uint64_t row_count = join->job->report->result_rows;
    if (budget.status == TN_BUDGET_EXCEEDED)
        return tn_reject_result(join, row_count,
                                tn_estimate_result_bytes(&budget, (double)row_count), false);
    /* The first rows were not typical. The result is now known to fit, so do not extrapolate. */
    budget = tn_make_budget(join, budget.row_bytes);
    budget.probe_row_count = 0;
    return tn_run_into_sink(*join, storing, pairs);
}
