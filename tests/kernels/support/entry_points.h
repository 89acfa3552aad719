/* The library's entry points, wrapped as the `run` function of a `call`. */
#pragma once

#include "calls.h"

call_result join_keys(tenon_context *context, const call *self);
call_result join_tables(tenon_context *context, const call *self);
call_result join_many_tables(tenon_context *context, const call *self);
call_result prepare_and_probe(tenon_context *context, const call *self);
call_result join_stream(tenon_context *context, const call *self);
call_result list_comparisons(tenon_context *context, const call *self);
call_result describe_query(tenon_context *context, const call *self);
call_result union_tables(tenon_context *context, const call *self);
call_result import_stream(tenon_context *context, const call *self);
call_result import_batch(tenon_context *context, const call *self);
