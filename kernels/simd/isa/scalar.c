/* The primitives without vector instructions, and the specification of the other files'
 * versions. */
#include "simd/simd.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define TN_ISA TENON_ISA_SCALAR
#define WITH_ISA(name) name##_scalar
#define TN_LANES 1 /* 32-bit values in a vector */

/* Returns a mask of the codes that equal `code`, among the first `lanes`: at most 8, or
 * TN_LANES. Vector versions may read 8 codes and set bits for all of them. */
TN_INLINE unsigned get_equal_mask(const void *codes, uint64_t code, unsigned lanes, size_t width) {
    unsigned mask = 0;
    for (unsigned i = 0; i < lanes; i++)
        mask |= (unsigned)(tn_load_code(codes, i, width) == code) << i;
    return mask;
}

/* Whether any of 32 codes equals `code`. */
TN_INLINE bool contains_code(const void *codes, uint64_t code, size_t width) {
#pragma GCC unroll 32
    for (size_t i = 0; i < 32; i++)
        if (tn_load_code(codes, i, width) == code) return true;
    return false;
}

/* Compares 32 signed codes: bit i is set if a[i] has `relation` to b[i], or to b[0] if
 * `broadcast_b`. */
TN_INLINE uint32_t compare_lanes(const void *a, const void *b, bool broadcast_b,
                                 tn_relation relation, size_t width) {
    uint32_t mask = 0;
#pragma GCC unroll 32
    for (size_t i = 32; i-- > 0;) {
        int64_t x = (int64_t)tn_load_code(a, i, width),
                y = (int64_t)tn_load_code(b, broadcast_b ? 0 : i, width);
        if (width == 4) x = (int32_t)x, y = (int32_t)y;
        mask += mask + (relation == TN_EQUAL ? x == y : relation == TN_LESS ? x < y : x > y);
    }
    return mask;
}

/* Packs the lanes selected by the mask at the start of `out`; may write all TN_LANES. */
TN_INLINE void compress(uint32_t *out, const uint32_t *values, unsigned) {
    *out = *values;
}

/* tn_scale_code for TN_LANES codes. */
TN_INLINE void scale_lanes(uint32_t *out, const void *codes, const tn_scale *scale, size_t width) {
    *out = tn_scale_code(tn_load_code(codes, 0, width), scale, width);
}

/* Raises each of TN_LANES maxima to its 32-bit value. */
TN_INLINE void extend_maxima(uint32_t *maxima, const void *values) {
    *maxima = (uint32_t)tn_max(*maxima, tn_load_code(values, 0, 4));
}

TN_INLINE void stream_line(void *to, const void *from) {
#ifdef __x86_64__
    for (size_t i = 0; i < 8; i++)
        _mm_stream_si64((long long *)to + i, (long long)tn_load_code(from, i, 8));
#else
    memcpy(to, from, TN_CACHE_LINE_BYTES);
#endif
}

/* Fills one cache line as tn_code_loops.stream_gather specifies, with plain stores. */
TN_INLINE void gather_line(void *line, const void *values, const uint32_t *indices, bool,
                           size_t width) {
#pragma GCC unroll 16
    for (size_t i = 0; i < TN_CACHE_LINE_BYTES / width; i++)
        tn_store_code(line, i, width, tn_load_code(values, indices[i], width));
}

#include "simd/templates/function_table.h"
