/* A prefilter for the nested loop: a semi join of two batches on the condition's equalities. It
 * keeps one bit for each row instead of one for each pair, and traverses the tree only once. */
#include "expression/tree.h"

static bool has_overflows(const tn_vector *vector) {
    uint64_t overflowed_lanes = 0;
    for (size_t w = 0; !vector->all_valid && w < TN_MASK_WORDS; w++)
        overflowed_lanes |= vector->overflowed.words[w];
    return overflowed_lanes;
}

/* Returns false if node `index` is not a supported equality. Null lanes hold arbitrary codes, which
 * can cause only false positives. */
static bool prefilter_equality(const tn_evaluator *self, uint32_t index, tn_side side,
                               const size_t row_counts[2], tn_mask *out) {
    const tn_node *nodes = self->nodes, *node = &nodes[index];
    tn_side tile_side = tn_get_opposite_side(side);
    const tn_vector *rows = &self->vectors[tn_get_side_operand(nodes, index, side)];
    const tn_vector *tile = &self->vectors[tn_get_side_operand(nodes, index, tile_side)];
    tn_physical_type type = nodes[node->operands[0]].target_type;
    if (node->relation != TN_EQUAL || !tn_is_code(type) || !tn_compares_sides(nodes, node) ||
        has_overflows(rows) || has_overflows(tile))
        return false;
    self->worker->job->simd->condition.test_membership(
        rows, row_counts[side], tile, row_counts[tile_side], out->words, tn_get_value_bytes(type));
    for (size_t w = 0; node->null_safe && !tile->all_valid && w < TN_MASK_WORDS; w++)
        out->words[w] |= tn_get_null_lanes(rows, w);
    return true;
}

/* Whether `node` gets a candidate mask. The mask is stored in the node's vector, which is unused
 * between calls of tn_test_row() because the node reads both sides. */
static bool has_candidate_mask(const tn_node *node) {
    return node->sides == TN_BOTH_SIDES && node->operation >= TN_COMPARE && !node->negated &&
           !node->always_null;
}

static uint64_t get_candidate_word(const tn_evaluator *self, uint32_t index, size_t word) {
    return has_candidate_mask(&self->nodes[index]) ? self->vectors[index].booleans.words[word]
                                                   : UINT64_MAX;
}

static void prefilter_node(tn_evaluator *self, uint32_t index, tn_side side,
                           const size_t row_counts[2]) {
    const tn_node *node = &self->nodes[index];
    tn_mask *out = &self->vectors[index].booleans;
    if (node->operation == TN_COMPARE) {
        if (!prefilter_equality(self, index, side, row_counts, out)) memset(out, 0xFF, sizeof *out);
        return;
    }
    for (size_t w = 0; w < TN_MASK_WORDS; w++) {
        uint64_t a = get_candidate_word(self, node->operands[0], w);
        uint64_t b = get_candidate_word(self, node->operands[1], w);
        out->words[w] = node->operation == TN_AND ? a & b : a | b;
    }
}

void tn_prefilter_equalities(tn_evaluator *evaluator, tn_conjunction terms, tn_side side,
                             const size_t row_counts[2], tn_mask *candidates) {
    for (size_t i = 0; i < terms.count; i++) {
        uint32_t root = terms.roots[i];
        for (uint32_t index = evaluator->nodes[root].first; index <= root; index++)
            if (has_candidate_mask(&evaluator->nodes[index]))
                prefilter_node(evaluator, index, side, row_counts);
        for (size_t w = 0; w < TN_MASK_WORDS; w++)
            candidates->words[w] &= get_candidate_word(evaluator, root, w);
    }
}
