/* A bucketized hash table with linear probing. A bucket is one cache line of 32-bit words:
 *
 *     word           0              6    7   8              14    15
 *     32-bit codes | code 0 ... code 6 | - | value 0 ... value 6 | link |
 *
 *     word           0                    9   10            14    15
 *     64-bit codes | code 0    ...   code 4 | value 0 ... value 4 | link |
 *
 * A probe compares all codes of a bucket at once, and reads the value of the first equal one. If
 * there is none, the same indexing reads the link: TENON_NO_ROW, or TN_BUCKET_OVERFLOW if the probe
 * must continue in the next bucket. A bucket is initialised to all ones and fills from slot 0, so
 * an empty slot's value is TENON_NO_ROW and no code is reserved. */
#pragma once

#include "runtime/base.h"

typedef union tn_bucket {
    alignas(TN_CACHE_LINE_BYTES) uint32_t words[16];
    uint64_t u64_codes[8];
} tn_bucket;

constexpr unsigned TN_BUCKET_LINK_WORD = 15;
constexpr uint32_t TN_BUCKET_OVERFLOW = TENON_NO_ROW - 1; /* never a row number */

TN_INLINE unsigned tn_get_bucket_capacity(size_t code_bytes) {
    return code_bytes == 4 ? 7 : 5;
}

TN_INLINE uint32_t *tn_get_bucket_values(tn_bucket *bucket, size_t code_bytes) {
    return bucket->words + TN_BUCKET_LINK_WORD - tn_get_bucket_capacity(code_bytes);
}

typedef enum tn_table_layout {
    TN_BUCKETS, /* codes are hashes, and an entry is a bucket */
    TN_ARRAY,   /* direct addressing: codes are 32-bit offsets, and an entry is a value */
    TN_BITMAP,  /* direct addressing, but an entry is a bit, and every value is 0 */
} tn_table_layout;

/* The top bits of a code select one of several equal regions. Probing wraps around within a region,
 * so threads fill different regions without synchronisation. */
typedef struct tn_hash_table {
    tn_table_layout layout;
    union {
        tn_bucket *buckets;
        uint32_t *words;
    };
    uint8_t *bucket_sizes; /* occupied slots, by bucket */
    size_t entry_count, region_entry_count;
    unsigned shared_bits; /* top bits that all codes have in common, after partitioning */
    bool prefetch;        /* set if the table is too large for L2 */
} tn_hash_table;
