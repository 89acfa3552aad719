/* Inline functions that scale, compare and search codes, for the other templates. */

/* Minimum and maximum in the codes' own width, so that 32-bit codes get 32-bit lanes. */
TN_INLINE uint64_t min_code(uint64_t a, uint64_t b, size_t width) {
    uint32_t result_u32 = (uint32_t)a < (uint32_t)b ? (uint32_t)a : (uint32_t)b;
    return width == 4 ? result_u32 : tn_min(a, b);
}

TN_INLINE uint64_t max_code(uint64_t a, uint64_t b, size_t width) {
    uint32_t result_u32 = (uint32_t)a > (uint32_t)b ? (uint32_t)a : (uint32_t)b;
    return width == 4 ? result_u32 : tn_max(a, b);
}

TN_INLINE void scale_unclamped(const void *codes, size_t count, tn_scale scale, uint32_t *out,
                               size_t width) {
    size_t i = 0;
    for (; i + TN_LANES <= count; i += TN_LANES)
        scale_lanes(out + i, tn_offset_pointer(codes, i, width), &scale, width);
    for (; i < count; i++) out[i] = tn_scale_code(tn_load_code(codes, i, width), &scale, width);
}

TN_INLINE void scale_loop(const void *codes, size_t count, tn_scale scale, uint32_t *out,
                          size_t width) {
    if (!scale.clamps) {
        scale_unclamped(codes, count, scale, out, width);
        return;
    }
    for (size_t first = 0; first < count; first += TN_BATCH_ROWS) {
        uint64_t clamped[TN_BATCH_ROWS];
        size_t batch_size = tn_min(count - first, TN_BATCH_ROWS);
        for (size_t i = 0; i < batch_size; i++) {
            uint64_t code = max_code(tn_load_code(codes, first + i, width), scale.low, width);
            tn_store_code(clamped, i, width, min_code(code, scale.high, width));
        }
        scale_unclamped(clamped, batch_size, scale, out + first, width);
    }
}

TN_INLINE bool violates_order(const void *codes, size_t i, bool find_equal, size_t width) {
    uint64_t previous = tn_load_code(codes, i - 1, width), code = tn_load_code(codes, i, width);
    return find_equal ? code == previous : code < previous;
}

TN_INLINE size_t find_order_violation(const void *codes, size_t count, bool find_equal,
                                      size_t width) {
    size_t i = 1;
    for (; TN_LANES > 1 && i + 32 <= count; i += 32) {
        unsigned violations = 0;
#pragma GCC unroll 1 /* early unrolling would prevent vectorisation */
        for (size_t j = 0; j < 32; j++)
            violations |= violates_order(codes, i + j, find_equal, width);
        if (violations) break;
    }
    while (i < count && !violates_order(codes, i, find_equal, width)) i++;
    return tn_min(i, count);
}

/* Returns the index of the first of `lanes` codes, at most 8, that equals `code`; else `lanes`. */
TN_INLINE size_t find_first_equal(const void *codes, uint64_t code, unsigned lanes, size_t width) {
    if (TN_LANES > 1)
        return (size_t)__builtin_ctzll(get_equal_mask(codes, code, lanes, width) | 1U << lanes);
    size_t first = lanes;
    for (size_t i = lanes; i-- > 0;) {
        first = tn_load_code(codes, i, width) == code ? i : first;
        __asm__("" : "+r"(first)); /* keeps these conditional moves from becoming branches */
    }
    return first;
}
