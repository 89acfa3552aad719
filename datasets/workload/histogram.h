/* Key frequencies from `key,count` CSV files, which reproduce a user's skew without their data. */
#pragma once

#include "datasets/support/error.h"

#include <stdint.h>

typedef struct tenon_histogram {
    uint64_t *counts;   /* of each key, then of null; null if this side has no file */
    uint64_t row_count; /* their sum */
} tenon_histogram;

/* Both sides use one key numbering, by descending left count. The key strings are discarded. */
typedef struct tenon_histograms {
    uint32_t key_count;
    tenon_histogram left, right;
} tenon_histograms;

/* Either path may be null. An empty key is null, as is `null_text` unless that is null. On failure
 * *histograms is all zeros. */
TENON_DATASETS_API bool tenon_histograms_load(const char *left_path, const char *right_path,
                                              const char *null_text, tenon_histograms *histograms,
                                              tenon_error *error);

/* Leaves *histograms all zeros, which is safe to free again. */
TENON_DATASETS_API void tenon_histograms_free(tenon_histograms *histograms);
