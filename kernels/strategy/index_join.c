/* Runs a strategy that has one shared index: each thread probes it with morsels, in input order. */
#include "strategy/strategy.h"

typedef struct index_join {
    tn_join_state *join;
    const tn_strategy *strategy;
    const tn_index *index;
    tn_build_rows build;
} index_join;

static void probe_morsel(void *state, tn_worker *worker, tn_span rows) {
    const index_join *self = state;
    tn_matcher *matcher = tn_get_shared_matcher(self->join, worker, &self->build);
    if (!matcher) return;
    const tn_key_column *keys = self->join->keys[self->join->plan->probe_side];
    tn_cursor cursor = tn_open_column_cursor(keys, self->index->transform, rows);
    cursor.keep_nulls = !self->index->skips_nulls;
    tn_batch_buffer buffer;
    for (tn_batch batch;
         tn_is_job_ok(worker->job) && tn_cursor_next(&cursor, matcher->simd, &buffer, &batch);)
        self->strategy->probe_index(self->index, matcher, &batch);
    tn_sink_end_segment(&matcher->sink);
    tn_match_end_task(matcher, rows.count);
}

/* Several tasks for each thread, but none so small that scheduling dominates. */
static size_t get_rows_per_task(const tn_job *job, size_t row_count, size_t work_per_row) {
    if (row_count * work_per_row <= TN_MORSEL_ROWS)
        return row_count + 1; /* not worth waking threads */
    size_t min_row_count = tn_get_morsel_rows(job, row_count) / 4 / tn_max(work_per_row, 1) + 1;
    return tn_max(tn_min(row_count / job->thread_count / 16, TN_MORSEL_ROWS), min_row_count);
}

bool tn_run_index_join(tn_join_state *join) {
    const tn_strategy *strategy = tn_get_strategy(join->plan->strategy);
    const tn_index *index =
        join->prepared_index ? join->prepared_index : strategy->build_index(join);
    if (!index) return false;
    join->job->report->table_bytes += index->bytes;
    index_join self = {join, strategy, index, index->build};
    self.build.side = join->plan->build_side;
    size_t row_count = join->keys[join->plan->probe_side]->row_count;
    bool has_runs =
        (self.build.run_lengths || self.build.runs_overlap) && tn_enumerates_pairs(join);
    size_t rows_per_task = get_rows_per_task(join->job, row_count,
                                             has_runs ? self.build.row_count : index->work_per_row);
    if (join->prefers_whole_morsels && !has_runs && index->work_per_row <= 1)
        rows_per_task = tn_get_morsel_rows(join->job, row_count);
    if (!tn_run_match_tasks(join, row_count, rows_per_task, probe_morsel, &self)) return false;
    /* If positions are row numbers, the build side's null rows are among them. */
    return tn_emit_shared_build_rows(join, &self.build) &&
           (!self.build.rows || tn_emit_null_key_rows(join, self.build.side)) &&
           (!index->skips_nulls || tn_emit_null_key_rows(join, join->plan->probe_side));
}
