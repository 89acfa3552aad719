/* A single-threaded job inside a task, so that code which starts parallel loops can run on one
 * morsel. It has a context of its own, which takes its memory from the enclosing job's scratch. */
#pragma once

#include "runtime/job.h"

/* Creates *context if it is null. Reuse it for later nested jobs of the same enclosing job, and
 * destroy it before that ends. tn_end_nested_job() must follow, even on failure. */
bool tn_begin_nested_job(tn_job *job, tn_worker *worker, tenon_context **context);

/* Passes the job's error and its memory traffic on to the enclosing job. */
void tn_end_nested_job(tn_job *job, tn_worker *worker);
