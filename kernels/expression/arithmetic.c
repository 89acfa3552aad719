/* Conversions between physical types, and overflow-checked arithmetic on vectors. */
#include "expression/exact.h"
#include "expression/vector.h"

#include <inttypes.h>
#include <math.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

static tn_int128 get_exact_value(const tn_vector *vector, size_t lane, tn_physical_type type) {
    if (type == TN_BOOLEAN) return tn_test_bit(&vector->booleans, lane);
    return type == TN_INT128 ? vector->int128s[lane] : vector->int64s[lane];
}

/* Rounds correctly. One division suffices if both of its operands are exact as doubles (Clinger's
 * fast path). `power` is 10^scale. */
static double convert_decimal_to_float64(tn_int128 value, int scale, double power) {
    const int64_t max_exact = (int64_t)1 << 53;
    const uint64_t ten_to_19 = 10000000000000000000U;
    if (scale == 0) return value == (int64_t)value ? (double)(int64_t)value : (double)value;
    if (scale > 0 && scale <= 22 && value > -max_exact && value < max_exact)
        return (double)(int64_t)value / power;
    tn_uint128 magnitude = tn_get_magnitude(value);
    char text[64];
    (void)snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", value < 0 ? "-" : "",
                   (uint64_t)(magnitude / ten_to_19), (uint64_t)(magnitude % ten_to_19), -scale);
    return strtod(text, nullptr);
}

static void convert_to_float64(const tn_simd *simd, const tn_node *node, const tn_vector *input,
                               size_t row_count, tn_vector *out) {
    const tn_value_type *type = &node->type;
    double converted[TN_BATCH_ROWS], power = (double)tn_get_power_of_ten(type->scale);
    const double *doubles = type->physical_type == TN_FLOAT64 ? input->float64s : converted;
    for (size_t i = 0; doubles == converted && i < row_count; i++)
        converted[i] = convert_decimal_to_float64(get_exact_value(input, i, type->physical_type),
                                                  type->scale, power);
    if (node->target_type == TN_FLOAT64)
        memcpy(out->float64s, doubles, row_count * sizeof *doubles);
    else
        simd->condition.encode_float64(doubles, row_count, out->int64s);
}

/* Saturates. At most one operand of a comparison is scaled, so saturation preserves their order.
 * Arithmetic treats a saturated operand as an overflow. */
static void convert_to_int128(const tn_node *node, const tn_vector *input, size_t row_count,
                              tn_vector *out) {
    tn_int128 limit = TN_INT128_MAX / node->factor;
    for (size_t i = 0; i < row_count; i++) {
        tn_int128 value = get_exact_value(input, i, node->type.physical_type);
        out->int128s[i] = value > limit    ? TN_INT128_MAX
                          : value < -limit ? -TN_INT128_MAX
                                           : value * node->factor;
    }
}

void tn_convert_vector(const tn_simd *simd, const tn_node *node, const tn_vector *restrict input,
                       size_t row_count, tn_vector *restrict out) {
    out->valid = input->valid;
    out->overflowed = input->overflowed;
    out->all_valid = input->all_valid;
    /* Binding guarantees that valid lanes fit. Other lanes wrap, as unsigned products. */
    uint64_t factor = (uint64_t)node->factor;
    if (node->target_type == TN_INT128)
        convert_to_int128(node, input, row_count, out);
    else if (node->target_type >= TN_FLOAT64)
        convert_to_float64(simd, node, input, row_count, out);
    else if (node->type.physical_type == TN_BOOLEAN)
        for (size_t i = 0; i < row_count; i++) out->int32s[i] = tn_test_bit(&input->booleans, i);
    else if (node->target_type == TN_INT32)
        for (size_t i = 0; i < row_count; i++)
            out->int32s[i] = (int32_t)((uint32_t)input->int64s[i] * (uint32_t)factor);
    else
        for (size_t i = 0; i < row_count; i++)
            out->int64s[i] = (int64_t)((uint64_t)input->int64s[i] * factor);
}

