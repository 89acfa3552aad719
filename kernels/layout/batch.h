/* The units of vectorised execution: a batch of input rows, and the runs that they match. */
#pragma once

#include "runtime/base.h"

/* Up to TN_BATCH_ROWS codes with their row numbers. */
typedef struct tn_batch {
    const void *codes;
    const uint32_t *rows;
    size_t row_count;
    /* The addresses of the next batch, for prefetching only. */
    const void *next_codes;
    const uint32_t *next_rows;
} tn_batch;

/* Called every 8 rows, to overlap the next batch's cache misses with the work on this one. */
TN_INLINE void tn_prefetch_next(const tn_batch *batch, size_t index, size_t code_bytes) {
    __builtin_prefetch(tn_offset_pointer(batch->next_codes, index, code_bytes));
    __builtin_prefetch(batch->next_rows + index);
}

/* Row probe_rows[i] matches the build positions [starts[i], starts[i] + lengths[i]). */
typedef struct tn_runs {
    const uint32_t *probe_rows, *starts, *lengths;
    size_t count;
} tn_runs;
