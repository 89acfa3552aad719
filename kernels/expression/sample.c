/* Samples the cross product, to estimate the selectivity of terms. Every round pairs the same rows
 * at a different rotation, so that they stay in the cache. */
#include "expression/tree.h"
#include "primitives/key_column.h"

const tn_mask *tn_sample_pairs(const tn_evaluation *evaluation, tn_conjunction terms,
                               size_t round_count) {
    tn_job *job = evaluation->job;
    tn_evaluator *evaluator = tn_get_evaluator(evaluation, job->workers);
    tn_mask *masks = tn_allocate_scratch(job, terms.count * round_count * sizeof *masks);
    if (!evaluator || !masks) return nullptr;
    uint32_t rows[2][2 * TN_BATCH_ROWS];
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        for (size_t i = 0; i < 2 * TN_BATCH_ROWS; i++)
            rows[side][i] = (uint32_t)tn_get_sample_row(evaluation->tables[side]->row_count,
                                                        TN_BATCH_ROWS, i % TN_BATCH_ROWS);
    evaluator->rows[TN_LEFT] = (tn_rows){.indices = rows[TN_LEFT]};
    for (size_t round = 0; round < round_count; round++) {
        /* The rotation is never 0, at which two sorted tables would match far too often. */
        evaluator->rows[TN_RIGHT] = (tn_rows){
            .indices = rows[TN_RIGHT] + (2 * round + 1) * TN_BATCH_ROWS / (2 * round_count)};
        for (size_t i = 0; i < terms.count; i++) {
            const tn_derivation *derivation = evaluator->nodes[terms.roots[i]].derivation;
            uint32_t term = derivation ? derivation->sampled_term : terms.roots[i];
            masks[i * round_count + round] = tn_evaluate(evaluator, term, TN_BATCH_ROWS)->booleans;
        }
    }
    return tn_is_job_ok(job) ? masks : nullptr;
}
