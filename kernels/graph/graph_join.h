/* Plans and runs a join graph, block by block. */
#pragma once

#include "graph/join_graph.h"

/* Sets `result` as tenon_join_many() does. With `keeps_order`, no step or term moves, and no table
 * is reduced. */
bool tn_run_join_graph(tn_job *job, tn_join_graph *graph, bool keeps_order, tenon_result *result);
