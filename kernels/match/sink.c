#include "match/sink.h"

#include "simd/simd.h"

static constexpr size_t LINE_ROWS = TN_CACHE_LINE_BYTES / sizeof(uint32_t);

/* A result of fewer rows (512 MiB of pairs) is stopped only when it no longer fits. */
static constexpr uint64_t MIN_EXTRAPOLATED_ROWS = 1 << 26;

/* A shorter segment or morsel continues with the thread's next task. */
static constexpr size_t MIN_SEGMENT_ROWS = TN_MORSEL_ROWS / 16;

void tn_stop_over_budget(tn_job *job, tn_budget *budget, tn_budget_status status) {
    budget->status = status;
    tn_fail(job, TENON_ERROR_MEMORY, "the result is too large for memory");
}

static void stop_join(tn_sink *sink, tn_budget_status status) {
    tn_stop_over_budget(sink->worker->job, sink->options.budget, status);
}

void tn_sink_init(tn_sink *sink, tn_worker *worker, tn_sink_options options, unsigned side_count) {
    memset(&sink->buffered_count, 0, sizeof *sink - offsetof(tn_sink, buffered_count));
    assert(options.budget || options.kind != TN_SINK_STORE);
    sink->worker = worker;
    sink->options = options;
    sink->side_count = side_count;
    sink->storage.lifetime = TN_RESULT;
}

/* A segment's header lies in the cache line before its left rows. A sink thus needs no scratch, and
 * can outlive the scratch of an OR branch that feeds it. */
static void add_segment(tn_sink *sink, uint32_t *left, uint32_t *right) {
    tn_segment *segment = (tn_segment *)left;
    *segment = (tn_segment){
        {left + LINE_ROWS, sink->side_count == 2 ? right + LINE_ROWS : nullptr}, 0, sink->segments};
    sink->segments = segment;
    sink->free_row_count -= LINE_ROWS;
}

/* Each side gets an equal part of a slab. */
static bool open_slab(tn_sink *sink) {
    size_t bytes =
        tn_get_next_slab_bytes(sink->storage.total_bytes, sink->worker->job->thread_count) -
        TN_CACHE_LINE_BYTES;
    size_t row_capacity = bytes / TN_CACHE_LINE_BYTES / (sink->side_count == 2 ? 2 : 1) * LINE_ROWS;
    uint32_t *rows = tn_arena_allocate(sink->worker->job, &sink->storage, bytes);
    if (!rows) {
        stop_join(sink, TN_BUDGET_EXCEEDED);
        return false;
    }
    sink->free_row_count = row_capacity;
    add_segment(sink, rows, rows + row_capacity);
    return true;
}

static void store_rows(tn_sink *sink, uint32_t *const rows[2], size_t row_count) {
    for (size_t offset = 0; offset < row_count;) {
        if (sink->free_row_count == 0 && !open_slab(sink)) return;
        tn_segment *segment = sink->segments;
        size_t length = tn_min(row_count - offset, sink->free_row_count),
               line_count = tn_ceil_divide(length, LINE_ROWS);
        for (unsigned side = 0; side < sink->side_count; side++)
            sink->worker->job->simd->stream_copy(segment->rows[side] + segment->row_count,
                                                 rows[side] + offset, line_count);
        assert(line_count * LINE_ROWS <= sink->free_row_count);
        segment->row_count += length;
        sink->free_row_count -= line_count * LINE_ROWS;
        offset += length;
    }
}

static void close_segment(tn_sink *sink) {
    const tn_segment *last = sink->segments;
    if (!last || sink->free_row_count == 0) return;
    size_t used_row_count = tn_round_up(last->row_count, LINE_ROWS);
    add_segment(sink, last->rows[TN_LEFT] + used_row_count,
                last->rows[sink->side_count - 1] + used_row_count);
}

void tn_sink_end_morsel(tn_sink *sink) {
    tenon_batch morsel = {sink->morsel.rows[TN_LEFT], sink->morsel.rows[TN_RIGHT],
                          sink->morsel.row_count};
    sink->morsel.row_count = 0;
    if (morsel.rows == 0 || !tn_is_job_ok(sink->worker->job)) return;
    sink->options.budget->probed_row_count += sink->probed_row_count;
    sink->probed_row_count = 0;
    if (sink->options.consumer(sink->options.state, sink->worker, &morsel)) return;
    tn_count_written_bytes(morsel.rows * sink->side_count * sizeof(uint32_t));
    store_rows(sink, sink->morsel.rows, morsel.rows);
    close_segment(sink);
}

