/* Resolves each step against a table that has only the names of everything joined so far. */
#include "graph/join_graph.h"

#include "expression/tree.h"

typedef struct graph_builder {
    tn_job *job;
    tn_join_graph *graph;
    tn_column_list sides[2]; /* of the current step */
    tenon_table name_tables[2];
} graph_builder;

static bool allocate_columns(tn_job *job, size_t capacity, tn_column_list *list) {
    *list = (tn_column_list){tn_allocate_scratch(job, capacity * sizeof *list->ids),
                             tn_allocate_scratch(job, capacity * sizeof *list->names), 0};
    return tn_is_job_ok(job);
}

static size_t add_column(tn_join_graph *graph, size_t table, size_t index, const char *name) {
    graph->columns[graph->column_count] = (tn_graph_column){table, index, name};
    return graph->column_count++;
}

static bool add_table(graph_builder *self, size_t table, tn_column_list *list) {
    const tenon_table *input = self->graph->tables[table];
    if (!allocate_columns(self->job, input->column_count, list)) return false;
    for (; list->count < input->column_count; list->count++) {
        const char *name = list->names[list->count] = input->columns[list->count].name;
        list->ids[list->count] = add_column(self->graph, table, list->count, name);
    }
    return true;
}

tn_table_set tn_find_node_tables(const tn_join_graph *graph, const tn_node *nodes, uint32_t root) {
    tn_table_set tables = 0;
    for (const tn_node *node = nodes + nodes[root].first; node <= nodes + root; node++)
        if (node->operation == TN_COLUMN)
            tables |= tn_make_table_set(graph->columns[node->column.index].table);
    return tables;
}

/* Replaces the column references of `expression` by IDs, and lists its conjuncts. */
static bool add_terms(graph_builder *self, tn_expression *expression, tn_term_list *list) {
    size_t node_count = expression->node_count;
    tn_node *nodes = expression->nodes;
    tn_conjunction roots = {tn_allocate_scratch(self->job, node_count * sizeof *roots.roots), 0};
    if (node_count && roots.roots)
        tn_flatten_chain(nodes, (uint32_t)node_count - 1, TN_AND, &roots, node_count);
    tn_term *terms = tn_allocate_scratch(self->job, roots.count * sizeof *terms);
    *list = (tn_term_list){tn_allocate_scratch(self->job, roots.count * sizeof(tn_term *)), 0};
    for (; tn_is_job_ok(self->job) && list->count < roots.count; list->count++) {
        uint32_t root = roots.roots[list->count];
        tn_term *term = &terms[list->count];
        *term = (tn_term){nodes, root, 0};
        for (tn_node *node = nodes + nodes[root].first; node <= nodes + root; node++) {
            self->graph->has_arithmetic |=
                node->operation >= TN_ADD && node->operation < TN_COMPARE;
            if (node->operation != TN_COLUMN) continue;
            node->column.index = self->sides[node->column.side].ids[node->column.index];
        }
        term->tables = tn_find_node_tables(self->graph, nodes, root);
        list->items[list->count] = term;
    }
    self->graph->term_count += list->count;
    return tn_is_job_ok(self->job);
}

/* Returns the ID of a result column of step `step`; a new one if it merges two keys. */
static size_t identify_column(graph_builder *self, size_t step,
                              const tn_selected_column *selected) {
    size_t ids[2] = {};
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (selected->from[side])
            ids[side] =
                self->sides[side].ids[selected->from[side] - self->name_tables[side].columns];
    if (!selected->from[TN_LEFT] || !selected->from[TN_RIGHT])
        return ids[selected->from[TN_LEFT] ? TN_LEFT : TN_RIGHT];
    tn_graph_step *graph_step = &self->graph->steps[step];
    for (size_t key = 0; key < graph_step->merged_key_count; key++) /* `select` may repeat it */
        if (memcmp(graph_step->merged_keys[key], ids, sizeof ids) == 0)
            return self->graph->column_count - graph_step->merged_key_count + key;
    memcpy(graph_step->merged_keys[graph_step->merged_key_count], ids, sizeof ids);
    return add_column(self->graph, tn_get_merged_table(self->graph, step),
                      graph_step->merged_key_count++, selected->from[TN_LEFT]->name);
}

