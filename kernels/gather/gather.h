/* Gathers rows of one column into an Arrow array (Arrow's `take`).
 *
 * A slot is a fixed-size representation of a value, which can be permuted regardless of its type.
 * Fixed-width values, views and dictionary indices are their own slots. A string with offsets has a
 * 16-byte slot that holds it inline if short, or points to it. All zeros is the empty string. */
#pragma once

#include "gather/row_locations.h"
#include "gather/selection.h"

/* A list of the data buffers that string views reference. */
typedef struct tn_view_buffers {
    const void *const *buffers;
    const void *sizes;            /* one int64 per buffer */
    const uint32_t *chunk_starts; /* per chunk, the index of its first buffer */
    size_t count;
} tn_view_buffers;

/* An input column, with the state needed to combine rows of different chunks in one array. */
typedef struct tn_source {
    tn_column column;
    size_t chunk_count;
    const tenon_table *table; /* NULL if `column` is not a table's, and needs no validation */
    bool is_sequential;       /* most result batches are expected to read a single chunk */
    size_t min_shared_rows;   /* a shorter batch does not start to share the input's buffers */
    struct {
        atomic_size_t cost; /* of validating only the gathered rows, in consecutive rows */
        atomic_size_t next_row, row_count; /* the rows of the whole column: claimed, validated */
    } validation;

    /* Set by tn_prepare_source(). */
    const struct ArrowSchema *result_schema;
    size_t result_width; /* of offsets or dictionary indices, which may be wider than the input's */
    tn_view_buffers view_buffers;          /* of all chunks; empty for a single chunk */
    const tn_array *dictionary;            /* of the result; NULL if each batch has its own */
    const uint32_t *const *transpose_maps; /* per chunk and entry, its index in `dictionary` */
    struct tn_source *entries;             /* the dictionaries as a column, if they differ */
} tn_source;

typedef struct tn_result_rows {
    size_t count;
    bool is_exact; /* otherwise `count` is an estimate */
} tn_result_rows;

bool tn_prepare_source(tn_builder *builder, tn_source *source, tn_result_rows result_rows);

/* Gives a merged key's source the chunks of its first table, then those of its second, in the
 * common type. Both columns must be validated. */
bool tn_concatenate_keys(tn_builder *builder, const tn_selection *selection,
                         const tn_selected_column *selected, tn_source *source);

/* Validates at least the rows at `locations`. Thread-safe. */
bool tn_validate_locations(tn_job *job, tn_source *source, const tn_row_locations *locations);

/* Validates every row, in parallel. */
bool tn_validate_source(tn_job *job, tn_source *source);
bool tn_is_source_validated(const tn_source *source);

/* `slots` holds the rows' slots if they are already gathered, and is otherwise NULL. Also returns
 * false, without failing the job, if string data would overflow 32-bit offsets. */
bool tn_gather(tn_builder *builder, tn_source *source, const tn_row_locations *locations,
               void *slots, struct ArrowArray *out);

static inline bool tn_may_share_input(const tn_builder *builder, const tn_source *source,
                                      size_t row_count) {
    return row_count >= source->min_shared_rows || tn_is_input_shared(builder);
}

/* The length of the longest prefix of `locations` that does not cause that overflow. */
size_t tn_count_fitting_rows(const tn_source *source, const tn_row_locations *locations);

/* 0 for bit-packed booleans and the null type, which have no slots. */
size_t tn_get_slot_bytes(tn_type type);
void tn_read_slots(const tn_array *array, tn_type type, tn_span span, void *slots);

/* Both build the offsets and data of `out`, and fail as tn_gather() does. */
bool tn_unpack_strings(tn_builder *builder, const void *slots, size_t offset_bytes,
                       struct ArrowArray *out);
bool tn_gather_strings(tn_builder *builder, const tn_source *source,
                       const tn_row_locations *locations, struct ArrowArray *out);

/* Whether the chunks have several dictionaries, which take long to unify. */
bool tn_has_many_dictionary_entries(const tn_column *column, size_t chunk_count);

/* The parts of tn_prepare_source() for dictionary and view columns with at least one chunk. */
bool tn_plan_dictionaries(tn_builder *builder, tn_source *source, tn_result_rows result_rows);
bool tn_concatenate_view_buffers(tn_builder *builder, tn_source *source);

/* `out` already has the validity and the validated indices or views of `locations`. */
bool tn_attach_dictionary(tn_builder *builder, const tn_source *source,
                          const tn_row_locations *locations, struct ArrowArray *out);
bool tn_attach_view_buffers(tn_builder *builder, const tn_source *source,
                            const tn_row_locations *locations, struct ArrowArray *out);