/* The capacity starts small, because most threads of a small join emit few rows. */
static bool grow_morsel(tn_sink *sink) {
    size_t capacity = sink->morsel.capacity ? TN_MORSEL_ROWS : MIN_SEGMENT_ROWS;
    uint32_t *rows =
        tn_allocate(sink->worker->job, sink->side_count * capacity * sizeof *rows, TN_RESULT);
    if (!rows) {
        stop_join(sink, TN_BUDGET_EXCEEDED);
        return false;
    }
    uint32_t *previous = sink->morsel.rows[TN_LEFT];
    for (unsigned side = 0; side < sink->side_count; side++, rows += capacity) {
        if (previous) memcpy(rows, sink->morsel.rows[side], sink->morsel.row_count * sizeof *rows);
        sink->morsel.rows[side] = rows;
    }
    tn_free(previous);
    sink->morsel.capacity = capacity;
    return true;
}

static void collect_rows(tn_sink *sink, size_t row_count) {
    for (size_t offset = 0; offset < row_count;) {
        if (sink->morsel.row_count == TN_MORSEL_ROWS) tn_sink_end_morsel(sink);
        if (sink->morsel.row_count == sink->morsel.capacity && !grow_morsel(sink)) return;
        size_t length = tn_min(row_count - offset, sink->morsel.capacity - sink->morsel.row_count);
        for (unsigned side = 0; side < sink->side_count; side++)
            memcpy(sink->morsel.rows[side] + sink->morsel.row_count, sink->buffer[side] + offset,
                   length * sizeof(uint32_t));
        sink->morsel.row_count += length;
        offset += length;
    }
}

static void invoke_callback(tn_sink *sink, size_t row_count) {
    tenon_batch batch = {sink->buffer[TN_LEFT],
                         sink->side_count == 2 ? sink->buffer[TN_RIGHT] : nullptr, row_count};
    if (!sink->options.callback(sink->options.state, sink->worker->index, &batch))
        tn_fail(sink->worker->job, TENON_ERROR_CANCELLED, "the callback cancelled the join");
}

static void pass_rows_on(tn_sink *sink, size_t row_count) {
    if (sink->options.kind != TN_SINK_STORE)
        invoke_callback(sink, row_count);
    else if (sink->options.consumer)
        collect_rows(sink, row_count);
    else
        store_rows(sink, (uint32_t *[]){sink->buffer[TN_LEFT], sink->buffer[TN_RIGHT]}, row_count);
}

void tn_sink_flush(tn_sink *sink, bool is_final) {
    size_t remainder = is_final ? 0 : sink->buffered_count % LINE_ROWS,
           row_count = sink->buffered_count - remainder;
    if (row_count > 0 && tn_is_job_ok(sink->worker->job)) pass_rows_on(sink, row_count);
    for (unsigned side = 0; side < sink->side_count; side++)
        memmove(sink->buffer[side], sink->buffer[side] + row_count, TN_CACHE_LINE_BYTES);
    sink->buffered_count = remainder;
    if (is_final) tn_stream_fence();
}

void tn_sink_end_segment(tn_sink *sink) {
    if (sink->options.kind != TN_SINK_STORE ||
        sink->row_count - sink->segment_start < MIN_SEGMENT_ROWS)
        return;
    sink->segment_start = sink->row_count;
    tn_sink_flush(sink, true);
    (sink->options.consumer ? tn_sink_end_morsel : close_segment)(sink);
}

/* A result about as long as its input may share the input's columns, so only its pairs count. */
double tn_estimate_result_bytes(const tn_budget *budget, double row_count) {
    bool multiplies = row_count > 2 * (double)budget->input_row_count;
    return row_count * (double)(multiplies ? budget->row_bytes : 2 * sizeof(uint32_t));
}

/* Each thread's current batch counts as probed, so the estimate errs on the low side. */
double tn_extrapolate(const tn_budget *budget, double amount, unsigned thread_count) {
    uint64_t probed_row_count = budget->probed_row_count + thread_count * TN_BATCH_ROWS;
    return amount * (double)tn_max(budget->probe_row_count, probed_row_count) /
           (double)probed_row_count;
}

void tn_sink_check(tn_sink *sink) {
    tn_job *job = sink->worker->job;
    tn_budget *budget = sink->options.budget;
    uint64_t new_row_count = sink->row_count - sink->checked_row_count;
    sink->checked_row_count = sink->row_count;
    if (!tn_poll_job(job) || !budget) return;
    uint64_t row_count = atomic_fetch_add(&budget->row_count, new_row_count) + new_row_count;
    if (budget->max_row_count && row_count > budget->max_row_count) {
        stop_join(sink, TN_ROW_LIMIT_EXCEEDED);
        return;
    }
    budget->probed_row_count += sink->probed_row_count;
    sink->probed_row_count = 0;
    bool is_stored = !tn_sink_counts_only(sink);
    if (row_count <= 2 * budget->input_row_count) return;
    if (is_stored && row_count < MIN_EXTRAPOLATED_ROWS) return;
    double expected_row_count = is_stored
                                    ? tn_extrapolate(budget, (double)row_count, job->thread_count)
                                    : (double)row_count;
    if (tn_estimate_result_bytes(budget, expected_row_count) >
        (double)tn_memory_get_limit(job->context->memory))
        stop_join(sink, is_stored ? TN_BUDGET_AT_RISK : TN_BUDGET_EXCEEDED);
}
