/* An order-independent summary of a join result, for verifying it without sorting or storing it. */
#pragma once

#include "datasets/support/error.h"

#include <tenon/join.h>

/* The checksum is the sum of f(left row) x g(right row) modulo 2^32, where f and g are hashes. It
 * ignores the order of the result and depends on which rows are paired. All zeros is no rows. */
typedef struct tenon_digest {
    uint64_t rows;
    uint32_t checksum;
} tenon_digest;

/* The values salt the hash, so that swapping the sides of a result changes its checksum. */
typedef enum tenon_side { TENON_SIDE_LEFT = 0x243f6a88, TENON_SIDE_RIGHT = 0x13198a2e } tenon_side;

/* f and g are odd, hence invertible modulo 2^32: neither can mask a change in the other. */
static inline uint32_t tenon_get_row_weight(tenon_side side, uint32_t row) {
    uint32_t bits = (row + (uint32_t)side) * 0x9e3779b1;
    bits = (bits ^ (bits >> 15)) * 0x85ebca6b;
    return (bits ^ (bits >> 14)) | 1;
}

/* Either side may hold TENON_NO_ROW; a batch with no right side counts as if that held only it. */
TENON_DATASETS_API tenon_digest tenon_digest_batch(const tenon_batch *batch);

/* Computes the digest of all batches in parallel. */
TENON_DATASETS_API tenon_digest tenon_digest_batches(const tenon_batch *batches, size_t count);

/* Returns the digest of the concatenation of two results. */
static inline tenon_digest tenon_digest_add(tenon_digest a, tenon_digest b) {
    a.rows += b.rows;
    a.checksum += b.checksum;
    return a;
}

static inline bool tenon_digest_equal(tenon_digest a, tenon_digest b) {
    return a.rows == b.rows && a.checksum == b.checksum;
}

/* A sample of each side's rows; index 0 is the left side. Rows are sampled by a hash of their label
 * (row number or fingerprint), so a result row alone shows whether it contains a sampled row. */
typedef struct tenon_row_sample {
    uint32_t max_hashes[2];
    uint64_t row_counts[2];
} tenon_row_sample;

/* For each side, the digest of the result rows that hold one of its sampled rows. */
typedef struct tenon_sample_digest {
    const tenon_row_sample *sample;
    tenon_digest sides[2];
} tenon_sample_digest;

/* A bijection, so only equal labels share a hash. TENON_NO_ROW has the largest. */
static inline uint32_t tenon_hash_label(uint32_t label) {
    const uint32_t bits = ~label * 0x2c1b3c6d;
    return ~((bits ^ (bits >> 15)) * 0x297a2d39);
}

static inline bool tenon_is_sampled(const tenon_row_sample *sample, int side, uint32_t label) {
    return label != TENON_NO_ROW && tenon_hash_label(label) <= sample->max_hashes[side];
}

/* Threads may call it at once. Does nothing if digest->sample is null. */
TENON_DATASETS_API void tenon_add_sampled_rows(tenon_sample_digest *digest,
                                               const tenon_batch *batch);
