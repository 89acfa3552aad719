/* Builds one table region. Rows with duplicate keys are grouped into runs by a counting sort. */
#include "primitives/hash_table.h"

tn_table_size tn_get_table_size(const tn_key_column *keys, tn_key_transform transform,
                                bool presence_only) {
    if (transform.kind != TN_TRANSFORM_OFFSET)
        return (tn_table_size){TN_BUCKETS, keys->key_bytes,
                               tn_get_bucket_count(keys->row_count, keys->key_bytes), 0};
    size_t entry_count = (size_t)transform.limit + 1;
    return (tn_table_size){presence_only ? TN_BITMAP : TN_ARRAY, sizeof transform.limit,
                           entry_count, 32 - tn_ceil_log2(entry_count)};
}

size_t tn_get_table_bytes(tn_table_layout layout, size_t entry_count) {
    if (layout == TN_BUCKETS) return entry_count * (sizeof(tn_bucket) + 1);
    return (layout == TN_ARRAY ? entry_count : tn_ceil_divide(entry_count, 32)) * sizeof(uint32_t);
}

size_t tn_get_region_entry_count(tn_table_size size, unsigned bits, size_t row_count) {
    if (size.layout == TN_BUCKETS) return tn_get_bucket_count(row_count, size.code_bytes);
    return bits ? (size_t)1 << (32 - size.unused_bits - bits) : size.entry_count;
}

unsigned tn_get_region_bits(tn_table_size size, size_t bytes) {
    return tn_ceil_log2(tn_ceil_divide(tn_get_table_bytes(size.layout, size.entry_count), bytes));
}

tn_hash_table tn_make_table(void *memory, tn_table_layout layout, size_t region_count,
                            size_t region_entries) {
    bool prefetch = tn_get_table_bytes(layout, region_entries) > tenon_cache_sizes().l2 / 2;
    tn_hash_table table = {layout, {memory}, .prefetch = prefetch};
    table.entry_count = region_count * region_entries;
    table.region_entry_count = region_entries;
    if (memory && layout == TN_BUCKETS)
        table.bucket_sizes = (uint8_t *)(table.buckets + table.entry_count);
    return table;
}

static void clear_region(const tn_hash_table *table, size_t region) {
    size_t entry_count = table->region_entry_count,
           bytes = table->layout == TN_BUCKETS ? entry_count * sizeof(tn_bucket)
                                               : tn_get_table_bytes(table->layout, entry_count);
    assert((region + 1) * entry_count <= table->entry_count);
    memset((char *)table->words + region * bytes, table->layout == TN_BITMAP ? 0 : 0xFF, bytes);
    if (table->bucket_sizes) memset(table->bucket_sizes + region * entry_count, 0, entry_count);
}

bool tn_allocate_buckets(tn_job *job, size_t bucket_count, tn_hash_table *out) {
    void *memory = tn_allocate_scratch(job, tn_get_table_bytes(TN_BUCKETS, bucket_count));
    *out = tn_make_table(memory, TN_BUCKETS, 1, bucket_count);
    if (memory) clear_region(out, 0);
    return memory;
}

/* One access per code: the few that continue in another bucket are not counted. */
static void count_accesses(const tn_hash_table *table, size_t entry_count, tn_sharing sharing,
                           const tn_batch *batch) {
    if (table->layout == TN_BUCKETS)
        tn_count_random_accesses(batch->row_count, entry_count * sizeof(tn_bucket), sharing);
    else
        tn_count_indexed_accesses(batch->codes, batch->row_count,
                                  table->layout == TN_ARRAY ? 32 : 1, entry_count, sharing);
}

void tn_look_up_batch(const tn_code_loops *loops, const tn_hash_table *table, tn_sharing sharing,
                      const tn_batch *batch, uint32_t *matches) {
    loops->lookup(table, batch, matches);
    count_accesses(table, table->entry_count, sharing, batch);
}

static size_t insert_batch(const tn_code_loops *loops, const tn_hash_table *table,
                           const tn_batch *batch, uint32_t *matches) {
    count_accesses(table, table->region_entry_count, TN_PRIVATE, batch);
    return loops->insert(table, batch, matches);
}

