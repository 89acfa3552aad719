/* Range partitioning into ranges of about equal row count, and the parallel sort built on it. */
#pragma once

#include "primitives/partition.h"
#include "primitives/sort.h"

/* Makes an order-preserving partitioner with 2^bits ranges, from a sample of `keys`. */
bool tn_make_range_partitioner(tn_job *job, const tn_key_column *keys, tn_key_transform transform,
                               unsigned bits, tn_partitioner *partitioner);

/* Returns the approximate range of the codes in one partition of such a partitioner. */
tn_code_range tn_get_partition_range(const tn_partitioner *partitioner, size_t partition,
                                     size_t code_bytes);

/* Whether a column has no nulls and non-decreasing codes. Also false if the job fails. */
bool tn_is_column_sorted(tn_job *job, const tn_key_column *keys, tn_key_transform transform);

/* For a sorted column, returns each range's first row, followed by the row count. */
const size_t *tn_find_partition_bounds(tn_job *job, const tn_key_column *keys,
                                       tn_key_transform transform,
                                       const tn_partitioner *partitioner);

/* Sorts a column's valid rows by unsigned key (a sample sort). tn_free(out->codes) frees both
 * arrays. */
bool tn_sort_column(tn_job *job, const tn_key_column *keys, tn_tuples *out);
