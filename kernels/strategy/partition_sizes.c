/* Sizes the key ranges and probe chunks of a partitioned join, and estimates its memory. */
#include "strategy/partitioned_join.h"

/* Per thread: the matcher, the evaluator and the task list. */
static constexpr size_t FIXED_THREAD_BYTES = 64 * TN_KIB;
/* Per partition: its list heads, its split and its tasks. */
static constexpr size_t FIXED_PARTITION_BYTES = 192;

unsigned tn_get_partition_bits_for_threads(const tn_join_state *join) {
    size_t range_count = tn_max(join->plan->memory.key_range_count, 1);
    size_t row_count = join->keys[join->plan->build_side]->row_count / range_count;
    return tn_get_load_balancing_bits(join->job, row_count, 8) + tn_ceil_log2(range_count);
}

size_t tn_count_key_ranges(const tn_join_state *join, const tn_partitioning *plan) {
    return tn_clamp(join->plan->memory.key_range_count, 1, plan->passes[0].range_count);
}

tn_span tn_get_key_range(const tn_join_state *join, const tn_partitioning *plan, size_t index) {
    size_t fanout = tn_get_fanout(&plan->passes[0]), range_count = tn_count_key_ranges(join, plan);
    size_t first = fanout * index / range_count;
    return (tn_span){first, fanout * (index + 1) / range_count - first};
}

/* The valid rows of `side` in `key_range`, if keys are distributed uniformly. */
static size_t estimate_range_rows(const tn_join_state *join, const tn_partitioning *plan,
                                  tn_side side, tn_span key_range) {
    size_t row_count = join->plan->valid_row_counts[side],
           used_count = tn_get_fanout(&plan->passes[0]);
    if (plan->transform.kind == TN_TRANSFORM_OFFSET) { /* the partitions span a power of two */
        size_t code_count = (size_t)plan->transform.limit + 1;
        used_count = tn_max(used_count * code_count >> tn_ceil_log2(code_count), 1);
    }
    return tn_min(row_count * key_range.count / used_count, row_count);
}

tn_partitioner tn_make_pass_partitioner(const tn_join_state *join, const tn_partitioning *plan,
                                        tn_side side, unsigned pass, tn_span key_range) {
    tn_partitioner partitioner = plan->passes[pass];
    if (!join->plan->memory.key_range_count) return partitioner;
    size_t row_count = estimate_range_rows(join, plan, side, key_range);
    if (side == join->plan->probe_side)
        row_count = tn_min(row_count, join->plan->memory.max_chunk_rows);
    partitioner.max_slab_bytes = tn_get_compact_slab_bytes(join->job, row_count);
    if (pass == 0 && tn_count_key_ranges(join, plan) > 1) partitioner.kept_partitions = key_range;
    return partitioner;
}

static size_t count_limited_chunks(const tn_join_state *join, const tn_partitioning *plan,
                                   tn_span key_range) {
    tn_side side = join->plan->probe_side;
    size_t row_count = estimate_range_rows(join, plan, side, key_range);
    size_t code_bytes = tn_get_code_bytes(join->keys[side], plan->transform);
    for (size_t i = 0; i < plan->heavy_hitters.count; i++) {
        const tn_heavy_hitter *key = &plan->heavy_hitters.keys[i];
        uint32_t partition;
        tn_compute_partition_ids(plan->passes, join->job->simd, &key->code, 1, code_bytes,
                                 &partition);
        if (partition - key_range.first < key_range.count) row_count += key->row_counts[side];
    }
    row_count = tn_min(row_count, join->plan->valid_row_counts[side]);
    return tn_max(tn_ceil_divide(row_count, join->plan->memory.max_chunk_rows), 1);
}

/* A chunk has 32 morsels per thread, to amortise its barriers. Beyond two threads that would make
 * working memory proportional to the team, so the chunk grows only to keep one morsel each. */
static size_t get_min_chunk_rows(size_t thread_count) {
    return TN_MORSEL_ROWS * tn_max(32 * tn_min(thread_count, 2), thread_count);
}

size_t tn_count_probe_chunks(const tn_join_state *join, const tn_partitioning *plan,
                             tn_span key_range, bool has_bloom_filter) {
    tn_side build_side = join->plan->build_side, probe_side = join->plan->probe_side;
    if (plan->bounds[probe_side]) return 1;
    if (join->plan->memory.max_chunk_rows) return count_limited_chunks(join, plan, key_range);
    /* A partition can swap its sides only if it holds the whole probe side. */
    const tn_heavy_hitter *keys = plan->heavy_hitters.keys;
    for (size_t i = 0; i < plan->heavy_hitters.count; i++)
        if (keys[i].row_counts[build_side] > keys[i].row_counts[probe_side]) return 1;
    /* Every chunk indexes the build side again, so a chunk is larger than the build side. */
    size_t build_row_count = join->keys[build_side]->row_count,
           min_chunk_rows = get_min_chunk_rows(join->job->thread_count);
    size_t chunk_rows = tn_max(2 * build_row_count,
                               tn_clamp(8 * build_row_count, min_chunk_rows, 2 * min_chunk_rows));
    if (has_bloom_filter) chunk_rows *= 2; /* the filter rejects at least half */
    return tn_max((join->keys[probe_side]->row_count + chunk_rows / 2) / chunk_rows, 1);
}

static size_t estimate_side_bytes(const tn_join_state *join, const tn_partitioning *plan,
                                  tn_side side, tn_span key_range, size_t chunk_count) {
    const tn_key_column *keys = join->keys[side];
    tn_partitioner partitioner = tn_make_pass_partitioner(join, plan, side, 0, key_range);
    size_t bytes =
        tn_estimate_partition_bytes(join->job, &partitioner, keys->row_count / chunk_count,
                                    estimate_range_rows(join, plan, side, key_range) / chunk_count,
                                    tn_get_code_bytes(keys, plan->transform));
    return plan->pass_count > 1 ? 2 * bytes : bytes; /* a further pass copies the partitions */
}

static size_t estimate_key_range_bytes(const tn_join_state *join, const tn_partitioning *plan,
                                       size_t index) {
    tn_span key_range = tn_get_key_range(join, plan, index);
    size_t chunk_count = tn_count_probe_chunks(join, plan, key_range, false);
    return estimate_side_bytes(join, plan, join->plan->build_side, key_range, 1) +
           estimate_side_bytes(join, plan, join->plan->probe_side, key_range, chunk_count);
}

size_t tn_estimate_partitioned_join_bytes(const tn_join_state *join, const tn_partitioning *plan,
                                          size_t index_bytes) {
    size_t row_count = join->keys[join->plan->build_side]->row_count;
    size_t range_count = tn_count_key_ranges(join, plan);
    /* The last range is the widest, but the first may have fewer, larger chunks. */
    size_t bytes = estimate_key_range_bytes(join, plan, 0);
    if (range_count > 1)
        bytes = tn_max(bytes, estimate_key_range_bytes(join, plan, range_count - 1));
    /* A Bloom filter has a byte for each row, and a match bitmap a bit. */
    size_t filter_bytes = join->plan->memory.key_range_count ? 0 : row_count;
    return bytes + filter_bytes + row_count / range_count / 8 +
           (FIXED_PARTITION_BYTES << plan->bits) +
           join->job->thread_count * (index_bytes + index_bytes / 4 + FIXED_THREAD_BYTES);
}
