/* Exact values: integers, decimals and temporal values, stored as integers of up to 128 bits. */
#pragma once

#include "expression/expression.h"
#include "text/decimal.h"

constexpr tn_int128 TN_INT128_MAX = (tn_int128)(~(tn_uint128)0 >> 1);

/* Saturates at TN_INT128_MAX, which exceeds every decimal. */
static inline tn_int128 tn_get_power_of_ten(int exponent) {
    tn_int128 power = 1;
    if (exponent > TN_MAX_DECIMAL_DIGITS) return TN_INT128_MAX;
    while (exponent-- > 0) power *= 10;
    return power;
}

/* Returns the width of the narrowest signed integer that holds `value`. */
static inline unsigned tn_count_signed_bits(tn_int128 value) {
    unsigned bits = 1;
    for (value = value < 0 ? ~value : value; value; value >>= 1) bits++;
    return bits;
}

static inline tn_uint128 tn_get_magnitude(tn_int128 value) {
    return value < 0 ? -(tn_uint128)value : (tn_uint128)value;
}

/* Returns the number of bits by which a multiplication by `factor` can widen a magnitude. */
static inline unsigned tn_count_factor_bits(tn_int128 factor) {
    return tn_count_signed_bits((tn_int128)tn_get_magnitude(factor) - 1) - 1;
}

static inline tn_value_type tn_make_exact_type(tn_type_category category, unsigned bits) {
    return (tn_value_type){category, bits > 64 ? TN_INT128 : TN_INT64,
                           .bits = (unsigned)tn_min(bits, 128)};
}
