/* Samples base keys (uniform, Zipf or exact counts), then injects hot keys, misses and nulls. */
#include "datasets/generator/key_sampling.h"

#include "datasets/generator/exact_counts.h"
#include "datasets/generator/permutation.h"
#include "datasets/generator/zipf.h"
#include "datasets/support/team.h"
#include "datasets/table/frame.h"

#include <assert.h>

/* The distribution from which each row of a side is sampled independently. */
typedef struct distribution {
    uint32_t domain_size;
    bool is_preassigned; /* the rows already have their base keys */
    double skew, hit_rate, nulls, hot_share;
    uint32_t hot_keys;
    tenon_random_stream row_stream, rank_stream;
} distribution;

static void sample_uniform(tenon_random random, uint32_t domain_size, uint32_t *ids,
                           size_t row_count) {
    for (size_t i = 0; i < row_count; i++) ids[i] = tenon_random_below(&random, domain_size);
}

/* A miss gets its key's id shifted past the domain, so misses are as skewed as hits. */
static void add_misses(tenon_random random, const distribution *params, uint32_t null_id,
                       uint32_t *ids, size_t row_count) {
    const uint32_t miss_id_count = null_id - params->domain_size;
    assert(miss_id_count > 0);
    for (size_t i = 0; i < row_count; i++) {
        const uint32_t miss_id =
            params->domain_size + (ids[i] < miss_id_count ? ids[i] : ids[i] % miss_id_count);
        const uint32_t choices[] = {miss_id, ids[i]};
        ids[i] = choices[tenon_random_fraction(&random) < params->hit_rate];
    }
}

static void add_nulls(tenon_random random, double share, uint32_t null_id, uint32_t *ids,
                      size_t row_count) {
    for (size_t i = 0; i < row_count; i++)
        ids[i] = tenon_random_fraction(&random) < share ? null_id : ids[i];
}

/* Marks the rows that the planner's tn_get_sample_row() returns. test_cliffs.c checks that the two
 * agree. */
static void mark_sample(uint8_t *bitmap, size_t row_count, size_t sample_size) {
    for (size_t i = 0; i < sample_size; i++) {
        const size_t first = i * row_count / sample_size, end = (i + 1) * row_count / sample_size;
        const uint64_t hash = (i + 1) * (i + 1) * 0x9e3779b97f4a7c15 >> 32;
        const size_t row = first + (hash * (end - first) >> 32);
        bitmap[row / 8] |= (uint8_t)(1U << row % 8);
    }
}

/* Returns a bitmap of the rows that the planner samples, or null if out of memory. A small side's
 * sample is a fixed fraction of it, and a large side's sample size is a power of two, up to about
 * 8 * sqrt(row_count). Samples that cover much of a small side are omitted, so under 8% of the rows
 * are marked. */
static uint8_t *build_sampled_row_bitmap(size_t row_count) {
    enum { DEFAULT_SAMPLE_SIZE = 4096 };
    uint8_t *bitmap = calloc(row_count / 8 + 1, 1);
    if (!bitmap) return nullptr;
    for (size_t divisor = 32; divisor <= 64; divisor *= 2)
        mark_sample(bitmap, row_count, tenon_min(row_count / divisor, DEFAULT_SAMPLE_SIZE));
    for (size_t sample_size = 64;
         sample_size <= row_count / 64 && sample_size * sample_size <= 128 * row_count;
         sample_size *= 2)
        mark_sample(bitmap, row_count, sample_size);
    return bitmap;
}

/* The hot keys are those of the first ranks, so they add to the most frequent Zipf keys. */
static void inject_hot_keys(tenon_random random, const distribution *params,
                            const tenon_permutation *rank_to_id, const uint8_t *excluded_rows,
                            uint32_t *ids, size_t row_count) {
    uint32_t hot_ids[TENON_BLOCK_ROWS];
    sample_uniform(tenon_random_fork(random, 0), params->hot_keys, hot_ids, row_count);
    tenon_permutation_apply(rank_to_id, hot_ids, row_count);
    for (size_t i = 0; i < row_count; i++) {
        const bool is_selected = tenon_random_fraction(&random) < params->hot_share;
        const bool is_null = ids[i] >= params->domain_size;
        ids[i] = is_selected && !is_null && !(excluded_rows && tenon_test_bit(excluded_rows, i))
                     ? hot_ids[i]
                     : ids[i];
    }
}

