/* (a1 AND b1) OR (a2 AND b2) implies a1 OR a2, if each `a` reads only one table. That table can
 * then be filtered before the join, although the whole term must still be tested after it. */
#include "expression/tree.h"
#include "graph/block.h"

/* Appends the conjuncts of `branch` that read only `table`. Returns false if there are none. */
static bool append_branch(const tn_block *block, tn_node *nodes, uint32_t branch, size_t table,
                          tn_conjunction conjuncts, tn_expression *out) {
    tn_flatten_chain(nodes, branch, TN_AND, &conjuncts, branch - nodes[branch].first + 1);
    size_t count = 0;
    for (const uint32_t *root = conjuncts.roots; root < conjuncts.roots + conjuncts.count; root++) {
        if (tn_find_node_tables(block->graph, nodes, *root) != tn_make_table_set(table)) continue;
        tn_append_subtree(block->job, nodes, *root, out);
        if (count++) tn_append_connective(block->job, TN_AND, out);
    }
    return count > 0;
}

const tn_term *tn_find_implied_filter(const tn_block *block, const tn_term *term, size_t table) {
    if (term->nodes[term->root].operation != TN_OR) return nullptr;
    size_t node_count = term->root - term->nodes[term->root].first + 1;
    uint32_t *roots = tn_allocate_scratch(block->job, 2 * node_count * sizeof *roots);
    tn_term *filter = tn_allocate_scratch(block->job, sizeof *filter);
    if (!roots || !filter) return nullptr;
    tn_conjunction branches = {roots, 0};
    tn_flatten_chain(term->nodes, term->root, TN_OR, &branches, node_count);
    tn_expression implied = {};
    for (size_t i = 0; i < branches.count; i++) {
        if (!append_branch(block, term->nodes, branches.roots[i], table,
                           (tn_conjunction){roots + node_count, 0}, &implied))
            return nullptr;
        if (i > 0) tn_append_connective(block->job, TN_OR, &implied);
    }
    if (!tn_is_job_ok(block->job)) return nullptr;
    assert(implied.nodes); /* an OR has branches */
    *filter = (tn_term){implied.nodes, (uint32_t)implied.node_count - 1, tn_make_table_set(table)};
    implied.nodes[filter->root].source = term->nodes[term->root].source;
    implied.nodes[filter->root].source_is_negated = term->nodes[term->root].source_is_negated;
    return filter;
}
