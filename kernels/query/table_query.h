/* Takes a join of tables through its stages: bind, filter, encode, plan. */
#pragma once

#include "encoding/encoding.h"
#include "gather/selection.h"
#include "match/matcher.h"

/* It points into itself, so it must not move. */
typedef struct tn_table_query {
    tn_expression expression;
    tn_split split;
    tn_evaluation evaluation;
    tn_encoding encoding;
    tn_key_column keys[2];
    size_t result_row_bytes; /* as in tn_join_request; the caller may set it before planning */
    tn_join_plan plan;
    const struct tn_index *index; /* null unless the build side is prepared */
} tn_table_query;

/* Validates `source`, and parses, binds and splits its condition. It reads no row. */
bool tn_bind_query(tn_job *job, const tenon_table *const tables[2], const tenon_query *source,
                   tn_table_query *query);

/* The part of tn_bind_query() that follows parsing. All of `query` but its expression is zero. */
bool tn_bind_condition(tn_job *job, const tenon_table *const tables[2], tn_table_query *query);

/* Validates the offsets and indices of each column of `side` that the condition reads, once. */
bool tn_validate_condition_columns(const tn_evaluation *evaluation, tn_side side);

/* Filters and encodes both sides, and plans. `selection` is null unless the result is a table. */
bool tn_plan_query(tn_table_query *query, const tenon_query *source, const tn_selection *selection);

/* Filters and encodes the build side alone, plans, and builds the index. */
bool tn_prepare_query(tn_table_query *query, const tenon_query *source);

/* Copies a prepared query for one probe with `table`, and encodes that table's keys. */
bool tn_instantiate_probe(tn_job *job, const tn_table_query *prepared, const tenon_table *table,
                          tn_table_query *query);

/* The state with which the executor runs a planned query. */
tn_join_state tn_make_join_state(const tn_table_query *query, tn_sink_options sink_options);