static bool sample_side(const tenon_workload *workload, distribution params, tenon_key_ids *side) {
    enum { KEYS, MISSES, NULLS, HOT };
    const tenon_random random = tenon_get_random_stream(workload, params.row_stream);
    const tenon_permutation rank_to_id = tenon_make_permutation(
        params.domain_size, tenon_get_random_stream(workload, params.rank_stream));
    tenon_zipf zipf;
    tenon_zipf_init(&zipf, params.domain_size, params.skew);
    const bool avoids_sampled_rows = workload->hot_rows == TENON_HOT_UNSAMPLED;
    uint8_t *excluded_rows =
        avoids_sampled_rows ? build_sampled_row_bitmap(side->row_count) : nullptr;
    if (avoids_sampled_rows && !excluded_rows) return false;

#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < side->row_count; first += TENON_BLOCK_ROWS) {
        const tenon_random block = tenon_random_fork(random, first);
        const size_t row_count = tenon_get_block_row_count(first, side->row_count);
        uint32_t *ids = side->ids + first;
        if (params.skew > 0) {
            tenon_zipf_sample(&zipf, tenon_random_fork(block, KEYS), ids, row_count);
            tenon_permutation_apply(&rank_to_id, ids, row_count);
        } else if (!params.is_preassigned) {
            sample_uniform(tenon_random_fork(block, KEYS), params.domain_size, ids, row_count);
        }
        if (params.hot_share > 0)
            inject_hot_keys(tenon_random_fork(block, HOT), &params, &rank_to_id,
                            excluded_rows ? excluded_rows + first / 8 : nullptr, ids, row_count);
        if (params.hit_rate < 1)
            add_misses(tenon_random_fork(block, MISSES), &params, side->null_id, ids, row_count);
        if (params.nulls > 0)
            add_nulls(tenon_random_fork(block, NULLS), params.nulls, side->null_id, ids, row_count);
    }
    free(excluded_rows);
    return true;
}

/* Assigns keys round-robin to `non_null_count` random rows. The other rows are null. */
static void assign_round_robin(const tenon_workload *workload, tenon_random_stream stream,
                               uint32_t non_null_count, tenon_key_ids *side) {
    const uint32_t domain_size = tenon_workload_get_domain_size(workload);
    const tenon_permutation shuffle = tenon_make_permutation(
        (uint32_t)side->row_count, tenon_get_random_stream(workload, stream));

#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < side->row_count; first += TENON_BLOCK_ROWS) {
        const size_t row_count = tenon_get_block_row_count(first, side->row_count);
        uint32_t *ids = side->ids + first;
        tenon_permutation_list(&shuffle, first, ids, row_count);
        if (domain_size == side->row_count && non_null_count == side->row_count) continue;
        for (size_t i = 0; i < row_count; i++)
            ids[i] = ids[i] < non_null_count ? ids[i] % domain_size : side->null_id;
    }
}

/* Every other order is rebuilt from the key counts, so it needs no shuffle. */
static bool shuffle_if_requested(const tenon_workload *workload, tenon_random_stream stream,
                                 tenon_key_ids *side) {
    return workload->order != TENON_ORDER_SHUFFLED ||
           tenon_shuffle_rows(tenon_get_random_stream(workload, stream), side);
}

static bool assign_from_histogram(const tenon_workload *workload, const tenon_histogram *histogram,
                                  distribution params, tenon_key_ids *side) {
    const tenon_permutation rank_to_id = tenon_make_permutation(
        params.domain_size, tenon_get_random_stream(workload, params.rank_stream));
    return tenon_write_scaled_histogram(histogram->counts, workload->histograms->key_count,
                                        histogram->row_count, &rank_to_id, side) &&
           shuffle_if_requested(workload, params.row_stream, side);
}

