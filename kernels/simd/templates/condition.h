/* Loops that evaluate conditions: comparisons, arithmetic and approximate membership. */

TN_INLINE void compare_by_relation(const void *a, const void *b, bool broadcast_b, size_t count,
                                   tn_relation relation, uint32_t *restrict masks, size_t width) {
    for (size_t i = 0; i < tn_round_up(count, 64); i += 32) {
        uint32_t mask = compare_lanes(tn_offset_pointer(a, i, width),
                                      tn_offset_pointer(b, broadcast_b ? 0 : i, width), broadcast_b,
                                      relation, width);
        memcpy(masks + i / 32, &mask, sizeof mask);
    }
}

TN_INLINE void compare_loop(const void *a, const void *b, bool broadcast_b, size_t count,
                            tn_relation relation, void *bits, size_t width) {
    if (relation == TN_EQUAL)
        compare_by_relation(a, b, broadcast_b, count, TN_EQUAL, bits, width);
    else if (relation == TN_LESS)
        compare_by_relation(a, b, broadcast_b, count, TN_LESS, bits, width);
    else
        compare_by_relation(a, b, broadcast_b, count, TN_GREATER, bits, width);
}

static void WITH_ISA(compare)(const void *a, const void *b, size_t count, tn_relation relation,
                              uint64_t *bits, size_t width) {
    TN_SPECIALIZE(compare_loop, width, a, b, false, count, relation, bits);
}

static void WITH_ISA(compare_with)(const void *a, uint64_t code, size_t count, tn_relation relation,
                                   uint64_t *bits, size_t width) {
    TN_SPECIALIZE(compare_loop, width, a, &code, true, count, relation, bits);
}

/* NaN equals NaN and is greater than every other value, and -0.0 equals 0.0. */
static void WITH_ISA(encode_float64)(const void *restrict values, size_t count,
                                     int64_t *restrict out) {
    const int64_t infinity = (int64_t)0x7FF << 52;
    for (size_t i = 0; i < count; i++) {
        int64_t bits = (int64_t)tn_load_code(values, i, 8), magnitude = bits & INT64_MAX;
        out[i] = magnitude > infinity ? INT64_MAX : bits < 0 ? -magnitude : magnitude;
    }
}

static bool WITH_ISA(add)(const int64_t *restrict a, const int64_t *restrict b, size_t count,
                          bool subtract, unsigned bits, int64_t *restrict out) {
    uint64_t flip = -(uint64_t)subtract, half = (uint64_t)1 << (bits - 1), wrapped = 0, biased = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = (uint64_t)a[i], y = (uint64_t)b[i] ^ flip, sum = x + y + subtract;
        wrapped |= (x ^ sum) & (y ^ sum);
        biased |= sum + half;
        out[i] = (int64_t)sum;
    }
    return !(wrapped >> 63) && biased / 2 < half;
}

TN_INLINE void compute_fingerprints(const void *codes, size_t count, uint16_t *restrict out,
                                    size_t width) {
    for (size_t i = 0; i < count; i++) {
        uint64_t code = tn_load_code(codes, i, width);
        out[i] =
            (uint16_t)(((uint32_t)code + (uint32_t)(code >> 32) * 0x85EBCA6BU) * 0x9E3779B1U >> 16);
    }
}

/* Compares all pairs by 16-bit fingerprints, to fit more lanes in a vector. Each code's minimum
 * XOR stays in a vector register, whereas a comparison mask would have to leave it. */
TN_INLINE void compare_fingerprints(const void *codes, size_t count, const void *tile,
                                    size_t tile_count, uint64_t *restrict bits, size_t width) {
    constexpr size_t UNROLL_FACTOR = 8;
    alignas(TN_CACHE_LINE_BYTES) uint16_t code_prints[TN_BATCH_ROWS], tile_prints[TN_BATCH_ROWS],
        min_xors[TN_BATCH_ROWS];
    count = tn_round_up(count, 64);
    compute_fingerprints(codes, count, code_prints, width);
    compute_fingerprints(tile, tn_round_up(tile_count, 64), tile_prints, width);
    memset(min_xors, 0xFF, sizeof min_xors);
    for (size_t j = 0; j < tile_count; j += UNROLL_FACTOR) {
        for (size_t i = 0; i < count; i++) {
            uint16_t minimum = min_xors[i];
#pragma GCC unroll 8
            for (size_t k = 0; k < UNROLL_FACTOR; k++) {
                uint16_t difference = code_prints[i] ^ tile_prints[j + k];
                minimum = difference < minimum ? difference : minimum;
            }
            min_xors[i] = minimum;
        }
    }
    uint32_t widened[TN_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) widened[i] = min_xors[i];
    WITH_ISA(compare_with)(widened, 0, count, TN_EQUAL, bits, sizeof *widened);
}

TN_INLINE void test_membership_loop(const void *codes, size_t count, const void *tile,
                                    size_t tile_count, uint64_t *bits, size_t width) {
    if (TN_LANES > 1) {
        compare_fingerprints(codes, count, tile, tile_count, bits, width);
        return;
    }
    memset(bits, 0, tn_count_words(count) * sizeof *bits);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < tile_count; j += 32)
            if (contains_code(tn_offset_pointer(tile, j, width), tn_load_code(codes, i, width),
                              width))
                tn_set_bit(bits, i);
}

static void WITH_ISA(test_membership)(const void *codes, size_t count, const void *tile,
                                      size_t tile_count, uint64_t *bits, size_t width) {
    TN_SPECIALIZE(test_membership_loop, width, codes, count, tile, tile_count, bits);
}
