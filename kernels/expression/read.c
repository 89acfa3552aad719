/* Builds the expression for a query's `on`, which is a list of key names or one condition. */
#include "expression/parser.h"

/* Adds `left.name = right.name`. */
static bool add_key_equality(tn_parser *parser, const tenon_table *const tables[2],
                             const char *name, size_t indices[2]) {
    tn_node node = {.operation = TN_COLUMN, .source = {name, strlen(name)}};
    bool is_first = parser->out->node_count == 0;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        node.name = (tn_name){true, side, name};
        if (!tn_resolve_column(parser->job, tables, node.name, &node.column) ||
            !tn_push_node(parser, node, nullptr))
            return false;
        indices[side] = node.column.index;
    }
    tn_node equality = {.operation = TN_COMPARE, .source = node.source};
    tn_node conjunction = {.operation = TN_AND, .source = node.source};
    if (!tn_push_node(parser, equality, nullptr)) return false;
    return is_first || tn_push_node(parser, conjunction, nullptr);
}

static bool add_key_equalities(tn_parser *parser, const tenon_table *const tables[2],
                               const char *const *names, size_t name_count) {
    size_t (*key_columns)[2] = tn_allocate_scratch(parser->job, name_count * sizeof *key_columns);
    parser->out->key_columns = (const size_t (*)[2])key_columns;
    parser->out->key_column_count = name_count;
    for (size_t i = 0; key_columns && i < name_count; i++) {
        const char *name = tn_arena_copy_string(parser->job, &parser->arena, names[i]);
        if (!name || !add_key_equality(parser, tables, name, key_columns[i])) return false;
    }
    return key_columns;
}

static bool is_bare_name(const tn_expression *expression) {
    const tn_node *node = expression->nodes;
    return expression->node_count == 1 && node->operation == TN_COLUMN &&
           !node->name.is_qualified && !node->has_not_prefix;
}

bool tn_read_condition(tn_job *job, const tenon_table *const tables[2], const tenon_query *query,
                       tn_expression *out) {
    *out = (tn_expression){};
    if (query->on_count == 0) return true;
    for (size_t i = 0; i < query->on_count; i++)
        if (!query->on || !query->on[i])
            return tn_fail(job, TENON_ERROR_INVALID, "`on[%zu]` must not be NULL", i);
    tn_parser parser = {.job = job, .out = out};
    if (query->on_count > 1 || tn_has_column(tables[TN_LEFT], query->on[0]) ||
        tn_has_column(tables[TN_RIGHT], query->on[0]))
        return add_key_equalities(&parser, tables, query->on, query->on_count);

    out->source = parser.cursor = tn_arena_copy_string(job, &parser.arena, query->on[0]);
    if (!out->source || !tn_parse_condition(&parser)) return false;
    if (is_bare_name(out)) {
        out->node_count = 0;
        return add_key_equalities(&parser, tables, &(const char *){out->nodes->name.identifier}, 1);
    }
    for (tn_node *node = out->nodes; node < out->nodes + out->node_count; node++)
        if (node->operation == TN_COLUMN &&
            !tn_resolve_column(job, tables, node->name, &node->column))
            return false;
    return true;
}
