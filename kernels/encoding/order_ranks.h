/* Ranks strings and 128-bit integers within the sorted values of the build side. */
#pragma once

#include "expression/vector.h"
#include "primitives/key_column.h"

typedef union tn_sort_value {
    tn_string_view string;
    tn_int128 int128;
} tn_sort_value;

typedef struct tn_ranking {
    bool has_strings;
    size_t count;
    tn_sort_value *values; /* sorted */
    /* By value: the first 64 bits in which values can differ, which decide most comparisons. */
    uint64_t *prefixes;
    size_t skipped; /* omitted from a prefix: leading bytes of a string, low bits of an integer */
} tn_ranking;

/* Sorts `values`, which has one element for each row, omitting rows that are invalid in `keys`. */
bool tn_build_ranking(tn_job *job, const tn_key_column *keys, const tn_sort_value *values,
                      bool has_strings, tn_ranking *out);

/* Ranks up to TN_BATCH_ROWS values: twice the number of smaller build values, plus 1 if a build
 * value is equal. */
void tn_compute_ranks(const tn_simd *simd, const tn_ranking *ranking, const tn_sort_value *values,
                      size_t count, uint64_t *ranks);
