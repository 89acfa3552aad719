/* Shared test support: key accessors, and a nested-loop join that checks the oracle. */
#pragma once

#include "datasets/dataset.h"
#include "support/testing.h"

/* The default workload with these row counts. */
tenon_workload make_workload(uint64_t left_rows, uint64_t right_rows);

/* Creates a file with `contents` from the mkstemp() template `path`, and returns `path`. */
const char *write_temporary_file(char *path, const char *contents);

uint64_t get_key(const tenon_keys *keys, size_t row);
bool is_null_key(const tenon_keys *keys, size_t row);

/* Fails the test if the workload cannot be generated. */
tenon_dataset generate_dataset(tenon_workload workload);

typedef bool (*row_predicate)(const tenon_dataset *dataset, size_t left, size_t right);

/* Checks every expected result by evaluating `predicate` on all pairs of rows. */
void assert_oracle(const tenon_dataset *dataset, row_predicate predicate);

/* For integer keys: checks every expected result and key statistic. */
void assert_equi_oracle(const tenon_dataset *dataset);
