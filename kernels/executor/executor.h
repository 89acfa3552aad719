/* Runs a plan. */
#pragma once

#include "gather/selection.h"
#include "match/matcher.h"

/* Runs `join`, of which the caller sets all fields up to `sink_options`. Sets *pairs if the sink
 * stores. A stored result that cannot fit fails. */
bool tn_execute_join(const tn_join_state *join, tenon_pairs **pairs);

/* Runs `join`, whose `sink_options` it ignores, and gathers the result. Writes `out` only on
 * success. A result that cannot fit fails with its size. */
bool tn_execute_table_join(const tn_join_state *join, const tn_selection *selection,
                           struct ArrowArrayStream *out);

/* The steps of both functions. */

/* Runs `join` once, and frees its scratch so that it can run again. */
bool tn_run_into_sink(tn_join_state join, tn_sink_options sink_options, tenon_pairs **pairs);

tn_budget tn_make_budget(const tn_join_state *join, size_t row_bytes);

/* Counts the rows of a join that `stopped` has stopped, and resumes the job. Fails with their size
 * if they cannot fit, and otherwise leaves their number in the report. */
bool tn_check_row_count(const tn_join_state *join, const tn_budget *stopped);

/* Fails the job with the size of the result and its cause. Always returns false. */
bool tn_reject_result(const tn_join_state *join, uint64_t row_count, double bytes,
                      bool is_lower_bound);
