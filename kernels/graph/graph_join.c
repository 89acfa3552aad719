#include "graph/graph_join.h"

#include "arrow/cast.h"
#include "graph/join_order.h"
#include "graph/pipeline.h"
#include "planner/planner.h"
#include "strategy/strategy.h"

typedef struct graph_run {
    tn_job *job;
    tn_join_graph *graph;
    tenon_result *result;
    tn_string_writer *explanation;
    tn_table_set joined;
    tn_row_set rows; /* of the tables joined so far */
} graph_run;

static tn_table_set get_column_tables(const tn_join_graph *graph, const size_t *ids,
                                      size_t id_count) {
    tn_table_set tables = 0;
    for (size_t i = 0; i < id_count; i++) tables |= tn_make_table_set(graph->columns[ids[i]].table);
    return tables;
}

/* Returns the tables that the result or a step from `first_step` on reads. */
static tn_table_set find_live_tables(const graph_run *self, size_t first_step) {
    const tn_join_graph *graph = self->graph;
    bool has_columns = self->result->kind == TENON_RESULT_TABLE;
    tn_table_set tables =
        get_column_tables(graph, graph->result.ids, has_columns ? graph->result.count : 0);
    for (size_t step = first_step; step < graph->step_count; step++)
        tables |= tn_get_term_tables(graph->steps[step].terms);
    return tables;
}

static void explain_stage(const tn_block *block, const tn_stage *stage, double fanout) {
    if (!block->explanation) return;
    const tn_join_plan *plan = &stage->query.plan;
    tn_append_format(block->explanation, "%s join with %zu rows of table %zu\n  strategy: %s, %s\n",
                     tenon_name(TENON_NAMES_JOIN_TYPE, (int)stage->source.options.type),
                     stage->right_rows->row_count, stage->table,
                     tn_get_strategy(plan->strategy)->name,
                     stage->is_breaker ? "on the stored rows so far" : "pipelined");
    tn_explain_terms(block, "  on", stage->terms);
    if (fanout >= 0)
        tn_append_format(block->explanation, "  returns about %.2g rows for each row\n", fanout);
}

static void replace_rows(graph_run *self, tn_row_set rows) {
    tn_free_row_set(&self->rows);
    self->rows = rows;
}

static bool store_pipeline(graph_run *self, tn_stage *const *stages, size_t stage_count,
                           tn_table_set live) {
    tn_row_set rows;
    if (stage_count == 0) return true;
    if (!tn_run_pipeline(self->job,
                         &(tn_pipeline){&self->rows, stages, stage_count, live, .stored = &rows}))
        return false;
    replace_rows(self, rows);
    return true;
}

static bool run_breaker(graph_run *self, tn_stage *stage, tn_table_set live) {
    tn_row_set rows;
    if (!tn_store_stage_result(self->job, stage, &self->rows, live, &rows)) return false;
    replace_rows(self, rows);
    return true;
}

static double estimate_row_count(const graph_run *self, const tn_join_order *order, size_t first) {
    double row_count = (double)self->rows.row_count;
    for (size_t i = first; i < order->stage_count; i++) {
        const tn_stage *stage = order->stages[i];
        double unsampled_fanout = stage->terms.count ? 1 : (double)stage->right_rows->row_count;
        row_count *= order->fanouts[i] < 0 ? unsampled_fanout : order->fanouts[i];
    }
    return row_count;
}

/* A result about as long as its input may share the input's columns. */
static bool may_fit(tn_job *job, const tn_pipeline *pipeline, double row_count, double row_bytes) {
    return row_count <= 2 * (double)pipeline->input->row_count ||
           tn_memory_has_capacity(job->context->memory, row_count * row_bytes);
}

/* Counts a result that is expected not to fit, so that it fails before it fills the memory. */
static bool check_result_size(tn_job *job, tn_pipeline pipeline, const tn_selection *selection,
                              double *row_count) {
    double row_bytes = (double)tn_estimate_row_bytes(selection);
    if (may_fit(job, &pipeline, *row_count, row_bytes)) return true;
    pipeline.output_tables = 0;
    if (!tn_run_pipeline(job, &pipeline)) return false;
    *row_count = (double)job->report->result_rows;
    return may_fit(job, &pipeline, *row_count, row_bytes) ||
           tn_fail(job, TENON_ERROR_MEMORY,
                   "the result has %.0f rows and needs about %.0f bytes, which exceeds the memory "
                   "limit of %zu bytes",
                   *row_count, *row_count * row_bytes, tn_memory_get_limit(job->context->memory));
}

/* Runs the last pipeline, which consists of the stages from `first` on. */
static bool produce_result(graph_run *self, const tn_join_order *order, size_t first) {
    tn_job *job = self->job;
    tn_pipeline pipeline = {&self->rows, order->stages + first, order->stage_count - first,
                            .output_tables = find_live_tables(self, self->graph->step_count)};
    if (self->result->kind != TENON_RESULT_COUNT) {
        const tn_selection *selection = tn_make_selection(job, self->graph, self->graph->result);
        if (!selection || self->explanation) return selection;
        tn_gather_hints hints = {estimate_row_count(self, order, first),
                                 .sequential_tables = tn_find_whole_table(&self->rows)};
        if (!check_result_size(job, pipeline, selection, &hints.row_count)) return false;
        pipeline.gatherer = tn_create_hinted_gatherer(job, selection, hints);
        if (!pipeline.gatherer) return false;
    }
    tn_run_pipeline(job, &pipeline);
    if (pipeline.gatherer) tn_finish_gatherer(pipeline.gatherer, &self->result->stream);
    if (tn_is_job_ok(job)) self->result->rows = job->report->result_rows;
    return tn_is_job_ok(job);
}

