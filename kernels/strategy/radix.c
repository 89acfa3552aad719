/* The radix-partitioned hash join: both sides are partitioned by the hash's top bits, until each
 * partition's table fits in L2. */
#include "primitives/hash_table.h"
#include "strategy/hash_join.h"
#include "strategy/partitioned_join.h"

typedef struct radix_plan {
    tn_partitioning base;
    tn_table_size size;
} radix_plan;

typedef struct radix_state {
    tn_hash_table table;
    tn_buffer buckets, runs, scratch;
    bool has_duplicates; /* in the previous partition, so probably in the next one too */
} radix_state;

static tn_index_status index_runs(tn_job *job, radix_state *state, tn_region region,
                                  tn_build_rows *build) {
    size_t capacity = region.source.span.count + TN_PADDING_ELEMENTS;
    uint32_t *arrays = tn_buffer_reserve(job, &state->runs, 2 * capacity * sizeof *arrays);
    if (!arrays) return TN_REGION_FULL;
    tn_run_layout layout = {.rows = arrays, .run_lengths = arrays + capacity};
    tn_index_status status = tn_index_runs(job, region, &state->scratch, &layout);
    if (status == TN_REGION_FULL) return status; /* the retry may need no runs */
    state->has_duplicates = status == TN_KEYS_DUPLICATED;
    build->rows = layout.rows;
    build->run_lengths = state->has_duplicates ? layout.run_lengths : nullptr;
    return status;
}

static bool fill_table(tn_partition_worker *self, tn_cursor source, size_t key_count,
                       tn_build_rows *build) {
    radix_state *state = self->state;
    tn_job *job = self->worker->job;
    tn_table_size size = ((const radix_plan *)self->plan)->size;
    size_t entry_count = tn_get_region_entry_count(size, self->plan->bits, key_count);
    self->index_bytes = tn_get_table_bytes(size.layout, entry_count);
    state->table = tn_make_table(tn_buffer_reserve(job, &state->buckets, self->index_bytes),
                                 size.layout, 1, entry_count);
    state->table.shared_bits = size.unused_bits + self->plan->bits;
    if (!state->table.buckets) return false;

    tn_region region = {&state->table, 0, source};
    bool needs_positions =
        state->has_duplicates || tn_tracks_matches(&self->matcher->semantics, build->side);
    bool needs_all_rows = tn_needs_all_matches(self->matcher->join->plan, build->side);
    if (!needs_positions && tn_index_rows(job, region, needs_all_rows) <=
                                (needs_all_rows ? TN_KEYS_UNIQUE : TN_KEYS_DUPLICATED))
        return true;
    self->index_bytes += 2 * source.span.count * sizeof(uint32_t);
    return index_runs(job, state, region, build) != TN_REGION_FULL;
}

/* Hashing distributes distinct keys evenly, so a partition far above the mean size has duplicates,
 * which take no slots. If the smaller table overflows after all, it is rebuilt at full size. */
static bool build_table(tn_partition_worker *self, tn_cursor source, tn_build_rows *build) {
    tn_enter_phase(self->worker, TENON_PHASE_BUILD);
    size_t mean_row_count = self->matcher->join->keys[build->side]->row_count >> self->plan->bits;
    build->row_count = source.span.count;
    return fill_table(self, source, tn_min(build->row_count, 2 * mean_row_count + TN_BATCH_ROWS),
                      build) ||
           (tn_is_job_ok(self->worker->job) && fill_table(self, source, build->row_count, build));
}

static void probe_table(tn_partition_worker *self, tn_cursor source) {
    const radix_state *state = self->state;
    const tn_simd *simd = self->matcher->simd;
    tn_batch_buffer buffer;
    uint32_t positions[TN_BATCH_ROWS];
    for (tn_batch batch; tn_cursor_next(&source, simd, &buffer, &batch);) {
        tn_look_up_batch(tn_get_loops(simd, source.code_bytes), &state->table, TN_PRIVATE, &batch,
                         positions);
        tn_match_positions(self->matcher, batch.rows, positions, batch.row_count);
        if (!tn_should_continue_reading(self->worker->job, &source, &batch)) return;
    }
}

