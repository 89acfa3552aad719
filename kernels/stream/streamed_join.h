/* Joins a stream with a prepared right side, one slice of left rows at a time.
 *
 *     batch queue --> slice --probe--> morsels --gather--> a part of the result
 *                                         '--> stored pairs --gather--> further parts
 *
 * Slices, parts and stored pairs each have a memory bound. Pairs are stored only once the first
 * part is full, and a slice that has too many is retried with fewer rows. The probes omit unmatched
 * right rows; a bitmap finds those after the last slice. */
#pragma once

#include "query/table_query.h"
#include "stream/batch_queue.h"
#include "stream/stream_gather.h"

/* It must not move once it is open. */
typedef struct tn_streamed_join {
    tn_batch_queue left;
    tenon_table *right;
    tn_table_query query;
    tn_stream_gather gather;
    tn_slice_limits limits; /* of the next slice */

    tn_pair_cursor cursor; /* into `pairs`, or into `unmatched_rows` */
    tenon_table *slice;    /* the left rows of `pairs` */
    tenon_pairs *pairs;
    void *unmatched_rows; /* null until the left side has ended */
} tn_streamed_join;

/* Builds the index in scratch memory, which the caller must keep. All of `self` but `left.source`
 * is zero. tn_close_streamed_join() must follow, even on failure. */
bool tn_open_streamed_join(tn_job *job, tn_streamed_join *self, const tenon_table *right,
                           const tenon_query *source);

/* Reads the left batches that the next step needs. The job needs no scratch memory or worker. */
bool tn_read_left_batches(tn_job *job, tn_streamed_join *self);

/* Valid after tn_read_left_batches(). */
bool tn_is_streamed_join_done(const tn_streamed_join *self);

/* Does a bounded amount of work. Sets `out` if that produces result batches. */
bool tn_step_streamed_join(tn_job *job, tn_streamed_join *self, struct ArrowArrayStream *out);

/* Releases the inputs and all memory but scratch. */
void tn_close_streamed_join(tn_streamed_join *self);