/* Both return true on overflow. */
TN_INLINE bool compute_int64(tn_operation operation, int64_t a, int64_t b, int64_t *out) {
    if (operation == TN_MULTIPLY) return ckd_mul(out, a, b);
    return operation == TN_ADD ? ckd_add(out, a, b) : ckd_sub(out, a, b);
}

TN_INLINE bool compute_int128(tn_operation operation, tn_int128 a, tn_int128 b, tn_int128 *out) {
    const tn_uint128 limit = TN_INT128_MAX;
    *out = 0;
    if (tn_get_magnitude(a) >= limit || tn_get_magnitude(b) >= limit) return true;
    if (operation != TN_MULTIPLY) return ckd_add(out, a, operation == TN_ADD ? b : -b);
    /* Clang's signed check calls a function that GCC's runtime library lacks. */
    tn_uint128 product;
    if (ckd_mul(&product, tn_get_magnitude(a), tn_get_magnitude(b)) || product >= limit)
        return true;
    *out = a * b;
    return false;
}

TN_INLINE void compute_lanes(tn_operation operation, tn_value_type type, const tn_vector *a,
                             const tn_vector *b, size_t row_count, tn_vector *out) {
    if (type.physical_type == TN_FLOAT64) {
        for (size_t i = 0; i < row_count; i++) {
            double x = a->float64s[i], y = b->float64s[i];
            double result = operation == TN_ADD ? x + y : operation == TN_SUBTRACT ? x - y : x * y;
            out->float64s[i] = type.bits == 32 ? (float)result : result;
        }
    } else if (type.physical_type == TN_INT128) {
        for (size_t i = 0; i < row_count; i++)
            if (compute_int128(operation, a->int128s[i], b->int128s[i], &out->int128s[i]))
                tn_set_overflowed(out, i);
    } else {
        int64_t limit = INT64_MAX >> (64 - type.bits);
        for (size_t i = 0; i < row_count; i++)
            if (TN_UNLIKELY(compute_int64(operation, a->int64s[i], b->int64s[i], &out->int64s[i]) ||
                            out->int64s[i] > limit || out->int64s[i] < ~limit))
                tn_set_overflowed(out, i);
    }
}

/* A sum of up to 16 values below this magnitude cannot overflow, even as a float32. */
constexpr double MAX_SUMMAND = 1e36;

static void add_margins(tn_operation operation, const tn_vector *values, double margin,
                        size_t row_count, tn_vector *out) {
    double unbounded = margin < 0 ? -HUGE_VAL : HUGE_VAL;
    for (size_t i = 0; i < row_count; i++) {
        double value = values->float64s[i];
        out->float64s[i] = fabs(value) < MAX_SUMMAND ? value + margin * fabs(value) : unbounded;
        if (operation == TN_ADD_MARGIN_OR_NULL && isnan(value)) tn_set_null(out, i);
    }
}

void tn_compute_arithmetic(const tn_simd *simd, const tn_node *node, const tn_vector *a,
                           const tn_vector *b, size_t row_count, tn_vector *out) {
    if (node->operation >= TN_ADD_MARGIN) {
        add_margins(node->operation, a, b->float64s[0], row_count, out);
        return;
    }
    /* The SIMD kernel fails on an overflow; the scalar loop then finds its lanes. */
    if (node->operation != TN_MULTIPLY && node->type.physical_type == TN_INT64 &&
        simd->condition.add(a->int64s, b->int64s, row_count, node->operation == TN_SUBTRACT,
                            node->type.bits, out->int64s))
        return;
    if (node->operation == TN_ADD)
        compute_lanes(TN_ADD, node->type, a, b, row_count, out);
    else if (node->operation == TN_SUBTRACT)
        compute_lanes(TN_SUBTRACT, node->type, a, b, row_count, out);
    else
        compute_lanes(TN_MULTIPLY, node->type, a, b, row_count, out);
}
