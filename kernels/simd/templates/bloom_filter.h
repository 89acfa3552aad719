/* Loops that fill and probe the Bloom filter of layout/bloom_filter.h. */

/* Computes each code's word index and its mask of 3 bits. */
TN_INLINE void locate_filter_bits(const tn_bloom_filter *filter, const tn_batch *batch,
                                  const uint32_t *partitions, uint32_t *restrict indices,
                                  uint32_t *restrict masks, size_t width) {
    uint32_t mixed[TN_BATCH_ROWS], words = filter->words_per_partition;
    for (size_t i = 0; i < batch->row_count; i++) {
        uint64_t code = tn_load_code(batch->codes, i, width);
        uint32_t folded = ((uint32_t)code ^ (uint32_t)(code >> 32)) * 0x9E3779B1U;
        mixed[i] = (folded ^ folded >> 15) * 0x85EBCA6BU;
        masks[i] = 1U << (folded >> 27) | 1U << (folded >> 22 & 31) | 1U << (folded >> 17 & 31);
    }
    scale_unclamped(mixed, batch->row_count, (tn_scale){.range = words}, indices, 4);
    for (size_t i = 0; partitions && i < batch->row_count; i++) indices[i] += partitions[i] * words;
}

TN_INLINE void add_to_filter_loop(tn_bloom_filter filter, tn_batch batch, size_t width) {
    uint32_t indices[TN_BATCH_ROWS], masks[TN_BATCH_ROWS];
    locate_filter_bits(&filter, &batch, nullptr, indices, masks, width);
    for (size_t i = 0; i < batch.row_count; i++) {
        if (i % 8 == 0) tn_prefetch_next(&batch, i, width);
        filter.words[indices[i]] |= masks[i];
    }
}

TN_INLINE void probe_filter_loop(tn_bloom_filter filter, tn_batch batch, const uint32_t *partitions,
                                 uint32_t *restrict matches, size_t width) {
    uint32_t indices[TN_BATCH_ROWS], masks[TN_BATCH_ROWS];
    locate_filter_bits(&filter, &batch, partitions, indices, masks, width);
    gather_words(filter.words, indices, &batch, matches, filter.prefetch, width);
    for (uint32_t i = 0; i < batch.row_count; i++)
        matches[i] = masks[i] & ~matches[i] ? TENON_NO_ROW : i;
}
