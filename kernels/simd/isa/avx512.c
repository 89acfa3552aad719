/* The primitives for AVX-512 (F, BW, DQ and VL), as specified in scalar.c. */
#include "simd/isa/avx2_bitmap.h"
#include "simd/simd.h"

#include <immintrin.h>

#define TN_ISA TENON_ISA_AVX512
#define WITH_ISA(name) name##_avx512
#define TN_LANES 16

TN_INLINE __m512i load(const void *vectors, size_t index) {
    return _mm512_loadu_si512((const __m512i *)vectors + index);
}

TN_INLINE __m512i broadcast(uint64_t code, size_t width) {
    return width == 4 ? _mm512_set1_epi32((int)code) : _mm512_set1_epi64((long long)code);
}

TN_INLINE unsigned compare_vector(__m512i x, __m512i y, tn_relation relation, size_t width) {
    if (relation == TN_EQUAL)
        return width == 4 ? _mm512_cmpeq_epi32_mask(x, y) : _mm512_cmpeq_epi64_mask(x, y);
    __m512i high = relation == TN_GREATER ? x : y, low = relation == TN_GREATER ? y : x;
    return width == 4 ? _mm512_cmpgt_epi32_mask(high, low) : _mm512_cmpgt_epi64_mask(high, low);
}

TN_INLINE unsigned get_equal_mask(const void *codes, uint64_t code, unsigned lanes, size_t width) {
    if (width == 4 && lanes <= 8)
        return _mm256_cmpeq_epi32_mask(_mm256_loadu_si256(codes), _mm256_set1_epi32((int)code));
    return compare_vector(load(codes, 0), broadcast(code, width), TN_EQUAL, width);
}

TN_INLINE uint32_t compare_lanes(const void *a, const void *b, bool broadcast_b,
                                 tn_relation relation, size_t width) {
    uint32_t mask = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < width / 2; i++)
        mask |=
            compare_vector(load(a, i),
                           broadcast_b ? broadcast(tn_load_code(b, 0, width), width) : load(b, i),
                           relation, width)
            << i * 64 / width;
    return mask;
}

/* Each comparison is masked by the previous result, so only one mask leaves the vector unit. */
TN_INLINE bool contains_code(const void *codes, uint64_t code, size_t width) {
    __mmask16 all = width == 4 ? 0xFFFF : 0xFF, different = all;
#pragma GCC unroll 4
    for (size_t i = 0; i < width / 2; i++)
        different = width == 4 ? _mm512_mask_cmpneq_epi32_mask(different, load(codes, i),
                                                               broadcast(code, 4))
                               : _mm512_mask_cmpneq_epi64_mask((__mmask8)different, load(codes, i),
                                                               broadcast(code, 8));
    return different != all;
}

/* Compresses in a register: the instruction's store form is very slow on Zen 4. */
TN_INLINE void compress(uint32_t *out, const uint32_t *values, unsigned mask) {
    __m512i all = load(values, 0);
    _mm512_storeu_si512(out, _mm512_mask_compress_epi32(all, (__mmask16)mask, all));
}

TN_INLINE __m512i load_fractions(const void *codes, const tn_scale *scale, size_t width) {
    __m512i low = broadcast(scale->low, width), shift = broadcast(scale->shift, width);
    if (width == 4) return _mm512_sllv_epi32(_mm512_sub_epi32(load(codes, 0), low), shift);
    __m512i high_halves =
        _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    return _mm512_permutex2var_epi32(
        _mm512_sllv_epi64(_mm512_sub_epi64(load(codes, 0), low), shift), high_halves,
        _mm512_sllv_epi64(_mm512_sub_epi64(load(codes, 1), low), shift));
}

TN_INLINE void scale_lanes(uint32_t *out, const void *codes, const tn_scale *scale, size_t width) {
    __m512i values = load_fractions(codes, scale, width), range = broadcast(scale->range, 4);
    __m512i even = _mm512_srli_epi64(_mm512_mul_epu32(values, range), 32);
    __m512i odd = _mm512_mul_epu32(_mm512_srli_epi64(values, 32), range);
    _mm512_storeu_si512(out, _mm512_mask_blend_epi32(0xAAAA, even, odd));
}

