/* Gathers the result of a streamed join in parts of bounded size, all with one schema, and records
 * which right rows those parts have. */
#pragma once

#include "gather/selection.h"
#include "match/matcher.h"

typedef struct tn_stream_gather {
    size_t part_bytes;             /* the owner sets it */
    const tn_selection *selection; /* its left table has no rows */
    struct ArrowSchema schema;     /* the owner releases it */
    /* Both are null unless the join keeps unmatched right rows. */
    _Atomic(uint64_t) *match_bitmap; /* by right row */
    const uint32_t *missing_rows;    /* TN_MORSEL_ROWS times TENON_NO_ROW */
} tn_stream_gather;

/* The pairs that are still to be gathered. */
typedef struct tn_pair_cursor {
    const tenon_batch *batches; /* none is empty */
    size_t batch_count, offset; /* the latter is into the first batch */
} tn_pair_cursor;

/* Resolves the result's columns and schema, in scratch memory. */
bool tn_open_stream_gather(tn_job *job, tn_stream_gather *self,
                           const tn_selection_request *request);

/* Runs `join`, whose sink stores, and gathers each morsel while it is in the cache. Once `out` is a
 * full part, the remaining rows go to *pairs instead. */
bool tn_probe_and_gather(const tn_stream_gather *self, tn_join_state join, const tenon_table *slice,
                         tenon_pairs **pairs, struct ArrowArrayStream *out);

/* Gathers at least one pair, and advances `cursor`. `slice` is null if no pair has a left row. */
bool tn_gather_next_pairs(tn_job *job, const tn_stream_gather *self, const tenon_table *slice,
                          tn_pair_cursor *cursor, struct ArrowArrayStream *out);

/* Sets `cursor` to the right rows that no gathered pair had. Returns the block that holds them,
 * which the caller frees with tn_free(); null on failure. */
void *tn_list_unmatched_rows(tn_job *job, const tn_stream_gather *self, tn_pair_cursor *cursor);
