/* Compacts a batch to the rows that pass a Bloom filter, a range of partitions or a validity
 * bitmap. */
#pragma once

#include "primitives/key_column.h"

typedef struct tn_filtered_batch {
    tn_batch_buffer passed;
    uint32_t indices[TN_PADDED_BATCH_ROWS];  /* of `passed` in the input batch */
    uint32_t match_positions[TN_BATCH_ROWS]; /* by input index; TENON_NO_ROW if rejected */
} tn_filtered_batch;

/* Returns the rows of `batch` that may have a match. */
tn_batch tn_probe_bloom_filter(const tn_bloom_filter *filter, const tn_simd *simd,
                               const tn_batch *batch, const uint32_t *partitions, size_t code_bytes,
                               tn_filtered_batch *out);

/* Returns the rows of `batch` whose partition lies in `range`, and compacts `partitions` alike. */
tn_batch tn_filter_partition_range(tn_span range, const tn_simd *simd, const tn_batch *batch,
                                   uint32_t *partitions, size_t code_bytes, tn_filtered_batch *out);

/* Both require a batch of consecutive rows. The filter writes codes but no rows to out->passed. */
bool tn_is_mostly_null(const tn_key_column *column, const tn_batch *batch);
tn_batch tn_filter_null_rows(const tn_key_column *column, const tn_batch *batch, size_t code_bytes,
                             tn_filtered_batch *out);
