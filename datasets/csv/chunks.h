/* Splits CSV text into chunks of whole rows, which threads can tokenize concurrently. */
#pragma once

#include "datasets/csv/tokenizer.h"

constexpr size_t TENON_CSV_CHUNK_BYTES = 2 << 20;

typedef struct tenon_csv_boundary {
    size_t offset, lines_before;
} tenon_csv_boundary;

/* Finds one or more chunks of about `block_bytes` (at least 4), whatever the thread count, and sets
 * `*chunk_count + 1` boundaries. Fails if the text is not valid UTF-8. The caller frees
 * `*boundaries`, also after a failure. */
bool tenon_csv_find_chunks(const tenon_csv_source *source, size_t block_bytes,
                           tenon_csv_boundary **boundaries, size_t *chunk_count,
                           tenon_error *error);
