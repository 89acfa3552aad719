#include "runtime/traffic.h"

#include <stdlib.h>

/* One stride stands for this many indices. More samples slow down lookups that take under 1 ns. */
constexpr size_t INDICES_PER_SAMPLE = 512;
/* Hardware prefetchers follow strides up to about this size. */
constexpr size_t MAX_STRIDE_BITS = 8 * 4 * TN_CACHE_LINE_BYTES;

static thread_local tenon_traffic *target;

tenon_traffic *tn_set_traffic_target(tenon_traffic *traffic) {
    tenon_traffic *previous = target;
    target = traffic;
    return previous;
}

void tn_count_read_bytes(size_t bytes) {
    if (target) target->read_bytes += bytes;
}

void tn_count_written_bytes(size_t bytes) {
    if (target) target->written_bytes += bytes;
}

static bool is_same_group(const tenon_accesses *first, const tenon_accesses *second) {
    return first->is_shared == second->is_shared &&
           tn_ceil_log2(first->working_set_bytes) == tn_ceil_log2(second->working_set_bytes);
}

/* The last group takes whatever fits no other. A group keeps its smallest working set, so that it
 * never overstates the cost. */
static void add_accesses(tenon_traffic *traffic, tenon_accesses added) {
    if (added.count == 0) return;
    tenon_accesses *group = traffic->random_accesses, *last = group + TENON_ACCESS_GROUPS - 1;
    while (group < last && group->count > 0 && !is_same_group(group, &added)) group++;
    uint64_t count = group->count + added.count;
    if (group->count == 0 || added.working_set_bytes < group->working_set_bytes) *group = added;
    group->count = count;
}

void tn_count_random_accesses(size_t count, size_t working_set_bytes, tn_sharing sharing) {
    if (target)
        add_accesses(target, (tenon_accesses){count, working_set_bytes, sharing == TN_SHARED});
}

/* The distance from indices[2] to the nearer of the two before it. With only one, a return from an
 * outlier to a sequential scan, or to the entry of all absent keys, would look random. */
static size_t get_stride(const uint32_t *indices) {
    return (size_t)tn_min(llabs((int64_t)indices[2] - indices[0]),
                          llabs((int64_t)indices[2] - indices[1]));
}

void tn_count_indexed_accesses(const uint32_t *indices, size_t count, size_t element_bits,
                               size_t element_count, tn_sharing sharing) {
    size_t near_count = 0, far_count = 0;
    for (size_t first = 0; first + 3 <= count; first += INDICES_PER_SAMPLE) {
        size_t length = tn_min(count - first, INDICES_PER_SAMPLE);
        size_t stride_bits = get_stride(indices + first) * element_bits;
        near_count += stride_bits > 0 && stride_bits <= MAX_STRIDE_BITS ? length : 0;
        far_count += stride_bits > MAX_STRIDE_BITS ? length : 0;
    }
    tn_count_read_bytes(tn_min(near_count, element_count) * element_bits / 8);
    tn_count_random_accesses(far_count, element_count * element_bits / 8, sharing);
}

void tn_merge_traffic(tenon_traffic *total, const tenon_traffic *part) {
    total->read_bytes += part->read_bytes;
    total->written_bytes += part->written_bytes;
    for (size_t i = 0; i < TENON_ACCESS_GROUPS; i++) add_accesses(total, part->random_accesses[i]);
}
