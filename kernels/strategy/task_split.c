#include "strategy/task_split.h"

#include <stdlib.h>

static uint64_t estimate_work(const tn_partition_split *partition) {
    return partition->row_counts[TN_LEFT] + partition->row_counts[TN_RIGHT] +
           partition->heavy_hitter_pairs;
}

typedef struct work_limits {
    uint64_t target_task_work, min_split_work;
} work_limits;

/* Each task indexes its partition's build rows again. A large team has few partitions per thread,
 * and would split them all, so it splits only those with twice the mean work or a thread's share.
 */
static work_limits get_work_limits(size_t thread_count, uint64_t total_work,
                                   size_t partition_count) {
    work_limits limits = {.target_task_work = tn_max(
                              total_work / thread_count / TN_TASKS_PER_THREAD, 8 * TN_BATCH_ROWS)};
    if (thread_count > TN_MAX_SMALL_TEAM_SIZE && partition_count > 0)
        limits.min_split_work = tn_min(2 * total_work / partition_count, total_work / thread_count);
    return limits;
}

static void split_partition(tn_partition_split *partition, tenon_skew_handling handling,
                            bool may_swap_sides, work_limits limits) {
    uint64_t work = estimate_work(partition), task_count = 1;
    if (partition->salt)
        task_count = partition->salt;
    else if (handling == TENON_SKEW_AUTO && work >= limits.min_split_work)
        task_count = work / limits.target_task_work;
    tn_side probe_side = tn_get_opposite_side(partition->build_side);
    if (task_count > 1 && may_swap_sides &&
        partition->row_counts[probe_side] < partition->row_counts[partition->build_side])
        partition->build_side = probe_side;
    /* With more tasks, indexing the build rows again would cost more than a task's own work. */
    if (!partition->salt)
        task_count =
            tn_min(task_count, work / (2 * partition->row_counts[partition->build_side] + 1));
    partition->task_count = (uint32_t)tn_max(
        tn_min(task_count, partition->row_counts[tn_get_opposite_side(partition->build_side)]), 1);
    if (partition->is_skipped) partition->task_count = 0;
}

static int compare_by_descending_work(const void *a, const void *b) {
    const tn_partition_task *first = a, *second = b;
    return (first->work < second->work) - (first->work > second->work);
}

size_t tn_split_partitions(tn_job *job, tn_partition_split *partitions, size_t partition_count,
                           tenon_skew_handling handling, bool may_swap_sides, tn_buffer *buffer) {
    uint64_t total_work = 0;
    for (size_t i = 0; i < partition_count; i++) total_work += estimate_work(&partitions[i]);
    work_limits limits = get_work_limits(job->thread_count, total_work, partition_count);
    size_t total_task_count = 0;
    for (size_t i = 0; i < partition_count; i++) {
        split_partition(&partitions[i], handling, may_swap_sides, limits);
        total_task_count += partitions[i].task_count;
    }
    tn_partition_task *tasks = tn_buffer_reserve(job, buffer, total_task_count * sizeof *tasks);
    if (!tasks) return 0;

    /* Large tasks come first. Only they can delay the end of the join, so only they are sorted. */
    size_t large_count = 0, first_small = total_task_count;
    for (size_t i = 0; i < partition_count; i++) {
        for (uint32_t index = 0; index < partitions[i].task_count; index++) {
            uint64_t work = estimate_work(&partitions[i]) / partitions[i].task_count;
            tasks[work > limits.target_task_work / 4 ? large_count++ : --first_small] =
                (tn_partition_task){(uint32_t)i, index, work};
        }
    }
    qsort(tasks, large_count, sizeof *tasks, compare_by_descending_work);
    return total_task_count;
}
