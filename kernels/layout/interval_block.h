/* The types of a batched search in a range index, which strategy/range/range_index.h describes.
 * An interval block is two windows of codes, and a probe's lane mask has a bit for each code:
 *
 *     | codes of 8 consecutive positions | the 8 greatest codes at earlier positions |
 *       lanes 0 to 7                       lanes 8 to 15
 */
#pragma once

#include "runtime/base.h"

/* The number of codes that one comparison covers. */
constexpr size_t TN_WINDOW_SIZE = 8;

/* The positions [firsts[i], ends[i]), for each row i of a batch. */
typedef struct tn_position_ranges {
    uint32_t firsts[TN_BATCH_ROWS], ends[TN_BATCH_ROWS];
} tn_position_ranges;

/* An interpolation search starts from a directory with one cell per TN_CELL_SIZE positions. */
constexpr size_t TN_CELL_SIZE = 4;
constexpr unsigned TN_FRACTION_BITS = 30;

/* Returns a code's cell, assuming uniform codes at positions [first, end). `fraction` is the code's
 * fixed-point offset between the minimum and the maximum code. */
TN_INLINE uint32_t tn_interpolate_cell(uint32_t first, uint32_t end, uint32_t fraction) {
    return (first + (uint32_t)((uint64_t)fraction * (end - first) >> TN_FRACTION_BITS)) /
           TN_CELL_SIZE;
}

/* Probe i compares batch index rows[i] with interval block blocks[i], and yields a lane mask. */
typedef struct tn_block_probes {
    size_t count;
    uint32_t rows[TN_BATCH_ROWS], blocks[TN_BATCH_ROWS], lanes[TN_BATCH_ROWS];
} tn_block_probes;
