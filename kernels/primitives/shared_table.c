/* Builds a shared table optimistically, and rebuilds it on a duplicate key or a full region. */
#include "primitives/shared_table.h"

#include "primitives/bloom_filter.h"
#include "primitives/hash_table.h"

typedef struct table_builder {
    tn_job *job;
    tn_hash_table table;
    tn_cursor source;         /* the source of a table with one region */
    tn_partitions partitions; /* the sources of a table with several */
    size_t region_count;
    bool keeps_duplicates;
    tn_run_layout *layouts; /* by region; nullptr while values are row numbers */
    tn_buffer *scratch;     /* by thread */
    _Atomic(tn_index_status) status;
} table_builder;

static tn_cursor open_region_cursor(const table_builder *builder, size_t region) {
    return builder->partitions.list ? tn_open_partition_cursor(&builder->partitions, region)
                                    : builder->source;
}

static bool needs_runs(const table_builder *builder) {
    return builder->keeps_duplicates && !builder->layouts;
}

static void fill_region(void *state, tn_worker *worker, size_t task) {
    table_builder *builder = state;
    tn_index_status worst = builder->status;
    if (worst == TN_REGION_FULL || (worst == TN_KEYS_DUPLICATED && needs_runs(builder))) return;
    tn_region region = {&builder->table, task, open_region_cursor(builder, task)};
    tn_index_status status =
        builder->layouts ? tn_index_runs(builder->job, region, &builder->scratch[worker->index],
                                         &builder->layouts[task])
                         : tn_index_rows(builder->job, region, builder->keeps_duplicates);
    tn_count_written_bytes(
        tn_get_table_bytes(builder->table.layout, builder->table.region_entry_count));
    while (status > worst && !atomic_compare_exchange_weak(&builder->status, &worst, status)) {
    }
}

static bool allocate_runs(table_builder *builder) {
    tn_job *job = builder->job;
    size_t bytes = (builder->source.span.count + TN_PADDING_ELEMENTS) * sizeof(uint32_t), first = 0;
    uint32_t *rows = tn_allocate_scratch(job, bytes);
    uint32_t *run_lengths = tn_allocate_scratch(job, bytes);
    builder->layouts = tn_allocate_scratch(job, builder->region_count * sizeof *builder->layouts);
    builder->scratch = tn_allocate_zeroed(job, job->thread_count * sizeof *builder->scratch);
    if (!rows || !run_lengths || !builder->layouts || !builder->scratch) return false;
    for (size_t region = 0; region < builder->region_count; region++) {
        builder->layouts[region] = (tn_run_layout){rows, run_lengths, first, 0};
        first += open_region_cursor(builder, region).span.count;
    }
    return true;
}

static bool allocate_entries(table_builder *builder, size_t region_entries) {
    tn_table_layout layout = builder->table.layout;
    size_t count = region_entries * builder->region_count;
    if (layout == TN_BUCKETS && count > UINT32_MAX)
        return tn_fail(builder->job, TENON_ERROR_MEMORY,
                       "a hash table of %zu buckets would exceed 256 GiB", count);
    tn_free(builder->table.words);
    builder->table =
        tn_make_table(tn_allocate_scratch(builder->job, tn_get_table_bytes(layout, count)), layout,
                      builder->region_count, region_entries);
    return builder->table.words;
}

/* First assumes unique keys and uniform regions, and retries if either assumption fails. */
static bool fill_table(table_builder *builder, tn_table_size size, unsigned bits) {
    size_t valid_rows = 0;
    for (size_t region = 0; region < builder->region_count; region++)
        valid_rows += open_region_cursor(builder, region).span.count;
    size_t region_entries = tn_get_region_entry_count(size, bits, valid_rows >> bits);
    if (size.layout != TN_BUCKETS)
        builder->region_count = tn_ceil_divide(size.entry_count, region_entries);
    for (bool is_allocated = allocate_entries(builder, region_entries); is_allocated;) {
        builder->status = TN_KEYS_UNIQUE;
        if (!tn_run_tasks(builder->job, TENON_PHASE_BUILD, builder->region_count, fill_region,
                          builder))
            return false;
        if (builder->status == TN_REGION_FULL)
            is_allocated = allocate_entries(builder, 2 * builder->table.region_entry_count);
        else if (builder->status == TN_KEYS_DUPLICATED && needs_runs(builder))
            is_allocated = allocate_runs(builder);
        else
            return true;
    }
    return false;
}

