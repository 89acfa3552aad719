/* Detects dense keys, whose offsets from the minimum can index a direct-address table. */
#pragma once

#include "primitives/key_column.h"

/* Returns false if the keys span more than `max_span` (< 2^32) values, or if the job fails. */
bool tn_find_offset_transform(tn_job *job, const tn_key_column *keys, uint64_t max_span,
                              tn_key_transform *out);
