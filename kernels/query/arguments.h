/* Validates the arguments that all joins share. */
#pragma once

#include "runtime/job.h"

/* Also selects the job's instruction set. */
bool tn_validate_options(tn_job *job, const tenon_join_options *options);

bool tn_validate_row_count(tn_job *job, tn_side side, uint64_t row_count);

/* Fails the job, naming the parameter, unless `is_present`. */
static inline bool tn_require_argument(tn_job *job, bool is_present, const char *name) {
    if (!is_present) tn_fail(job, TENON_ERROR_INVALID, "`%s` must not be NULL", name);
    return is_present;
}
