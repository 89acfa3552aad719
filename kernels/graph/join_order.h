/* Orders a block's joins greedily: a sample of the rows so far probes each table that may come
 * next, and the one that returns the fewest rows does. */
#pragma once

#include "graph/stage.h"

typedef struct tn_join_order {
    tn_stage *stages[TENON_MAX_JOIN_STEPS];
    double fanouts[TENON_MAX_JOIN_STEPS]; /* rows out per row in; negative if it was not sampled */
    size_t stage_count;
} tn_join_order;

/* Returns the table of the first block whose rows probe all others: the largest that may be first.
 */
size_t tn_choose_driver(const tn_block *block);

/* Orders the tables that `joined` lacks. `input` has the rows of `joined`. The caller releases the
 * stages, even on failure. */
bool tn_order_joins(const tn_block *block, tn_table_set joined, const tn_row_set *input,
                    tn_join_order *order);
