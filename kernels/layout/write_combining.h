/* Software write-combining buffers. A thread collects each partition's tuples in a cache-resident
 * buffer, and flushes it to the partition's open block with non-temporal stores of whole lines.
 *
 *             partition 0           partition 1
 *     words | t t t t . . . . . . | t t t t t t t t t . | ...    TN_WRITE_BUFFER_ROWS each
 *                     ^ next_slots[0]                 ^ next_slots[1]
 *                                   '----- flush -----> open_blocks[1]
 */
#pragma once

#include "layout/partition_block.h"
#include "runtime/base.h"

constexpr size_t TN_WRITE_BUFFER_ROWS = 32;

typedef struct tn_write_combining_buffers {
    uint64_t *words; /* a 64-bit code, or row << 32 | code for a 32-bit one, to take one store */
    uint32_t *rows;  /* parallel to `words`; used only with 64-bit codes */
    uint32_t *next_slots;
    tn_partition_block *open_blocks;
    /* Replaces a full open block with an empty one. Returns false if the job has failed. */
    bool (*replace_block)(struct tn_write_combining_buffers *buffers, uint32_t partition);
} tn_write_combining_buffers;

TN_INLINE void tn_unpack_tuples(const uint64_t *words, size_t count, uint32_t *restrict codes,
                                uint32_t *restrict rows) {
#pragma GCC unroll 1 /* early unrolling would prevent vectorisation */
    for (size_t i = 0; i < count; i++) {
        codes[i] = (uint32_t)words[i];
        rows[i] = (uint32_t)(words[i] >> 32);
    }
}
