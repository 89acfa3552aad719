/* One side of a join as key ids: small integers that represent its keys. Sampling, ordering and the
 * oracle use only ids, whatever the keys' final type. */
#pragma once

#include "datasets/support/array.h"

#include <stdint.h>

typedef struct tenon_key_ids {
    uint32_t *ids;
    size_t row_count;
    uint32_t null_id; /* the same on both sides; every key's id is below it */
} tenon_key_ids;

/* Parallel loops work in blocks of this many rows. Changing it changes the generated data. */
constexpr size_t TENON_BLOCK_ROWS = 2048;

/* The rows in the block that starts at `first`. */
static inline size_t tenon_get_block_row_count(size_t first, size_t row_count) {
    return tenon_min(row_count - first, TENON_BLOCK_ROWS);
}
