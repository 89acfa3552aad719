/* A dataset: two tables and a join condition, generated or loaded from files, with the expected
 * join result. The work runs in parallel, and its output does not depend on the thread count. */
#pragma once

#include "datasets/file_options.h"
#include "datasets/oracle/digest.h"
#include "datasets/table/frame.h"
#include "datasets/workload_options.h"

constexpr int TENON_JOIN_TYPE_COUNT = TENON_JOIN_CROSS + 1;

/* Exact statistics of one side's keys. Null does not count as a key. */
typedef struct tenon_key_statistics {
    uint64_t distinct_keys;
    uint64_t null_rows;
    double top_key_share; /* the fraction of all rows that have the most frequent key */
} tenon_key_statistics;

/* A dimension table of a star workload. Its columns are the key, the attribute and the payload. */
typedef struct tenon_dimension {
    tenon_frame *table;
    char on[128];                /* the key equality with the fact table, and the filter */
    uint64_t selected_row_count; /* the filter passes the rows whose attribute is below this */
} tenon_dimension;

typedef struct tenon_dataset {
    tenon_frame *left_table, *right_table; /* export them with tenon_frame_export() */
    char *on;                              /* the condition */
    /* A whole-row result has all left columns, then all right columns except this range of keys. */
    size_t first_omitted, omitted;
    /* The key columns if the condition is one integer equality; otherwise `bits` is 0. */
    tenon_keys left, right;

    bool has_statistics; /* true for an equi-join */
    tenon_key_statistics left_statistics, right_statistics;

    /* The expected results, indexed by tenon_join_type and computed without the kernels. They are
     * digests of row numbers or, with `whole_rows`, of row fingerprints. */
    bool has_expected_result; /* false for a user-defined condition on large tables */
    tenon_digest expected[TENON_JOIN_TYPE_COUNT]; /* cross equals inner */
    tenon_digest expected_unconditional[TENON_JOIN_TYPE_COUNT];

    /* Without `has_expected_result`: the sample's digests, by side and then by join type. */
    tenon_row_sample sample;
    tenon_digest expected_samples[2][TENON_JOIN_TYPE_COUNT];

    /* For a star workload. `left_table` is the fact table: each dimension's foreign key, then the
     * payload. `right_table` and `on` are those of the largest dimension. `expected` covers the
     * join with every dimension, whose columns are the payloads of all tables in order. */
    tenon_dimension dimensions[TENON_MAX_DIMENSIONS];
    size_t dimension_count;  /* 0 for other workloads */
    size_t key_column_count; /* of each key */
} tenon_dataset;

/* Each returns the index of the first payload column in a star workload's table. */
static inline size_t tenon_get_first_fact_payload(const tenon_dataset *dataset) {
    return dataset->dimension_count * dataset->key_column_count;
}

static inline size_t tenon_get_first_dimension_payload(const tenon_dataset *dataset) {
    return dataset->key_column_count + 1;
}

/* Validates the workload and generates it. On failure *dataset is all zeros. */
TENON_DATASETS_API bool tenon_dataset_generate(const tenon_workload *workload,
                                               tenon_dataset *dataset, tenon_error *error);

/* Upper bounds on the memory that a valid workload needs. */
typedef struct tenon_dataset_memory {
    uint64_t peak_bytes; /* during tenon_dataset_generate() */
    uint64_t kept_bytes; /* from then until tenon_dataset_free() */
} tenon_dataset_memory;

TENON_DATASETS_API tenon_dataset_memory
tenon_dataset_estimate_memory(const tenon_workload *workload);

/* Fails if generating a valid workload needs more than the available memory. */
TENON_DATASETS_API bool tenon_dataset_check_memory(const tenon_workload *workload,
                                                   tenon_error *error);

/* A join of two CSV files. */
typedef struct tenon_file_join {
    const char *left, *right;
    const char *on;       /* key columns, separated by commas, or a condition */
    const char *right_on; /* optional: the right key columns, if their names differ */
    bool whole_rows;      /* also load the columns that `on` does not compare, as strings */
    tenon_file_options options;
} tenon_file_join;

/* On failure *dataset is all zeros. */
TENON_DATASETS_API bool tenon_dataset_load(const tenon_file_join *files, tenon_dataset *dataset,
                                           tenon_error *error);

/* Leaves *dataset all zeros, which is safe to free again. Exported tables stay valid. */
TENON_DATASETS_API void tenon_dataset_free(tenon_dataset *dataset);
