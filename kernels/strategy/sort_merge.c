/* The partitioned sort-merge join: both sides are range-partitioned, and each partition is sorted
 * and merged within L2. A side that is already sorted is neither partitioned nor sorted. */
#include "primitives/range_partition.h"
#include "strategy/partitioned_join.h"
#include "strategy/strategy.h"

typedef struct merge_state {
    tn_sorter sorter;
    tn_buffer build_buffer, probe_buffer, run_buffer;
    tn_tuples build;
} merge_state;

TN_INLINE void compute_run_lengths(tn_tuples tuples, uint32_t *run_lengths, size_t code_bytes) {
    uint32_t length = run_lengths[tuples.count - 1] = 1;
    for (size_t i = tuples.count - 1; i-- > 0;) {
        bool is_duplicate = tn_load_code(tuples.codes, i, code_bytes) ==
                            tn_load_code(tuples.codes, i + 1, code_bytes);
        run_lengths[i] = length = (length & -(uint32_t)is_duplicate) + 1;
    }
}

static bool read_sorted(tn_partition_worker *self, tn_cursor source, tn_buffer *buffer,
                        tn_tuples *out) {
    tn_job *job = self->worker->job;
    tn_enter_phase(self->worker, TENON_PHASE_SORT);
    if (source.column) return tn_cursor_collect(job, source, buffer, out);
    merge_state *state = self->state;
    tn_code_range range =
        tn_get_partition_range(self->plan->passes, self->partition, source.code_bytes);
    return tn_tuples_reserve(job, buffer, source.span.count, source.code_bytes, out) &&
           tn_collect_sorted(job, &state->sorter, source, range, *out);
}

static bool sort_build_rows(tn_partition_worker *self, tn_cursor source, tn_build_rows *build) {
    merge_state *state = self->state;
    tn_job *job = self->worker->job;
    size_t code_bytes = source.code_bytes;
    if (!read_sorted(self, source, &state->build_buffer, &state->build)) return false;
    tn_tuples sorted = state->build;
    for (size_t i = 0; i < TN_PADDING_ELEMENTS; i++)
        tn_store_code(sorted.codes, sorted.count + i, code_bytes,
                      tn_load_code(sorted.codes, sorted.count - 1, code_bytes));
    build->row_count = sorted.count;
    build->rows = sorted.rows;
    self->index_bytes = sorted.count * (code_bytes + sizeof(uint32_t));
    if (!tn_needs_all_matches(self->matcher->join->plan, build->side) ||
        tn_get_loops(job->simd, code_bytes)->find_duplicate(sorted.codes, sorted.count) ==
            sorted.count)
        return true;

    uint32_t *run_lengths =
        tn_buffer_reserve(job, &state->run_buffer, sorted.count * sizeof(uint32_t));
    if (!run_lengths) return false;
    TN_SPECIALIZE(compute_run_lengths, code_bytes, sorted, run_lengths);
    build->run_lengths = run_lengths;
    self->index_bytes += sorted.count * sizeof(uint32_t);
    return true;
}

/* Merges a sorted batch from build row `position` on. Returns where the next batch starts. */
static size_t merge_batch(tn_partition_worker *self, const tn_batch *batch, size_t position,
                          size_t code_bytes) {
    const tn_tuples *build = &((const merge_state *)self->state)->build;
    uint32_t positions[TN_BATCH_ROWS];
    position = tn_get_loops(self->matcher->simd, code_bytes)
                   ->merge(build->codes, build->count, position, batch, positions);
    tn_match_positions(self->matcher, batch->rows, positions, batch->row_count);
    return position;
}

static void sort_and_merge(tn_partition_worker *self, tn_cursor source) {
    merge_state *state = self->state;
    tn_tuples sorted;
    if (!read_sorted(self, source, &state->probe_buffer, &sorted)) return;
    tn_enter_phase(self->worker, TENON_PHASE_PROBE);
    for (size_t offset = 0, position = 0; offset < sorted.count; offset += TN_BATCH_ROWS) {
        const void *codes = tn_offset_pointer(sorted.codes, offset, source.code_bytes);
        tn_batch batch = {codes, sorted.rows + offset, tn_min(sorted.count - offset, TN_BATCH_ROWS),
                          codes, sorted.rows + offset};
        position = merge_batch(self, &batch, position, source.code_bytes);
    }
}

