/* tenon_open_join_stream: a streamed join behind the Arrow C stream interface. */
#include "arrow/result_stream.h"
#include "query/arguments.h"
#include "stream/streamed_join.h"

#include <errno.h>
#include <stdio.h>
#include <tenon/join_stream.h>

static const char schema_error[] = "out of memory for the result's schema";

typedef struct join_stream {
    tenon_context *context;
    tn_streamed_join *join; /* null after the last batch or a failure */
    void *join_memory;      /* all scratch of the call that opened it, `join` included */
    struct ArrowSchema schema;
    struct ArrowArrayStream batches; /* the last step's result */
    double next_poll;                /* kept from step to step, as each is too short to poll */
    int error_code;
    char message[sizeof((tenon_context){}.message)];
} join_stream;

/* Frees the inputs and the index as early as possible, since a consumer may keep the stream. */
static void close_join(join_stream *self) {
    if (self->batches.release) self->batches.release(&self->batches);
    if (self->join) tn_close_streamed_join(self->join);
    tn_free_detached(self->join_memory);
    self->join = self->join_memory = nullptr;
}

static int get_error_code(const join_stream *self, tenon_status status) {
    if (self->join->left.source_error_code) return self->join->left.source_error_code;
    if (status == TENON_ERROR_MEMORY) return ENOMEM;
    return status == TENON_ERROR_CANCELLED ? ECANCELED : EINVAL;
}

/* This job is never begun, so the left stream's callbacks may make calls on the same context. */
static tenon_status read_left_batches(join_stream *self) {
    tn_job job = {self->context, .caller = pthread_self(), .next_poll = self->next_poll};
    tn_read_left_batches(&job, self->join);
    self->next_poll = job.next_poll;
    return job.status;
}

static tenon_status run_step(join_stream *self) {
    tn_job job;
    if (tn_job_begin(&job, self->context)) tn_step_streamed_join(&job, self->join, &self->batches);
    return tn_job_end(&job);
}

static void produce_batches(join_stream *self) {
    tenon_status status = read_left_batches(self);
    if (status == TENON_OK && tn_is_streamed_join_done(self->join)) {
        close_join(self);
        return;
    }
    if (status == TENON_OK) status = run_step(self);
    if (status == TENON_OK) return;
    self->error_code = get_error_code(self, status);
    memcpy(self->message, self->context->message, sizeof self->message);
    close_join(self);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    join_stream *self = stream->private_data;
    struct ArrowArrayStream *batches = &self->batches;
    *out = (struct ArrowArray){};
    while (self->join) {
        if (batches->release) {
            batches->get_next(batches, out); /* cannot fail: the batches are complete */
            if (out->release) break;
            batches->release(batches);
        }
        produce_batches(self);
    }
    return self->error_code;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    join_stream *self = stream->private_data;
    if (tn_copy_schema(self->context->memory, &self->schema, out)) return 0;
    if (!self->error_code) (void)snprintf(self->message, sizeof self->message, "%s", schema_error);
    return ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const join_stream *self = stream->private_data;
    return *self->message ? self->message : nullptr;
}

static void release_stream(struct ArrowArrayStream *stream) {
    join_stream *self = stream->private_data;
    stream->release = nullptr;
    close_join(self);
    if (self->schema.release) self->schema.release(&self->schema);
    tn_free(self);
}

/* Moves from `left`, unless its first allocations fail. */
static void open_stream(tn_job *job, struct ArrowArrayStream *left, const tenon_table *right,
                        const tenon_query *query, struct ArrowArrayStream *out) {
    tn_streamed_join *join = tn_allocate_zeroed(job, sizeof *join);
    join_stream *self = join ? tn_allocate(job, sizeof *self, TN_RESULT) : nullptr;
    if (!self) return;
    *self = (join_stream){job->context, join, .next_poll = job->next_poll};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    join->left.source = *left;
    left->release = nullptr;
    if (tn_open_streamed_join(job, join, right, query) &&
        !tn_copy_schema(job->context->memory, &join->gather.schema, &self->schema))
        tn_fail(job, TENON_ERROR_MEMORY, "%s", schema_error);
    if (tn_is_job_ok(job))
        self->join_memory = tn_memory_detach_scratch(job->context->memory);
    else
        release_stream(out);
}

tenon_status tenon_open_join_stream(tenon_context *context, struct ArrowArrayStream *left,
                                    const tenon_table *right, const tenon_query *query,
                                    struct ArrowArrayStream *out) {
    struct ArrowArrayStream source = left ? *left : (struct ArrowArrayStream){};
    if (left) left->release = nullptr;
    if (out) *out = (struct ArrowArrayStream){};
    tenon_status status = TENON_ERROR_INVALID;
    if (context) {
        tn_job job;
        if (tn_job_begin(&job, context) && tn_require_argument(&job, left, "left") &&
            tn_require_argument(&job, out, "out"))
            open_stream(&job, &source, right, query ? query : &(tenon_query){}, out);
        status = tn_job_end(&job);
    }
    if (source.release) source.release(&source);
    return status;
}
