/* The function table's entries for evaluating conditions and for searching range indexes. */
#pragma once

#include "layout/interval_block.h"

typedef enum tn_relation { TN_EQUAL, TN_LESS, TN_GREATER } tn_relation;

/* Returns the relation that holds when the operands are swapped. */
static inline tn_relation tn_mirror_relation(tn_relation relation) {
    return relation == TN_EQUAL ? TN_EQUAL : relation == TN_LESS ? TN_GREATER : TN_LESS;
}

typedef struct tn_condition_loops {
    /* Sets bit i if a[i], as a signed integer, has `relation` to b[i], or to `code`. Both
     * functions round `count` up to a multiple of 64. */
    void (*compare)(const void *a, const void *b, size_t count, tn_relation relation,
                    uint64_t *bits, size_t width);
    void (*compare_with)(const void *a, uint64_t code, size_t count, tn_relation relation,
                         uint64_t *bits, size_t width);
    /* Sets bit i if codes[i] occurs in `tile`, with rare false positives. Both arrays hold at
     * most TN_BATCH_ROWS codes, and are read up to a multiple of 64. */
    void (*test_membership)(const void *codes, size_t count, const void *tile, size_t tile_count,
                            uint64_t *bits, size_t width);

    /* Maps doubles to integers that compare as the doubles do in Spark. */
    void (*encode_float64)(const void *values, size_t count, int64_t *out);
    /* Adds or subtracts. Returns false if a result overflows a signed integer of `bits` bits. */
    bool (*add)(const int64_t *a, const int64_t *b, size_t count, bool subtract, unsigned bits,
                int64_t *out);

    /* out[i] = min(codes[i] - low, max_offset) + increment, or 0 if codes[i] < low. */
    void (*rebase)(const uint64_t *codes, size_t count, uint64_t low, uint64_t max_offset,
                   bool increment, void *out, size_t width);
    /* Intersects each range with its code's cell. `directory` holds each cell's first position. */
    void (*narrow_to_cells)(const uint32_t *directory, const uint32_t *fractions, size_t count,
                            const tn_position_ranges *ranges, tn_position_ranges *out);
    /* Sets ranges->firsts[i] to the lower bound of codes[i] within range i, and clobbers
     * ranges->ends. `sorted` needs TN_WINDOW_SIZE codes of padding. */
    void (*find_lower_bounds)(const void *sorted, const void *codes, size_t count,
                              tn_position_ranges *ranges, size_t width);
    /* Sets each probe's lanes to those whose code is >= its row's entry of `min_codes`. Clears
     * the first window's lanes outside the row's range, and the whole second window unless the
     * range starts before the block. */
    void (*compare_blocks)(const void *blocks, const void *min_codes,
                           const tn_position_ranges *ranges, tn_block_probes *probes, size_t width);
    /* Writes a (row, position) pair for each set lane of the first windows, from probe *next on,
     * while `capacity` has space for a whole window. Returns the pair count. Both outputs need
     * TN_PADDING_ELEMENTS of padding. */
    size_t (*list_block_matches)(const tn_block_probes *probes, size_t *next, size_t capacity,
                                 uint32_t *rows, uint32_t *positions);
} tn_condition_loops;
