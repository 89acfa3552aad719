#include "graph/stage.h"

#include "executor/executor.h"

/* Returns a table of the left columns with one row, so that binding sees their dictionaries. */
static tenon_table *make_prototype(tn_job *job, const tn_stage *stage) {
    static uint32_t first_row[TN_PADDING_ELEMENTS] = {0},
                    no_row[TN_PADDING_ELEMENTS] = {TENON_NO_ROW};
    tn_row_set rows = {.row_count = 1};
    for (size_t i = 0; i < stage->columns[TN_LEFT].count; i++) {
        size_t table = stage->graph->columns[stage->columns[TN_LEFT].ids[i]].table;
        rows.tables |= tn_make_table_set(table);
        rows.rows[table] = stage->graph->tables[table]->row_count ? first_row : no_row;
    }
    return tn_materialize_columns(job, stage->graph, &rows, stage->columns[TN_LEFT]);
}

static bool bind_stage(tn_job *job, tn_stage *stage, const tenon_table *left) {
    stage->query = (tn_table_query){};
    return tn_make_condition(job, stage->terms, stage->columns, &stage->query.expression) &&
           tn_bind_condition(job, (const tenon_table *[]){left, stage->right_table},
                             &stage->query) &&
           tn_validate_condition_columns(&stage->query.evaluation, TN_LEFT) &&
           tn_validate_condition_columns(&stage->query.evaluation, TN_RIGHT);
}

tn_stage *tn_create_stage(const tn_block *block, size_t table, tn_term_list terms,
                          bool is_breaker) {
    tn_job *job = block->job;
    tn_stage *stage = tn_allocate_scratch(job, sizeof *stage);
    if (!stage) return nullptr;
    *stage = (tn_stage){block->graph,
                        table,
                        terms,
                        .right_rows = &block->tables[table].rows,
                        .source.options = block->graph->options,
                        .is_breaker = is_breaker};
    stage->source.options.type = block->tables[table].type;
    stage->source.options.build_side = is_breaker ? TENON_BUILD_AUTO : TENON_BUILD_RIGHT;
    tn_table_set own = tn_make_table_set(table);
    if (tn_list_term_columns(job, block->graph, terms, ~own, &stage->columns[TN_LEFT]) &&
        tn_list_term_columns(job, block->graph, terms, own, &stage->columns[TN_RIGHT]))
        stage->right_table =
            tn_materialize_columns(job, block->graph, stage->right_rows, stage->columns[TN_RIGHT]);
    if (stage->right_table && !is_breaker) stage->prototype = make_prototype(job, stage);
    if (stage->prototype && bind_stage(job, stage, stage->prototype))
        tn_prepare_query(&stage->query, &stage->source);
    if (tn_is_job_ok(job)) return stage;
    tn_release_stage(stage);
    return nullptr;
}

void tn_release_stage(tn_stage *stage) {
    if (!stage) return;
    tenon_table_free(stage->right_table);
    tenon_table_free(stage->prototype);
    stage->right_table = stage->prototype = nullptr;
}

bool tn_run_stage(tn_job *job, tn_stage *stage, const tn_row_set *input, tn_sink_options sink,
                  tenon_pairs **pairs) {
    tenon_table *left = tn_materialize_columns(job, stage->graph, input, stage->columns[TN_LEFT]);
    if (!left) return false;
    tn_table_query instance;
    bool is_planned = stage->is_breaker ? bind_stage(job, stage, left) &&
                                              tn_plan_query(&stage->query, &stage->source, nullptr)
                                        : tn_instantiate_probe(job, &stage->query, left, &instance);
    if (is_planned) {
        tn_join_state join =
            tn_make_join_state(stage->is_breaker ? &stage->query : &instance, sink);
        tn_execute_join(&join, pairs);
    }
    tenon_table_free(left);
    return tn_is_job_ok(job);
}

void tn_extend_rows(const tn_stage *stage, const tn_row_set *input, const tenon_batch *pairs,
                    tn_row_set *out, size_t offset) {
    tn_take_rows(input, pairs->left, pairs->rows, out, offset);
    if (pairs->right) tn_take_rows(stage->right_rows, pairs->right, pairs->rows, out, offset);
}

typedef struct extension {
    const tn_stage *stage;
    const tn_row_set *input;
    const tenon_batch *batches;
    const size_t *offsets; /* by batch */
    tn_row_set *out;
} extension;

static void extend_batch(void *state, tn_worker *, size_t task) {
    const extension *self = state;
    tn_extend_rows(self->stage, self->input, &self->batches[task], self->out, self->offsets[task]);
}

bool tn_store_stage_result(tn_job *job, tn_stage *stage, const tn_row_set *input,
                           tn_table_set tables, tn_row_set *out) {
    tenon_pairs *pairs = nullptr;
    if (!tn_run_stage(job, stage, input, (tn_sink_options){.kind = TN_SINK_STORE}, &pairs))
        return false;
    size_t batch_count, row_count = 0;
    const tenon_batch *batches = tenon_pairs_batches(pairs, &batch_count);
    size_t *offsets = tn_allocate_scratch(job, batch_count * sizeof *offsets);
    for (size_t i = 0; offsets && i < batch_count; row_count += batches[i++].rows)
        offsets[i] = row_count;
    if (tn_allocate_row_set(job, tn_get_tables_after(stage, input->tables) & tables, row_count,
                            out)) {
        out->row_count = row_count;
        tn_run_tasks(job, TENON_PHASE_PROBE, batch_count, extend_batch,
                     &(extension){stage, input, batches, offsets, out});
    }
    tenon_pairs_free(pairs);
    return tn_is_job_ok(job);
}
