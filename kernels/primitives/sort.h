/* A stable single-threaded sort for tuples that fit in the cache. */
#pragma once

#include "primitives/key_column.h"

/* Returns a linear map from [low, high] to [0, range), for a range below 2^31. */
tn_scale tn_make_scale(uint64_t low, uint64_t high, size_t range, size_t code_bytes);

/* One thread's buffers for tn_collect_sorted. */
typedef struct tn_sorter {
    alignas(TN_CACHE_LINE_BYTES) tn_buffer collected;
    tn_buffer scratch;
} tn_sorter;

static inline void tn_sorter_free(tn_sorter *sorter) {
    tn_free(sorter->collected.data);
    tn_free(sorter->scratch.data);
}

/* Returns the rows that can be sorted in a thread's share of L2: each needs two tuples and two
 * indices. */
static inline size_t tn_get_sort_capacity(const tn_job *job, size_t code_bytes) {
    return job->context->cache_share.l2_bytes / 2 / (2 * (code_bytes + 4) + 8);
}

typedef struct tn_code_range {
    uint64_t low, high;
} tn_code_range;

/* Sorts the out.count rows of `source` into `out`. Codes outside `expected` are sorted
 * correctly, but more slowly. */
bool tn_collect_sorted(tn_job *job, tn_sorter *sorter, tn_cursor source, tn_code_range expected,
                       tn_tuples out);

/* Returns the sorted codes of a sample of up to `sample_size` rows. out->rows is all zeros. */
bool tn_sample_sorted_codes(tn_job *job, const tn_key_column *keys, tn_key_transform transform,
                            size_t sample_size, tn_tuples *out);
