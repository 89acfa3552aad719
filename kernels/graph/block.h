/* A block is a run of steps that may execute in any order that their conditions allow.
 *
 * Inner, left, semi and anti joins map each left row on its own, so they commute, as long as a step
 * follows the tables that it reads. A right or full join depends on all left rows, so it ends the
 * block. The terms of inner joins form one pool: each is tested where its last table is joined. */
#pragma once

#include "graph/row_set.h"
#include "text/string_writer.h"

typedef struct tn_block_table {
    tenon_join_type type;       /* by which it is joined */
    tn_table_set prerequisites; /* must be joined before it */
    tn_term_list filters;       /* terms that read only this table */
    tn_row_set rows;            /* that may reach the result */
} tn_block_table;

/* A term that is tested once all of `tables` are joined. */
typedef struct tn_join_term {
    const tn_term *term;
    tn_table_set tables;
    size_t step_table; /* the table that its step joins */
} tn_join_term;

typedef struct tn_block {
    tn_job *job;
    const tn_join_graph *graph;
    tn_table_set members;   /* the block's tables; table 0 is one in the first block */
    tn_block_table *tables; /* by table */
    tn_join_term *terms;
    size_t term_count;
    tn_string_writer *explanation; /* null unless the plan is requested */
} tn_block;

static inline bool tn_keeps_unmatched_right_rows(tenon_join_type type) {
    return type == TENON_JOIN_RIGHT || type == TENON_JOIN_FULL;
}

/* Completes `block`, of which the caller sets the fields up to `members`, and `explanation`. With
 * `keeps_order`, every step stays as it was listed, with its whole condition. */
bool tn_assign_terms(tn_block *block, bool keeps_order);

/* Returns a term on `table` alone that `term` implies, or null if it is not an OR that has one. */
const tn_term *tn_find_implied_filter(const tn_block *block, const tn_term *term, size_t table);

/* Lists the terms to test when `table` is joined to `joined`. */
bool tn_list_join_terms(const tn_block *block, tn_table_set joined, size_t table,
                        tn_term_list *out);

/* Predicate transfer: applies each table's filters, and key filters from its neighbours. */
bool tn_reduce_tables(tn_block *block);

/* Appends a line with `heading` and the source of `terms` to the explanation, if there are any. */
void tn_explain_terms(const tn_block *block, const char *heading, tn_term_list terms);
