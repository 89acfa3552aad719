/* The merge loop of the sort-merge join. */

/* A window slides over `build`, and each probe code is compared with the whole window at once.
 * The unpredictable branch therefore runs once per window, not once per code. */
TN_INLINE size_t merge_loop(const void *build, size_t build_count, size_t from, tn_batch batch,
                            uint32_t *restrict matches, size_t width) {
    const void *probe = batch.codes;
    size_t count = batch.row_count;
    const unsigned window = TN_LANES > 1 ? 8 : 4;
    uint64_t last = tn_load_code(build, build_count - 1, width);
    for (; count > 0 && tn_load_code(probe, count - 1, width) > last; count--)
        matches[count - 1] = TENON_NO_ROW;
    size_t i = 0;
#if TN_LANES == 16
    /* With AVX-512, 16 probe codes are searched at once, which removes that branch too. */
    while (i + 16 <= count) {
        while (TN_UNLIKELY(tn_load_code(build, from + 15, width) < tn_load_code(probe, i, width)))
            from += 16;
        tn_prefetch_next(&batch, i, width);
        tn_prefetch_next(&batch, i + 8, width);
        size_t merged_count =
            search_window(build, from, tn_offset_pointer(probe, i, width), matches + i, width);
        i += merged_count;
        from += 16 - merged_count / 16 * 16;
    }
#endif
    for (; i < count; i++) {
        if (i % 8 == 0) tn_prefetch_next(&batch, i, width);
        uint64_t code = tn_load_code(probe, i, width);
        while (tn_load_code(build, from + window - 1, width) < code) from += window;
        size_t lane = find_first_equal(tn_offset_pointer(build, from, width), code, window, width);
        matches[i] = (uint32_t)(from + lane) | -(uint32_t)(lane / window);
    }
    return from;
}
