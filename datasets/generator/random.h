/* SplitMix64 random numbers. Each block of rows forks its own stream, so the output does not depend
 * on the thread schedule. */
#pragma once

#include <stdint.h>

typedef struct tenon_random {
    uint64_t state;
} tenon_random;

static inline uint64_t tenon_random_next(tenon_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* Streams forked with different labels, or from different parents, are unrelated. */
static inline tenon_random tenon_random_fork(tenon_random parent, uint64_t label) {
    tenon_random child = {tenon_random_next(&parent) ^ label};
    return (tenon_random){tenon_random_next(&child)};
}

/* Uniform in [0, 1). */
static inline double tenon_random_fraction(tenon_random *random) {
    return (double)(int64_t)(tenon_random_next(random) >> 11) * 0x1p-53;
}

/* Uniform in [0, bound). */
static inline uint32_t tenon_random_below(tenon_random *random, uint32_t bound) {
    return (uint32_t)(((unsigned __int128)tenon_random_next(random) * bound) >> 64);
}