/* Regions fit in L2, each thread gets several, and no two share a cache line. */
static unsigned choose_region_bits(const tn_job *job, const tn_key_column *keys,
                                   tn_table_size size) {
    if (keys->row_count <= TN_MORSEL_ROWS) return 0;
    unsigned bits =
        (unsigned)tn_max(tn_get_region_bits(size, job->context->cache_share.l2_bytes / 4),
                         tn_get_load_balancing_bits(job, keys->row_count, 4));
    return (unsigned)tn_min(tn_min(bits, tn_get_region_bits(size, 2 * TN_CACHE_LINE_BYTES)),
                            tn_get_max_bits_per_pass(job, size.code_bytes));
}

size_t tn_estimate_shared_table_bytes(const tn_job *job, const tn_key_column *keys,
                                      size_t valid_row_count, tn_table_options options) {
    tn_table_size size = tn_get_table_size(keys, options.transform, options.is_membership_only);
    unsigned bits = choose_region_bits(job, keys, size);
    size_t entry_count =
        tn_get_region_entry_count(size, 0, bits ? valid_row_count : keys->row_count);
    size_t bytes = tn_get_table_bytes(size.layout, entry_count);
    if (options.keeps_duplicates) bytes += 2 * keys->row_count * sizeof(uint32_t);
    bytes += bytes / 8; /* size classes, and the threads' buffers */
    if (!bits) return bytes;
    tn_partitioner partitioner = tn_make_radix_partitioner(size.unused_bits, bits);
    return bytes + tn_estimate_partition_bytes(job, &partitioner, keys->row_count, valid_row_count,
                                               size.code_bytes);
}

bool tn_build_shared_table(tn_job *job, const tn_key_column *keys, tn_table_options options,
                           tn_shared_table *out) {
    tn_key_transform transform = options.transform;
    tn_table_size size = tn_get_table_size(keys, transform, options.is_membership_only);
    unsigned bits = choose_region_bits(job, keys, size);
    *out = (tn_shared_table){.transform = transform,
                             .partitioner = tn_make_radix_partitioner(size.unused_bits, bits)};
    tn_cursor source = tn_open_full_scan(keys, transform);
    table_builder builder = {job, .table.layout = size.layout, .source = source,
                             .region_count = out->partitioner.range_count,
                             .keeps_duplicates = options.keeps_duplicates};
    if (bits && !tn_partition_rows(job, source, &out->partitioner, nullptr, &builder.partitions))
        return false;
    if (!fill_table(&builder, size, bits)) return false;
    size_t bytes = tn_get_table_bytes(size.layout, builder.table.entry_count);
    if (bits && options.probe && bytes > 2 * tenon_cache_sizes().l2) {
        tn_cursor probe = tn_open_full_scan(options.probe, transform);
        if (!tn_build_bloom_filter_if_selective(job, &builder.partitions, &out->partitioner, probe,
                                                &out->filter))
            return false;
    }

    tn_partitions_free(job, &builder.partitions);
    for (unsigned i = 0; builder.scratch && i < job->thread_count; i++)
        tn_free(builder.scratch[i].data);
    out->table = builder.table;
    out->table.prefetch = bytes > tenon_cache_sizes().l2;
    out->build.row_count = source.span.count;
    out->bytes = bytes + out->filter.bytes;
    if (!builder.layouts) return true;
    out->bytes += 2 * source.span.count * sizeof(uint32_t);
    const tn_run_layout *last = &builder.layouts[builder.region_count - 1];
    out->build = (tn_build_rows){.row_count = last->first + last->count, .rows = last->rows};
    if (builder.status == TN_KEYS_DUPLICATED) out->build.run_lengths = last->run_lengths;
    return true;
}
