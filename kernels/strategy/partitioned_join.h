/* The partitioned join that `radix` and `sort_merge` share: partition both sides, then join each
 * pair of partitions within one thread's cache.
 *
 * The probe side is partitioned and joined one chunk at a time, so working memory is proportional
 * to the build side. Under a memory limit, the partitions are also joined one key range at a time,
 * so that only a fraction of the build side is stored. */
#pragma once

#include "match/matcher.h"
#include "primitives/partition.h"
#include "strategy/heavy_hitters.h"

/* One thread's state while it joins a partition. */
typedef struct tn_partition_worker {
    alignas(TN_CACHE_LINE_BYTES) tn_worker *worker;
    tn_matcher *matcher;
    const struct tn_partitioning *plan;
    size_t partition;
    void *state;        /* the strategy's; initially zeroed */
    size_t index_bytes; /* set by `build` */
} tn_partition_worker;

typedef struct tn_partitioning {
    size_t state_bytes; /* of tn_partition_worker.state */
    /* Indexes a partition and describes it in *rows, whose side is set. Equal sources must give
     * equal positions, so that the match bitmaps of several tasks can be merged. */
    bool (*build)(tn_partition_worker *self, tn_cursor source, tn_build_rows *rows);
    /* Reports each row of `source` to the matcher. */
    void (*probe)(tn_partition_worker *self, tn_cursor source);

    tn_key_transform transform;
    tn_partitioner passes[TENON_MAX_RADIX_PASSES];
    unsigned pass_count, bits; /* the passes make 2^bits partitions, besides those of salted keys */
    tn_heavy_hitters heavy_hitters;
    /* By side, for one that is already in partition order and is read in place: the first row of
     * each partition, and then the row count. Otherwise null. */
    const size_t *bounds[2];
} tn_partitioning;

/* Finds the heavy hitters and, for salting, gives each a partition. `transform` and `passes` must
 * be set. */
bool tn_plan_for_skew(const tn_join_state *join, tn_partitioning *plan);

bool tn_run_partitioned_join(tn_join_state *join, const tn_partitioning *plan);

/* The functions below size a join's key ranges and probe chunks. In partition_sizes.c. */

/* The radix bits that give each thread several partitions in each key range. */
unsigned tn_get_partition_bits_for_threads(const tn_join_state *join);

size_t tn_count_key_ranges(const tn_join_state *join, const tn_partitioning *plan);

/* The partitions of the first pass that form key range `index`. */
tn_span tn_get_key_range(const tn_join_state *join, const tn_partitioning *plan, size_t index);

/* The partitioner of pass `pass` over `side`, for `key_range`. */
tn_partitioner tn_make_pass_partitioner(const tn_join_state *join, const tn_partitioning *plan,
                                        tn_side side, unsigned pass, tn_span key_range);

size_t tn_count_probe_chunks(const tn_join_state *join, const tn_partitioning *plan,
                             tn_span key_range, bool has_bloom_filter);

/* The peak working memory, if each thread needs `index_bytes` for its current partition. */
size_t tn_estimate_partitioned_join_bytes(const tn_join_state *join, const tn_partitioning *plan,
                                          size_t index_bytes);
