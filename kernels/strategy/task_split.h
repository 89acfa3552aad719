/* Splits pairs of partitions into tasks. The modes of skew handling differ only here. */
#pragma once

#include "runtime/job.h"

constexpr size_t TN_TASKS_PER_THREAD = 16;

/* One pair of partitions, and how it is split. */
typedef struct tn_partition_split {
    size_t row_counts[2];
    uint64_t heavy_hitter_pairs; /* the estimated result rows of its heavy hitters */
    unsigned salt;               /* above 0 if it holds one salted key */
    bool is_skipped;
    tn_side build_side;
    uint32_t task_count; /* each task indexes all build rows, and probes with a share of the rest */
} tn_partition_split;

typedef struct tn_partition_task {
    uint32_t partition, index;
    uint64_t work;
} tn_partition_task;

/* Sets each partition's `task_count`. If `may_swap_sides`, a split partition builds its smaller
 * side. Lists the tasks in `buffer`, the largest first, and returns their number. */
size_t tn_split_partitions(tn_job *job, tn_partition_split *partitions, size_t partition_count,
                           tenon_skew_handling handling, bool may_swap_sides, tn_buffer *buffer);
