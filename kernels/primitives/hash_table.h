/* Sizes and fills the tables of layout/hash_table.h. A table stores each distinct key once. */
#pragma once

#include "primitives/key_column.h"

/* Returns the bucket count for a load factor of 1/2, at which few buckets overflow. */
static inline size_t tn_get_bucket_count(size_t key_count, size_t code_bytes) {
    return 2 * key_count / tn_get_bucket_capacity(code_bytes) + 1;
}

/* The size of a whole table, before it is split into regions or partitions. */
typedef struct tn_table_size {
    tn_table_layout layout;
    size_t code_bytes, entry_count;
    unsigned unused_bits; /* at the top of every code */
} tn_table_size;

/* If `presence_only`, the table need not store which row has a key. */
tn_table_size tn_get_table_size(const tn_key_column *keys, tn_key_transform transform,
                                bool presence_only);

size_t tn_get_table_bytes(tn_table_layout layout, size_t entry_count);

/* Returns the entry count of one of 2^bits regions, which holds `row_count` rows. */
size_t tn_get_region_entry_count(tn_table_size size, unsigned bits, size_t row_count);

/* Returns the number of radix bits that splits a table into regions of at most `bytes`. */
unsigned tn_get_region_bits(tn_table_size size, size_t bytes);

/* `memory` holds tn_get_table_bytes(). It is not cleared until a region is filled. */
tn_hash_table tn_make_table(void *memory, tn_table_layout layout, size_t region_count,
                            size_t region_entries);

/* Allocates an empty table with one region, in scratch memory. */
bool tn_allocate_buckets(tn_job *job, size_t bucket_count, tn_hash_table *out);

/* Looks up a batch and counts the accesses. matches[i] is code i's value, or TENON_NO_ROW. */
void tn_look_up_batch(const tn_code_loops *loops, const tn_hash_table *table, tn_sharing sharing,
                      const tn_batch *batch, uint32_t *matches);

typedef struct tn_region {
    const tn_hash_table *table;
    size_t index;
    tn_cursor source;
} tn_region;

/* In ascending order of severity. */
typedef enum tn_index_status {
    TN_KEYS_UNIQUE,
    TN_KEYS_DUPLICATED,
    TN_REGION_FULL, /* or the job has failed */
} tn_index_status;

/* Maps each key to its first row. If `need_all_rows`, stops at the first duplicate key. */
tn_index_status tn_index_rows(tn_job *job, tn_region region, bool need_all_rows);

/* The output of tn_index_runs for one region: both arrays, from position `first` on. */
typedef struct tn_run_layout {
    uint32_t *rows, *run_lengths;
    size_t first, count; /* `count` is an output */
} tn_run_layout;

/* Maps each key to the first position of a run that holds all its rows. The layout is
 * deterministic for a given source. */
tn_index_status tn_index_runs(tn_job *job, tn_region region, tn_buffer *scratch,
                              tn_run_layout *layout);
