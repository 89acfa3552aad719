/* A register-blocked Bloom filter. A code sets 3 bits of one 32-bit word, so a probe is one load.
 * Each partition has its own words, so threads fill different partitions without synchronisation.
 *
 *     words | partition 0         | partition 1         | ...
 *           | words_per_partition |   ^ the code's word: 00000100 00100000 00000000 00010000
 */
#pragma once

#include <stdint.h>

typedef struct tn_bloom_filter {
    uint32_t *words;
    uint32_t words_per_partition;
    bool prefetch; /* set if the filter is too large for L2 */
    size_t bytes;
} tn_bloom_filter;
