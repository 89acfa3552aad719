/* The bitmap test of 8 keys, shared by AVX2 and AVX-512. Other instruction sets use the scalar loop
 * in templates/direct.h, which specifies it. */
#pragma once

#include "simd/simd.h"

#include <immintrin.h>

#define TN_HAS_VECTOR_BITMAP_TEST

/* Returns min(key - base, limit) for each key. */
TN_INLINE __m256i get_bit_indices(const tn_key_bitmap *bitmap, const __m256i *keys, size_t width) {
    __m256i limit = _mm256_set1_epi32((int)bitmap->limit);
    if (width == 4)
        return _mm256_min_epu32(
            _mm256_sub_epi32(_mm256_loadu_si256(keys), _mm256_set1_epi32((int)bitmap->base)),
            limit);
    __m256i base = _mm256_set1_epi64x((long long)bitmap->base);
    __m256 first = _mm256_castsi256_ps(_mm256_sub_epi64(_mm256_loadu_si256(keys), base));
    __m256 second = _mm256_castsi256_ps(_mm256_sub_epi64(_mm256_loadu_si256(keys + 1), base));
    __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
    __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xDD));
    __m256i is_narrow = _mm256_cmpeq_epi32(high, _mm256_setzero_si256());
    return _mm256_permute4x64_epi64(
        _mm256_blendv_epi8(limit, _mm256_min_epu32(low, limit), is_narrow), 0xD8);
}

/* Clustered keys, such as a fact table's sorted foreign key, find all their words in one vector. */
TN_INLINE __m256i load_bitmap_words(const uint32_t *words, __m256i indices) {
    __m128i first = _mm256_castsi256_si128(indices);
    __m256i distances = _mm256_sub_epi32(indices, _mm256_broadcastd_epi32(first));
    if (_mm256_testz_si256(distances, _mm256_set1_epi32(~7)))
        return _mm256_permutevar8x32_epi32(
            _mm256_loadu_si256((const __m256i *)(words + _mm_cvtsi128_si32(first))), distances);
    uint32_t at[8];
    _mm256_storeu_si256((__m256i *)at, indices);
    __asm__("" : "+m"(at)); /* loads are cheaper than the extractions that would replace them */
#define WORD(lane) _mm256_set1_epi32((int)words[at[lane]])
#define PAIR(lane) _mm256_blend_epi32(WORD(lane), WORD((lane) + 1), 0xAA)
    return _mm256_blend_epi32(_mm256_blend_epi32(PAIR(0), PAIR(2), 0xCC),
                              _mm256_blend_epi32(PAIR(4), PAIR(6), 0xCC), 0xF0);
#undef PAIR
#undef WORD
}

TN_INLINE unsigned test_key_vector(const tn_key_bitmap *bitmap, const void *keys, size_t width) {
    __m256i bit_indices = get_bit_indices(bitmap, keys, width);
    __m256i words = load_bitmap_words(bitmap->words, _mm256_srli_epi32(bit_indices, 5));
    __m256i shifts_to_sign = _mm256_andnot_si256(bit_indices, _mm256_set1_epi32(31));
    return (unsigned)_mm256_movemask_ps(
        _mm256_castsi256_ps(_mm256_sllv_epi32(words, shifts_to_sign)));
}