/* Enough bits for a table to fit in half of L2, and for each thread to get several partitions. */
static unsigned choose_bits(const tn_join_state *join, tn_table_size size) {
    const tn_job *job = join->job;
    tn_cache_share share = job->context->cache_share;
    unsigned cache_bits = tn_get_region_bits(size, share.l2_bytes / 2);
    unsigned single_pass_bits = tn_get_max_bits_per_pass(job, size.code_bytes);
    /* A table that only fits in the thread's share of L3 costs less than a second pass. */
    if (cache_bits <= single_pass_bits + 4 &&
        tn_get_region_bits(size, share.l2_bytes + share.l3_bytes) <= single_pass_bits)
        cache_bits = (unsigned)tn_min(cache_bits, single_pass_bits);
    unsigned thread_bits =
        (unsigned)tn_min(tn_get_partition_bits_for_threads(join), single_pass_bits);
    return (unsigned)tn_clamp(cache_bits, thread_bits, TENON_MAX_RADIX_BITS);
}

static radix_plan make_plan(const tn_join_state *join, tn_key_transform transform) {
    const tenon_join_options *options = &join->plan->options;
    tn_table_size size = tn_get_table_size(join->keys[join->plan->build_side], transform, false);
    unsigned bits = (unsigned)tn_min(
        options->radix_bits ? options->radix_bits : choose_bits(join, size), 32 - size.unused_bits);
    unsigned pass_count = options->radix_passes;
    if (!pass_count)
        pass_count =
            (unsigned)tn_ceil_divide(bits, tn_get_max_bits_per_pass(join->job, size.code_bytes));
    pass_count = (unsigned)tn_min(pass_count, bits);

    radix_plan plan = {{sizeof(radix_state), build_table, probe_table, transform,
                        .pass_count = pass_count, .bits = bits},
                       size};
    for (unsigned pass = 0, used_bits = 0; pass < pass_count; pass++) {
        unsigned pass_bits = (unsigned)tn_ceil_divide(bits - used_bits, pass_count - pass);
        plan.base.passes[pass] = tn_make_radix_partitioner(size.unused_bits + used_bits, pass_bits);
        used_bits += pass_bits;
    }
    return plan;
}

bool tn_run_partitioned_hash_join(tn_join_state *join, tn_key_transform transform) {
    radix_plan plan = make_plan(join, transform);
    return tn_plan_for_skew(join, &plan.base) && tn_run_partitioned_join(join, &plan.base);
}

size_t tn_estimate_partitioned_hash_join_bytes(const tn_join_state *join,
                                               tn_key_transform transform) {
    radix_plan plan = make_plan(join, transform);
    size_t row_count = join->plan->valid_row_counts[join->plan->build_side] >> plan.base.bits;
    size_t entry_count = tn_get_region_entry_count(plan.size, plan.base.bits, row_count);
    /* Duplicate keys add two arrays of runs, and as much scratch. */
    size_t index_bytes =
        tn_get_table_bytes(plan.size.layout, entry_count) + 4 * row_count * sizeof(uint32_t);
    return tn_estimate_partitioned_join_bytes(join, &plan.base, index_bytes);
}

static bool run_radix_join(tn_join_state *join) {
    return tn_run_partitioned_hash_join(join, tn_make_hash_transform(join->job));
}

static size_t estimate_bytes(const tn_join_state *join) {
    return tn_estimate_partitioned_hash_join_bytes(join, tn_make_hash_transform(join->job));
}

const tn_strategy tn_radix = {"radix",
                              TN_REQUIRES_EQUALITY,
                              {.is_partitioned = true, .uses_radix_bits = true},
                              .run = run_radix_join,
                              .estimate_bytes = estimate_bytes};
