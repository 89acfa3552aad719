/* A sink receives one thread's result rows, and counts them, stores them or passes them to a
 * callback. A sink that stores can first offer each morsel to a consumer, such as the gather. */
#pragma once

#include "runtime/job.h"

typedef enum tn_sink_kind { TN_SINK_COUNT, TN_SINK_STORE, TN_SINK_STREAM } tn_sink_kind;

typedef enum tn_budget_status {
    TN_WITHIN_BUDGET,
    TN_BUDGET_AT_RISK,     /* extrapolated over the whole probe side, the result would not fit */
    TN_BUDGET_EXCEEDED,    /* the rows so far do not fit */
    TN_ROW_LIMIT_EXCEEDED, /* there are more than `max_row_count` rows */
} tn_budget_status;

/* Shared by all sinks of a join. It stops a join whose result exceeds the memory limit. */
typedef struct tn_budget {
    uint64_t input_row_count, probe_row_count;
    uint64_t max_row_count; /* 0 for no limit */
    size_t row_bytes;       /* of a result row, with its gathered columns */
    _Atomic(uint64_t) row_count, probed_row_count;
    _Atomic(tn_budget_status) status;
} tn_budget;

double tn_estimate_result_bytes(const tn_budget *budget, double row_count);

/* Scales an amount that the rows probed so far have produced to the whole probe side. */
double tn_extrapolate(const tn_budget *budget, double amount, unsigned thread_count);

/* Fails the job, and records why in `budget`. */
void tn_stop_over_budget(tn_job *job, tn_budget *budget, tn_budget_status status);

/* Takes up to TN_MORSEL_ROWS pairs while they are in the cache, or returns false to have them
 * stored. It runs in a task of `worker`. */
typedef bool tn_morsel_consumer(void *state, tn_worker *worker, const tenon_batch *morsel);

typedef struct tn_sink_options {
    tn_sink_kind kind;
    tenon_batch_callback callback;
    void *state;
    tn_budget *budget;            /* required to store; optional to count */
    tn_morsel_consumer *consumer; /* optional to store; gets `state` */
} tn_sink_options;

/* Stored rows that are contiguous in memory. Each becomes one batch of the result. */
typedef struct tn_segment {
    uint32_t *rows[2];
    size_t row_count;
    struct tn_segment *next;
} tn_segment;

constexpr size_t TN_SINK_CAPACITY = 2 * TN_BATCH_ROWS;

/* Rows collect in `buffer`, which stays in L1, and leave it in whole cache lines. */
typedef struct tn_sink {
    alignas(TN_CACHE_LINE_BYTES) uint32_t buffer[2][TN_SINK_CAPACITY + TN_PADDING_ELEMENTS];
    size_t buffered_count;
    uint64_t row_count;
    uint64_t checked_row_count; /* row_count at the last tn_sink_check() */
    uint64_t probed_row_count;  /* since then */
    uint64_t segment_start;     /* row_count at the last tn_sink_end_segment() */
    tn_worker *worker;
    tn_sink_options options;
    unsigned side_count; /* 1 for semi and anti joins */
    tn_arena storage;
    tn_segment *segments;  /* the open segment comes first */
    size_t free_row_count; /* in the open segment */
    struct {
        uint32_t *rows[2]; /* one block, which is not scratch for the same reason as the segments */
        size_t row_count, capacity;
    } morsel; /* the rows for the consumer */
} tn_sink;

void tn_sink_init(tn_sink *sink, tn_worker *worker, tn_sink_options options, unsigned side_count);

/* Passes on the buffer's whole cache lines or, if `is_final`, all its rows. */
void tn_sink_flush(tn_sink *sink, bool is_final);

/* Offers the collected rows to the consumer, if there is one. Must be called from a task. */
void tn_sink_end_morsel(tn_sink *sink);

/* Starts a new segment and morsel, unless the open one is short. A task's rows then stay apart from
 * those of the thread's next task, so the result can be put in input order. */
void tn_sink_end_segment(tn_sink *sink);

/* Charges the new rows to the budget, and checks for cancellation. */
void tn_sink_check(tn_sink *sink);

static inline bool tn_sink_counts_only(const tn_sink *sink) {
    return sink->options.kind == TN_SINK_COUNT;
}

/* Returns how many rows can be written at the tail: at least TN_BATCH_ROWS, plus padding. */
static inline size_t tn_sink_reserve(tn_sink *sink) {
    if (sink->buffered_count > TN_SINK_CAPACITY - TN_BATCH_ROWS) tn_sink_flush(sink, false);
    return TN_SINK_CAPACITY - sink->buffered_count;
}

static inline uint32_t *tn_sink_get_tail(tn_sink *sink, tn_side side) {
    return sink->buffer[side] + sink->buffered_count;
}

/* Adds the rows written at the tail. A sink that only counts takes any number, unwritten. */
static inline void tn_sink_commit(tn_sink *sink, uint64_t row_count) {
    sink->row_count += row_count;
    if (!tn_sink_counts_only(sink)) sink->buffered_count += row_count;
    if (sink->options.kind == TN_SINK_STORE && !sink->options.consumer)
        tn_count_written_bytes(row_count * sink->side_count * sizeof(uint32_t));
    assert(sink->buffered_count <= TN_SINK_CAPACITY);
    if (TN_UNLIKELY(sink->row_count - sink->checked_row_count >= TN_MORSEL_ROWS))
        tn_sink_check(sink);
}
