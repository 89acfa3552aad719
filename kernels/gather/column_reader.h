/* Element access for the gather loops. `is_multichunk` is a constant in each specialised loop. */
#pragma once

#include "gather/row_locations.h"

/* Passed by value, so that the compiler knows that stores to the result cannot alias it. */
typedef struct tn_reader {
    const tn_array *chunks;
    tn_array single_chunk; /* with the locations' `base` subtracted from its offset */
    const uint32_t *indices, *chunk_indices;
    size_t row_count;
    size_t prefetch_end; /* each row before this prefetches a later one */
} tn_reader;

static inline tn_reader tn_make_reader(const tn_array *chunks, const tn_row_locations *locations) {
    tn_reader reader = {chunks, chunks[locations->chunk], locations->indices, locations->chunks,
                        .row_count = locations->row_count};
    reader.single_chunk.offset -= locations->base;
    if (locations->is_scattered && reader.row_count > TN_GATHER_PREFETCH_ROWS)
        reader.prefetch_end = reader.row_count - TN_GATHER_PREFETCH_ROWS;
    return reader;
}

TN_INLINE const tn_array *tn_get_row_array(const tn_reader *reader, size_t i, bool is_multichunk) {
    return is_multichunk ? &reader->chunks[reader->chunk_indices[i]] : &reader->single_chunk;
}

TN_INLINE const char *tn_get_slot(const tn_reader *reader, size_t i, size_t width,
                                  bool is_multichunk) {
    return tn_get_element(tn_get_row_array(reader, i, is_multichunk), reader->indices[i], width);
}

TN_INLINE void tn_prefetch_slot(const tn_reader *reader, size_t i, size_t width,
                                bool is_multichunk) {
    if (i < reader->prefetch_end)
        __builtin_prefetch(tn_get_slot(reader, i + TN_GATHER_PREFETCH_ROWS, width, is_multichunk));
}
