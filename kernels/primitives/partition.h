/* Single-pass parallel partitioning through software write-combining buffers. Each thread
 * appends blocks to a partition as needed, so there is no histogram pass. */
#pragma once

#include "primitives/key_column.h"

/* Maps a code to its partition: by scaling it, or by a binary search of `splitters` if given. */
typedef struct tn_partitioner {
    size_t range_count; /* a power of two */
    tn_scale scale;
    const uint64_t *splitters; /* each range's minimum code */
    size_t heavy_hitter_count; /* these get partitions of their own, after the ranges */
    tn_hash_table heavy_hitter_ids;
    bool has_hot_partition; /* set if one partition receives a large share of the rows */
    uint32_t hot_partition;
    tn_span kept_partitions; /* unless empty, the rows of all other partitions are dropped */
    size_t max_slab_bytes;   /* 0 for the default, which is faster but leaves more memory unused */
} tn_partitioner;

static inline size_t tn_get_fanout(const tn_partitioner *partitioner) {
    return partitioner->range_count + partitioner->heavy_hitter_count;
}

/* Gives `code` a partition of its own. At most 256 codes can have one. */
void tn_add_heavy_hitter_partition(tn_job *job, tn_partitioner *partitioner, uint64_t code,
                                   size_t code_bytes);

/* Partitions by the `bits` bits that follow a code's top `skipped_bits`. */
static inline tn_partitioner tn_make_radix_partitioner(unsigned skipped_bits, unsigned bits) {
    return (tn_partitioner){.range_count = (size_t)1 << bits,
                            .scale = {.shift = skipped_bits, .range = 1U << bits}};
}

void tn_compute_partition_ids(const tn_partitioner *partitioner, const tn_simd *simd,
                              const void *codes, size_t count, size_t code_bytes,
                              uint32_t *partitions);

typedef struct tn_partition {
    _Atomic(tn_partition_block *) blocks;
    atomic_size_t row_count;
} tn_partition;

/* Adjacent partitions form a group, whose memory can be freed independently. */
constexpr size_t TN_MAX_GROUPS = 8;

typedef struct tn_partitions {
    size_t count, code_bytes, group_count;
    tn_partition *list;
    struct tn_partition_writer *writers; /* by thread; they own the blocks */
} tn_partitions;

/* Drops rows that fail `filter`. `report` receives each batch; matches[i] is TENON_NO_ROW for a
 * dropped row. */
typedef struct tn_partition_filter {
    tn_bloom_filter filter;
    void (*report)(void *state, tn_worker *worker, const tn_batch *batch, const uint32_t *matches);
    void *state;
} tn_partition_filter;

/* Partitions the rows of a column cursor. `filter` may be null. */
bool tn_partition_rows(tn_job *job, tn_cursor source, const tn_partitioner *partitioner,
                       const tn_partition_filter *filter, tn_partitions *out);

/* The peak bytes of partitioning `row_count` rows, of which `kept_row_count` are stored. */
size_t tn_estimate_partition_bytes(const tn_job *job, const tn_partitioner *partitioner,
                                   size_t row_count, size_t kept_row_count, size_t code_bytes);

/* The value of `max_slab_bytes` at which little of the memory for `row_count` rows is unused. */
size_t tn_get_compact_slab_bytes(const tn_job *job, size_t row_count);

/* A further pass: replaces each partition with its subpartitions, preserving their order. */
bool tn_refine_partitions(tn_job *job, const tn_partitioner *partitioner,
                          tn_partitions *partitions);

static inline size_t tn_get_partition_group(const tn_partitions *partitions, size_t partition) {
    return partition * partitions->group_count / partitions->count;
}

/* Frees a group's tuples, but keeps its row counts. Tasks may free different groups
 * concurrently. */
void tn_free_group(const tn_job *job, const tn_partitions *partitions, size_t group);

/* Must not be called from a task. */
void tn_partitions_free(tn_job *job, tn_partitions *partitions);

static inline tn_cursor tn_open_partition_cursor(const tn_partitions *partitions, size_t index) {
    tn_partition *partition = &partitions->list[index];
    return (tn_cursor){.block = partition->blocks,
                       .code_bytes = partitions->code_bytes,
                       .span = {0, partition->row_count}};
}

/* Returns the maximum radix bits for one pass, such that its buffers fit in a thread's share
 * of L2. */
unsigned tn_get_max_bits_per_pass(const tn_job *job, size_t code_bytes);

/* Returns the radix bits that give each thread `partitions_per_thread` partitions of `row_count`
 * rows. A large team gets as few as 2 each if its write-combining buffers would not fill. */
unsigned tn_get_load_balancing_bits(const tn_job *job, size_t row_count,
                                    size_t partitions_per_thread);
