/* A chain of joins with all names resolved, so that its terms can be evaluated in another order.
 *
 * Table 0 is the chain's left table, and step s joins table s + 1. A full join on key names also
 * makes a table of merged keys, which follows the inputs. Each column of each table has an ID. */
#pragma once

#include "expression/expression.h"
#include "gather/selection.h"

static_assert(2 * TENON_MAX_JOIN_STEPS + 1 <= TN_MAX_TABLES);

typedef uint64_t tn_table_set; /* bit t stands for table t */

static inline tn_table_set tn_make_table_set(size_t table) {
    return (tn_table_set)1 << table;
}

static inline size_t tn_get_first_table(tn_table_set tables) {
    return (size_t)__builtin_ctzll(tables);
}

typedef struct tn_graph_column {
    size_t table, index;
    const char *name;
} tn_graph_column;

/* One conjunct of a step's condition. */
typedef struct tn_term {
    tn_node *nodes; /* not bound; a column node's index is a column ID */
    uint32_t root;
    tn_table_set tables; /* that it reads */
} tn_term;

typedef struct tn_term_list {
    const tn_term **items;
    size_t count;
} tn_term_list;

typedef struct tn_graph_step {
    tenon_join_type type;
    tn_term_list terms;
    size_t (*merged_keys)[2]; /* by side, the IDs behind each column of its table of merged keys */
    size_t merged_key_count;
} tn_graph_step;

/* Columns by ID, under the names that a join or `select` gives them. */
typedef struct tn_column_list {
    size_t *ids;
    const char **names; /* null for the columns' own names */
    size_t count;
} tn_column_list;

typedef struct tn_join_graph {
    const tenon_table *tables[TN_MAX_TABLES]; /* a table of merged keys is null until it is made */
    tn_graph_step steps[TENON_MAX_JOIN_STEPS];
    size_t step_count, term_count;
    tn_graph_column *columns;
    size_t column_count;
    tn_column_list result;
    tenon_join_options options;
    bool has_arithmetic;
} tn_join_graph;

static inline size_t tn_get_merged_table(const tn_join_graph *graph, size_t step) {
    return graph->step_count + 1 + step;
}

static inline const tn_column *tn_get_graph_column(const tn_join_graph *graph, size_t id) {
    return &graph->tables[graph->columns[id].table]->columns[graph->columns[id].index];
}

/* Returns the two-table query of one step. */
tenon_query tn_make_step_query(const tenon_many_query *query, size_t step);

/* Prefixes the message of an invalid argument with the step's number. Always returns false. */
bool tn_name_failed_step(tn_job *job, size_t step);

/* Parses every condition and `select`, and resolves their names. It reads no row. */
bool tn_build_join_graph(tn_job *job, const tenon_table *left, const tenon_many_query *query,
                         tn_join_graph *graph);

/* Returns the tables that the subtree at `root` of a term's nodes reads. */
tn_table_set tn_find_node_tables(const tn_join_graph *graph, const tn_node *nodes, uint32_t root);

/* Sets `ids` if `term` is `a = b` of two tables' columns. */
bool tn_is_column_equality(const tn_term *term, size_t ids[2]);

/* Lists the distinct columns of `tables` that `terms` read. */
bool tn_list_term_columns(tn_job *job, const tn_join_graph *graph, tn_term_list terms,
                          tn_table_set tables, tn_column_list *out);

/* Makes the conjunction of `terms`, for two tables that have the columns `sides`. */
bool tn_make_condition(tn_job *job, tn_term_list terms, const tn_column_list sides[2],
                       tn_expression *out);

static inline tn_table_set tn_get_term_tables(tn_term_list terms) {
    tn_table_set tables = 0;
    for (size_t i = 0; i < terms.count; i++) tables |= terms.items[i]->tables;
    return tables;
}
