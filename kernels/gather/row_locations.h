/* Maps table row numbers to (chunk, index) pairs, once for all columns of a side. A missing row is
 * TENON_NO_ROW, which an outer join pads with nulls. */
#pragma once

#include "arrow/result_stream.h"

/* The software prefetch distance for scattered rows. */
constexpr size_t TN_GATHER_PREFETCH_ROWS = 32;

/* Row i is element indices[i] - base of its chunk. A missing row gets the location of a present
 * one, so that copy loops need no branch. If all rows are missing, only the counts are set. */
typedef struct tn_row_locations {
    size_t row_count, missing_count;
    const uint32_t *indices;
    const uint32_t *chunks; /* NULL if all rows are in `chunk` */
    size_t chunk;
    uint32_t base;
    const uint64_t *validity;   /* clear for missing rows; in result memory; NULL if none is */
    const int8_t *length_masks; /* `validity` as bytes of -1 or 0; only for strings */
    const uint32_t *run_starts; /* of consecutive rows, then `row_count`; only for strings */
    size_t run_count;           /* 0 if the runs are short */
    tn_span extent;             /* the range of `chunk` that holds the rows, if they are dense */
    bool is_consecutive;        /* in one chunk, with no row missing */
    bool is_dense;              /* in one chunk, never descending, and few rows apart */
    bool is_scattered;          /* too far apart for the caches and the hardware prefetcher */
} tn_row_locations;

/* `locations` is valid until `scratch` is reused. */
bool tn_locate_rows(tn_builder *builder, tn_buffer *scratch, const tenon_table *table,
                    const uint32_t *rows, size_t row_count, bool has_strings,
                    tn_row_locations *locations);

/* Takes each row from `left`, or from `right` if that is missing. Right chunks follow the left. */
bool tn_coalesce_locations(tn_builder *builder, tn_buffer *scratch, const tn_row_locations *left,
                           const tn_row_locations *right, size_t left_chunk_count,
                           tn_row_locations *locations);

/* Both read only a sample of `rows`, so correctness must not depend on them. */
bool tn_is_sample_ascending(const uint32_t *rows, size_t row_count);
bool tn_is_sample_scattered(const uint32_t *rows, size_t row_count);

/* Whether a result that reads `table` in order would be split at the table's chunk boundaries. */
bool tn_has_long_chunks(const tenon_table *table, size_t result_rows);

/* If `rows` ascend through long chunks, the number in the first chunk; otherwise `row_count`. */
size_t tn_find_chunk_boundary(const tenon_table *table, const uint32_t *rows, size_t row_count);

/* Sets bit i unless rows[i] is missing. */
const uint64_t *tn_build_row_validity(tn_builder *builder, const uint32_t *rows, size_t row_count);
size_t tn_count_missing_rows(const uint32_t *rows, size_t row_count);

static inline const uint32_t *tn_get_batch_rows(const tenon_batch *batch, tn_side side) {
    return side == TN_LEFT ? batch->left : batch->right;
}

static inline size_t tn_get_row_chunk(const tn_row_locations *locations, size_t i) {
    return locations->chunks ? locations->chunks[i] : locations->chunk;
}

static inline size_t tn_get_row_index(const tn_row_locations *locations, size_t i) {
    return locations->indices[i] - locations->base;
}
