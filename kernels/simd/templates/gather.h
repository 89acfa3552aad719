/* The gather of a large result, which goes from the input through registers to memory. */

/* A dense gather prefetches its input this far ahead. */
constexpr size_t DENSE_PREFETCH_BYTES = 1024;

/* Without vectors, a line is filled in memory. Loading it at once would wait for those stores. */
constexpr size_t LINES_PER_STEP = TN_LANES == 1 ? 32 : 1;

TN_INLINE uint32_t stream_gathered_lines(const char *values, const uint32_t *indices,
                                         size_t line_count, char *to, bool is_dense, size_t width) {
    size_t line_rows = TN_CACHE_LINE_BYTES / width;
    uint32_t maxima[TN_LANES] = {};
    for (size_t first = 0; first < line_count; first += LINES_PER_STEP) {
        alignas(TN_CACHE_LINE_BYTES) char lines[LINES_PER_STEP][TN_CACHE_LINE_BYTES];
        size_t count = tn_min(LINES_PER_STEP, line_count - first);
        for (size_t i = 0; i < count; i++, indices += line_rows) {
            if (is_dense) __builtin_prefetch(values + *indices * width + DENSE_PREFETCH_BYTES);
            gather_line(lines[i], values, indices, is_dense, width);
            for (size_t row = 0; width == 4 && row < line_rows; row += TN_LANES)
                extend_maxima(maxima, lines[i] + row * width);
        }
        for (size_t i = 0; i < count; i++, to += TN_CACHE_LINE_BYTES) stream_line(to, lines[i]);
    }
    uint32_t max_value = 0;
    for (size_t i = 0; i < TN_LANES; i++) max_value = (uint32_t)max_code(max_value, maxima[i], 4);
    return max_value;
}

TN_INLINE uint32_t stream_gather(const void *values, const uint32_t *indices, size_t line_count,
                                 bool is_dense, void *to, size_t width) {
    return is_dense ? stream_gathered_lines(values, indices, line_count, to, true, width)
                    : stream_gathered_lines(values, indices, line_count, to, false, width);
}

static size_t WITH_ISA(replace_missing_rows)(const uint32_t *restrict rows, size_t count,
                                             uint32_t substitute, uint32_t *restrict out,
                                             uint64_t *restrict validity) {
    size_t missing_count = 0;
    for (size_t first = 0; first < count; first += 64) {
        size_t length = tn_min(64, count - first), i = 0;
        uint64_t missing = 0;
#pragma GCC unroll 8
        for (; i + 8 <= length; i += 8)
            missing |= (uint64_t)get_equal_mask(rows + first + i, TENON_NO_ROW, 8, 4) << i;
        for (; i < length; i++) missing |= (uint64_t)(rows[first + i] == TENON_NO_ROW) << i;
        validity[first / 64] = ~missing & tn_make_low_mask(length);
        missing_count += (size_t)__builtin_popcountll(missing);
    }
    for (size_t i = 0; i < count; i++) out[i] = rows[i] == TENON_NO_ROW ? substitute : rows[i];
    return missing_count;
}