static bool sample_left_keys(const tenon_workload *workload, tenon_key_ids *side) {
    const distribution params = {.domain_size = tenon_workload_get_domain_size(workload),
                                 .is_preassigned = workload->references != TENON_REFERENCES_RANDOM,
                                 .skew = workload->skew,
                                 .hit_rate = workload->hit_rate,
                                 .nulls = workload->nulls,
                                 .hot_share = workload->hot_share,
                                 .hot_keys = (uint32_t)workload->hot_keys,
                                 .row_stream = TENON_STREAM_LEFT_ROWS,
                                 .rank_stream = TENON_STREAM_LEFT_HOT_KEYS};
    const tenon_histogram *histogram = tenon_get_left_histogram(workload);
    if (histogram) return assign_from_histogram(workload, histogram, params, side);
    if (workload->references == TENON_REFERENCES_EVEN)
        assign_round_robin(workload, TENON_STREAM_LEFT_ASSIGNMENT, (uint32_t)side->row_count, side);
    if (workload->references == TENON_REFERENCES_LINEITEM &&
        !(tenon_write_lineitems(params.domain_size,
                                tenon_get_random_stream(workload, TENON_STREAM_LINEITEMS), side) &&
          shuffle_if_requested(workload, TENON_STREAM_LEFT_ASSIGNMENT, side)))
        return false;
    return sample_side(workload, params, side);
}

static bool sample_right_keys(const tenon_workload *workload, tenon_key_ids *side) {
    const tenon_histogram *histogram = tenon_get_right_histogram(workload);
    const bool shares_ranks = workload->hot_overlap == TENON_HOT_SAME ||
                              (histogram && tenon_get_left_histogram(workload));
    const bool is_preassigned = workload->right_skew == 0;
    const distribution params = {.domain_size = tenon_workload_get_domain_size(workload),
                                 .is_preassigned = is_preassigned,
                                 .skew = workload->right_skew,
                                 .hit_rate = 1,
                                 .nulls = is_preassigned ? 0 : workload->nulls,
                                 .hot_share = workload->right_hot_share,
                                 .hot_keys = (uint32_t)workload->hot_keys,
                                 .row_stream = TENON_STREAM_RIGHT_ROWS,
                                 .rank_stream = shares_ranks ? TENON_STREAM_LEFT_HOT_KEYS
                                                             : TENON_STREAM_RIGHT_HOT_KEYS};
    if (histogram) return assign_from_histogram(workload, histogram, params, side);
    if (is_preassigned)
        assign_round_robin(workload, params.row_stream, tenon_count_non_null_right_rows(workload),
                           side);
    return sample_side(workload, params, side);
}

static tenon_key_ids allocate_side(const tenon_workload *workload, uint64_t row_count) {
    return (tenon_key_ids){tenon_allocate_array(row_count, sizeof(uint32_t)), row_count,
                           tenon_workload_get_id_count(workload)};
}

bool tenon_sample_keys(const tenon_workload *workload, tenon_key_ids sides[2]) {
    sides[0] = allocate_side(workload, workload->left_rows);
    sides[1] = allocate_side(workload, workload->right_rows);
    return sides[0].ids && sides[1].ids && sample_left_keys(workload, &sides[0]) &&
           sample_right_keys(workload, &sides[1]);
}

/* A shuffle copies one side. Earlier allocations are smaller than the oracle's aggregates. */
uint64_t tenon_estimate_sampling_bytes(const tenon_workload *workload) {
    const bool is_left_copied =
        tenon_get_left_histogram(workload) || workload->references == TENON_REFERENCES_LINEITEM;
    const uint64_t left = is_left_copied ? workload->left_rows : 0;
    const uint64_t right = tenon_get_right_histogram(workload) ? workload->right_rows : 0;
    return tenon_max(left, right) * sizeof(uint32_t);
}