/* Replaces the left side's columns by those of the step's result. */
static bool add_step(graph_builder *self, size_t step, const tenon_query *query) {
    tn_job *job = self->job;
    const tenon_table *tables[] = {&self->name_tables[TN_LEFT], &self->name_tables[TN_RIGHT]};
    if (!add_table(self, step + 1, &self->sides[TN_RIGHT])) return false;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (!tn_make_name_table(
                job, (tenon_column_names){self->sides[side].names, self->sides[side].count},
                &self->name_tables[side]))
            return false;
    tn_expression expression;
    if (!tn_read_condition(job, tables, query, &expression)) return false;
    tn_graph_step *graph_step = &self->graph->steps[step];
    graph_step->type =
        query->options.type == TENON_JOIN_CROSS ? TENON_JOIN_INNER : query->options.type;
    graph_step->merged_keys = tn_allocate_scratch(job, query->on_count * sizeof(size_t[2]));
    if (!add_terms(self, &expression, &graph_step->terms)) return false;

    const tn_selection *selection =
        tn_select_columns(job, &(tn_selection_request){{tables[TN_LEFT], tables[TN_RIGHT]},
                                                       query,
                                                       expression.key_columns,
                                                       expression.key_column_count});
    tn_column_list result;
    if (!selection || !allocate_columns(job, selection->column_count, &result)) return false;
    for (; result.count < selection->column_count; result.count++) {
        result.ids[result.count] = identify_column(self, step, &selection->columns[result.count]);
        result.names[result.count] = selection->columns[result.count].column.name;
    }
    self->sides[TN_LEFT] = result;
    return true;
}

tenon_query tn_make_step_query(const tenon_many_query *query, size_t step) {
    bool is_last = step + 1 == query->step_count;
    tenon_query step_query = {query->steps[step].on, query->steps[step].on_count, query->select,
                              is_last ? query->select_count : 0, .options = query->options};
    step_query.options.type = query->steps[step].type;
    step_query.options.build_side = TENON_BUILD_AUTO;
    return step_query;
}

bool tn_name_failed_step(tn_job *job, size_t step) {
    if (job->status != TENON_ERROR_INVALID) return false;
    char message[sizeof job->context->message];
    memcpy(message, job->context->message, sizeof message);
    tn_clear_error(job);
    return tn_fail(job, TENON_ERROR_INVALID, "step %zu: %s", step + 1, message);
}

bool tn_build_join_graph(tn_job *job, const tenon_table *left, const tenon_many_query *query,
                         tn_join_graph *graph) {
    *graph = (tn_join_graph){{left}, .step_count = query->step_count, .options = query->options};
    size_t column_capacity = left->column_count;
    for (size_t step = 0; step < query->step_count; step++) {
        graph->tables[step + 1] = query->steps[step].table;
        column_capacity += query->steps[step].table->column_count + query->steps[step].on_count;
    }
    graph->columns = tn_allocate_scratch(job, column_capacity * sizeof *graph->columns);
    graph_builder self = {job, .graph = graph};
    if (!graph->columns || !add_table(&self, 0, &self.sides[TN_LEFT])) return false;
    for (size_t step = 0; step < query->step_count; step++) {
        tenon_query step_query = tn_make_step_query(query, step);
        if (!add_step(&self, step, &step_query)) return tn_name_failed_step(job, step);
    }
    graph->result = self.sides[TN_LEFT];
    return true;
}

bool tn_is_column_equality(const tn_term *term, size_t ids[2]) {
    const tn_node *root = &term->nodes[term->root];
    if (root->operation != TN_COMPARE || root->relation != TN_EQUAL || root->negated ||
        root->null_safe || __builtin_popcountll(term->tables) != 2)
        return false;
    for (int i = 0; i < 2; i++) {
        const tn_node *operand = &term->nodes[root->operands[i]];
        if (operand->operation != TN_COLUMN || operand->negated) return false;
        ids[i] = operand->column.index;
    }
    return true;
}

static size_t find_id(tn_column_list list, size_t id) {
    size_t index = 0;
    while (index < list.count && list.ids[index] != id) index++;
    return index;
}

bool tn_list_term_columns(tn_job *job, const tn_join_graph *graph, tn_term_list terms,
                          tn_table_set tables, tn_column_list *out) {
    *out =
        (tn_column_list){.ids = tn_allocate_scratch(job, graph->column_count * sizeof *out->ids)};
    for (size_t i = 0; out->ids && i < terms.count; i++) {
        const tn_node *root = &terms.items[i]->nodes[terms.items[i]->root];
        for (const tn_node *node = terms.items[i]->nodes + root->first; node <= root; node++) {
            size_t id = node->column.index;
            if (node->operation == TN_COLUMN && tables >> graph->columns[id].table & 1 &&
                find_id(*out, id) == out->count)
                out->ids[out->count++] = id;
        }
    }
    return out->ids;
}

bool tn_make_condition(tn_job *job, tn_term_list terms, const tn_column_list sides[2],
                       tn_expression *out) {
    *out = (tn_expression){};
    for (size_t i = 0; i < terms.count; i++) {
        tn_append_subtree(job, terms.items[i]->nodes, terms.items[i]->root, out);
        if (i > 0) tn_append_connective(job, TN_AND, out);
    }
    for (tn_node *node = out->nodes; node < out->nodes + out->node_count; node++) {
        if (node->operation != TN_COLUMN) continue;
        size_t id = node->column.index;
        tn_side side = find_id(sides[TN_LEFT], id) < sides[TN_LEFT].count ? TN_LEFT : TN_RIGHT;
        node->column = (tn_column_ref){side, find_id(sides[side], id)};
    }
    return tn_is_job_ok(job);
}
