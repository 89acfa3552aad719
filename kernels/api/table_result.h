/* What the public joins over tables share. table_join.c defines it. */
#pragma once

#include "query/arguments.h"

/* Zeroes the outputs of `result`, which may be null. */
void tn_clear_result(tenon_result *result);
bool tn_validate_result(tn_job *job, const tenon_result *result);

/* tenon_join() within a job. */
void tn_join_tables(tn_job *job, const tenon_table *const tables[2], const tenon_query *query,
                    tenon_result *result);
