#include "expression/tree.h"

void tn_push_negation_down(tn_node *nodes, tn_node *node) {
    if (node->operation < TN_AND || !node->negated) return;
    node->operation = node->operation == TN_AND ? TN_OR : TN_AND;
    node->negated = false;
    for (int i = 0; i < 2; i++) tn_negate_node(&nodes[node->operands[i]]);
}

uint32_t tn_append_node(tn_job *job, tn_expression *expression, tn_node node) {
    if (expression->node_count == expression->capacity) {
        size_t capacity = tn_max(2 * expression->capacity, 8);
        tn_node *nodes = tn_allocate_scratch(job, capacity * sizeof *nodes);
        if (!nodes) return 0;
        if (expression->nodes)
            memcpy(nodes, expression->nodes, expression->node_count * sizeof *nodes);
        tn_free(expression->nodes);
        expression->nodes = nodes;
        expression->capacity = capacity;
    }
    expression->nodes[expression->node_count] = node;
    return (uint32_t)expression->node_count++;
}

void tn_append_subtree(tn_job *job, const tn_node *nodes, uint32_t root, tn_expression *out) {
    uint32_t shift = (uint32_t)out->node_count - nodes[root].first;
    for (uint32_t index = nodes[root].first; index <= root && tn_is_job_ok(job); index++) {
        tn_node node = nodes[index];
        node.first += shift;
        for (unsigned i = 0; i < tn_count_operands(&node); i++) node.operands[i] += shift;
        tn_append_node(job, out, node);
    }
}

void tn_append_connective(tn_job *job, tn_operation connective, tn_expression *out) {
    if (!tn_is_job_ok(job)) return;
    uint32_t second = (uint32_t)out->node_count - 1, first = out->nodes[second].first - 1;
    tn_append_node(job, out,
                   (tn_node){.operation = connective,
                             .first = out->nodes[first].first,
                             .operands = {first, second},
                             .source = out->nodes[second].source});
}

void tn_append_derived_term(tn_job *job, tn_expression *expression, uint32_t owner,
                            tn_node comparison, tn_derivation derivation) {
    tn_derivation *copy = tn_allocate_scratch(job, sizeof *copy);
    if (!copy) return;
    *copy = derivation;
    const tn_node *term = &expression->nodes[owner];
    comparison.derivation = copy;
    comparison.first = (uint32_t)expression->node_count;
    comparison.next_derived = term->next_derived;
    comparison.source = term->source;
    comparison.source_is_negated = term->source_is_negated;
    uint32_t index = tn_append_node(job, expression, comparison);
    expression->nodes[owner].next_derived = index;
}

/* The stack of unvisited operands grows down from the end of `out`. */
bool tn_flatten_chain(tn_node *nodes, uint32_t root, tn_operation connective, tn_conjunction *out,
                      size_t capacity) {
    size_t top = capacity;
    out->roots[--top] = root;
    while (top < capacity) {
        uint32_t index = out->roots[top++];
        tn_push_negation_down(nodes, &nodes[index]);
        if (nodes[index].operation != connective) {
            out->roots[out->count++] = index;
            continue;
        }
        if (top < out->count + 2) return false;
        for (int i = 2; i-- > 0;) out->roots[--top] = nodes[index].operands[i];
    }
    return true;
}

static bool is_same_literal(const tn_node *a, const tn_node *b) {
    if (a->always_null || b->always_null) return a->always_null == b->always_null;
    if (a->type.physical_type == TN_STRING)
        return tn_test_strings(a->literal.string, b->literal.string, TN_EQUAL);
    return a->type.physical_type == TN_FLOAT64 ? a->literal.float64 == b->literal.float64
                                               : a->literal.exact == b->literal.exact;
}

static bool is_same_node(const tn_node *a, const tn_node *b) {
    return a->operation == b->operation && a->relation == b->relation && a->negated == b->negated &&
           a->null_safe == b->null_safe && a->sides == b->sides &&
           a->column.index == b->column.index && a->decoding == b->decoding &&
           a->type.physical_type == b->type.physical_type && a->type.bits == b->type.bits &&
           a->type.scale == b->type.scale && a->type.unit_nanoseconds == b->type.unit_nanoseconds &&
           (a->operation != TN_LITERAL || is_same_literal(a, b));
}

bool tn_is_same_value(const tn_node *nodes, uint32_t a, uint32_t b) {
    uint32_t node_count = a - nodes[a].first + 1;
    if (node_count != b - nodes[b].first + 1) return false;
    for (uint32_t i = 0; i < node_count; i++) {
        const tn_node *x = &nodes[a - i], *y = &nodes[b - i];
        if (!is_same_node(x, y)) return false;
        if (i > 0 && (x->target_type != y->target_type || x->factor != y->factor)) return false;
    }
    return true;
}

bool tn_may_be_null(const tn_evaluation *evaluation, uint32_t root) {
    const tn_node *nodes = evaluation->expression->nodes;
    for (const tn_node *node = nodes + nodes[root].first; node <= nodes + root; node++)
        if (node->always_null || node->operation == TN_ADD_MARGIN_OR_NULL ||
            (node->operation == TN_COLUMN &&
             tn_get_node_column(evaluation->tables, node)->may_be_null))
            return true;
    return false;
}
