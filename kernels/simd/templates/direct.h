/* Loops that fill and probe direct-address tables: arrays and bitmaps. */

TN_INLINE uint32_t get_entry_index(const tn_hash_table *table, const tn_batch *batch, size_t i) {
    return ((const uint32_t *)batch->codes)[i] &
           (uint32_t)tn_make_low_mask(32 - table->shared_bits);
}

TN_INLINE size_t insert_direct(tn_hash_table table, tn_batch batch, uint32_t *restrict matches) {
    size_t duplicate_count = 0;
    for (size_t i = 0; i < batch.row_count; i++) {
        if (i % 8 == 0) tn_prefetch_next(&batch, i, 4);
        uint32_t entry = get_entry_index(&table, &batch, i);
        if (table.layout == TN_BITMAP) {
            table.words[entry / 32] |= 1U << entry % 32;
            continue;
        }
        if (table.words[entry] == TENON_NO_ROW)
            table.words[entry] = batch.rows[i];
        else
            duplicate_count++;
        matches[i] = table.words[entry];
    }
    return duplicate_count;
}

TN_INLINE void gather_words(const uint32_t *words, const uint32_t *indices, const tn_batch *batch,
                            uint32_t *restrict out, bool prefetch, size_t width) {
    size_t prefetch_count = prefetch ? batch->row_count : 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < prefetch_count; i++) prefetch_l2(words + indices[i]);
    size_t i = 0;
    for (; i + 8 <= batch->row_count; i += 8) {
        tn_prefetch_next(batch, i, width);
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++) out[i + j] = words[indices[i + j]];
    }
    for (; i < batch->row_count; i++) out[i] = words[indices[i]];
}

TN_INLINE void lookup_direct(tn_hash_table table, tn_batch batch, uint32_t *restrict matches) {
    uint32_t indices[TN_BATCH_ROWS];
    unsigned shift = table.layout == TN_BITMAP ? 5 : 0;
    for (size_t i = 0; i < batch.row_count; i++)
        indices[i] = get_entry_index(&table, &batch, i) >> shift;
    gather_words(table.words, indices, &batch, matches, table.prefetch, 4);
    for (size_t i = 0; shift && i < batch.row_count; i++)
        matches[i] = (matches[i] >> get_entry_index(&table, &batch, i) % 32 & 1) - 1;
}

/* Sets bit i of the result if key i is in the bitmap, for up to 8 keys. */
TN_INLINE unsigned test_keys(const tn_key_bitmap *bitmap, const void *keys, size_t key_count,
                             size_t width) {
#ifdef TN_HAS_VECTOR_BITMAP_TEST
    if (key_count == 8) return test_key_vector(bitmap, keys, width);
#endif
    unsigned mask = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < key_count; i++) {
        uint64_t index =
            min_code(tn_load_code(keys, i, width) - bitmap->base, bitmap->limit, width);
        mask |= (bitmap->words[index / 32] >> index % 32 & 1) << i;
    }
    return mask;
}

/* One fused loop keeps prefetches in flight throughout, which separate passes would not. */
TN_INLINE void test_bitmap_loop(tn_key_bitmap bitmap, tn_batch batch, uint8_t *restrict masks,
                                size_t width) {
    size_t i = 0;
    for (; i + 8 <= batch.row_count; i += 8) {
        __builtin_prefetch(tn_offset_pointer(batch.next_codes, i, width));
        masks[i / 8] =
            (uint8_t)test_keys(&bitmap, tn_offset_pointer(batch.codes, i, width), 8, width);
    }
    if (i < batch.row_count)
        masks[i / 8] = (uint8_t)test_keys(&bitmap, tn_offset_pointer(batch.codes, i, width),
                                          batch.row_count % 8, width);
}