/* Probe rows that exceed the cache are sorted in parts, and each is merged with all build rows. */
static void merge_probe_rows(tn_partition_worker *self, tn_cursor source) {
    if (source.column) {
        tn_batch_buffer buffer;
        size_t position = 0;
        for (tn_batch batch; tn_cursor_next(&source, self->matcher->simd, &buffer, &batch) &&
                             tn_should_continue_reading(self->worker->job, &source, &batch);)
            position = merge_batch(self, &batch, position, source.code_bytes);
        return;
    }
    size_t max_row_count = tn_max(tn_get_sort_capacity(self->worker->job, source.code_bytes),
                                  self->matcher->build.row_count);
    for (size_t part_count = tn_ceil_divide(source.span.count, max_row_count);
         part_count > 0 && tn_poll_job(self->worker->job); part_count--)
        sort_and_merge(self, tn_cursor_split(&source, source.span.count / part_count));
}

/* Keys are sorted as unsigned integers, unless a side starts negative and ends positive. */
static tn_key_transform choose_order(const tn_join_state *join) {
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tn_key_column *keys = join->keys[side];
        uint64_t sign = (uint64_t)1 << (8 * keys->key_bytes - 1);
        if (keys->row_count > 0 &&
            tn_load_key(keys, 0) & ~tn_load_key(keys, keys->row_count - 1) & sign)
            return tn_make_order_transform(keys->key_bytes, true);
    }
    return (tn_key_transform){};
}

static unsigned choose_bits(const tn_join_state *join) {
    const tn_key_column *keys = join->keys[join->plan->build_side];
    const tn_job *job = join->job;
    size_t range_count = 2 * keys->row_count / tn_get_sort_capacity(job, keys->key_bytes);
    size_t bits = tn_max(tn_ceil_log2(range_count), tn_get_partition_bits_for_threads(join));
    return (unsigned)tn_min(bits, tn_get_max_bits_per_pass(job, keys->key_bytes));
}

static bool run_sort_merge_join(tn_join_state *join) {
    tn_job *job = join->job;
    tn_partitioning plan = {.state_bytes = sizeof(merge_state),
                            .build = sort_build_rows,
                            .probe = merge_probe_rows,
                            .transform = choose_order(join),
                            .pass_count = 1,
                            .bits = choose_bits(join)};
    if (!tn_make_range_partitioner(job, join->keys[join->plan->build_side], plan.transform,
                                   plan.bits, plan.passes) ||
        !tn_plan_for_skew(join, &plan))
        return false;
    /* A salted key leaves its range, so then a sorted side has to be partitioned too. */
    for (tn_side side = TN_LEFT; side <= TN_RIGHT && !plan.passes[0].heavy_hitter_count; side++) {
        if (!tn_is_column_sorted(job, join->keys[side], plan.transform)) continue;
        plan.bounds[side] =
            tn_find_partition_bounds(job, join->keys[side], plan.transform, plan.passes);
        tn_record_fast_path(job, side == TN_LEFT ? "left_sorted" : "right_sorted");
    }
    return tn_is_job_ok(job) && tn_run_partitioned_join(join, &plan);
}

/* Each thread holds one sorted partition of each side, and the sorter's copy of one. */
static size_t estimate_bytes(const tn_join_state *join) {
    const tn_key_column *keys = join->keys[join->plan->build_side];
    unsigned bits = choose_bits(join);
    tn_partitioning plan = {
        .passes = {tn_make_radix_partitioner(0, bits)}, .pass_count = 1, .bits = bits};
    size_t row_count =
        tn_max(keys->row_count >> bits, tn_get_sort_capacity(join->job, keys->key_bytes));
    return tn_estimate_partitioned_join_bytes(join, &plan,
                                              3 * row_count * (keys->key_bytes + sizeof(uint32_t)));
}

const tn_strategy tn_sort_merge = {"sort_merge",
                                   TN_REQUIRES_EQUALITY,
                                   {.is_partitioned = true},
                                   .run = run_sort_merge_join,
                                   .estimate_bytes = estimate_bytes};
