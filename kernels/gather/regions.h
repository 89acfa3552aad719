/* Two methods that avoid random access to a large table, by partitioning each morsel's row numbers
 * into cache-sized regions: reordering the result, and the clustered gather. */
#pragma once

#include "gather/gather.h"

/* One column's values, or one counter per row, for a region fit in L2. */
constexpr unsigned TN_REGION_BITS = 15;
constexpr size_t TN_REGION_ROWS = (size_t)1 << TN_REGION_BITS;

/* Partitioning is profitable only within these limits. */
constexpr size_t TN_MIN_REGION_COUNT = 8;
constexpr size_t TN_MAX_TABLE_TO_RESULT_RATIO = 4;
constexpr size_t TN_MIN_REGION_RUN_ROWS = 16; /* the mean rows of one morsel in one region */

/* Runs are too short for the hardware prefetcher, so they are prefetched this far ahead. */
constexpr size_t TN_PREFETCH_MORSELS = 2;

/* Whether the table is large enough, and the result dense enough, for sorting to be profitable. */
bool tn_can_reorder(const tenon_table *table, size_t result_rows, size_t morsel_count);

/* Sorts the result by the rows of `side`, so that its columns are read sequentially. Replaces
 * `*morsels`, which it permutes, by morsels in scratch memory. None may exceed TN_MORSEL_ROWS. */
bool tn_reorder_rows(tn_job *job, const tenon_table *table, tn_side side, tenon_batch **morsels,
                     size_t *morsel_count);

/* Whether columns of `row_bytes` per row are too large for the last-level cache. */
bool tn_is_worth_clustering(const tenon_table *table, size_t row_bytes);

typedef struct tn_clusters tn_clusters;

typedef struct tn_cluster_input {
    tn_result_stream *stream;
    const tenon_table *table;
    tn_side side;
    const tn_selection *selection;
    tn_source *sources;
    const tenon_batch *morsels;
    size_t source_count, morsel_count;
    double result_bytes;
} tn_cluster_input;

/* Gathers the sources of one side in clustered order. NULL if unprofitable, or on failure. */
const tn_clusters *tn_cluster_rows(tn_job *job, tn_cluster_input input);

/* Restores a morsel's row order, and sets the entries of `slots` for the clustered sources. Does
 * nothing if `self` is NULL, or if the morsel is not clustered. */
void tn_decluster_morsel(tn_builder *builder, const tn_clusters *self, size_t index, char **slots);
