/* Counts memory traffic, for tenon_report.phase_traffic. Call these once per batch or task.
 *
 * They add to the calling thread's current phase, and do nothing outside a task. A count must not
 * exceed what the code really does, because the benchmark derives a lower bound on time from it:
 * buffers that stay in the cache from batch to batch are not counted as streamed. */
#pragma once

#include "runtime/base.h"

typedef enum tn_sharing { TN_PRIVATE, TN_SHARED } tn_sharing;

/* Redirects the calling thread's counts to `traffic`, which may be null. Returns the previous
 * target. The target is thread-local, so that cursors and loops need no worker parameter. */
tenon_traffic *tn_set_traffic_target(tenon_traffic *traffic);

void tn_count_read_bytes(size_t bytes);
void tn_count_written_bytes(size_t bytes);
void tn_count_random_accesses(size_t count, size_t working_set_bytes, tn_sharing sharing);

/* Counts accesses to elements `indices` of an array. A sample of adjacent indices classifies them:
 * a repeated index is free, a nearby one is streamed, and any other is a random access. */
void tn_count_indexed_accesses(const uint32_t *indices, size_t count, size_t element_bits,
                               size_t element_count, tn_sharing sharing);

void tn_merge_traffic(tenon_traffic *total, const tenon_traffic *part);
