#include "runtime/nested_job.h"

/* Alignment beyond a cache line serves only huge pages, which the enclosing job requests itself. */
static void *allocate_scratch(void *outer_job, size_t bytes, size_t) {
    return tn_allocate_scratch(outer_job, bytes);
}

static void release_scratch(void *, void *block, size_t) {
    tn_free(block);
}

static bool has_stopped(void *outer_job) {
    return !tn_poll_job(outer_job);
}

bool tn_begin_nested_job(tn_job *job, tn_worker *worker, tenon_context **context) {
    *job = (tn_job){};
    /* The enclosing job enforces the memory limit. */
    tenon_context_options options = {
        1, SIZE_MAX / 2, 16 * TN_MIB, {allocate_scratch, release_scratch, worker->job}};
    if (!*context && tenon_context_create(&options, context) != TENON_OK) return false;
    tenon_context_set_interrupt(*context, has_stopped, worker->job);
    bool has_begun = tn_job_begin(job, *context);
    job->simd = worker->job->simd;
    return has_begun;
}

void tn_end_nested_job(tn_job *job, tn_worker *worker) {
    if (!job->context) return;
    tenon_status status = tn_job_end(job);

    if (status != TENON_OK && tn_is_job_ok(worker->job))
        tn_fail(worker->job, status, "%s", job->context->message);
    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++)
        tn_merge_traffic(&worker->traffic[worker->phase], &job->report->phase_traffic[phase]);
}
