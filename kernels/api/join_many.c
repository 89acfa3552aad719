/* The public join of several tables. */
#include "api/table_result.h"
#include "graph/graph_join.h"

static bool validate_query(tn_job *job, const tenon_table *left, const tenon_many_query *query,
                           const tenon_result *result) {
    if (!tn_require_argument(job, left, "left") || !tn_require_argument(job, query, "query"))
        return false;
    if (query->step_count < 1 || query->step_count > TENON_MAX_JOIN_STEPS)
        return tn_fail(job, TENON_ERROR_INVALID, "there are %zu steps; expected 1 to %d",
                       query->step_count, TENON_MAX_JOIN_STEPS);
    if (result->kind != TENON_RESULT_TABLE && result->kind != TENON_RESULT_COUNT &&
        result->kind != TENON_RESULT_EXPLANATION)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "the result of several joins must be a table, a count or an explanation");
    if (!tn_require_argument(job, query->steps, "query->steps")) return false;
    for (size_t step = 0; step < query->step_count; step++) {
        tenon_query step_query = tn_make_step_query(query, step);
        if (!tn_require_argument(job, query->steps[step].table, "table") ||
            !tn_validate_options(job, &step_query.options))
            return tn_name_failed_step(job, step);
    }
    return true;
}

static void join_graph(tn_job *job, const tenon_table *left, const tenon_many_query *query,
                       tenon_result *result) {
    tn_join_graph graph;
    if (!tn_build_join_graph(job, left, query, &graph) ||
        tn_run_join_graph(job, &graph, false, result))
        return;
    /* Reordered arithmetic may have overflowed on rows that the listed order never gives it. */
    if (job->status != TENON_ERROR_INVALID || !graph.has_arithmetic) return;
    tn_clear_error(job);
    tn_run_join_graph(job, &graph, true, result);
}

tenon_status tenon_join_many(tenon_context *context, const tenon_table *left,
                             const tenon_many_query *query, tenon_result *result) {
    tn_clear_result(result);
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (!tn_job_begin(&job, context) || !tn_validate_result(&job, result) ||
        !validate_query(&job, left, query, result))
        return tn_job_end(&job);
    tenon_query only_step = tn_make_step_query(query, 0);
    if (query->step_count == 1) /* nothing can move, and the planner may index either side */
        tn_join_tables(&job, (const tenon_table *[]){left, query->steps->table}, &only_step,
                       result);
    else
        join_graph(&job, left, query, result);
    return tn_job_end(&job);
}
