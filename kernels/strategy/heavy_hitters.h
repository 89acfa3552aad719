/* Finds heavy hitters from a sample of each side: keys so frequent that they would make one task
 * far larger than the others. */
#pragma once

#include "match/matcher.h"

constexpr size_t TN_MAX_HEAVY_HITTERS = 64;

typedef struct tn_heavy_hitter {
    uint64_t code;
    uint64_t row_counts[2]; /* estimated, by side; at least 1 */
} tn_heavy_hitter;

typedef struct tn_heavy_hitters {
    size_t count;
    tn_heavy_hitter keys[TN_MAX_HEAVY_HITTERS]; /* by descending work: input rows plus pairs */
} tn_heavy_hitters;

/* Finds the keys that account for at least 1 / `part_count` of the join's work. */
bool tn_find_heavy_hitters(const tn_join_state *join, tn_key_transform transform, size_t part_count,
                           tn_heavy_hitters *hitters);
