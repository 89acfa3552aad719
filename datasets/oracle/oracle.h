/* The test oracle: computes the expected digest of every join type from sums over the input rows,
 * without materializing pairs. With `whole_rows`, the dataset's tables must be complete. All
 * functions return false if out of memory. */
#pragma once

#include "datasets/dataset.h"
#include "datasets/oracle/row_matches.h"

/* For an equi-join. Also sets the dataset's key statistics. */
bool tenon_compute_equi_result(const tenon_key_ids *left, const tenon_key_ids *right,
                               bool whole_rows, tenon_dataset *dataset);

/* For a condition whose pairs are the sum of these terms. */
bool tenon_compute_overlap_result(const tenon_overlap_term *terms, size_t count, bool whole_rows,
                                  tenon_dataset *dataset);

/* For any condition. If the tables are large, it covers only a sample of the rows. */
bool tenon_compute_reference_result(bool whole_rows, tenon_dataset *dataset, tenon_error *error);

/* A left and a right column of one type, in which equal values have equal bytes. */
typedef struct tenon_key_pair {
    const tenon_column *columns[2];
} tenon_key_pair;

/* Assigns ids to the distinct keys, sharing no code with the kernels. A key with a null part is
 * null. The caller frees both sides' ids, even after a failure. Also fails if 32-bit ids run out.
 */
bool tenon_assign_key_ids(const tenon_key_pair *keys, size_t count, tenon_key_ids sides[2]);
