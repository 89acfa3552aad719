/* Pseudorandom permutations in constant memory. Unlike a hash, they never map two keys to one. */
#pragma once

#include "datasets/generator/random.h"

#include <stddef.h>

constexpr int TENON_MIXER_ROUNDS = 3;

/* A bijection on n-bit integers, made of add, multiply and xorshift rounds. */
typedef struct tenon_bit_mixer {
    uint64_t mask;
    unsigned shift;
    uint64_t offsets[TENON_MIXER_ROUNDS];
} tenon_bit_mixer;

/* `bits` is from 1 to 63. */
tenon_bit_mixer tenon_make_bit_mixer(unsigned bits, tenon_random random);

static inline uint64_t tenon_mix_bits(const tenon_bit_mixer *mixer, uint64_t value) {
    for (int round = 0; round < TENON_MIXER_ROUNDS; round++) {
        value = ((value + mixer->offsets[round]) * 0xd1342543de82ef95) & mixer->mask;
        value ^= value >> mixer->shift;
    }
    return value;
}

/* A permutation of [0, size). */
typedef struct tenon_permutation {
    tenon_bit_mixer mixer;
    uint32_t size;
} tenon_permutation;

tenon_permutation tenon_make_permutation(uint32_t size, tenon_random random);

/* Replaces each value, which is below the size, by its image. */
void tenon_permutation_apply(const tenon_permutation *permutation, uint32_t *values, size_t count);

/* Writes the images of first, first + 1, ... */
void tenon_permutation_list(const tenon_permutation *permutation, size_t first, uint32_t *images,
                            size_t count);