/* Each breaker ends a pipeline, whose rows are stored for it. */
static bool run_stages(graph_run *self, const tn_block *block, const tn_join_order *order,
                       tn_table_set live, bool is_last) {
    size_t first = 0;
    for (size_t i = 0; i < order->stage_count; i++) {
        if (order->stages[i]->is_breaker) {
            if (!store_pipeline(self, order->stages + first, i - first, live) ||
                !run_breaker(self, order->stages[i], live))
                return false;
            first = i + 1;
        }
        explain_stage(block, order->stages[i], order->fanouts[i]);
    }
    return is_last ? produce_result(self, order, first)
                   : store_pipeline(self, order->stages + first, order->stage_count - first, live);
}

/* Runs the steps [first_step, end_step). */
static bool run_block(graph_run *self, size_t first_step, size_t end_step, bool keeps_order,
                      bool is_last) {
    tn_block block = {self->job, self->graph, .explanation = self->explanation,
                      .members = tn_make_low_mask(end_step + 1) &
                                 ~tn_make_low_mask(self->joined ? first_step + 1 : 0)};
    if (!tn_assign_terms(&block, keeps_order) || (!keeps_order && !tn_reduce_tables(&block)))
        return false;
    if (!self->joined) {
        size_t driver = tn_choose_driver(&block);
        self->joined = tn_make_table_set(driver);
        self->rows = block.tables[driver].rows;
        if (self->explanation)
            tn_append_format(self->explanation, "scan %zu rows of table %zu\n",
                             self->rows.row_count, driver);
    }
    tn_join_order order;
    if (tn_order_joins(&block, self->joined, &self->rows, &order))
        run_stages(self, &block, &order, find_live_tables(self, first_step), is_last);
    for (size_t i = 0; i < order.stage_count; i++) tn_release_stage(order.stages[i]);
    self->joined |= block.members;
    return tn_is_job_ok(self->job);
}

/* Gathers the merged keys of a full join on key names, which later steps read as one more table. */
static bool merge_keys(graph_run *self, size_t step_index) {
    tn_job *job = self->job;
    tn_join_graph *graph = self->graph;
    const tn_graph_step *step = &graph->steps[step_index];
    if (step->merged_key_count == 0) return true;
    tn_selection *selection =
        tn_allocate_selection(job, graph->tables, TN_MAX_TABLES, step->merged_key_count);
    tn_arena arena = {};
    for (size_t key = 0; selection && key < step->merged_key_count; key++) {
        const size_t *ids = step->merged_keys[key];
        tn_selected_column *selected = &selection->columns[selection->column_count++];
        *selected = (tn_selected_column){
            .from = {tn_get_graph_column(graph, ids[0]), tn_get_graph_column(graph, ids[1])},
            .table_indices = {graph->columns[ids[0]].table, graph->columns[ids[1]].table}};
        const tenon_table *tables[] = {graph->tables[selected->table_indices[0]],
                                       graph->tables[selected->table_indices[1]]};
        if (!tn_find_common_type(job, &arena, tables, selected->from, &selected->column))
            return false;
    }
    size_t table = tn_get_merged_table(graph, step_index);
    tn_row_set identity;
    if (!selection ||
        !tn_allocate_row_set(job, tn_make_table_set(table), self->rows.row_count, &identity))
        return false;
    graph->tables[table] = tn_gather_table(job, selection, tn_view_tuples(&self->rows));
    job->simd->fill_sequence(0, self->rows.row_count, identity.rows[table]);
    self->rows.rows[table] = identity.rows[table];
    self->rows.tables |= identity.tables;
    self->joined |= identity.tables;
    return graph->tables[table];
}

bool tn_run_join_graph(tn_job *job, tn_join_graph *graph, bool keeps_order, tenon_result *result) {
    tn_string_writer writer = {job->context->explanation, sizeof job->context->explanation};
    graph_run self = {job, graph, result,
                      .explanation = result->kind == TENON_RESULT_EXPLANATION ? &writer : nullptr};
    size_t first_step = 0;
    for (size_t step = 0; step < graph->step_count && tn_is_job_ok(job); step++) {
        if (!tn_keeps_unmatched_right_rows(graph->steps[step].type)) continue;
        if (run_block(&self, first_step, step, keeps_order, false) &&
            run_block(&self, step, step + 1, true, false))
            merge_keys(&self, step);
        first_step = step + 1;
    }
    if (tn_is_job_ok(job)) run_block(&self, first_step, graph->step_count, keeps_order, true);
    for (size_t step = 0; step < graph->step_count; step++) {
        const tenon_table **merged = &graph->tables[tn_get_merged_table(graph, step)];
        tenon_table_free((tenon_table *)*merged);
        *merged = nullptr;
    }
    if (self.explanation && tn_is_job_ok(job)) result->explanation = job->context->explanation;
    return tn_is_job_ok(job);
}
