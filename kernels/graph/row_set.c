#include "graph/row_set.h"

#include "arrow/logical.h"
#include "gather/gatherer.h"
#include "primitives/key_column.h"

bool tn_allocate_row_set(tn_job *job, tn_table_set tables, size_t capacity, tn_row_set *out) {
    *out = (tn_row_set){.tables = tables};
    if (capacity > TENON_MAX_ROWS)
        return tn_fail(job, TENON_ERROR_MEMORY,
                       "an intermediate result has %zu rows; the maximum is %u", capacity,
                       TENON_MAX_ROWS);
    for (; tables; tables &= tables - 1)
        out->rows[tn_get_first_table(tables)] =
            tn_allocate_scratch(job, (capacity + TN_PADDING_ELEMENTS) * sizeof(uint32_t));
    return tn_is_job_ok(job);
}

void tn_free_row_set(tn_row_set *set) {
    for (tn_table_set rest = set->tables; rest; rest &= rest - 1)
        tn_free(set->rows[tn_get_first_table(rest)]);
    *set = (tn_row_set){};
}

/* The padding of an outer join comes in no predictable order, so the loop has no branch. */
static void map_rows(const uint32_t *rows, const uint32_t *indices, size_t index_count,
                     uint32_t *restrict out) {
#pragma GCC unroll 8
    for (size_t i = 0; i < index_count; i++) {
        uint32_t missing = -(uint32_t)(indices[i] == TENON_NO_ROW);
        out[i] = rows[indices[i] & ~missing] | missing;
    }
}

static bool are_consecutive(const uint32_t *indices, size_t index_count) {
    if (index_count == 0 || indices[index_count - 1] - indices[0] != index_count - 1) return false;
    uint32_t differences = indices[index_count - 1] == TENON_NO_ROW || indices[0] == TENON_NO_ROW;
    for (uint32_t i = 0; i < index_count; i++) differences |= indices[i] ^ (indices[0] + i);
    return differences == 0;
}

void tn_take_rows(const tn_row_set *input, const uint32_t *indices, size_t index_count,
                  tn_row_set *out, size_t offset) {
    bool is_copy =
        are_consecutive(indices, index_count); /* as after a lookup that always matches */
    for (tn_table_set rest = input->tables & out->tables; rest; rest &= rest - 1) {
        size_t table = tn_get_first_table(rest);
        if (input->rows[table] && is_copy)
            memcpy(out->rows[table] + offset, input->rows[table] + indices[0],
                   index_count * sizeof *indices);
        else if (input->rows[table] && input->row_count)
            map_rows(input->rows[table], indices, index_count, out->rows[table] + offset);
        else
            memcpy(out->rows[table] + offset, indices, index_count * sizeof *indices);
    }
}

void tn_copy_rows(const tn_job *job, const tn_row_set *input, tn_span span, tn_row_set *out,
                  size_t offset) {
    for (tn_table_set rest = input->tables & out->tables; rest; rest &= rest - 1) {
        size_t table = tn_get_first_table(rest);
        if (input->rows[table])
            memcpy(out->rows[table] + offset, input->rows[table] + span.first,
                   span.count * sizeof(uint32_t));
        else
            job->simd->fill_sequence((uint32_t)span.first, span.count, out->rows[table] + offset);
    }
}

bool tn_sample_row_set(tn_job *job, const tn_row_set *input, tn_row_set *out) {
    uint32_t indices[TN_BATCH_ROWS];
    size_t sample_size = tn_min(input->row_count, TN_BATCH_ROWS);
    if (!tn_allocate_row_set(job, input->tables, sample_size, out)) return false;
    for (size_t i = 0; i < sample_size; i++)
        indices[i] = (uint32_t)tn_get_sample_row(input->row_count, sample_size, i);
    tn_take_rows(input, indices, out->row_count = sample_size, out, 0);
    return true;
}

/* | block | row_count rows of the first table | of the second | ... */
typedef struct row_block {
    struct row_block *next;
    size_t row_count;
    uint32_t rows[];
} row_block;

typedef struct tn_task_rows {
    row_block *first, *last;
    size_t row_count, offset;
} task_rows;

bool tn_begin_row_set(tn_job *job, tn_table_set tables, size_t task_count,
                      tn_row_set_builder *builder) {
    *builder = (tn_row_set_builder){tables, task_count,
                                    tn_allocate_zeroed(job, task_count * sizeof(task_rows))};
    return builder->tasks;
}

