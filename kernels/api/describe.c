/* Describes a query from column names alone: its comparisons, syntax tree and result columns. */
#include "expression/split.h"
#include "gather/selection.h"

typedef void comparison_visitor(void *state, const tenon_comparison *comparison);
typedef void description_visitor(void *state, const tenon_query_description *description);

static tenon_column_use get_column_use(const tn_node *node) {
    return (tenon_column_use){node->column.side == TN_RIGHT, node->column.index};
}

/* Returns a flag for each node, set for a required equality of a left and a right column. */
static const bool *find_keys(tn_job *job, tn_expression *expression) {
    /* `sides` is the only result of binding that splitting reads. */
    tn_node *nodes = expression->nodes;
    for (size_t index = 0; index < expression->node_count; index++) {
        tn_node *node = &nodes[index];
        node->sides = node->operation == TN_COLUMN ? 1U << node->column.side : 0;
        for (unsigned i = 0; i < tn_count_operands(node); i++)
            node->sides |= nodes[node->operands[i]].sides;
    }
    tn_split split = {};
    if (expression->node_count > 0 && !tn_split_condition(job, expression, &split)) return nullptr;
    bool *is_key = tn_allocate_zeroed(job, expression->node_count * sizeof *is_key);
    for (size_t i = 0; is_key && i < split.equalities.count; i++) {
        const uint32_t root = split.equalities.roots[i];
        is_key[root] = nodes[nodes[root].operands[0]].operation == TN_COLUMN &&
                       nodes[nodes[root].operands[1]].operation == TN_COLUMN;
    }
    return is_key;
}

static bool is_predicate(const tn_node *node) {
    return node->operation == TN_COMPARE || node->operation == TN_IS_NULL;
}

/* Describes the predicate at `root`; a nested predicate counts as one Boolean operand. The walk is
 * backwards, so it stores the columns downwards from `columns_end`. */
static tenon_comparison describe_predicate(const tn_node *nodes, size_t root,
                                           tenon_column_use *columns_end) {
    tenon_comparison comparison = {.orders = nodes[root].relation != TN_EQUAL,
                                   .is_null_safe = nodes[root].null_safe};
    tenon_column_use *columns = columns_end;
    for (size_t end = root; end > nodes[root].first;) {
        const tn_node *node = &nodes[end - 1];
        const bool is_boolean = is_predicate(node) || node->operation >= TN_AND;
        comparison.has_boolean |= is_boolean;
        comparison.computes |= node->operation >= TN_ADD && node->operation <= TN_MULTIPLY;
        if (node->operation == TN_COLUMN) *--columns = get_column_use(node);
        end = is_boolean ? node->first : end - 1;
        if (node->operation != TN_LITERAL) continue;
        comparison.has_number |= node->type.category == TN_CATEGORY_NUMBER;
        comparison.has_text |= node->type.category == TN_CATEGORY_STRING;
        comparison.has_time |= node->type.unit_nanoseconds != 0;
        comparison.has_boolean |= node->type.category == TN_CATEGORY_BOOLEAN;
    }
    comparison.columns = columns;
    comparison.column_count = (size_t)(columns_end - columns);
    return comparison;
}

/* A column used as a predicate is reported as a comparison with TRUE. */
static void visit_if_column(const tn_node *node, comparison_visitor *visit, void *state) {
    if (node->operation != TN_COLUMN) return;
    const tenon_column_use column = get_column_use(node);
    visit(state, &(tenon_comparison){.columns = &column, .column_count = 1, .has_boolean = true});
}

static void visit_comparisons(tn_job *job, tn_expression *expression, comparison_visitor *visit,
                              void *state) {
    const tn_node *nodes = expression->nodes;
    const bool *is_key = find_keys(job, expression);
    tenon_column_use *columns = tn_allocate_scratch(job, expression->node_count * sizeof *columns);
    if (!is_key || !columns) return;
    for (size_t i = 0; i < expression->node_count; i++) {
        if (is_predicate(&nodes[i])) {
            tenon_comparison comparison =
                describe_predicate(nodes, i, columns + expression->node_count);
            comparison.is_key = is_key[i];
            comparison.is_by_name = expression->key_column_count > 0;
            visit(state, &comparison);
        }
        for (int operand = 0; operand < 2 && nodes[i].operation >= TN_AND; operand++)
            visit_if_column(&nodes[nodes[i].operands[operand]], visit, state);
    }
    if (expression->node_count == 1) visit_if_column(nodes, visit, state);
}

tenon_status tenon_comparisons(tenon_context *context, const tenon_table *left,
                               const tenon_table *right, const tenon_query *query,
                               comparison_visitor *visit, void *state) {
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    tn_expression expression;
    if (!tn_job_begin(&job, context)) return tn_job_end(&job);
    if (!left || !right || !query || !visit)
        tn_fail(&job, TENON_ERROR_INVALID, "`left`, `right`, `query` and `visit` must not be NULL");
    else if (tn_read_condition(&job, (const tenon_table *[]){left, right}, query, &expression))
        visit_comparisons(&job, &expression, visit, state);
    return tn_job_end(&job);
}

