/* The end of a join: what the threads' sinks hold becomes one result, without being copied. */
#include "match/matcher.h"

#include <stdlib.h>

/* One allocation: this, then the batches, then the arenas. */
struct tenon_pairs {
    uint64_t row_count;
    size_t batch_count, arena_count;
    tn_arena *arenas;
    tenon_batch batches[];
};

/* Sorting by this keeps the left side's order, if the strategy preserved it within each segment. */
static int compare_first_left_rows(const void *a, const void *b) {
    uint32_t first = *((const tenon_batch *)a)->left, second = *((const tenon_batch *)b)->left;
    return (first > second) - (first < second);
}

static tenon_pairs *collect_segments(tn_join_state *join, tn_sink *const *sinks,
                                     size_t sink_count) {
    size_t batch_count = 0;
    for (size_t i = 0; i < sink_count; i++)
        for (const tn_segment *segment = sinks[i]->segments; segment; segment = segment->next)
            batch_count += segment->row_count > 0;
    size_t bytes =
        sizeof(tenon_pairs) + batch_count * sizeof(tenon_batch) + sink_count * sizeof(tn_arena);
    tenon_pairs *pairs = tn_allocate(join->job, bytes, TN_RESULT);
    if (!pairs) return nullptr;
    *pairs = (tenon_pairs){0, batch_count, sink_count, (tn_arena *)(pairs->batches + batch_count)};
    for (size_t i = sink_count; i-- > 0;) {
        pairs->arenas[i] = sinks[i]->storage;
        for (const tn_segment *segment = sinks[i]->segments; segment; segment = segment->next)
            if (segment->row_count > 0)
                pairs->batches[--batch_count] = (tenon_batch){
                    segment->rows[TN_LEFT], segment->rows[TN_RIGHT], segment->row_count};
    }
    assert(batch_count == 0);
    for (size_t i = 0; i < pairs->batch_count; i++) pairs->row_count += pairs->batches[i].rows;
    qsort(pairs->batches, pairs->batch_count, sizeof *pairs->batches, compare_first_left_rows);
    return pairs;
}

static void end_morsels(void *state, tn_worker *worker, tn_span range) {
    tn_sink **sinks = state;
    for (size_t i = range.first; i < range.first + range.count; i++) {
        sinks[i]->worker = worker;
        tn_sink_flush(sinks[i], true);
        tn_sink_end_morsel(sinks[i]);
    }
}

/* A consumer runs in tasks, and the last morsels may be long enough to share among the threads. */
static void consume_last_morsels(tn_job *job, tn_sink **sinks, size_t sink_count) {
    size_t row_count = 0;
    for (size_t i = 0; i < sink_count; i++) row_count += sinks[i]->morsel.row_count;
    size_t grain_size = row_count < TN_MORSEL_ROWS / 16 ? TENON_MAX_THREADS : 1;
    tn_parallel_for(job, TENON_PHASE_GATHER, sink_count, grain_size, end_morsels, (void *)sinks);
    for (size_t i = 0; i < sink_count; i++) tn_free(sinks[i]->morsel.rows[TN_LEFT]);
}

bool tn_finish_sinks(tn_join_state *join, tenon_pairs **pairs) {
    tn_job *job = join->job;
    tn_sink *sinks[TENON_MAX_THREADS];
    size_t sink_count = 0;
    job->report->result_rows = 0;
    for (unsigned i = 0; i < job->thread_count; i++) {
        if (!join->matchers[i]) continue;
        tn_sink *sink = sinks[sink_count++] = &join->matchers[i]->sink;
        if (!join->sink_options.consumer) tn_sink_flush(sink, true);
        job->report->result_rows += sink->row_count;
    }
    if (join->sink_options.consumer) consume_last_morsels(job, sinks, sink_count);
    if (tn_is_job_ok(job) && join->sink_options.kind == TN_SINK_STORE)
        *pairs = collect_segments(join, sinks, sink_count);
    for (size_t i = 0; i < sink_count && !tn_is_job_ok(job); i++) tn_arena_free(&sinks[i]->storage);
    return tn_is_job_ok(job);
}

uint64_t tenon_pairs_rows(const tenon_pairs *pairs) {
    return pairs->row_count;
}

const tenon_batch *tenon_pairs_batches(const tenon_pairs *pairs, size_t *count) {
    *count = pairs->batch_count;
    return pairs->batches;
}

void tenon_pairs_free(tenon_pairs *pairs) {
    if (!pairs) return;
    for (size_t i = 0; i < pairs->arena_count; i++) tn_arena_free(&pairs->arenas[i]);
    tn_free(pairs);
}
