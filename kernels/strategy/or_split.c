/* OR expansion: a disjunction runs as one join for each branch, planned as under `auto`. A branch
 * excludes the pairs that satisfy an earlier one. Single-side rows are emitted after the last. */
#include "strategy/strategy.h"

typedef struct branch_collector {
    tn_join_state *join;
    _Atomic(uint64_t) *match_bitmaps[2]; /* by side and row; null if the side is not tracked */
} branch_collector;

static void mark_rows(const branch_collector *self, tn_side side, const uint32_t *rows,
                      size_t row_count) {
    _Atomic(uint64_t) *bitmap = self->match_bitmaps[side];
    if (!bitmap) return;
    tn_count_indexed_accesses(rows, row_count, 1, self->join->keys[side]->row_count, TN_SHARED);
    tn_mark_rows(bitmap, rows, row_count);
}

static bool collect_batch(void *state, unsigned thread, const tenon_batch *batch) {
    const branch_collector *self = state;
    mark_rows(self, TN_LEFT, batch->left, batch->rows);
    mark_rows(self, TN_RIGHT, batch->right, batch->rows);
    for (size_t first = 0; batch->right && first < batch->rows; first += TN_BATCH_ROWS)
        tn_emit_pairs(self->join->matchers[thread], batch->left + first, batch->right + first,
                      tn_min(batch->rows - first, TN_BATCH_ROWS));
    return true;
}

static bool run_or_split(tn_join_state *join) {
    tn_job *job = join->job;
    /* A branch frees all scratch allocated while it runs, so these are allocated first. */
    branch_collector collector = {.join = join};
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (tn_tracks_matches(&join->plan->semantics, side))
            collector.match_bitmaps[side] = tn_allocate_zeroed(
                job, tn_count_words(join->keys[side]->row_count) * sizeof(uint64_t));
    for (unsigned i = 0; i < job->thread_count; i++) tn_get_matcher(join, &job->workers[i]);
    if (!tn_is_job_ok(job)) return false;

    tn_sink_options sink_options = {TN_SINK_STREAM, collect_batch, .state = &collector};
    for (size_t branch = 0; branch < join->plan->branches.count; branch++)
        if (!join->branch_runner->run(join, branch, sink_options)) return false;
    return tn_emit_side_by_match(join, TN_LEFT, collector.match_bitmaps[TN_LEFT]) &&
           tn_emit_side_by_match(join, TN_RIGHT, collector.match_bitmaps[TN_RIGHT]);
}

static const tn_index *prepare_branches(tn_join_state *join) {
    return join->branch_runner->prepare(join);
}

const tn_strategy tn_or_split = {"or_split", TN_REQUIRES_DISJUNCTION, .evaluates_condition = true,
                                 .run = run_or_split, .build_index = prepare_branches};