tn_index_status tn_index_rows(tn_job *job, tn_region region, bool need_all_rows) {
    const tn_code_loops *loops = tn_get_loops(job->simd, region.source.code_bytes);
    tn_batch_buffer buffer;
    uint32_t matches[TN_BATCH_ROWS];
    tn_index_status status = TN_KEYS_UNIQUE;
    clear_region(region.table, region.index);
    for (tn_batch batch; tn_cursor_next(&region.source, job->simd, &buffer, &batch);) {
        size_t duplicates = insert_batch(loops, region.table, &batch, matches);
        if (duplicates == SIZE_MAX || !tn_should_continue_reading(job, &region.source, &batch))
            return TN_REGION_FULL;
        if (duplicates > 0) status = TN_KEYS_DUPLICATED;
        if (duplicates > 0 && need_all_rows) break;
    }
    return status;
}

/* Lists the rows in input order, and maps each key to the position of its first occurrence. */
static tn_index_status find_first_occurrences(tn_job *job, tn_region region, tn_run_layout *layout,
                                              uint32_t *first_positions) {
    const tn_code_loops *loops = tn_get_loops(job->simd, region.source.code_bytes);
    tn_batch_buffer buffer;
    uint32_t positions[TN_PADDED_BATCH_ROWS];
    tn_index_status status = TN_KEYS_UNIQUE;
    [[maybe_unused]] size_t row_count = region.source.span.count;
    layout->count = 0;
    for (tn_batch batch; tn_cursor_next(&region.source, job->simd, &buffer, &batch);) {
        size_t position = layout->first + layout->count;
        assert(layout->count + batch.row_count <= row_count);
        memcpy(layout->rows + position, batch.rows, batch.row_count * sizeof *batch.rows);
        job->simd->fill_sequence((uint32_t)position, batch.row_count, positions);
        batch.rows = positions;
        size_t duplicates =
            insert_batch(loops, region.table, &batch, first_positions + layout->count);
        if (duplicates == SIZE_MAX || !tn_should_continue_reading(job, &region.source, &batch))
            return TN_REGION_FULL;
        if (duplicates > 0) status = TN_KEYS_DUPLICATED;
        layout->count += batch.row_count;
    }
    return status;
}

static void map_keys_to_runs(const tn_region *region, const uint32_t *starts, size_t first) {
    const tn_hash_table *table = region->table;
    size_t entry = region->index * table->region_entry_count;
    for (size_t end = entry + table->region_entry_count; entry < end; entry++) {
        bool is_array = table->layout == TN_ARRAY;
        uint32_t *values =
            is_array ? table->words + entry
                     : tn_get_bucket_values(table->buckets + entry, region->source.code_bytes);
        size_t count = is_array ? *values != TENON_NO_ROW : table->bucket_sizes[entry];
        for (size_t slot = 0; slot < count; slot++) values[slot] = starts[values[slot] - first];
    }
}

/* Sorts the rows by their key's first occurrence, with a counting sort. */
static void group_rows(const tn_region *region, const tn_run_layout *layout, uint32_t *scratch) {
    size_t first = layout->first, count = layout->count;
    uint32_t *first_positions = scratch, *next = scratch + count, *ungrouped = scratch + 2 * count;
    memcpy(ungrouped, layout->rows + first, count * sizeof *ungrouped);
    memset(next, 0, count * sizeof *next);
    for (size_t i = 0; i < count; i++) next[first_positions[i] - first]++;
    for (size_t i = 0, start = first; start < first + count; i++) {
        uint32_t length = layout->run_lengths[start] = next[i];
        next[i] = (uint32_t)start;
        start += length;
    }
    map_keys_to_runs(region, next, first);
    for (size_t i = 0; i < count; i++)
        layout->rows[next[first_positions[i] - first]++] = ungrouped[i];
}

tn_index_status tn_index_runs(tn_job *job, tn_region region, tn_buffer *scratch,
                              tn_run_layout *layout) {
    uint32_t *memory =
        tn_buffer_reserve(job, scratch, 3 * region.source.span.count * sizeof *memory);
    if (!memory) return TN_REGION_FULL;
    clear_region(region.table, region.index);
    tn_index_status status = find_first_occurrences(job, region, layout, memory);
    if (status == TN_KEYS_DUPLICATED) group_rows(&region, layout, memory);
    if (status == TN_KEYS_UNIQUE)
        for (size_t i = 0; i < layout->count; i++) layout->run_lengths[layout->first + i] = 1;
    return status;
}
