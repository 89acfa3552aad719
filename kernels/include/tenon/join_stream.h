/* A join whose left side and result are Arrow streams, in memory that depends on the right side. */
#ifndef TENON_JOIN_STREAM_H
#define TENON_JOIN_STREAM_H

#include <tenon/table_join.h>

/* Indexes `right`, and sets `out` to a stream of the join's result. `left` is read only as `out` is
 * read. Unmatched right rows come once, after all other rows. `query` is as in tenon_prepare(),
 * except that the build side cannot be the left. A predicate is not supported, because left row
 * numbers have no 32-bit limit here.
 *
 * Takes ownership of `left`, and releases it at its end, on failure, or with `out`. The query is
 * copied and `right` is kept alive. On failure out->release is NULL.
 *
 * Each out->get_next() is a call on `context`, which must stay valid until `out` is released. Other
 * calls may use the context in between, as may the callbacks of `left`. The batches may outlive
 * both. get_next() fails with ENOMEM, ECANCELED, EINVAL or the error code of `left`, and then
 * repeats that error. */
TENON_API tenon_status tenon_open_join_stream(tenon_context *context, struct ArrowArrayStream *left,
                                              const tenon_table *right, const tenon_query *query,
                                              struct ArrowArrayStream *out);

#endif
