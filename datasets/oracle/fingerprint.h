/* Verification of gathered rows. A row's fingerprint, a hash of its values, replaces its row number
 * in the digest. An all-null row has the fingerprint TENON_NO_ROW, like a missing match. */
#pragma once

#include "datasets/oracle/digest.h"
#include "datasets/table/frame.h"

/* The fingerprint of each row, over every column but `omitted` ones from `first_omitted` on. The
 * caller frees them. Null if out of memory. */
uint32_t *tenon_fingerprint_rows(tenon_frame *frame, size_t first_omitted, size_t omitted);

/* The same over the columns from `first_column` on, as if `first_position` null columns preceded
 * them. A fingerprint is TENON_NO_ROW plus a sum over columns, so those of several tables add up.
 */
uint32_t *tenon_fingerprint_trailing_columns(tenon_frame *frame, size_t first_column,
                                             size_t first_position);

/* The digest of a result whose first `left_column_count` columns are the left side's. It reads the
 * stream to its end but does not release it. It adds to `sample_digest` too. False if the stream
 * fails. */
TENON_DATASETS_API bool tenon_digest_sampled_stream(struct ArrowArrayStream *stream,
                                                    size_t left_column_count, tenon_digest *digest,
                                                    tenon_sample_digest *sample_digest);
