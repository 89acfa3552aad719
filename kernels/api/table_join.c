/* The public joins over tables: tenon_join, and tenon_prepare with tenon_probe. */
#include "api/table_result.h"
#include "arrow/logical.h"
#include "executor/executor.h"
#include "gather/export.h"
#include "planner/planner.h"
#include "query/table_query.h"

static const tenon_query cross_product;

struct tenon_prepared {
    tn_table_query query;
    tenon_table *tables[2];
    tenon_query source; /* with its own copy of `select`; its `on` is not read again */
    void *memory;       /* all scratch of the call that prepared it, this structure included */
};

bool tn_validate_result(tn_job *job, const tenon_result *result) {
    if (!tn_require_argument(job, result, "result")) return false;
    if ((unsigned)result->kind > TENON_RESULT_EXPLANATION)
        return tn_fail(job, TENON_ERROR_INVALID, "%d is not a valid kind of result",
                       (int)result->kind);
    return result->kind != TENON_RESULT_BATCHES ||
           tn_require_argument(job, result->callback, "result->callback");
}

void tn_clear_result(tenon_result *result) {
    if (result)
        *result = (tenon_result){.kind = result->kind,
                                 .callback = result->callback,
                                 .callback_state = result->callback_state};
}

/* An explanation describes the join that returns a table. */
static bool has_columns(tenon_result_kind kind) {
    return kind == TENON_RESULT_TABLE || kind == TENON_RESULT_EXPLANATION;
}

/* Resolves `select` for every kind of result, so that a wrong name fails before any row is read.
 * Sets *selection to null if the result has no columns. */
static bool select_columns(const tn_table_query *query, const tenon_query *source,
                           tenon_result_kind kind, const tn_selection **selection) {
    *selection = nullptr;
    if (!has_columns(kind) && source->select_count == 0) return true;
    const tenon_table *const *tables = query->evaluation.tables;
    tn_selection_request request = {{tables[TN_LEFT], tables[TN_RIGHT]},
                                    source,
                                    query->expression.key_columns,
                                    query->expression.key_column_count};
    const tn_selection *selected = tn_select_columns(query->evaluation.job, &request);
    if (has_columns(kind)) *selection = selected;
    return selected;
}

/* Everything that can fail before the keys are encoded. */
static bool bind_and_validate(tn_job *job, const tenon_table *const tables[2],
                              const tenon_query *source, tenon_result_kind kind,
                              tn_table_query *query, const tn_selection **selection) {
    return tn_bind_query(job, tables, source, query) &&
           select_columns(query, source, kind, selection) &&
           tn_validate_condition_columns(&query->evaluation, TN_LEFT) &&
           tn_validate_condition_columns(&query->evaluation, TN_RIGHT);
}

static void produce_result(const tn_table_query *query, const tn_selection *selection,
                           tenon_result *result) {
    if (result->kind == TENON_RESULT_EXPLANATION) {
        result->explanation = tn_explain(&query->plan, &query->evaluation, &query->encoding);
        return;
    }
    tn_sink_options sink_options = {TN_SINK_STORE, result->callback,
                                    .state = result->callback_state};
    if (result->kind == TENON_RESULT_BATCHES) sink_options.kind = TN_SINK_STREAM;
    if (result->kind == TENON_RESULT_COUNT) sink_options.kind = TN_SINK_COUNT;
    tn_join_state join = tn_make_join_state(query, sink_options);
    tenon_pairs *pairs = nullptr;
    if (result->kind == TENON_RESULT_TABLE)
        tn_execute_table_join(&join, selection, &result->stream);
    else if (!tn_execute_join(&join, &pairs))
        return;
    else if (result->kind == TENON_RESULT_INDICES)
        tn_export_indices(join.job, query->plan.options.type, pairs, &result->stream);
    else
        result->pairs = pairs;
    if (tn_is_job_ok(join.job)) result->rows = join.job->report->result_rows;
}

void tn_join_tables(tn_job *job, const tenon_table *const tables[2], const tenon_query *query,
                    tenon_result *result) {
    tn_table_query bound_query;
    const tn_selection *selection;
    if (!bind_and_validate(job, tables, query, result->kind, &bound_query, &selection)) return;
    bool is_streamed = result->kind == TENON_RESULT_BATCHES;
    /* A table may share its columns with the input, so its size is not known to be larger. */
    if (!is_streamed && result->kind != TENON_RESULT_COUNT)
        bound_query.result_row_bytes = 2 * sizeof(uint32_t);
    if (!tn_plan_query(&bound_query, query, selection)) return;
    const tn_key_column *keys[] = {&bound_query.keys[TN_LEFT], &bound_query.keys[TN_RIGHT]};
    do produce_result(&bound_query, selection, result);
    while (!is_streamed && tn_replan_with_less_memory(job, keys, &bound_query.plan));
}

