/* Instantiates the loops over codes for one width. function_table.h includes this file once for
 * each width, with WIDTH and SIZED(name) defined. Loops without primitives are auto-vectorised. */

static void SIZED(hash)(const void *restrict keys, size_t count, uint64_t seed,
                        void *restrict codes) {
    for (size_t i = 0; i < count; i++) {
        if (WIDTH == 4) {
            uint32_t mixed = ((uint32_t)tn_load_code(keys, i, 4) ^ (uint32_t)seed) * 0x9E3779B1U;
            ((uint32_t *)codes)[i] = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
        } else {
            uint64_t mixed = (tn_load_code(keys, i, 8) ^ seed) * 0x9E3779B97F4A7C15U;
            ((uint64_t *)codes)[i] = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U;
        }
    }
}

static void SIZED(xor_keys)(const void *restrict keys, size_t count, uint64_t xor_mask,
                            void *restrict codes) {
    for (size_t i = 0; i < count; i++)
        tn_store_code(codes, i, WIDTH, tn_load_code(keys, i, WIDTH) ^ xor_mask);
}

static void SIZED(offset_keys)(const void *restrict keys, size_t count, uint64_t low,
                               uint32_t limit, uint32_t *restrict codes) {
    for (size_t i = 0; i < count; i++)
        codes[i] = (uint32_t)min_code(tn_load_code(keys, i, WIDTH) - low, limit, WIDTH);
}

static void SIZED(extend_range)(const void *codes, size_t count, uint64_t *low, uint64_t *high) {
    uint64_t min_u64 = UINT64_MAX, max_u64 = 0;
    uint32_t min_u32 = UINT32_MAX, max_u32 = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = tn_load_code(codes, i, WIDTH);
        min_u32 = (uint32_t)min_code(min_u32, code, 4);
        max_u32 = (uint32_t)max_code(max_u32, code, 4);
        min_u64 = tn_min(min_u64, code);
        max_u64 = tn_max(max_u64, code);
    }
    if (count == 0) return;
    *low = tn_min(*low, WIDTH == 4 ? min_u32 : min_u64);
    *high = tn_max(*high, WIDTH == 4 ? max_u32 : max_u64);
}

static size_t SIZED(find_all)(const void *codes, size_t count, uint64_t code, uint32_t *indices) {
    size_t match_count = 0, i = 0;
    for (; i + 32 <= count; i += 32) {
        if (!TN_UNLIKELY(contains_code(tn_offset_pointer(codes, i, WIDTH), code, WIDTH))) continue;
        uint64_t mask = 0;
        for (size_t j = 0; j < 32; j += 8)
            mask |= (uint64_t)get_equal_mask(tn_offset_pointer(codes, i + j, WIDTH), code, 8, WIDTH)
                    << j;
        match_count += tn_list_set_bits(mask, i, indices + match_count);
    }
    for (; i < count; i++)
        if (tn_load_code(codes, i, WIDTH) == code) indices[match_count++] = (uint32_t)i;
    return match_count;
}

static size_t SIZED(find_descent)(const void *codes, size_t count) {
    return find_order_violation(codes, count, false, WIDTH);
}

static size_t SIZED(find_duplicate)(const void *codes, size_t count) {
    return find_order_violation(codes, count, true, WIDTH);
}

static void SIZED(scale)(const void *codes, size_t count, const tn_scale *scale, uint32_t *out) {
    scale_loop(codes, count, *scale, out, WIDTH);
}

static void SIZED(scatter)(tn_write_combining_buffers *buffers, const tn_batch *batch,
                           const uint32_t *partitions) {
    scatter_loop(buffers, *batch, partitions, WIDTH);
}

static size_t SIZED(insert)(const tn_hash_table *table, const tn_batch *batch, uint32_t *matches) {
    if (WIDTH == 4 && table->layout != TN_BUCKETS) return insert_direct(*table, *batch, matches);
    return insert_loop(*table, *batch, matches, WIDTH);
}

static void SIZED(lookup)(const tn_hash_table *table, const tn_batch *batch, uint32_t *matches) {
    if (WIDTH == 4 && table->layout != TN_BUCKETS)
        lookup_direct(*table, *batch, matches);
    else
        lookup_loop(*table, *batch, matches, WIDTH);
}

static void SIZED(test_bitmap)(const tn_key_bitmap *bitmap, const tn_batch *batch, uint64_t *bits) {
    test_bitmap_loop(*bitmap, *batch, (uint8_t *)bits, WIDTH);
}

static void SIZED(add_to_filter)(const tn_bloom_filter *filter, const tn_batch *batch) {
    add_to_filter_loop(*filter, *batch, WIDTH);
}

static void SIZED(probe_filter)(const tn_bloom_filter *filter, const tn_batch *batch,
                                const uint32_t *partitions, uint32_t *matches) {
    probe_filter_loop(*filter, *batch, partitions, matches, WIDTH);
}

static size_t SIZED(merge)(const void *build, size_t build_count, size_t from,
                           const tn_batch *batch, uint32_t *matches) {
    return merge_loop(build, build_count, from, *batch, matches, WIDTH);
}

static uint32_t SIZED(stream_gather)(const void *values, const uint32_t *indices, size_t line_count,
                                     bool is_dense, void *to) {
    return stream_gather(values, indices, line_count, is_dense, to, WIDTH);
}

#undef WIDTH
#undef SIZED
