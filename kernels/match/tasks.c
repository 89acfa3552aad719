/* Runs a strategy's tasks, and reports how evenly they divided the work. */
#include "match/matcher.h"

bool tn_enumerates_pairs(const tn_join_state *join) {
    return tn_has_residual(join->plan) ||
           (join->plan->semantics.emits_pairs && join->sink_options.kind != TN_SINK_COUNT);
}

void tn_match_end_task(tn_matcher *matcher, size_t read_row_count) {
    uint64_t written_row_count = tn_sink_counts_only(&matcher->sink) ? 0 : matcher->sink.row_count;
    uint64_t work = read_row_count + written_row_count - matcher->tasks.written_row_count;
    matcher->tasks.written_row_count = written_row_count;
    matcher->tasks.total_work += work;
    matcher->tasks.max_work = tn_max(matcher->tasks.max_work, work);
}

bool tn_run_match_tasks(tn_join_state *join, size_t item_count, size_t grain_size,
                        tn_range_task *run, void *state) {
    tn_job *job = join->job;
    if (!tn_parallel_for(job, TENON_PHASE_PROBE, item_count, grain_size, run, state)) return false;
    uint64_t max_work = 0, work = 0;
    for (unsigned i = 0; i < job->thread_count; i++) {
        tn_matcher *matcher = join->matchers[i];
        if (!matcher) continue;
        max_work = tn_max(max_work, matcher->tasks.max_work);
        work += matcher->tasks.total_work;
        job->report->examined_pairs += matcher->tasks.examined_pairs;
        matcher->tasks.max_work = matcher->tasks.examined_pairs = 0;
    }
    /* Rounds run in sequence, so their largest tasks add up to the critical path. */
    join->critical_path_work += max_work;
    if (work > 0) job->report->largest_task_share = (double)join->critical_path_work / (double)work;
    return true;
}
