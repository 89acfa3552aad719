/* The steps of an import, for a reader that takes a stream in parts. */
#pragma once

#include "arrow/table.h"

/* Validates the stream's callbacks and its schema. The caller releases *out, even on failure. */
bool tn_read_schema(tn_job *job, struct ArrowArrayStream *stream, struct ArrowSchema *out);

/* Fails the job with the message of a stream whose callback returned `error_code`. */
bool tn_fail_stream(tn_job *job, struct ArrowArrayStream *stream, int error_code);