/* Sets lane i to code indices[i] of the window's 16. */
TN_INLINE __m512i permute_window(const void *window, __m512i indices, size_t width) {
    return width == 4 ? _mm512_permutexvar_epi32(indices, load(window, 0))
                      : _mm512_permutex2var_epi64(load(window, 0), indices, load(window, 1));
}

TN_INLINE unsigned compare_less(__m512i x, __m512i y, size_t width) {
    return width == 4 ? _mm512_cmplt_epu32_mask(x, y) : _mm512_cmplt_epu64_mask(x, y);
}

/* Runs 16 binary searches in registers, for sorted `codes` among the 16 build codes at `from`.
 * Writes `matches` as `merge` does, and returns the number of codes <= the window's last. */
TN_INLINE size_t search_window(const void *build, size_t from, const void *codes, uint32_t *matches,
                               size_t width) {
    const void *window = tn_offset_pointer(build, from, width);
    size_t beyond_count = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < width / 4; i++) {
        __m512i needles = load(codes, i), indices = _mm512_setzero_si512();
        beyond_count += (size_t)__builtin_popcount(
            compare_less(broadcast(tn_load_code(window, 15, width), width), needles, width));
#pragma GCC unroll 4
        for (unsigned step = 8; step > 0; step /= 2) {
            unsigned upper_half =
                compare_less(permute_window(window, indices | broadcast(step - 1, width), width),
                             needles, width);
            indices = width == 4
                          ? _mm512_mask_or_epi32(indices, upper_half, indices, broadcast(step, 4))
                          : _mm512_mask_or_epi64(indices, upper_half, indices, broadcast(step, 8));
        }
        unsigned equal =
            compare_vector(permute_window(window, indices, width), needles, TN_EQUAL, width);
        if (width == 8) indices = _mm512_castsi256_si512(_mm512_cvtepi64_epi32(indices));
        indices =
            _mm512_mask_add_epi32(broadcast(TENON_NO_ROW, 4), equal, indices, broadcast(from, 4));
        memcpy(matches + 8 * i, &indices, 256 / width);
    }
    return 16 - beyond_count;
}

TN_INLINE void extend_maxima(uint32_t *maxima, const void *values) {
    _mm512_storeu_si512(maxima, _mm512_max_epu32(load(maxima, 0), load(values, 0)));
}

TN_INLINE void stream_line(void *to, const void *from) {
    _mm512_stream_si512(to, load(from, 0));
}

/* A masked broadcast from memory inserts each value, because many CPUs run gathers slowly. */
TN_INLINE __m512i gather_vector(const void *values, const uint32_t *indices, size_t width) {
    __m512i halves[2] = {};
#pragma GCC unroll 16
    for (size_t i = 0; i < TN_CACHE_LINE_BYTES / width; i++) {
        __m512i value = broadcast(tn_load_code(values, indices[i], width), width);
        halves[i % 2] = width == 4
                            ? _mm512_mask_mov_epi32(halves[i % 2], (__mmask16)(1 << i), value)
                            : _mm512_mask_mov_epi64(halves[i % 2], (__mmask8)(1 << i), value);
    }
    return halves[0] | halves[1];
}

/* Permutes the two vectors that start at the first index, and hold all of the values. */
TN_INLINE __m512i gather_from_window(const void *values, const uint32_t *indices, size_t width) {
    const void *window = tn_offset_pointer(values, indices[0], width);
    if (width == 4)
        return _mm512_permutex2var_epi32(
            load(window, 0), _mm512_sub_epi32(load(indices, 0), broadcast(indices[0], 4)),
            load(window, 1));
    __m512i lanes = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)indices));
    return _mm512_permutex2var_epi64(
        load(window, 0), _mm512_sub_epi64(lanes, broadcast(indices[0], 8)), load(window, 1));
}

TN_INLINE void gather_line(void *line, const void *values, const uint32_t *indices, bool is_dense,
                           size_t width) {
    size_t count = TN_CACHE_LINE_BYTES / width;
    _mm512_store_si512(line, is_dense && indices[count - 1] - indices[0] < 2 * count
                                 ? gather_from_window(values, indices, width)
                                 : gather_vector(values, indices, width));
}

#include "simd/templates/function_table.h"
