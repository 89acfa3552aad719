/* The index of a range join: the build rows, grouped by equality key and sorted within each group
 * by the operand of the primary bounds. A directory starts an interpolation search.
 *
 *     groups        key -> group number
 *     group_starts  | 0           | 5     | 8 ...
 *     sorted        | 2 3 7 7 9   | 1 4 6 | ...      codes, by position
 *     directory     cell -> first position           one cell per TN_CELL_SIZE positions
 */
#pragma once

#include "encoding/order_codes.h"
#include "primitives/range_max_table.h"
#include "primitives/shared_table.h"
#include "strategy/strategy.h"

/* Positions per entry of the range maximum table. */
constexpr size_t TN_SEGMENT_SIZE = 2 * TN_WINDOW_SIZE;

/* The interval index, over the operand of a secondary bound such as an interval's end. The operand
 * is encoded so that a position matches if its code is >= the probe row's.
 *
 * It is a variant of the Augmented Interval List (AIList). In place of a
 * running maximum, each block stores the top k = TN_WINDOW_SIZE codes among the earlier positions
 * of the group that it starts in. Unless all k match, no other earlier position does.
 *
 *                     block 0                  block 1
 *     blocks          | codes 0..7 | top k     | codes 8..15 | top k of 0..7   | ...
 *     top_k_positions              | positions |             | their positions | ...
 *     maxima          | the maximum code of positions 0..15                    | ...
 */
typedef struct tn_secondary_bound_index {
    tn_ordering order;
    void *blocks;
    uint32_t *top_k_positions; /* TENON_NO_ROW where a group has fewer than k earlier positions */
    tn_range_max_table maxima;
} tn_secondary_bound_index;

/* Returns the positions per task of the index build, a multiple of TN_SEGMENT_SIZE. */
static inline size_t tn_get_range_task_size(const tn_job *job, size_t position_count) {
    return tn_get_morsel_rows(job, position_count) / 4;
}

static inline size_t tn_get_code_slot(size_t position) {
    return position + position / TN_WINDOW_SIZE * TN_WINDOW_SIZE;
}

static inline uint64_t tn_load_secondary_code(const tn_secondary_bound_index *index,
                                              size_t position) {
    return tn_load_code(index->blocks, tn_get_code_slot(position), index->order.code_bytes);
}

/* Codes are offsets from their ordering's `low`, of its `code_bytes`. */
typedef struct tn_range_index {
    tn_index base;
    tn_shared_table groups; /* from keys to group numbers; without keys, all rows are group 0 */
    uint32_t *group_starts; /* by group, followed by the last group's end */
    tn_ordering order;
    void *sorted;                       /* by position */
    tn_scale scale;                     /* from codes to the fractions of tn_interpolate_cell() */
    uint32_t *directory;                /* nullptr if the groups are too small to need it */
    tn_secondary_bound_index intervals; /* unused without a secondary bound */
} tn_range_index;

/* Counts the traffic of copying the 64-bit codes of `rows` into position order. */
static inline void tn_count_code_gather(const uint32_t *rows, size_t count, size_t row_count,
                                        size_t code_bytes) {
    tn_count_read_bytes(count * sizeof *rows);
    tn_count_indexed_accesses(rows, count, 64, row_count, TN_SHARED);
    tn_count_written_bytes(count * code_bytes);
}

const tn_index *tn_build_range_index(tn_join_state *join);

/* Fills index->intervals. `groups` holds each position's group number. */
bool tn_build_interval_index(const tn_join_state *join, const uint32_t *groups,
                             tn_range_index *index);

/* Sets the match bit of each position in [first, end) whose secondary code is >= `min_code`.
 * Takes O(log n) time per call and per position that this thread has not marked before. */
void tn_mark_range(const tn_range_index *index, tn_matcher *matcher, size_t first, size_t end,
                   uint64_t min_code);
