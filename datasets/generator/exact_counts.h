/* Generates sides in which each key has an exact row count, instead of sampling each row. */
#pragma once

#include "datasets/generator/permutation.h"
#include "datasets/table/key_ids.h"

/* Scales `key_count` counts, followed by the null count, to the side's row count, with an error
 * below one row each. `key_to_id` maps the keys below its size; later keys keep their index.
 * Returns false if out of memory. */
bool tenon_write_scaled_histogram(const uint64_t *counts, uint32_t key_count, uint64_t total,
                                  const tenon_permutation *key_to_id, tenon_key_ids *side);

/* Gives each order 1 to TENON_MAX_LINEITEMS rows, which the side's row count must permit. Returns
 * false if out of memory. */
bool tenon_write_lineitems(uint32_t order_count, tenon_random random, tenon_key_ids *side);

/* Replaces side->ids with a shuffled copy. False if out of memory. */
bool tenon_shuffle_rows(tenon_random random, tenon_key_ids *side);
