/* Reads ahead in an Arrow stream, and regroups its batches into *slices*: tables of a requested
 * size, however large or small the batches are. No row data is copied. */
#pragma once

#include "arrow/table.h"

typedef struct tn_batch_queue {
    struct ArrowArrayStream source; /* released at its end */
    int source_error_code;
    struct ArrowSchema schema; /* borrowed from `empty_table` */
    tenon_table *empty_table;  /* has the stream's columns */
    struct tn_queued_batch *head, *tail;
    size_t head_offset;      /* the rows of `head` that are already dropped */
    size_t row_count, bytes; /* of the queued rows */
} tn_batch_queue;

/* A slice has at least one row, even if that exceeds `bytes`. */
typedef struct tn_slice_limits {
    size_t row_count, bytes;
} tn_slice_limits;

/* Reads the schema. All of `queue` but `source` is zero. */
bool tn_open_batch_queue(tn_job *job, tn_batch_queue *queue);

/* Reads batches until they fill a slice or the stream ends. Uses no scratch memory or worker. */
bool tn_fill_batch_queue(tn_job *job, tn_batch_queue *queue, tn_slice_limits limits);

/* The first rows of a non-empty queue, which stay queued. The table may outlive the queue. */
tenon_table *tn_peek_slice(tn_job *job, const tn_batch_queue *queue, tn_slice_limits limits);

void tn_drop_queued_rows(tn_batch_queue *queue, size_t row_count);

/* Releases the stream and the queued batches. */
void tn_close_batch_queue(tn_batch_queue *queue);
