/* A join whose result is a table. Each morsel of pairs is gathered while it is in the cache. One
 * whose rows are scattered over a large table is stored instead, and gathered with the others of
 * its kind after the join, by table region. */
#include "executor/executor.h"
#include "gather/export.h"
#include "strategy/strategy.h"

/* A smaller result is stopped only when it no longer fits. */
constexpr uint64_t MIN_EXTRAPOLATED_BYTES = 512 * TN_MIB;

typedef struct table_result {
    const tn_join_state *join;
    const tn_selection *selection;
    tn_gatherer *gatherer; /* null while all pairs are stored */
    tn_budget budget;
    tn_region_plan regions;
    _Atomic(uint64_t) bytes; /* of the morsels so far */
} table_result;

static bool charge_morsel(table_result *self, const tenon_batch *morsel) {
    tn_job *job = self->join->job;
    double bytes;
    if (!tn_check_gather_fits(job, self->selection, morsel, 1, &bytes)) {
        tn_stop_over_budget(job, &self->budget, TN_BUDGET_EXCEEDED);
        return false;
    }
    uint64_t total_bytes = self->bytes += (uint64_t)bytes;
    if (total_bytes < MIN_EXTRAPOLATED_BYTES || self->budget.probe_row_count == 0 ||
        tn_extrapolate(&self->budget, (double)total_bytes, job->thread_count) <=
            (double)tn_memory_get_limit(job->context->memory))
        return true;
    tn_stop_over_budget(job, &self->budget, TN_BUDGET_AT_RISK);
    return false;
}

static bool gather_morsel(void *state, tn_worker *worker, const tenon_batch *morsel) {
    table_result *self = state;
    if (tn_prefers_regions(&self->regions, morsel)) return false;
    if (!charge_morsel(self, morsel)) return true;
    const uint32_t *rows[] = {morsel->left, morsel->right};
    tn_gather_rows(self->gatherer, worker, morsel->left[0], (tn_row_tuples){rows, morsel->rows});
    if (worker->job->status == TENON_ERROR_MEMORY && self->budget.status == TN_WITHIN_BUDGET)
        self->budget.status = TN_BUDGET_EXCEEDED;
    return true;
}

/* Most joins return about one row per probe row. A strategy with an index keeps their order. */
static tn_gather_hints make_hints(const tn_join_state *join) {
    const tn_join_plan *plan = join->plan;
    bool keeps_order =
        !tn_get_strategy(plan->strategy)->traits.is_partitioned || plan->shares_table;
    return (tn_gather_hints){(double)join->keys[plan->probe_side]->row_count,
                             .sequential_tables = (uint64_t)keeps_order << plan->probe_side};
}

static bool run_pipeline(table_result *self, struct ArrowArrayStream *out) {
    tn_job *job = self->join->job;
    tn_sink_options sink = {TN_SINK_STORE, .state = self, .budget = &self->budget};
    if (!tn_needs_exact_row_count(self->selection)) {
        tn_gather_hints hints = make_hints(self->join);
        self->gatherer = tn_create_hinted_gatherer(job, self->selection, hints);
        if (!self->gatherer) return false;
        self->regions = tn_plan_regions(job, self->selection, hints.row_count);
        sink.consumer = gather_morsel;
    }
    tenon_pairs *stored = nullptr;
    if (!tn_run_into_sink(*self->join, sink, &stored))
        return self->gatherer && tn_finish_gatherer(self->gatherer, out);
    if (tn_export_rows(job, self->selection, self->gatherer, stored, out)) return true;
    if (job->status == TENON_ERROR_MEMORY) self->budget.status = TN_BUDGET_EXCEEDED;
    return false;
}

static bool measure_batch(void *state, unsigned, const tenon_batch *batch) {
    table_result *self = state;
    self->bytes += (uint64_t)tn_measure_gather(self->selection, batch, 1, 1);
    return true;
}

/* Measures a result that was stopped. Fails with its size unless it turns out to fit. */
static bool check_result_fits(table_result *self) {
    tn_job *job = self->join->job;
    self->bytes = 0;
    tn_sink_options measuring = {TN_SINK_STREAM, measure_batch, .state = self};
    if (!tn_check_row_count(self->join, &self->budget) ||
        !tn_run_into_sink(*self->join, measuring, nullptr))
        return false;
    job->report->table_bytes = 0;
    return (self->budget.status == TN_BUDGET_AT_RISK &&
            tn_memory_has_capacity(job->context->memory, (double)self->bytes)) ||
           tn_reject_result(self->join, job->report->result_rows, (double)self->bytes, false);
}

bool tn_execute_table_join(const tn_join_state *join, const tn_selection *selection,
                           struct ArrowArrayStream *out) {
    size_t row_bytes = tn_max(tn_estimate_row_bytes(selection), 1);
    table_result result = {join, selection, .budget = tn_make_budget(join, row_bytes)};
    if (run_pipeline(&result, out)) return true;
    if (result.budget.status == TN_WITHIN_BUDGET || join->job->status != TENON_ERROR_MEMORY ||
        !check_result_fits(&result))
        return false;
    /* The first rows were not typical. The result is now known to fit, so do not extrapolate. */
    result = (table_result){join, selection, .budget = tn_make_budget(join, row_bytes)};
    result.budget.probe_row_count = 0;
    return run_pipeline(&result, out);
}
