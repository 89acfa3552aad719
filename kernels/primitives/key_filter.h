/* An approximate set of integer keys, which one table passes to another before they are joined: a
 * bitmap over the keys' range if that is small, else a Bloom filter. It has no false negatives. */
#pragma once

#include "primitives/key_column.h"

typedef struct tn_key_filter {
    tn_key_bitmap bitmap; /* its words are null for a Bloom filter */
    tn_bloom_filter bloom;
} tn_key_filter;

/* Uses a bitmap if the keys span fewer than `max_range` values. */
bool tn_build_key_filter(tn_job *job, const int64_t *keys, size_t key_count, uint64_t max_range,
                         tn_key_filter *out);
void tn_free_key_filter(tn_key_filter *filter);

/* Sets a bit in `passed` for each key of `batch` that may be in the set; later bits of the batch's
 * words are undefined. The keys are signed integers of `key_bytes`, 8 for a Bloom filter. */
void tn_test_key_filter(const tn_key_filter *filter, const tn_simd *simd, const tn_batch *batch,
                        size_t key_bytes, uint64_t *passed);
