/* The primitives for AVX2, as specified in scalar.c. They avoid gathers, which many CPUs run
 * slowly. */
#include "simd/isa/avx2_bitmap.h"
#include "simd/simd.h"

#include <immintrin.h>

#define TN_ISA TENON_ISA_AVX2
#define WITH_ISA(name) name##_avx2
#define TN_LANES 8

TN_INLINE __m256i load(const void *vectors, size_t index) {
    return _mm256_loadu_si256((const __m256i *)vectors + index);
}

TN_INLINE __m256i broadcast(uint64_t code, size_t width) {
    return width == 4 ? _mm256_set1_epi32((int)code) : _mm256_set1_epi64x((long long)code);
}

TN_INLINE __m256i compare_equal(__m256i codes, uint64_t code, size_t width) {
    return width == 4 ? _mm256_cmpeq_epi32(codes, broadcast(code, 4))
                      : _mm256_cmpeq_epi64(codes, broadcast(code, 8));
}

TN_INLINE unsigned get_equal_mask(const void *codes, uint64_t code, unsigned, size_t width) {
    __m256i first = compare_equal(load(codes, 0), code, width);
    if (width == 4) return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(first));
    __m256i second = compare_equal(load(codes, 1), code, width);
    return (unsigned)(_mm256_movemask_pd(_mm256_castsi256_pd(first)) |
                      _mm256_movemask_pd(_mm256_castsi256_pd(second)) << 4);
}

TN_INLINE bool contains_code(const void *codes, uint64_t code, size_t width) {
    __m256i any = _mm256_setzero_si256();
    for (size_t i = 0; i < width; i++)
        any = _mm256_or_si256(any, compare_equal(load(codes, i), code, width));
    return _mm256_movemask_epi8(any);
}

TN_INLINE __m256i compare_vector(const void *a, const void *b, size_t index, bool broadcast_b,
                                 tn_relation relation, size_t width) {
    __m256i x = load(a, index),
            y = broadcast_b ? broadcast(tn_load_code(b, 0, width), width) : load(b, index);
    if (relation == TN_EQUAL)
        return width == 4 ? _mm256_cmpeq_epi32(x, y) : _mm256_cmpeq_epi64(x, y);
    __m256i greater = relation == TN_GREATER ? x : y, lesser = relation == TN_GREATER ? y : x;
    return width == 4 ? _mm256_cmpgt_epi32(greater, lesser) : _mm256_cmpgt_epi64(greater, lesser);
}

/* Packing the results to bytes interleaves the 128-bit halves; one permutation restores the
 * order. */
TN_INLINE uint32_t compare_lanes(const void *a, const void *b, bool broadcast_b,
                                 tn_relation relation, size_t width) {
    __m256i results[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        results[i] = compare_vector(a, b, i * width / 4, broadcast_b, relation, width);
        if (width == 8)
            results[i] = _mm256_permute4x64_epi64(
                _mm256_packs_epi32(results[i],
                                   compare_vector(a, b, 2 * i + 1, broadcast_b, relation, 8)),
                0xD8);
    }
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(results[0], results[1]),
                                       _mm256_packs_epi32(results[2], results[3]));
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

TN_INLINE void compress(uint32_t *out, const uint32_t *values, unsigned mask) {
    __m256i order =
        _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&tn_compress_shuffles[mask]));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(load(values, 0), order));
}

TN_INLINE __m256i load_fractions(const void *codes, const tn_scale *scale, size_t width) {
    if (width == 4)
        return _mm256_sllv_epi32(
            _mm256_sub_epi32(load(codes, 0), _mm256_set1_epi32((int)scale->low)),
            _mm256_set1_epi32((int)scale->shift));
    __m256i low = _mm256_set1_epi64x((long long)scale->low),
            shift = _mm256_set1_epi64x(scale->shift);
    __m256i first = _mm256_sllv_epi64(_mm256_sub_epi64(load(codes, 0), low), shift);
    __m256i second = _mm256_sllv_epi64(_mm256_sub_epi64(load(codes, 1), low), shift);
    __m256 high_halves =
        _mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0xDD);
    return _mm256_permute4x64_epi64(_mm256_castps_si256(high_halves), 0xD8);
}

TN_INLINE void scale_lanes(uint32_t *out, const void *codes, const tn_scale *scale, size_t width) {
    __m256i values = load_fractions(codes, scale, width),
            range = _mm256_set1_epi32((int)scale->range);
    __m256i even = _mm256_srli_epi64(_mm256_mul_epu32(values, range), 32);
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(values, 32), range);
    _mm256_storeu_si256((__m256i *)out, _mm256_blend_epi32(even, odd, 0xAA));
}

TN_INLINE void extend_maxima(uint32_t *maxima, const void *values) {
    _mm256_storeu_si256((__m256i *)maxima, _mm256_max_epu32(load(maxima, 0), load(values, 0)));
}

TN_INLINE void stream_line(void *to, const void *from) {
    _mm256_stream_si256((__m256i *)to, load(from, 0));
    _mm256_stream_si256((__m256i *)to + 1, load(from, 1));
}

TN_INLINE __m256i broadcast_element(const void *values, const uint32_t *indices, size_t i,
                                    size_t width) {
    return broadcast(tn_load_code(values, indices[i], width), width);
}

/* Broadcasts from memory and blends, neither of which needs the shuffle unit. */
TN_INLINE __m256i gather_vector(const void *values, const uint32_t *indices, size_t width) {
    __m256i v[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 32 / width; i++) v[i] = broadcast_element(values, indices, i, width);
    if (width == 8)
        return _mm256_blend_epi32(_mm256_blend_epi32(v[0], v[1], 0xCC),
                                  _mm256_blend_epi32(v[2], v[3], 0xCC), 0xF0);
#pragma GCC unroll 4
    for (size_t i = 0; i < 8; i += 2) v[i] = _mm256_blend_epi32(v[i], v[i + 1], 0xAA);
    return _mm256_blend_epi32(_mm256_blend_epi32(v[0], v[2], 0xCC),
                              _mm256_blend_epi32(v[4], v[6], 0xCC), 0xF0);
}

/* Permutes the two vectors that start at the first index, and hold all of the values. */
TN_INLINE __m256i gather_from_window(const void *values, const uint32_t *indices, size_t width) {
    const void *window = tn_offset_pointer(values, indices[0], width);
    __m256i lanes;
    if (width == 4) {
        lanes = _mm256_sub_epi32(load(indices, 0), broadcast(indices[0], 4));
    } else {
        lanes = _mm256_cvtepu32_epi64(_mm_sub_epi32(_mm_loadu_si128((const __m128i *)indices),
                                                    _mm_set1_epi32((int)indices[0])));
        lanes =
            _mm256_slli_epi64(lanes, 1) | _mm256_slli_epi64(lanes, 33) | broadcast(1ULL << 32, 8);
    }
    return _mm256_blendv_epi8(_mm256_permutevar8x32_epi32(load(window, 0), lanes),
                              _mm256_permutevar8x32_epi32(load(window, 1), lanes),
                              _mm256_cmpgt_epi32(lanes, broadcast(7, 4)));
}

TN_INLINE void gather_line(void *line, const void *values, const uint32_t *indices, bool is_dense,
                           size_t width) {
    size_t count = 32 / width;
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++, indices += count)
        _mm256_store_si256((__m256i *)line + i,
                           is_dense && indices[count - 1] - indices[0] < 2 * count
                               ? gather_from_window(values, indices, width)
                               : gather_vector(values, indices, width));
}

#include "simd/templates/function_table.h"