tenon_status tenon_join(tenon_context *context, const tenon_table *left, const tenon_table *right,
                        const tenon_query *query, tenon_result *result) {
    tn_clear_result(result);
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (tn_job_begin(&job, context) && tn_validate_result(&job, result))
        tn_join_tables(&job, (const tenon_table *[]){left, right}, query ? query : &cross_product,
                       result);
    return tn_job_end(&job);
}

static bool copy_select(tn_job *job, tenon_query *source) {
    tn_arena arena = {};
    const char **items = tn_allocate_scratch(job, source->select_count * sizeof *items);
    for (size_t i = 0; items && i < source->select_count; i++)
        if (!(items[i] = tn_arena_copy_string(job, &arena, source->select[i]))) return false;
    source->select = items;
    return items;
}

static tenon_prepared *prepare_side(tn_job *job, const tenon_table *const tables[2],
                                    const tenon_query *source) {
    tenon_prepared *self = tn_allocate_scratch(job, sizeof *self);
    if (!self) return nullptr;
    self->source = *source;
    const tn_selection *selection;
    if (!bind_and_validate(job, tables, source, TENON_RESULT_COUNT, &self->query, &selection) ||
        !copy_select(job, &self->source) || !tn_prepare_query(&self->query, source))
        return nullptr;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        self->tables[side] = tn_table_retain(tables[side]);
    self->memory = tn_memory_detach_scratch(job->context->memory);
    return self;
}

tenon_status tenon_prepare(tenon_context *context, const tenon_table *left,
                           const tenon_table *right, const tenon_query *query,
                           tenon_prepared **prepared) {
    if (prepared) *prepared = nullptr;
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (tn_job_begin(&job, context) && tn_require_argument(&job, prepared, "prepared"))
        *prepared = prepare_side(&job, (const tenon_table *[]){left, right},
                                 query ? query : &cross_product);
    return tn_job_end(&job);
}

/* String layouts may differ, because all are loaded as string views. */
static bool is_compatible_type(const tn_type *a, const tn_type *b) {
    if (a->kind != b->kind) return false;
    return a->kind >= TN_KIND_STRING ||
           (a->byte_width == b->byte_width && a->precision == b->precision &&
            a->scale == b->scale && a->unit_nanoseconds == b->unit_nanoseconds &&
            a->index_bytes == b->index_bytes);
}

static bool validate_probe_schema(tn_job *job, const tenon_table *table,
                                  const tenon_table *expected_table) {
    if (table->column_count != expected_table->column_count)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "the table has %zu columns, but the join was prepared for %zu",
                       table->column_count, expected_table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        const tn_column *actual = &table->columns[i], *expected = &expected_table->columns[i];
        if (strcmp(actual->name, expected->name) != 0 ||
            !is_compatible_type(&actual->type, &expected->type) ||
            !tn_has_same_extension(actual, expected))
            return tn_fail(
                job, TENON_ERROR_INVALID,
                "column %zu is `%.200s` (%s), but the join was prepared for `%.200s` (%s)", i + 1,
                actual->name, tn_describe_type(actual).text, expected->name,
                tn_describe_type(expected).text);
    }
    return true;
}

static void probe_prepared(tn_job *job, const tenon_prepared *prepared, const tenon_table *table,
                           tenon_result *result) {
    tn_side side = prepared->query.plan.probe_side;
    if (!tn_validate_options(job, &prepared->source.options) ||
        !tn_validate_row_count(job, side, table->row_count) ||
        !validate_probe_schema(job, table, prepared->tables[side]))
        return;
    tn_table_query query;
    const tn_selection *selection;
    if (tn_instantiate_probe(job, &prepared->query, table, &query) &&
        select_columns(&query, &prepared->source, result->kind, &selection))
        produce_result(&query, selection, result);
}

tenon_status tenon_probe(tenon_context *context, const tenon_prepared *prepared,
                         const tenon_table *table, tenon_result *result) {
    tn_clear_result(result);
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (tn_job_begin(&job, context) && tn_validate_result(&job, result) &&
        tn_require_argument(&job, prepared, "prepared") &&
        tn_require_argument(&job, table, "table"))
        probe_prepared(&job, prepared, table, result);
    return tn_job_end(&job);
}

void tenon_prepared_free(tenon_prepared *prepared) {
    if (!prepared) return;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) tenon_table_free(prepared->tables[side]);
    tn_free_detached(prepared->memory);
}
