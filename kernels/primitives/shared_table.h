/* One table over a whole column, which all threads probe.
 *
 * It is built without atomics: the keys are partitioned by region, and one thread fills each
 * region while it is in that thread's cache. */
#pragma once

#include "primitives/partition.h"

typedef struct tn_shared_table {
    tn_hash_table table;
    size_t bytes; /* with the runs and the Bloom filter */
    tn_key_transform transform;
    tn_build_rows build; /* the positions that the table's values refer to */

    tn_partitioner partitioner; /* maps codes to regions */
    tn_bloom_filter filter;     /* by region; filter.words is null if there is none */
} tn_shared_table;

typedef struct tn_table_options {
    tn_key_transform transform; /* a hash, or offsets for an array or a bitmap */
    bool keeps_duplicates;      /* keep every row of a duplicate key, not just one */
    bool is_membership_only;    /* the table's values will not be read */

    const tn_key_column *probe; /* if set, build a Bloom filter when few of its rows match */
} tn_table_options;

/* The peak bytes of building the table, assuming that some key is duplicated. */
size_t tn_estimate_shared_table_bytes(const tn_job *job, const tn_key_column *keys,
                                      size_t valid_row_count, tn_table_options options);

/* The caller must set out->build.side. */
bool tn_build_shared_table(tn_job *job, const tn_key_column *keys, tn_table_options options,
                           tn_shared_table *out);
