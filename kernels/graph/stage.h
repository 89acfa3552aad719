/* A stage joins a row set with one table. It is a two-table join whose left table is gathered from
 * the row set, and whose pairs extend that set by one table. */
#pragma once

#include "graph/block.h"
#include "query/table_query.h"

typedef struct tn_stage {
    const tn_join_graph *graph;
    size_t table;
    tn_term_list terms;
    tn_column_list columns[2]; /* by side: those that the terms read */
    const tn_row_set *right_rows;
    tenon_table *right_table; /* `columns[TN_RIGHT]` in `right_rows` */
    tenon_query source;       /* only its options are set */
    /* Unless it is a pipeline breaker, `query` has the right side's index. */
    bool is_breaker;
    tenon_table *prototype; /* the left table with which `query` was prepared */
    tn_table_query query;
} tn_stage;

/* Gathers the right side and, unless `is_breaker`, indexes it. Returns null on failure. */
tn_stage *tn_create_stage(const tn_block *block, size_t table, tn_term_list terms, bool is_breaker);

/* Releases the stage's tables. Ignores null. */
void tn_release_stage(tn_stage *stage);

/* Joins `input` with the stage's table, and passes positions in both to the sink. `job` may be
 * another one than that which created the stage, unless it is a breaker. */
bool tn_run_stage(tn_job *job, tn_stage *stage, const tn_row_set *input, tn_sink_options sink,
                  tenon_pairs **pairs);

/* Appends the rows that `pairs` of tn_run_stage() stand for to `out`, from row `offset` on. */
void tn_extend_rows(const tn_stage *stage, const tn_row_set *input, const tenon_batch *pairs,
                    tn_row_set *out, size_t offset);

/* tn_run_stage() with a stored result, which has the row numbers of `tables`. */
bool tn_store_stage_result(tn_job *job, tn_stage *stage, const tn_row_set *input,
                           tn_table_set tables, tn_row_set *out);

/* Returns the tables that a row set has after the stage, if it had `tables` before. */
static inline tn_table_set tn_get_tables_after(const tn_stage *stage, tn_table_set tables) {
    return tables |
           (tn_has_right_columns(stage->source.options.type) ? tn_make_table_set(stage->table) : 0);
}
