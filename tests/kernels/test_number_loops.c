/* Tests the loops that count bits, encode doubles and add, in every instruction set. */
#include "runtime/bits.h"
#include "simd/simd.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>
#include <stdckdint.h>

typedef void loop_check(const tn_simd *simd, size_t count, uint64_t *seed);

static void run_on_every_isa(void **state) {
    loop_check *run = (loop_check *)*state;
    uint64_t seed = 1;
    for (int isa = TENON_ISA_SCALAR; tenon_name(TENON_NAMES_ISA, isa); isa++) {
        const tn_simd *simd = tn_get_simd((tenon_isa)isa);
        for (size_t count = 1; simd && count <= TN_BATCH_ROWS; count += count < 70 ? 1 : 17)
            run(simd, count, &seed);
    }
}

/* Defines a test whose body is a `loop_check`. */
#define ISA_TEST(name)                                                                             \
    static loop_check name;                                                                        \
    REGISTER_TEST(name, run_on_every_isa, .initial_state = (void *)(name))                         \
    static void name(const tn_simd *simd, size_t count, uint64_t *seed)

/* The bitmap starts at an odd address, and has no padding after its last byte. */
ISA_TEST(test_count_bits_returns_population_count) {
    size_t bits = 9 * (count - 1), bytes = tn_ceil_divide(bits, 8), expected = 0;
    uint8_t *buffer = allocate_or_abort(bytes + 1, 1), *bitmap = buffer + 1;
    for (size_t i = 0; i < bytes; i++) bitmap[i] = (uint8_t)sample_below(seed, 256);
    for (size_t i = 0; i < bits; i++) expected += bitmap[i / 8] >> i % 8 & 1;
    assert_int_equal(simd->count_bits(bitmap, bits), expected);
    free(buffer);
}

static int compare_doubles(double a, double b) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

ISA_TEST(test_float64_codes_preserve_spark_order) {
    const double magnitudes[] = {
        0, DBL_TRUE_MIN, DBL_MIN, 1, 1 + DBL_EPSILON, DBL_MAX, INFINITY, NAN, __builtin_nan("7")};
    double values[TN_BATCH_ROWS] = {0};
    int64_t codes[TN_BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        values[i] = copysign(magnitudes[sample_below(seed, LENGTH(magnitudes))],
                             sample_below(seed, 2) ? 1 : -1);
    simd->condition.encode_float64(values, count, codes);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_equal((codes[i] > codes[j]) - (codes[i] < codes[j]),
                             compare_doubles(values[i], values[j]));
}

/* Only one lane has boundary operands, so that lane decides whether the batch overflows. */
static void check_sums(const tn_simd *simd, size_t count, bool subtract, unsigned bits,
                       uint64_t *seed) {
    const int64_t max = INT64_MAX >> (64 - bits), edges[] = {~max, -max, -1, 0, 1, max - 1, max};
    int64_t a[TN_BATCH_ROWS], b[TN_BATCH_ROWS], out[TN_BATCH_ROWS], exact;
    for (size_t i = 0; i < TN_BATCH_ROWS; i++) {
        a[i] = i < count ? (int64_t)sample_below(seed, 100) - 50 : max;
        b[i] = i < count ? (int64_t)sample_below(seed, 100) - 50 : subtract ? -max : max;
    }
    size_t lane = sample_below(seed, count);
    a[lane] = edges[sample_below(seed, LENGTH(edges))];
    b[lane] = edges[sample_below(seed, LENGTH(edges))];
    bool wraps = subtract ? ckd_sub(&exact, a[lane], b[lane]) : ckd_add(&exact, a[lane], b[lane]);
    bool fits = !wraps && exact >= ~max && exact <= max;
    assert_int_equal(simd->condition.add(a, b, count, subtract, bits, out), fits);
    for (size_t i = 0; fits && i < count; i++)
        assert_int_equal(out[i], subtract ? a[i] - b[i] : a[i] + b[i]);
}

ISA_TEST(test_add_is_exact_or_reports_overflow) {
    for (unsigned bits = 8; bits <= 64; bits *= 2)
        for (int round = 0; round < 8; round++) check_sums(simd, count, round % 2, bits, seed);
}
