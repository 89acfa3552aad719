#include "sides.h"

#include "support/testing.h"

static uint64_t make_key(uint64_t key, key_values values, unsigned bits) {
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    const uint64_t step = key / 4;
    const uint64_t extremes[] = {step, ~step, sign + step, sign - 1 - step};
    switch (values) {
    case VALUES_DENSE: return key;
    case VALUES_EXTREME: return extremes[key % 4];
    case VALUES_HIGH_BITS: return key << (bits - 24);
    default: return mix_bits(key);
    }
}

static int compare_unsigned(const void *a, const void *b) {
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static int compare_mixed(const void *a, const void *b) {
    const uint64_t x = mix_bits(*(const uint64_t *)a), y = mix_bits(*(const uint64_t *)b);
    return (x > y) - (x < y);
}

static void sort_keys(uint64_t *keys, size_t rows, key_order order, unsigned bits) {
    if (order == ORDER_SHUFFLED || rows == 0) return;
    /* Flipping the sign bit, or every bit, maps the requested order to unsigned order. */
    const uint64_t flip = order == ORDER_SIGNED     ? UINT64_C(1) << (bits - 1)
                          : order == ORDER_REVERSED ? UINT64_MAX
                                                    : 0;
    for (size_t row = 0; row < rows; row++) keys[row] ^= flip;
    qsort(keys, rows, sizeof *keys, order == ORDER_CLUSTERED ? compare_mixed : compare_unsigned);
    for (size_t row = 0; row < rows; row++) keys[row] ^= flip;
    if (order == ORDER_ALMOST_SORTED) keys[rows - 1] = keys[0];
}

static void *make_values(side_shape shape, unsigned bits, uint64_t *seed) {
    uint64_t *keys64 = allocate_or_abort(shape.rows, sizeof *keys64);
    for (size_t row = 0; row < shape.rows; row++) {
        uint64_t key = shape.keys ? sample_below(seed, shape.keys) : row;
        if (sample_below(seed, 100) < shape.hot_percent) key = 0;
        keys64[row] =
            make_key(shape.first_key + key, shape.values, bits) & UINT64_MAX >> (64 - bits);
    }
    sort_keys(keys64, shape.rows, shape.order, bits);
    if (bits == 64) return keys64;

    uint32_t *keys32 = allocate_or_abort(shape.rows, sizeof *keys32);
    for (size_t row = 0; row < shape.rows; row++) keys32[row] = (uint32_t)keys64[row];
    free(keys64);
    return keys32;
}

static uint8_t *make_validity(side_shape shape, uint64_t *seed) {
    const size_t bytes = (shape.rows + 7) / 8;
    uint8_t *validity = allocate_or_abort(bytes, 1);
    /* The bits past the last row are random too: a kernel must ignore them. */
    for (size_t bit = 0; bit < bytes * 8; bit++)
        if (sample_below(seed, 100) >= shape.null_percent) validity[bit / 8] |= 1U << bit % 8;
    return validity;
}

tenon_keys make_side(side_shape shape, unsigned bits, uint64_t seed) {
    tenon_keys side = {.rows = shape.rows, .bits = bits};
    if (bits) side.values = make_values(shape, bits, &seed);
    if (shape.null_percent) side.validity = make_validity(shape, &seed);
    return side;
}

void free_side(tenon_keys *side) {
    free((void *)side->values);
    free((void *)side->validity);
}

uint64_t get_side_key(const tenon_keys *side, size_t row) {
    switch (side->bits) {
    case 32: return ((const uint32_t *)side->values)[row];
    case 64: return ((const uint64_t *)side->values)[row];
    default: return 0;
    }
}

bool is_side_row_null(const tenon_keys *side, size_t row) {
    return side->validity && !(side->validity[row / 8] >> row % 8 & 1);
}
