/* Decides from a sample of row pairs whether an index would remove enough pairs to pay. */
#include "planner/statistics.h"

static constexpr size_t SAMPLE_BATCH_COUNT = 4;
static constexpr size_t SAMPLE_SIZE = SAMPLE_BATCH_COUNT * TN_BATCH_ROWS;

/* OR expansion tests each pair of a branch against all earlier branches. A nested loop is faster
 * once the branches together hold for more than one pair in this many. */
static constexpr size_t MIN_BRANCH_REDUCTION = 16;
/* Likewise for approximate bounds, which leave every pair that they find to be tested. */
static constexpr size_t MIN_BOUNDS_REDUCTION = 8;

/* One bit for each sampled pair, set once the pair has failed a term. */
typedef struct pair_sample {
    tn_mask rejected[SAMPLE_BATCH_COUNT];
} pair_sample;

/* Rejects the pairs that fail any of `terms`, and returns how many remain. */
static size_t filter_sample(const tn_evaluation *evaluation, tn_conjunction terms,
                            pair_sample *sample) {
    const tn_mask *passed = tn_sample_pairs(evaluation, terms, SAMPLE_BATCH_COUNT);
    for (size_t i = 0; passed && i < terms.count * SAMPLE_BATCH_COUNT; i++)
        for (size_t w = 0; w < TN_MASK_WORDS; w++)
            sample->rejected[i % SAMPLE_BATCH_COUNT].words[w] |= ~passed[i].words[w];
    tn_free((void *)passed);
    return SAMPLE_SIZE - evaluation->job->simd->count_bits(sample, SAMPLE_SIZE);
}

bool tn_has_unselective_branches(const tn_evaluation *evaluation, const tn_branches *branches,
                                 tn_conjunction inequalities) {
    if (!tn_has_many_pairs(evaluation)) return false;
    pair_sample baseline = {};
    size_t baseline_count = filter_sample(evaluation, inequalities, &baseline);
    if (baseline_count < 4 * MIN_BRANCH_REDUCTION) { /* too small a sample: assume independence */
        baseline = (pair_sample){};
        baseline_count = SAMPLE_SIZE;
    }
    size_t pair_count = 0, max_pair_count = baseline_count / MIN_BRANCH_REDUCTION;
    for (size_t i = branches->one_sided_counts[TN_LEFT] + branches->one_sided_counts[TN_RIGHT];
         i < branches->count && pair_count <= max_pair_count; i++) {
        pair_sample sample = baseline;
        pair_count += filter_sample(evaluation, (tn_conjunction){branches->roots + i, 1}, &sample);
    }
    return pair_count > max_pair_count;
}

bool tn_has_unselective_approximate_bounds(const tn_evaluation *evaluation,
                                           tn_conjunction inequalities) {
    const tn_node *nodes = evaluation->expression->nodes;
    for (size_t i = 0; i < inequalities.count; i++) {
        const tn_derivation *derivation = nodes[inequalities.roots[i]].derivation;
        if (!derivation || derivation->is_equivalent) return false;
    }
    pair_sample sample = {};
    return tn_has_many_pairs(evaluation) &&
           filter_sample(evaluation, inequalities, &sample) > SAMPLE_SIZE / MIN_BOUNDS_REDUCTION;
}