static tn_row_set view_block(row_block *block, tn_table_set tables) {
    tn_row_set view = {block->row_count, .tables = tables};
    for (uint32_t *rows = block->rows; tables; tables &= tables - 1, rows += block->row_count)
        view.rows[tn_get_first_table(tables)] = rows;
    return view;
}

void tn_append_row_set(tn_job *job, tn_row_set_builder *builder, size_t task,
                       const tn_row_set *rows) {
    if (rows->row_count == 0) return;
    size_t bytes =
        rows->row_count * (size_t)__builtin_popcountll(builder->tables) * sizeof(uint32_t);
    row_block *block = tn_allocate_scratch(job, sizeof *block + bytes);
    if (!block) return;
    *block = (row_block){.row_count = rows->row_count};
    tn_row_set view = view_block(block, builder->tables);
    tn_copy_rows(job, rows, (tn_span){0, rows->row_count}, &view, 0);
    task_rows *list = &builder->tasks[task];
    *(list->last ? &list->last->next : &list->first) = block;
    list->last = block;
    list->row_count += rows->row_count;
}

typedef struct concatenation {
    const tn_row_set_builder *builder;
    tn_row_set *out;
} concatenation;

static void concatenate_blocks(void *state, tn_worker *worker, tn_span tasks) {
    const concatenation *self = state;
    for (size_t task = tasks.first; task < tasks.first + tasks.count; task++) {
        size_t offset = self->builder->tasks[task].offset;
        for (row_block *block = self->builder->tasks[task].first, *next; block; block = next) {
            tn_row_set view = view_block(block, self->builder->tables);
            tn_copy_rows(worker->job, &view, (tn_span){0, block->row_count}, self->out, offset);
            offset += block->row_count;
            next = block->next;
            tn_free(block);
        }
    }
}

bool tn_finish_row_set(tn_job *job, tenon_phase phase, tn_row_set_builder *builder,
                       tn_row_set *out) {
    size_t row_count = 0;
    for (task_rows *task = builder->tasks; task < builder->tasks + builder->task_count; task++) {
        task->offset = row_count;
        row_count += task->row_count;
    }
    if (!tn_allocate_row_set(job, builder->tables, row_count, out)) return false;
    out->row_count = row_count;
    size_t grain_size = builder->task_count * TN_MORSEL_ROWS / (row_count + 1) + 1;
    return tn_parallel_for(job, phase, builder->task_count, grain_size, concatenate_blocks,
                           &(concatenation){builder, out});
}

tn_selection *tn_make_selection(tn_job *job, const tn_join_graph *graph, tn_column_list columns) {
    tn_selection *selection =
        tn_allocate_selection(job, graph->tables, TN_MAX_TABLES, columns.count);
    if (!selection) return nullptr;
    selection->column_count = columns.count;
    for (size_t i = 0; i < columns.count; i++) {
        const tn_column *column = tn_get_graph_column(graph, columns.ids[i]);
        selection->columns[i] =
            (tn_selected_column){*column, {column}, {graph->columns[columns.ids[i]].table}};
        if (columns.names) selection->columns[i].column.name = columns.names[i];
        if (!tn_require_supported(job, column,
                                  columns.names ? "leave it out with `select`"
                                                : "a condition cannot read it"))
            return nullptr;
    }
    return selection;
}

/* The projection shares the table's owner, and so its reference count. It has no name index. */
static tenon_table *project_table(tn_job *job, const tn_join_graph *graph, size_t table,
                                  tn_column_list columns) {
    tenon_table *projection =
        tn_allocate_scratch(job, sizeof *projection + columns.count * sizeof(tn_column));
    if (!projection) return nullptr;
    tn_column *copies = (tn_column *)(projection + 1);
    for (size_t i = 0; i < columns.count; i++)
        copies[i] = *tn_get_graph_column(graph, columns.ids[i]);
    *projection = *tn_table_retain(graph->tables[table]);
    projection->columns = copies;
    projection->column_count = columns.count;
    projection->name_index = nullptr;
    return projection;
}

tenon_table *tn_materialize_columns(tn_job *job, const tn_join_graph *graph, const tn_row_set *set,
                                    tn_column_list columns) {
    if (tn_find_whole_table(set))
        return project_table(job, graph, tn_get_first_table(set->tables), columns);
    const tn_selection *selection = tn_make_selection(job, graph, columns);
    return selection ? tn_gather_table(job, selection, tn_view_tuples(set)) : nullptr;
}
