/* A chain of joins over several tables, in one pipelined pass. */
#ifndef TENON_JOIN_MANY_H
#define TENON_JOIN_MANY_H

#include <tenon/table_join.h>

#define TENON_MAX_JOIN_STEPS 31

/* In `on`, which is as in tenon_query, `left.` is everything joined so far and `right.` is `table`.
 */
typedef struct tenon_join_step {
    const tenon_table *table;
    const char *const *on;
    size_t on_count;
    tenon_join_type type;
} tenon_join_step;

typedef struct tenon_many_query {
    const tenon_join_step *steps;
    size_t step_count;
    const char *const *select; /* as in a tenon_query for the last step */
    size_t select_count;
    tenon_join_options options; /* for every step; `type` and `build_side` are ignored */
} tenon_many_query;

/* Gives the result of joining `left` with each step's table in turn, but chooses the order of the
 * joins itself. `result->kind` must be TENON_RESULT_TABLE, TENON_RESULT_COUNT or
 * TENON_RESULT_EXPLANATION. */
TENON_API tenon_status tenon_join_many(tenon_context *context, const tenon_table *left,
                                       const tenon_many_query *query, tenon_result *result);

#endif
