/* Deduplicates a column with many rows per key, for joins that only test whether a key exists. */
#pragma once

#include "primitives/key_column.h"

/* Replaces `keys` with a column that has each key at most once per thread. Returns false if there
 * are too few duplicates, which it usually detects early in its single pass. */
bool tn_deduplicate_keys(tn_job *job, tn_key_column *keys);