const char *tenon_table_get_column_name(const tenon_table *table, size_t index) {
    return table && index < table->column_count ? table->columns[index].name : nullptr;
}

static bool build_empty_table(tn_job *job, tn_side side, tenon_column_names names,
                              tenon_table *table) {
    for (size_t i = 0; i < names.count; i++)
        if (!names.names || !names.names[i])
            return tn_fail(job, TENON_ERROR_INVALID, "`%s.names[%zu]` must not be NULL",
                           tn_get_side_name(side), i);
    return tn_make_name_table(job, names, table);
}

static tenon_node_kind get_node_kind(const tn_node *node) {
    switch (node->operation) {
    case TN_COLUMN: return TENON_NODE_COLUMN;
    case TN_LITERAL: return TENON_NODE_LITERAL;
    case TN_IS_NULL: return TENON_NODE_IS_NULL;
    case TN_ADD: return TENON_NODE_ADD;
    case TN_SUBTRACT: return TENON_NODE_SUBTRACT;
    case TN_MULTIPLY: return TENON_NODE_MULTIPLY;
    case TN_AND: return TENON_NODE_AND;
    case TN_OR: return TENON_NODE_OR;
    default: /* TN_COMPARE; the other operations occur only in derived terms */
        if (node->relation == TN_EQUAL)
            return node->null_safe ? TENON_NODE_NULL_SAFE_EQUAL : TENON_NODE_EQUAL;
        return node->relation == TN_LESS ? TENON_NODE_LESS : TENON_NODE_GREATER;
    }
}

static bool describe_condition(tn_job *job, tn_expression *expression,
                               tenon_query_description *description) {
    const bool *is_key = find_keys(job, expression);
    tenon_condition_node *nodes = tn_allocate_scratch(job, expression->node_count * sizeof *nodes);
    if (!is_key || !nodes) return false;
    description->nodes = nodes;
    description->node_count = expression->node_count;
    description->is_by_name = expression->key_column_count > 0;
    for (size_t i = 0; i < expression->node_count; i++) {
        const tn_node *node = &expression->nodes[i];
        nodes[i] = (tenon_condition_node){.kind = get_node_kind(node),
                                          .is_negated = node->negated,
                                          .is_key = is_key[i],
                                          .operands = {node->operands[0], node->operands[1]},
                                          .column = get_column_use(node)};
        if (description->is_by_name) continue;
        nodes[i].source_offset = (size_t)(node->source.bytes - expression->source);
        nodes[i].source_length = node->source.length;
    }
    return true;
}

static bool describe_result(tn_job *job, const tn_selection_request *request,
                            tenon_query_description *description) {
    const tn_selection *selection = tn_select_columns(job, request);
    if (!selection) return false;
    tenon_result_column *columns =
        tn_allocate_scratch(job, selection->column_count * sizeof *columns);
    if (!columns) return false;
    description->result_columns = columns;
    description->result_column_count = selection->column_count;
    for (size_t i = 0; i < selection->column_count; i++) {
        columns[i].name = selection->columns[i].column.name;
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
            const tn_column *source = selection->columns[i].from[side];
            columns[i].source_indices[side] =
                source ? (size_t)(source - request->tables[side]->columns) : TENON_NO_COLUMN;
        }
    }
    return true;
}

static void visit_description(tn_job *job, tenon_column_names left_names,
                              tenon_column_names right_names, const tenon_query *query,
                              description_visitor *visit, void *state) {
    tenon_table left, right;
    tn_expression expression;
    if (!build_empty_table(job, TN_LEFT, left_names, &left) ||
        !build_empty_table(job, TN_RIGHT, right_names, &right) ||
        !tn_read_condition(job, (const tenon_table *[]){&left, &right}, query, &expression))
        return;
    const tn_selection_request request = {
        {&left, &right}, query, expression.key_columns, expression.key_column_count};
    tenon_query_description description = {};
    if (describe_condition(job, &expression, &description) &&
        describe_result(job, &request, &description))
        visit(state, &description);
}

tenon_status tenon_describe_query(tenon_context *context, tenon_column_names left,
                                  tenon_column_names right, const tenon_query *query,
                                  description_visitor *visit, void *state) {
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (!tn_job_begin(&job, context)) return tn_job_end(&job);
    if (!query || !visit)
        tn_fail(&job, TENON_ERROR_INVALID, "`query` and `visit` must not be NULL");
    else
        visit_description(&job, left, right, query, visit, state);
    return tn_job_end(&job);
}
