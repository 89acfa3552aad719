/* Each run of a stage is a single-threaded job of its own, nested in the task. Its pairs fill the
 * next buffer from within that job, so each thread has one context for each stage. */
#include "graph/pipeline.h"

#include "runtime/nested_job.h"

/* Enough rows to amortise a job and to make a result batch, and few enough to stay in L2. */
constexpr size_t BUFFER_ROWS = 1 << 15;
constexpr size_t MIN_TASK_ROWS = 1 << 12;
constexpr size_t TASKS_PER_THREAD = 8;

typedef struct pipeline_run {
    const tn_pipeline *pipeline;
    tn_table_set carried[TENON_MAX_JOIN_STEPS + 1]; /* by buffer: the tables still needed */
    size_t rows_per_task;
    struct level *levels; /* by thread, then by buffer */
    tn_row_set_builder builder;
    _Atomic(uint64_t) row_count;
} pipeline_run;

/* One thread's buffer, and what consumes it: stage `index`, or after the last stage the output. */
typedef struct level {
    alignas(TN_CACHE_LINE_BYTES) pipeline_run *run;
    tn_worker *worker;
    size_t index, task;
    tenon_context *context;
    tn_row_set buffer;
} level;

static bool flush_buffer(level *self);

/* The callback of a stage's sink; `state` is the stage's level. */
static bool push_pairs(void *state, unsigned, const tenon_batch *pairs) {
    level *self = state, *next = self + 1;
    if (next->buffer.row_count + pairs->rows > BUFFER_ROWS && !flush_buffer(next)) return false;
    tn_extend_rows(self->run->pipeline->stages[self->index], &self->buffer, pairs, &next->buffer,
                   next->buffer.row_count);
    next->buffer.row_count += pairs->rows;
    return true;
}

static void run_stage(level *self) {
    const tn_pipeline *pipeline = self->run->pipeline;
    bool only_counts =
        self->index + 1 == pipeline->stage_count && !pipeline->gatherer && !pipeline->stored;
    tn_sink_options sink = {only_counts ? TN_SINK_COUNT : TN_SINK_STREAM, push_pairs,
                            .state = self};
    tn_job job;
    if (tn_begin_nested_job(&job, self->worker, &self->context) &&
        tn_run_stage(&job, pipeline->stages[self->index], &self->buffer, sink, nullptr) &&
        only_counts)
        self->run->row_count += job.report->result_rows;
    tn_end_nested_job(&job, self->worker);
}

static void write_output(const level *self) {
    pipeline_run *run = self->run;
    run->row_count += self->buffer.row_count;
    if (run->pipeline->stored)
        tn_append_row_set(self->worker->job, &run->builder, self->task, &self->buffer);
    if (run->pipeline->gatherer)
        tn_gather_rows(run->pipeline->gatherer, self->worker, self->task,
                       tn_view_tuples(&self->buffer));
}

static bool flush_buffer(level *self) {
    if (self->buffer.row_count > 0 && tn_poll_job(self->worker->job)) {
        if (self->index < self->run->pipeline->stage_count)
            run_stage(self);
        else
            write_output(self);
    }
    self->buffer.row_count = 0;
    return tn_is_job_ok(self->worker->job);
}

static void run_task(void *state, tn_worker *worker, tn_span rows) {
    pipeline_run *run = state;
    size_t level_count = run->pipeline->stage_count + 1;
    level *levels = run->levels + worker->index * level_count;
    for (size_t i = 0; i < level_count; i++) {
        if (!levels[i].run) {
            levels[i] = (level){run, worker, .index = i};
            if (!tn_allocate_row_set(worker->job, run->carried[i], BUFFER_ROWS, &levels[i].buffer))
                return;
        }
        levels[i].task = rows.first / run->rows_per_task;
    }
    for (size_t offset = 0; offset < rows.count; offset += BUFFER_ROWS) {
        levels->buffer.row_count = tn_min(rows.count - offset, BUFFER_ROWS);
        tn_copy_rows(worker->job, run->pipeline->input,
                     (tn_span){rows.first + offset, levels->buffer.row_count}, &levels->buffer, 0);
        if (!flush_buffer(levels)) return;
    }
    for (size_t i = 1; i < level_count; i++) flush_buffer(&levels[i]);
}

static void find_carried_tables(pipeline_run *run) {
    const tn_pipeline *pipeline = run->pipeline;
    run->carried[0] = pipeline->input->tables;
    for (size_t i = 0; i < pipeline->stage_count; i++)
        run->carried[i + 1] = tn_get_tables_after(pipeline->stages[i], run->carried[i]);
    tn_table_set needed = pipeline->output_tables;
    for (size_t i = pipeline->stage_count + 1; i-- > 0;) {
        if (i < pipeline->stage_count) needed |= tn_get_term_tables(pipeline->stages[i]->terms);
        run->carried[i] &= needed;
    }
}

bool tn_run_pipeline(tn_job *job, const tn_pipeline *pipeline) {
    size_t row_count = pipeline->input->row_count,
           level_count = job->thread_count * (pipeline->stage_count + 1);
    size_t rows_per_task =
        tn_max(row_count / (TASKS_PER_THREAD * job->thread_count) + 1, MIN_TASK_ROWS);
    pipeline_run run = {pipeline, .levels = tn_allocate_zeroed(job, level_count * sizeof(level)),
                        .rows_per_task = rows_per_task > BUFFER_ROWS
                                             ? tn_min(rows_per_task / BUFFER_ROWS, 8) * BUFFER_ROWS
                                             : rows_per_task};
    if (!run.levels) return false;
    find_carried_tables(&run);
    size_t task_count = tn_ceil_divide(row_count, run.rows_per_task);
    if (pipeline->stored)
        tn_begin_row_set(job, run.carried[pipeline->stage_count], task_count, &run.builder);
    tn_parallel_for(job, TENON_PHASE_PROBE, row_count, run.rows_per_task, run_task, &run);
    for (level *each = run.levels; each < run.levels + level_count; each++) {
        tenon_context_destroy(each->context);
        tn_free_row_set(&each->buffer);
    }
    job->report->result_rows = run.row_count;
    return tn_is_job_ok(job) &&
           (!pipeline->stored ||
            tn_finish_row_set(job, TENON_PHASE_PROBE, &run.builder, pipeline->stored));
}
