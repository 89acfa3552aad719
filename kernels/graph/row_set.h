/* A row set is an intermediate result: for each of its rows, one row number in each of several
 * tables. No column is copied until a condition or the result needs it (late materialisation). */
#pragma once

#include "graph/join_graph.h"

typedef struct tn_row_set {
    size_t row_count;
    tn_table_set tables;
    /* By table. TENON_NO_ROW stands for nulls. Null if the row set is that whole table. */
    uint32_t *rows[TN_MAX_TABLES];
} tn_row_set;

static inline tn_row_set tn_make_whole_row_set(const tn_join_graph *graph, size_t table) {
    return (tn_row_set){graph->tables[table]->row_count, .tables = tn_make_table_set(table)};
}

/* Returns the set of the one table that `set` is all of, or the empty set. */
static inline tn_table_set tn_find_whole_table(const tn_row_set *set) {
    return set->tables && !set->rows[tn_get_first_table(set->tables)] ? set->tables : 0;
}

/* Allocates scratch memory for `capacity` rows, and leaves the row set empty. */
bool tn_allocate_row_set(tn_job *job, tn_table_set tables, size_t capacity, tn_row_set *out);
void tn_free_row_set(tn_row_set *set);

/* Writes rows `indices` of `input` to `out` from row `offset` on, for the tables that both have. */
void tn_take_rows(const tn_row_set *input, const uint32_t *indices, size_t index_count,
                  tn_row_set *out, size_t offset);

/* Writes the consecutive rows `span` likewise. */
void tn_copy_rows(const tn_job *job, const tn_row_set *input, tn_span span, tn_row_set *out,
                  size_t offset);

/* Returns a stratified sample of up to TN_BATCH_ROWS rows. */
bool tn_sample_row_set(tn_job *job, const tn_row_set *input, tn_row_set *out);

/* Collects the rows that parallel tasks produce, in the order of the tasks. */
typedef struct tn_row_set_builder {
    tn_table_set tables;
    size_t task_count;
    struct tn_task_rows *tasks;
} tn_row_set_builder;

bool tn_begin_row_set(tn_job *job, tn_table_set tables, size_t task_count,
                      tn_row_set_builder *builder);
void tn_append_row_set(tn_job *job, tn_row_set_builder *builder, size_t task,
                       const tn_row_set *rows);
bool tn_finish_row_set(tn_job *job, tenon_phase phase, tn_row_set_builder *builder,
                       tn_row_set *out);

/* Returns the selection that gathers `columns` from a row set, in scratch memory. */
tn_selection *tn_make_selection(tn_job *job, const tn_join_graph *graph, tn_column_list columns);

/* Returns the table of `columns` in the rows of `set`, which the caller frees. */
tenon_table *tn_materialize_columns(tn_job *job, const tn_join_graph *graph, const tn_row_set *set,
                                    tn_column_list columns);

static inline tn_row_tuples tn_view_tuples(const tn_row_set *set) {
    return (tn_row_tuples){(const uint32_t *const *)set->rows, set->row_count};
}
