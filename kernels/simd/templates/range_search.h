/* Loops that search a range index; see layout/interval_block.h. */

TN_INLINE void rebase_loop(const uint64_t *codes, size_t count, uint64_t low, uint64_t max_offset,
                           uint64_t increment, void *restrict out, size_t width) {
    for (size_t i = 0; i < count; i++) {
        uint64_t in_range = -(uint64_t)(codes[i] >= low);
        tn_store_code(out, i, width, (tn_min(codes[i] - low, max_offset) + increment) & in_range);
    }
}

static void WITH_ISA(rebase)(const uint64_t *codes, size_t count, uint64_t low, uint64_t max_offset,
                             bool increment, void *out, size_t width) {
    TN_SPECIALIZE(rebase_loop, width, codes, count, low, max_offset, increment, out);
}

static void WITH_ISA(narrow_to_cells)(const uint32_t *directory, const uint32_t *fractions,
                                      size_t count, const tn_position_ranges *ranges,
                                      tn_position_ranges *restrict out) {
    uint32_t cells[TN_BATCH_ROWS];
    uint64_t cell_bounds[TN_BATCH_ROWS]; /* one load fetches a cell's first position and its end */
    for (size_t i = 0; i < count; i++)
        cells[i] = tn_interpolate_cell(ranges->firsts[i], ranges->ends[i], fractions[i]);
    for (size_t i = 0; i < count; i++) cell_bounds[i] = tn_load_code(directory + cells[i], 0, 8);
    for (size_t i = 0; i < count; i++) {
        out->firsts[i] = (uint32_t)max_code(cell_bounds[i], ranges->firsts[i], 4);
        out->ends[i] = (uint32_t)min_code(cell_bounds[i] >> 32, ranges->ends[i], 4);
    }
}

/* Returns a mask of the window's codes that are >= `code`, computed as min(x, code) == code. */
TN_INLINE unsigned get_at_least_mask(const void *window, uint64_t code, size_t width) {
    if (TN_LANES == 1) {
        unsigned mask = 0;
        for (size_t i = TN_WINDOW_SIZE; i-- > 0;)
            mask += mask + (tn_load_code(window, i, width) >= code);
        return mask;
    }
    uint32_t minima_u32[TN_WINDOW_SIZE];
    uint64_t minima_u64[TN_WINDOW_SIZE];
    void *min_codes = width == 4 ? (void *)minima_u32 : minima_u64;
#pragma GCC unroll 1 /* early unrolling would prevent vectorisation */
    for (size_t i = 0; i < TN_WINDOW_SIZE; i++)
        tn_store_code(min_codes, i, width, min_code(tn_load_code(window, i, width), code, width));
    return get_equal_mask(min_codes, code, TN_WINDOW_SIZE, width);
}

/* Branchless binary searches run in lockstep, so that their cache misses overlap, until each
 * range fits in one window. */
TN_INLINE void search_loop(const void *sorted, const void *codes, size_t count,
                           uint32_t *restrict firsts, uint32_t *restrict lengths, size_t width) {
    uint32_t pending[TN_BATCH_ROWS];
    size_t pending_count = 0;
    for (size_t i = 0; i < count; i++) lengths[i] -= firsts[i];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(tn_offset_pointer(sorted, firsts[i], width));
        pending[pending_count] = (uint32_t)i;
        pending_count += lengths[i] > TN_WINDOW_SIZE;
    }
    for (size_t next_count = 0; pending_count > 0; pending_count = next_count, next_count = 0) {
        for (size_t p = 0; p < pending_count; p++) {
            uint32_t i = pending[next_count] = pending[p], half = lengths[i] / 2;
            bool is_less =
                tn_load_code(sorted, firsts[i] + half - 1, width) < tn_load_code(codes, i, width);
            firsts[i] += half & -(uint32_t)is_less;
            next_count += (lengths[i] -= half) > TN_WINDOW_SIZE;
        }
    }
    for (size_t i = 0; i < count; i++) {
        unsigned mask = get_at_least_mask(tn_offset_pointer(sorted, firsts[i], width),
                                          tn_load_code(codes, i, width), width);
        firsts[i] += (uint32_t)__builtin_ctz(mask | 1U << lengths[i]);
    }
}

static void WITH_ISA(find_lower_bounds)(const void *sorted, const void *codes, size_t count,
                                        tn_position_ranges *ranges, size_t width) {
    TN_SPECIALIZE(search_loop, width, sorted, codes, count, ranges->firsts, ranges->ends);
}

TN_INLINE void compare_blocks_loop(const void *blocks, const void *min_codes,
                                   const tn_position_ranges *ranges,
                                   tn_block_probes *restrict probes, size_t width) {
    size_t count = probes->count;
    for (size_t p = 0; p < count; p++) {
        const char *block =
            tn_offset_pointer(blocks, 2 * TN_WINDOW_SIZE * probes->blocks[p], width);
        for (size_t line = 0; line < width / 4; line++)
            __builtin_prefetch(block + line * TN_CACHE_LINE_BYTES);
        uint32_t row = probes->rows[p], start = probes->blocks[p] * (uint32_t)TN_WINDOW_SIZE;
        uint32_t first = ranges->firsts[row];
        unsigned in_range_lanes = (1U << tn_min(ranges->ends[row] - start, TN_WINDOW_SIZE)) - 1;
        probes->lanes[p] = (in_range_lanes & ~0U << (tn_max(first, start) - start)) |
                           (0xFF00 & -(unsigned)(first < start));
    }
    for (size_t p = 0; p < count; p++) {
        const void *block =
            tn_offset_pointer(blocks, 2 * TN_WINDOW_SIZE * probes->blocks[p], width);
        uint64_t code = tn_load_code(min_codes, probes->rows[p], width);
        probes->lanes[p] &=
            get_at_least_mask(block, code, width) |
            get_at_least_mask(tn_offset_pointer(block, TN_WINDOW_SIZE, width), code, width)
                << TN_WINDOW_SIZE;
    }
}

static void WITH_ISA(compare_blocks)(const void *blocks, const void *min_codes,
                                     const tn_position_ranges *ranges, tn_block_probes *probes,
                                     size_t width) {
    TN_SPECIALIZE(compare_blocks_loop, width, blocks, min_codes, ranges, probes);
}

static size_t WITH_ISA(list_block_matches)(const tn_block_probes *probes, size_t *next,
                                           size_t capacity, uint32_t *restrict rows,
                                           uint32_t *restrict positions) {
    size_t pair_count = 0, p = *next;
    for (; p < probes->count && pair_count + TN_WINDOW_SIZE <= capacity; p++) {
        unsigned lanes = probes->lanes[p] & 0xFF;
        uint32_t row = probes->rows[p], start = probes->blocks[p] * (uint32_t)TN_WINDOW_SIZE;
        uint32_t window[TN_WINDOW_SIZE + TN_LANES] = {};
#pragma GCC unroll 1
        for (uint32_t i = 0; i < tn_max(TN_WINDOW_SIZE, TN_LANES); i++) {
            rows[pair_count + i] = row;
            window[i] = start + i;
        }
        for (size_t i = 0; i < TN_WINDOW_SIZE; i += TN_LANES) {
            unsigned mask = lanes >> i & ((1U << TN_LANES) - 1);
            compress(positions + pair_count, window + i, mask);
            pair_count += count_lanes(mask);
        }
    }
    *next = p;
    return pair_count;
}
