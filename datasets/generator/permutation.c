/* Restricts a bijection on n-bit integers to [0, size) by cycle walking. */
#include "datasets/generator/permutation.h"

#include "datasets/table/key_ids.h"

tenon_bit_mixer tenon_make_bit_mixer(unsigned bits, tenon_random random) {
    tenon_bit_mixer mixer = {.mask = (UINT64_C(1) << bits) - 1, .shift = (bits + 1) / 2};
    for (int round = 0; round < TENON_MIXER_ROUNDS; round++)
        mixer.offsets[round] = tenon_random_next(&random);
    return mixer;
}

tenon_permutation tenon_make_permutation(uint32_t size, tenon_random random) {
    unsigned bits = 1;
    while (UINT64_C(1) << bits < size) bits++;
    return (tenon_permutation){tenon_make_bit_mixer(bits, random), size};
}

/* A value at or above `size` is mixed again. That happens to up to half of the values, so they are
 * collected for another pass instead of being retried behind an unpredictable branch. */
static void apply_to_block(tenon_permutation permutation, uint32_t *values, size_t count) {
    uint16_t pending[TENON_BLOCK_ROWS];
    for (size_t i = 0; i < count; i++) pending[i] = (uint16_t)i;
    while (count > 0) {
        size_t pending_count = 0;
        for (size_t i = 0; i < count; i++) {
            const uint16_t index = pending[i];
            values[index] = (uint32_t)tenon_mix_bits(&permutation.mixer, values[index]);
            pending[pending_count] = index;
            pending_count += values[index] >= permutation.size;
        }
        count = pending_count;
    }
}

void tenon_permutation_apply(const tenon_permutation *permutation, uint32_t *values, size_t count) {
    for (size_t first = 0; first < count; first += TENON_BLOCK_ROWS)
        apply_to_block(*permutation, values + first, tenon_get_block_row_count(first, count));
}

void tenon_permutation_list(const tenon_permutation *permutation, size_t first, uint32_t *images,
                            size_t count) {
    for (size_t i = 0; i < count; i++) images[i] = (uint32_t)(first + i);
    tenon_permutation_apply(permutation, images, count);
}
