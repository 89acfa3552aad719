/* Exact Zipf sampling: rank r = 0, 1, ... has probability proportional to (r + 1)^-exponent. It
 * uses rejection sampling with a piecewise-constant envelope. An alias table selects a step, a rank
 * is sampled uniformly within it, and the rank is accepted with probability density / step height.
 * A step's width is at most 1/64 of its first rank, so pow() is rarely needed. */
#pragma once

#include "datasets/generator/random.h"

#include <stddef.h>

constexpr int TENON_ZIPF_STEPS = 2048; /* 2^32 ranks need about 1,200 */

typedef struct tenon_zipf_step {
    uint32_t first, width;
    double min_ratio; /* of its last rank: a lower variate is accepted without calling pow() */
} tenon_zipf_step;

typedef struct tenon_zipf {
    double exponent;
    tenon_zipf_step steps[TENON_ZIPF_STEPS];
    /* The alias table: column i is step i up to its threshold, and step aliases[i] above. */
    uint64_t thresholds[TENON_ZIPF_STEPS];
    uint16_t aliases[TENON_ZIPF_STEPS];
} tenon_zipf;

/* Takes constant time. `ranks` is at least 1 and `exponent` at least 0. */
void tenon_zipf_init(tenon_zipf *zipf, uint32_t ranks, double exponent);

void tenon_zipf_sample(const tenon_zipf *zipf, tenon_random random, uint32_t *ranks, size_t count);
