/* Enumerates the combinations of bounds that one range index supports, and ranks them by sampled
 * selectivity and then by a heuristic score. */
#include "expression/bounds.h"

/* Further inequalities are left to the residual. */
constexpr size_t MAX_CANDIDATES = 16;
/* Batches of pairs in the sample. */
constexpr size_t SAMPLE_ROUNDS = 64;

static tn_bound make_bound(const tn_node *nodes, uint32_t term, tn_side build_side) {
    const tn_node *node = &nodes[term];
    uint32_t build_operand = tn_get_side_operand(nodes, term, build_side);
    uint32_t probe_operand = tn_get_side_operand(nodes, term, tn_get_opposite_side(build_side));
    bool first_is_greater = (node->relation == TN_GREATER) != node->negated;
    return (tn_bound){.is_present = true,
                      .is_lower = first_is_greater == (build_operand == node->operands[0]),
                      .is_strict = !node->negated,
                      .build_side = build_side,
                      .term = term,
                      .build_operand = build_operand,
                      .probe_operand = probe_operand};
}

/* Whether one sorted array supports both bounds. Unbounded and null build rows sort to one of its
 * ends, and which end depends on the bound. */
static bool share_build_value(const tn_evaluation *evaluation, const tn_bound *a,
                              const tn_bound *b) {
    const tn_node *nodes = evaluation->expression->nodes;
    const tn_node *first = &nodes[a->term], *second = &nodes[b->term];
    if (a == b) return true;
    return tn_is_same_operand(nodes, a->build_operand, b->build_operand) &&
           !tn_has_unbounded_rows(first, a->build_side) &&
           !tn_has_unbounded_rows(second, a->build_side) &&
           !(tn_accepts_nulls(first) && tn_accepts_nulls(second) &&
             tn_may_be_null(evaluation, a->build_operand));
}

typedef struct bound_candidates {
    const tn_evaluation *evaluation;
    const tn_node *nodes;
    tn_bound bounds[MAX_CANDIDATES];
    size_t count;
    const tn_mask *passed; /* from tn_sample_pairs(), or nullptr without a sample */
} bound_candidates;

static size_t count_sampled_matches(const tn_simd *simd, const bound_candidates *self,
                                    const tn_bounds *bounds) {
    tn_mask passed[SAMPLE_ROUNDS];
    memset(passed, 0xFF, sizeof passed);
    for (size_t i = 0; i < self->count; i++) {
        if (!tn_bounds_cover_term(bounds, self->bounds[i].term)) continue;
        for (size_t round = 0; round < SAMPLE_ROUNDS; round++)
            for (size_t w = 0; w < TN_MASK_WORDS; w++)
                passed[round].words[w] &= self->passed[i * SAMPLE_ROUNDS + round].words[w];
    }
    return simd->count_bits(passed, SAMPLE_ROUNDS * TN_BATCH_ROWS);
}

/* Returns the bounds for an index sorted by the value of `first`. `second` becomes the secondary
 * bound if it bounds another value. */
static tn_bounds combine_bounds(const bound_candidates *self, const tn_bound *first,
                                const tn_bound *second) {
    tn_bounds bounds = {.sorted[0] = *first};
    for (const tn_bound *other = self->bounds; other < self->bounds + self->count; other++) {
        if (!share_build_value(self->evaluation, first, other)) {
            if (other == second) bounds.secondary = *other;
        } else if (other->is_lower != first->is_lower && !bounds.sorted[1].is_present) {
            bounds.sorted[1] = *other;
        }
    }
    return bounds;
}

/* Opposite bounds tend to be the most selective: they enclose a value, or an interval's point. An
 * upper bound on the sort key puts matches at the end of a run, where the scan starts. */
static int score_bounds(const tn_node *nodes, const tn_bounds *bounds) {
    const tn_bound *first = &bounds->sorted[0], *second = &bounds->secondary;
    bool is_opposite = second->is_present && second->is_lower != first->is_lower;
    bool is_stabbing =
        is_opposite && tn_is_same_value(nodes, first->probe_operand, second->probe_operand);
    return 16 * bounds->sorted[1].is_present + 8 * is_stabbing + 4 * is_opposite +
           2 * second->is_present + !first->is_lower;
}

/* Whether `b` is `a` loosened by a constant, as `x > y - 5` is `x > y`. */
static bool is_tighter(const tn_node *nodes, uint32_t a, uint32_t b) {
    if (tn_accepts_nulls(&nodes[a])) return false;
    a = nodes[a].derivation ? nodes[a].derivation->sampled_term : a;
    b = nodes[b].derivation ? nodes[b].derivation->sampled_term : b;
    return tn_implies_inequality(nodes, a, b, true) && !tn_implies_inequality(nodes, b, a, true);
}

static void remove_loose_bounds(bound_candidates *self) {
    for (size_t i = self->count; i-- > 0;) {
        size_t other = 0;
        while (other < self->count &&
               !is_tighter(self->nodes, self->bounds[other].term, self->bounds[i].term))
            other++;
        if (other == self->count) continue;
        self->count--;
        memmove(&self->bounds[i], &self->bounds[i + 1], (self->count - i) * sizeof *self->bounds);
    }
}

/* Sets `out` to the best bounds, and returns the number of sampled pairs that satisfy them. */
static size_t find_best_bounds(const tn_evaluation *evaluation, tn_conjunction inequalities,
                               tn_side build_side, bool uses_sample, tn_bounds *out) {
    bound_candidates self = {evaluation, evaluation->expression->nodes,
                             .count = tn_min(inequalities.count, MAX_CANDIDATES)};
    for (size_t i = 0; i < self.count; i++)
        self.bounds[i] = make_bound(self.nodes, inequalities.roots[i], build_side);
    inequalities.count = self.count;
    if (uses_sample && !(self.passed = tn_sample_pairs(evaluation, inequalities, SAMPLE_ROUNDS)))
        return 0;
    if (!uses_sample && self.count > 2) remove_loose_bounds(&self);
    size_t min_match_count = SIZE_MAX;
    for (size_t i = 0; i < self.count * self.count; i++) {
        tn_bounds bounds =
            combine_bounds(&self, &self.bounds[i / self.count], &self.bounds[i % self.count]);
        size_t match_count =
            uses_sample ? count_sampled_matches(evaluation->job->simd, &self, &bounds) : 0;
        if (match_count > min_match_count ||
            (match_count == min_match_count &&
             score_bounds(self.nodes, &bounds) <= score_bounds(self.nodes, out)))
            continue;
        min_match_count = match_count;
        *out = bounds;
    }
    return min_match_count;
}

bool tn_choose_bounds(const tn_evaluation *evaluation, tn_conjunction inequalities,
                      tn_side build_side, tn_bounds *out) {
    find_best_bounds(evaluation, inequalities, build_side,
                     inequalities.count > 2 && tn_has_many_pairs(evaluation), out);
    return tn_is_job_ok(evaluation->job);
}

double tn_estimate_bounds_selectivity(const tn_evaluation *evaluation, tn_conjunction inequalities,
                                      tn_side build_side) {
    tn_bounds bounds = {};
    if (!tn_has_many_pairs(evaluation)) return 1;
    return (double)(find_best_bounds(evaluation, inequalities, build_side, true, &bounds) + 1) /
           (SAMPLE_ROUNDS * TN_BATCH_ROWS);
}
