/* Adapts an equi-join's plan to the memory limit: it partitions one key range at a time, in smaller
 * probe chunks. Estimates only decide the speed, because a run that exceeds the limit is replanned.
 */
#include "planner/planner.h"
#include "planner/statistics.h"
#include "strategy/strategy.h"

#include <math.h>

/* Each key range scans both sides, so these bound the slowdown. */
static constexpr size_t MAX_KEY_RANGES = 64;
static constexpr size_t MAX_CHUNKS_PER_BUILD_SIDE =
    4; /* probe chunks as large as a range's build side */
static constexpr size_t MIN_CHUNK_ROWS = 16 * TN_BATCH_ROWS;

/* Costs, relative to scanning one row: indexing one row, and the barriers of one chunk. */
static constexpr double INDEX_COST = 3;
static constexpr double CHUNK_COST = 100'000;

/* A join that failed is run again with its working memory divided by this, unless that is below the
 * available memory divided by NEGLIGIBLE_DIVISOR: then the result itself does not fit. */
static constexpr size_t RETRY_DIVISOR = 3;
static constexpr size_t NEGLIGIBLE_DIVISOR = 32;

static const char memory_reason[] = "a faster plan would exceed the memory limit";

/* Returns 0 if the strategy has no estimate. */
static size_t estimate_working_bytes(tn_job *job, const tn_key_column *const keys[2],
                                     const tn_join_plan *plan) {
    const tn_strategy *strategy = tn_get_strategy(plan->strategy);
    if (plan->has_empty_side || !strategy || !strategy->estimate_bytes) return 0;
    return strategy->estimate_bytes(
        &(tn_join_state){job, plan, .keys = {keys[TN_LEFT], keys[TN_RIGHT]}});
}

static size_t count_rows_per_range(const tn_join_plan *plan, tn_side side) {
    return tn_ceil_divide(plan->valid_row_counts[side], plan->memory.key_range_count);
}

static double estimate_cost(const tn_key_column *const keys[2], const tn_join_plan *plan) {
    double range_count = (double)plan->memory.key_range_count;
    double chunk_count = (double)tn_ceil_divide(count_rows_per_range(plan, plan->probe_side),
                                                plan->memory.max_chunk_rows);
    double index_cost = INDEX_COST * (double)count_rows_per_range(plan, plan->build_side);
    double scan_cost = (double)(keys[TN_LEFT]->row_count + keys[TN_RIGHT]->row_count);
    return range_count * (scan_cost + chunk_count * (index_cost + CHUNK_COST));
}

/* Sets the largest probe chunk that fits in `max_bytes`, or else the smallest. Returns the bytes.
 */
static size_t choose_chunk_rows(tn_job *job, const tn_key_column *const keys[2], size_t max_bytes,
                                tn_join_plan *plan) {
    size_t row_count = count_rows_per_range(plan, plan->probe_side);
    size_t min_rows = tn_max(
        count_rows_per_range(plan, plan->build_side) / MAX_CHUNKS_PER_BUILD_SIDE, MIN_CHUNK_ROWS);
    for (size_t chunk_count = 1;; chunk_count += chunk_count / 4 + 1) {
        /* With headroom, so that a slightly wider key range needs no further chunk. */
        plan->memory.max_chunk_rows = (row_count + row_count / 64) / chunk_count + 1;
        size_t bytes = estimate_working_bytes(job, keys, plan);
        if (bytes <= max_bytes || plan->memory.max_chunk_rows <= min_rows) return bytes;
    }
}

/* Hashing divides any keys evenly among the ranges, so `auto` prefers it. */
static bool make_partitioned(tn_join_plan *plan) {
    if (plan->options.strategy == TENON_STRATEGY_AUTO) {
        plan->strategy = TENON_STRATEGY_RADIX;
        plan->strategy_reason = memory_reason;
    }
    plan->shares_table = plan->reads_in_place = false;
    return tn_get_strategy(plan->strategy)->traits.is_partitioned;
}

/* Sets `plan` to the fastest plan that fits in `max_bytes` or, if none does, to the smallest.
 * Returns false if that is not smaller than `plan`. */
