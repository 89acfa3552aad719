/* The primitives for NEON, as specified in scalar.c. A vector of 8 lanes is two registers. */
#include "simd/simd.h"

#include <arm_neon.h>

#define TN_ISA TENON_ISA_NEON
#define WITH_ISA(name) name##_neon
#define TN_LANES 8

TN_INLINE uint8x16_t load(const void *registers, size_t index) {
    return vld1q_u8((const uint8_t *)registers + 16 * index);
}

TN_INLINE uint8x16_t broadcast(uint64_t code, size_t width) {
    return width == 4 ? vreinterpretq_u8_u32(vdupq_n_u32((uint32_t)code))
                      : vreinterpretq_u8_u64(vdupq_n_u64(code));
}

TN_INLINE uint32x4_t compare_register(const void *a, const void *b, size_t index, bool broadcast_b,
                                      tn_relation relation, size_t width) {
    uint8x16_t x = load(a, index),
               y = broadcast_b ? broadcast(tn_load_code(b, 0, width), width) : load(b, index);
    uint8x16_t greater = relation == TN_GREATER ? x : y, lesser = relation == TN_GREATER ? y : x;
    if (width == 4)
        return (relation == TN_EQUAL
                    ? vceqq_s32(vreinterpretq_s32_u8(x), vreinterpretq_s32_u8(y))
                    : vcgtq_s32(vreinterpretq_s32_u8(greater), vreinterpretq_s32_u8(lesser)));
    return vreinterpretq_u32_u64(
        relation == TN_EQUAL
            ? vceqq_s64(vreinterpretq_s64_u8(x), vreinterpretq_s64_u8(y))
            : vcgtq_s64(vreinterpretq_s64_u8(greater), vreinterpretq_s64_u8(lesser)));
}

/* Compares codes [8 * index, 8 * index + 8), and narrows each result to 16 bits. */
TN_INLINE uint16x8_t compare_eight(const void *a, const void *b, size_t index, bool broadcast_b,
                                   tn_relation relation, size_t width) {
    uint32x4_t halves[2];
    for (size_t i = 0; i < 2; i++) {
        size_t first = (2 * index + i) * width / 4;
        halves[i] = compare_register(a, b, first, broadcast_b, relation, width);
        if (width == 8)
            halves[i] =
                vuzp1q_u32(halves[i], compare_register(a, b, first + 1, broadcast_b, relation, 8));
    }
    return vuzp1q_u16(vreinterpretq_u16_u32(halves[0]), vreinterpretq_u16_u32(halves[1]));
}

/* NEON has no movemask: each lane keeps one distinct bit, and the lanes are summed. */
TN_INLINE unsigned move_mask(uint16x8_t results) {
    return vaddvq_u16(vandq_u16(results, (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128}));
}

TN_INLINE unsigned get_equal_mask(const void *codes, uint64_t code, unsigned, size_t width) {
    return move_mask(compare_eight(codes, &code, 0, true, TN_EQUAL, width));
}

TN_INLINE bool contains_code(const void *codes, uint64_t code, size_t width) {
    uint32x4_t any = vdupq_n_u32(0);
#pragma GCC unroll 16
    for (size_t i = 0; i < 2 * width; i++)
        any = vorrq_u32(any, compare_register(codes, &code, i, true, TN_EQUAL, width));
    return vmaxvq_u32(any);
}

TN_INLINE uint32_t compare_lanes(const void *a, const void *b, bool broadcast_b,
                                 tn_relation relation, size_t width) {
    uint32_t mask = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        mask |= move_mask(compare_eight(a, b, i, broadcast_b, relation, width)) << 8 * i;
    return mask;
}

/* Expands lane index n to the byte indices 4n to 4n + 3, for a table lookup. */
TN_INLINE void compress(uint32_t *out, const uint32_t *values, unsigned mask) {
    uint8x16x2_t all = {{load(values, 0), load(values, 1)}};
    uint16x8_t order = vmovl_u8(vcreate_u8(tn_compress_shuffles[mask]));
    uint32x4_t halves[2] = {vmovl_u16(vget_low_u16(order)), vmovl_high_u16(order)};
    for (size_t i = 0; i < 2; i++) {
        uint32x4_t bytes = vmlaq_n_u32(vdupq_n_u32(0x03020100), halves[i], 0x04040404);
        vst1q_u8((uint8_t *)(out + 4 * i), vqtbl2q_u8(all, vreinterpretq_u8_u32(bytes)));
    }
}

TN_INLINE uint32x4_t pack_high_halves(uint64x2_t first, uint64x2_t second) {
    return vuzp2q_u32(vreinterpretq_u32_u64(first), vreinterpretq_u32_u64(second));
}

TN_INLINE uint32x4_t load_fractions(const void *codes, size_t index, const tn_scale *scale,
                                    size_t width) {
    if (width == 4)
        return vshlq_u32(
            vsubq_u32(vreinterpretq_u32_u8(load(codes, index)), vdupq_n_u32((uint32_t)scale->low)),
            vdupq_n_s32((int)scale->shift));
    uint64x2_t shifted[2];
    for (size_t i = 0; i < 2; i++)
        shifted[i] = vshlq_u64(
            vsubq_u64(vreinterpretq_u64_u8(load(codes, 2 * index + i)), vdupq_n_u64(scale->low)),
            vdupq_n_s64(scale->shift));
    return pack_high_halves(shifted[0], shifted[1]);
}

TN_INLINE void scale_lanes(uint32_t *out, const void *codes, const tn_scale *scale, size_t width) {
    for (size_t i = 0; i < 2; i++) {
        uint32x4_t values = load_fractions(codes, i, scale, width);
        vst1q_u32(out + 4 * i, pack_high_halves(vmull_n_u32(vget_low_u32(values), scale->range),
                                                vmull_high_n_u32(values, scale->range)));
    }
}

TN_INLINE void extend_maxima(uint32_t *maxima, const void *values) {
    for (size_t i = 0; i < TN_LANES; i++)
        maxima[i] = (uint32_t)tn_max(maxima[i], tn_load_code(values, i, 4));
}

/* Arm cores detect writes of whole cache lines, and skip the read for ownership. */
TN_INLINE void stream_line(void *to, const void *from) {
    memcpy(to, from, TN_CACHE_LINE_BYTES);
}

TN_INLINE void gather_line(void *line, const void *values, const uint32_t *indices, bool,
                           size_t width) {
#pragma GCC unroll 16
    for (size_t i = 0; i < TN_CACHE_LINE_BYTES / width; i++)
        tn_store_code(line, i, width, tn_load_code(values, indices[i], width));
}

#include "simd/templates/function_table.h"
