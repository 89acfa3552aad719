/* Loops that fill and probe the buckets of layout/hash_table.h. */

/* Sets indices[i] to the first bucket of code i, and starts to prefetch. */
TN_INLINE void locate_buckets(const tn_hash_table *table, const tn_batch *batch,
                              uint32_t *restrict indices, size_t width) {
    tn_scale scale = {.shift = table->shared_bits, .range = (uint32_t)table->entry_count};
    scale_unclamped(batch->codes, batch->row_count, scale, indices, width);
    if (!table->prefetch) return;
    memset(indices + batch->row_count, 0, PREFETCH_DISTANCE * sizeof *indices);
    for (size_t i = 0; i < tn_min(batch->row_count, PREFETCH_DISTANCE); i++)
        prefetch_l2(table->buckets + indices[i]);
}

TN_INLINE uint32_t get_next_bucket(const tn_hash_table *table, size_t index) {
    uint32_t next = (uint32_t)index + 1, region_size = (uint32_t)table->region_entry_count;
    return next % region_size ? next : next - region_size;
}

/* Returns the code's value, or the bucket's link if the code is absent. */
TN_INLINE uint32_t probe_bucket(tn_bucket *bucket, uint64_t code, size_t width) {
    size_t slot = find_first_equal(bucket, code, tn_get_bucket_capacity(width), width);
    return tn_get_bucket_values(bucket, width)[slot];
}

/* The free slot comes from `bucket_sizes`, not from the bucket: a store whose address depends on
 * a cache miss stalls the loads after it. */
TN_INLINE void append_code(const tn_hash_table *table, size_t index, uint64_t code, uint32_t value,
                           size_t width) {
    size_t slot = table->bucket_sizes[index]++;
    tn_store_code(table->buckets + index, slot, width, code);
    tn_get_bucket_values(table->buckets + index, width)[slot] = value;
}

/* Inserts a new code and returns 0, or sets *value to an existing code's value and returns 1.
 * Returns SIZE_MAX if the region is full. */
TN_INLINE size_t insert_code(const tn_hash_table *table, size_t first_bucket, uint64_t code,
                             uint32_t *value, size_t width) {
    const unsigned capacity = tn_get_bucket_capacity(width);
    size_t index = first_bucket;
    do {
        tn_bucket *bucket = table->buckets + index;
        size_t slot = find_first_equal(bucket, code, capacity, width);
        if (slot < table->bucket_sizes[index]) {
            *value = tn_get_bucket_values(bucket, width)[slot];
            return 1;
        }
        if (table->bucket_sizes[index] < capacity) {
            append_code(table, index, code, *value, width);
            return 0;
        }
        bucket->words[TN_BUCKET_LINK_WORD] = TN_BUCKET_OVERFLOW;
    } while ((index = get_next_bucket(table, index)) != first_bucket);
    return SIZE_MAX;
}

/* The fast path: inserts the code if it is new and its first bucket has a free slot. */
TN_INLINE bool try_insert_first_bucket(const tn_hash_table *table, const tn_batch *batch,
                                       const uint32_t *indices, size_t i, size_t width) {
    const unsigned capacity = tn_get_bucket_capacity(width);
    uint64_t code = tn_load_code(batch->codes, i, width);
    if (TN_UNLIKELY(table->bucket_sizes[indices[i]] == capacity ||
                    get_equal_mask(table->buckets + indices[i], code, capacity, width) &
                        tn_make_low_mask(capacity)))
        return false;
    append_code(table, indices[i], code, batch->rows[i], width);
    return true;
}

/* Lists the codes that need the slow path in `deferred`, and returns their number. */
TN_INLINE size_t insert_first_buckets(const tn_hash_table *table, const tn_batch *batch,
                                      const uint32_t *indices, uint32_t *restrict deferred,
                                      bool prefetch, size_t width) {
    size_t count = 0, i = 0;
    for (; i + 8 <= batch->row_count; i += 8) {
        tn_prefetch_next(batch, i, width);
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++) {
            if (prefetch) prefetch_l2(table->buckets + indices[i + j + PREFETCH_DISTANCE]);
            if (!try_insert_first_bucket(table, batch, indices, i + j, width))
                deferred[count++] = (uint32_t)(i + j);
        }
    }
    for (; i < batch->row_count; i++) deferred[count++] = (uint32_t)i;
    return count;
}

TN_INLINE size_t insert_loop(tn_hash_table table, tn_batch batch, uint32_t *matches, size_t width) {
    uint32_t indices[TN_BATCH_ROWS + PREFETCH_DISTANCE], deferred[TN_BATCH_ROWS];
    locate_buckets(&table, &batch, indices, width);
    size_t count = table.prefetch
                       ? insert_first_buckets(&table, &batch, indices, deferred, true, width)
                       : insert_first_buckets(&table, &batch, indices, deferred, false, width);
    memcpy(matches, batch.rows, batch.row_count * sizeof *matches);
    size_t duplicate_count = 0;
    for (const uint32_t *i = deferred; i < deferred + count; i++) {
        size_t duplicate = insert_code(&table, indices[*i], tn_load_code(batch.codes, *i, width),
                                       matches + *i, width);
        if (duplicate == SIZE_MAX) return SIZE_MAX;
        duplicate_count += duplicate;
    }
    return duplicate_count;
}

TN_INLINE void probe_first_buckets(tn_bucket *buckets, const tn_batch *batch,
                                   const uint32_t *indices, uint32_t *restrict matches,
                                   bool prefetch, size_t width) {
    size_t i = 0;
    for (; i + 8 <= batch->row_count; i += 8) {
        tn_prefetch_next(batch, i, width);
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++) {
            if (prefetch) prefetch_l2(buckets + indices[i + j + PREFETCH_DISTANCE]);
            matches[i + j] = probe_bucket(buckets + indices[i + j],
                                          tn_load_code(batch->codes, i + j, width), width);
        }
    }
    for (; i < batch->row_count; i++)
        matches[i] =
            probe_bucket(buckets + indices[i], tn_load_code(batch->codes, i, width), width);
}

/* Continues the probes that read TN_BUCKET_OVERFLOW, in lockstep and without branches. */
TN_INLINE void probe_overflow_buckets(const tn_hash_table *table, const tn_batch *batch,
                                      uint32_t *current, uint32_t *matches, size_t width) {
    uint32_t pending[TN_PADDED_BATCH_ROWS], results[TN_BATCH_ROWS];
    size_t count =
        select_equal(tn_batch_indices, matches, batch->row_count, TN_BUCKET_OVERFLOW, pending);
    for (; count > 0; count = select_equal(pending, results, count, TN_BUCKET_OVERFLOW, pending)) {
        for (size_t p = 0; p < count; p++) {
            current[pending[p]] = get_next_bucket(table, current[pending[p]]);
            __builtin_prefetch(table->buckets + current[pending[p]]);
        }
        for (size_t p = 0; p < count; p++) {
            uint32_t i = pending[p];
            matches[i] = results[p] = probe_bucket(table->buckets + current[i],
                                                   tn_load_code(batch->codes, i, width), width);
        }
    }
}

TN_INLINE void lookup_loop(tn_hash_table table, tn_batch batch, uint32_t *matches, size_t width) {
    uint32_t indices[TN_BATCH_ROWS + PREFETCH_DISTANCE];
    locate_buckets(&table, &batch, indices, width);
    if (table.prefetch)
        probe_first_buckets(table.buckets, &batch, indices, matches, true, width);
    else
        probe_first_buckets(table.buckets, &batch, indices, matches, false, width);
    probe_overflow_buckets(&table, &batch, indices, matches, width);
}