static bool reduce_working_memory(tn_job *job, const tn_key_column *const keys[2], size_t max_bytes,
                                  tn_join_plan *plan) {
    tn_join_plan candidate = *plan;
    if (!make_partitioned(&candidate)) return false;
    size_t current_bytes = estimate_working_bytes(job, keys, plan), best_bytes = current_bytes;
    double best_cost = INFINITY;
    for (size_t count = 1; count <= MAX_KEY_RANGES; count += count / 4 + 1) {
        candidate.memory.key_range_count = count;
        size_t bytes = choose_chunk_rows(job, keys, max_bytes, &candidate);
        double cost = bytes <= max_bytes ? estimate_cost(keys, &candidate) : INFINITY;
        if (cost < best_cost || (isinf(best_cost) && bytes < best_bytes - best_bytes / 8)) {
            *plan = candidate;
            best_bytes = bytes;
            best_cost = cost;
        }
    }
    return best_bytes < current_bytes;
}

static double estimate_result_rows(const tn_join_request *request, const tn_join_plan *plan) {
    const tn_key_column *const *keys = request->keys;
    double matches_per_row =
        tn_estimate_matches_per_row(request->job, keys[plan->build_side], keys[plan->probe_side]);
    double row_count = matches_per_row * (double)plan->valid_row_counts[plan->probe_side];
    double left_row_count = (double)keys[TN_LEFT]->row_count;
    if (!plan->semantics.emits_pairs) {
        double matched_count = row_count < left_row_count ? row_count : left_row_count;
        /* Such a row has one side. */
        return (plan->semantics.emits_matched[TN_LEFT] ? matched_count
                                                       : left_row_count - matched_count) /
               2;
    }
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (plan->semantics.emits_unmatched[side] && row_count < (double)keys[side]->row_count)
            row_count = (double)keys[side]->row_count;
    return row_count;
}

/* The available memory minus the expected result. A result that is not expected to fit is ignored,
 * since a residual may shrink it, and a slower plan would only delay the error. */
static size_t get_working_budget(const tn_join_request *request, const tn_join_plan *plan) {
    size_t available_bytes = tn_memory_get_available_bytes(request->job->context->memory);
    if (!request->result_row_bytes) return available_bytes;
    double result_bytes = estimate_result_rows(request, plan) * (double)request->result_row_bytes;
    if (result_bytes >= (double)available_bytes) return available_bytes;
    /* Each thread leaves its last result slab partly unused. */
    size_t thread_count = request->job->thread_count;
    size_t unused_bytes =
        thread_count * tn_get_next_slab_bytes((size_t)result_bytes / thread_count, thread_count);
    size_t budget = available_bytes - (size_t)result_bytes;
    return budget - tn_min(unused_bytes, budget / 2);
}

void tn_fit_plan_to_memory(const tn_join_request *request, tn_join_plan *plan) {
    tn_job *job = request->job;
    if (request->is_prepared || plan->reads_in_place || !tn_is_job_ok(job)) return;
    size_t bytes = estimate_working_bytes(job, request->keys, plan);
    size_t row_count = request->keys[TN_LEFT]->row_count + request->keys[TN_RIGHT]->row_count;
    if (bytes == 0 ||
        tn_memory_has_capacity(job->context->memory,
                               (double)(bytes + row_count * request->result_row_bytes)))
        return;
    size_t budget = get_working_budget(request, plan);
    if (bytes > budget) reduce_working_memory(job, request->keys, budget, plan);
}

bool tn_replan_with_less_memory(tn_job *job, const tn_key_column *const keys[2],
                                tn_join_plan *plan) {
    if (job->status != TENON_ERROR_MEMORY || !job->has_reached_memory_limit) return false;
    size_t bytes = estimate_working_bytes(job, keys, plan);
    size_t available_bytes = tn_memory_get_available_bytes(job->context->memory);
    if (bytes <= available_bytes / NEGLIGIBLE_DIVISOR ||
        !reduce_working_memory(job, keys, tn_min(bytes, available_bytes) / RETRY_DIVISOR, plan))
        return false;
    job->has_reached_memory_limit = false;
    job->report->table_bytes = 0;
    tn_clear_error(job);
    tn_record_fast_path(job, "replanned");
    return tn_is_job_ok(job);
}
