/* Marks the build rows of a semi or anti range join without visiting each matching pair. Each
 * thread has a segment tree over the maximum secondary code that it has not marked yet. */
#include "strategy/range/range_index.h"

/* An upper bound: rows that were marked without the tree count until their leaf is next visited. */
typedef struct tree_node {
    uint64_t max_code;
    bool has_unmarked;
} tree_node;

typedef struct range_query {
    const tn_range_index *index;
    tn_matcher *matcher;
    tree_node *tree; /* node i has the children 2i and 2i + 1 */
    size_t first, end;
    uint64_t min_code;
} range_query;

static void update_parent(tree_node *tree, size_t node) {
    const tree_node *children = &tree[2 * node];
    tree[node] = (tree_node){tn_max(children[0].max_code, children[1].max_code),
                             children[0].has_unmarked || children[1].has_unmarked};
}

static tree_node *build_tree(tn_job *job, const tn_range_max_table *maxima, size_t leaf_count) {
    tree_node *tree = tn_allocate_zeroed(job, 2 * leaf_count * sizeof *tree);
    if (!tree) return nullptr;
    for (size_t i = 0; i < maxima->count; i++)
        tree[leaf_count + i] = (tree_node){maxima->values[i], true};
    for (size_t node = leaf_count; node-- > 1;) update_parent(tree, node);
    return tree;
}

static tree_node mark_leaf(const range_query *query, size_t first) {
    uint64_t *match_bitmap = query->matcher->match_bitmap;
    size_t end = tn_min(first + TN_SEGMENT_SIZE, query->index->base.build.row_count);
    tree_node leaf = {};
    for (size_t position = first; position < end; position++) {
        uint64_t code = tn_load_secondary_code(&query->index->intervals, position);
        if (position >= query->first && position < query->end && code >= query->min_code)
            tn_set_bit(match_bitmap, position);
        if (!tn_test_bit(match_bitmap, position))
            leaf = (tree_node){tn_max(leaf.max_code, code), true};
    }
    query->matcher->tasks.examined_pairs += end - first;
    return leaf;
}

/* `node` covers `size` positions from `first`. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is the tree's */
static void mark_subtree(const range_query *query, size_t node, size_t first, size_t size) {
    tree_node *tree = query->tree;
    if (first >= query->end || first + size <= query->first || !tree[node].has_unmarked ||
        tree[node].max_code < query->min_code)
        return;
    if (size == TN_SEGMENT_SIZE) {
        tree[node] = mark_leaf(query, first);
        return;
    }
    mark_subtree(query, 2 * node, first, size / 2);
    mark_subtree(query, 2 * node + 1, first + size / 2, size / 2);
    update_parent(tree, node);
}

void tn_mark_range(const tn_range_index *index, tn_matcher *matcher, size_t first, size_t end,
                   uint64_t min_code) {
    const tn_range_max_table *maxima = &index->intervals.maxima;
    size_t leaf_count = (size_t)1 << tn_ceil_log2(maxima->count);
    if (!matcher->tasks.strategy_state)
        matcher->tasks.strategy_state = build_tree(matcher->join->job, maxima, leaf_count);
    range_query query = {index, matcher, matcher->tasks.strategy_state, first, end, min_code};
    if (query.tree) mark_subtree(&query, 1, 0, leaf_count * TN_SEGMENT_SIZE);
}
