/* The oracle of a star join. A fact row matches at most one row of each dimension, and a
 * fingerprint is a sum over columns, so each fact row accumulates the fingerprint of its
 * dimensions' payload columns. Functions that return bool return false if out of memory. */
#pragma once

#include "datasets/dataset.h"
#include "datasets/table/key_ids.h"

/* Both arrays are indexed by fact row. */
typedef struct tenon_star_oracle {
    uint32_t *hash_sums;   /* over the payload values of the matching dimension rows */
    uint8_t *match_counts; /* the dimensions that have a matching row */
} tenon_star_oracle;

/* Call tenon_star_oracle_free() even after a failure. */
bool tenon_star_oracle_init(tenon_star_oracle *oracle, size_t fact_row_count);
void tenon_star_oracle_free(tenon_star_oracle *oracle);

/* `ids` holds the fact table's foreign keys and the unique keys of dimension `index`. */
bool tenon_star_oracle_add_dimension(tenon_star_oracle *oracle, const tenon_dataset *dataset,
                                     size_t index, const tenon_key_ids ids[2]);

/* Sets the expected results of inner, left, semi and anti joins. The fact table must be complete.
 */
bool tenon_star_oracle_set_results(const tenon_star_oracle *oracle, tenon_dataset *dataset);
