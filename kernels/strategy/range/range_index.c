/* Builds the range index: sorts by (key, code), finds the groups, and fills the directory. */
#include "strategy/range/range_index.h"

#include "primitives/hash_table.h"
#include "primitives/range_partition.h"
#include "primitives/sort.h"

constexpr size_t SAMPLE_SIZE = 512;

typedef struct index_builder {
    tn_job *job;
    tn_range_index *index;
    const tn_key_column *keys;
    uint64_t *codes;  /* by row */
    tn_tuples sorted; /* by position: codes, or sort keys if there is an equality key */
    uint32_t *groups; /* by position */
    size_t task_size; /* in positions */

    /* A sort key is a 32-bit key id, above `order_bits` bits that order the rows of that key. */
    uint64_t *sort_keys; /* by row */
    unsigned order_bits;
    tn_shared_table key_ids; /* maps a 64-bit key to one of its rows, as its id */
    size_t *task_offsets;    /* by task: the number of groups that start before it */
    void *group_keys;
} index_builder;

static bool run_ranges(index_builder *builder, size_t count, tn_range_task *run) {
    return tn_parallel_for(builder->job, TENON_PHASE_BUILD, count, builder->task_size, run,
                           builder);
}

static bool sort_rows(index_builder *builder, const uint64_t *codes) {
    tn_key_chunk chunk = {codes, {0, builder->keys->row_count}};
    tn_key_column column = tn_wrap_chunk(&chunk, sizeof *codes, builder->keys->validity);
    tn_free(builder->sorted.codes);
    return tn_sort_column(builder->job, &column, &builder->sorted);
}

static void write_ranks(void *state, tn_worker *, tn_span span) {
    const index_builder *builder = state;
    for (size_t i = span.first; i < span.first + span.count; i++)
        builder->sort_keys[builder->sorted.rows[i]] = i;
}

static void write_sort_keys(void *state, tn_worker *worker, tn_span span) {
    const index_builder *builder = state;
    const tn_ordering *order = &builder->index->order;
    const tn_simd *simd = worker->job->simd;
    tn_cursor cursor = tn_open_column_cursor(builder->keys, builder->key_ids.transform, span);
    tn_batch_buffer buffer;
    uint32_t matches[TN_PADDED_BATCH_ROWS];
    for (tn_batch batch; tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        if (cursor.code_bytes == 8)
            tn_look_up_batch(&simd->u64, &builder->key_ids.table, TN_SHARED, &batch, matches);
        tn_count_read_bytes(batch.row_count * sizeof *builder->codes);
        tn_count_written_bytes(batch.row_count * sizeof *builder->sort_keys);
        const void *key_ids = cursor.code_bytes == 8 ? matches : batch.codes;
        for (size_t i = 0; i < batch.row_count; i++) {
            uint32_t row = batch.rows[i];
            builder->sort_keys[row] = tn_load_code(key_ids, i, 4) << builder->order_bits |
                                      (order->code_bytes == 4 ? builder->codes[row] - order->low
                                                              : builder->sort_keys[row]);
        }
    }
}

/* A single sort by composite key is parallel regardless of key skew. 64-bit codes do not fit in
 * a sort key, so they are first replaced by their ranks. */
static bool sort_by_key(index_builder *builder) {
    const tn_ordering *order = &builder->index->order;
    size_t row_count = builder->keys->row_count;
    builder->sort_keys = tn_allocate_scratch(builder->job, row_count * sizeof *builder->sort_keys);
    builder->order_bits = tn_ceil_log2(order->code_bytes == 4 ? order->span + 1 : row_count);
    if (order->code_bytes == 8 && !(sort_rows(builder, builder->codes) &&
                                    run_ranges(builder, builder->sorted.count, write_ranks)))
        return false;
    tn_table_options options = {.transform = tn_make_hash_transform(builder->job)};
    if (builder->keys->key_bytes == 8 &&
        !tn_build_shared_table(builder->job, builder->keys, options, &builder->key_ids))
        return false;
    if (!run_ranges(builder, row_count, write_sort_keys)) return false;
    tn_free(builder->key_ids.table.buckets);
    bool ok = sort_rows(builder, builder->sort_keys);
    tn_free(builder->sort_keys);
    return ok;
}

static bool starts_group(const index_builder *builder, size_t position) {
    const uint64_t *sort_keys = builder->sorted.codes;
    return position == 0 || (sort_keys[position] ^ sort_keys[position - 1]) >> builder->order_bits;
}

static void count_groups(void *state, tn_worker *, tn_span span) {
    const index_builder *builder = state;
    tn_count_read_bytes(span.count * sizeof(uint64_t));
    size_t count = 0;
    for (size_t i = span.first; i < span.first + span.count; i++) count += starts_group(builder, i);
    builder->task_offsets[span.first / builder->task_size + 1] = count;
}

static void list_groups(void *state, tn_worker *, tn_span span) {
    const index_builder *builder = state;
    size_t next = builder->task_offsets[span.first / builder->task_size],
           key_bytes = builder->keys->key_bytes;
    tn_count_read_bytes(span.count * sizeof(uint64_t));
    tn_count_written_bytes(span.count * sizeof *builder->groups);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        if (starts_group(builder, i)) {
            uint64_t key_id = tn_load_code(builder->sorted.codes, i, 8) >> builder->order_bits;
            tn_store_code(builder->group_keys, next, key_bytes,
                          key_bytes == 4 ? key_id : tn_load_key(builder->keys, key_id));
            builder->index->group_starts[next++] = (uint32_t)i;
        }
        builder->groups[i] = (uint32_t)next - 1;
    }
}

/* The table holds only distinct keys, so that it fits in the cache when groups are large. */
static bool index_groups(index_builder *builder, size_t *count) {
    tn_job *job = builder->job;
    size_t row_count = builder->sorted.count,
           task_count = tn_ceil_divide(row_count, builder->task_size);
    builder->task_offsets =
        tn_allocate_zeroed(job, (task_count + 1) * sizeof *builder->task_offsets);
    if (!run_ranges(builder, row_count, count_groups)) return false;
    for (size_t i = 0; i < task_count; i++)
        builder->task_offsets[i + 1] += builder->task_offsets[i];
    *count = builder->task_offsets[task_count];
    builder->group_keys = tn_allocate_scratch(job, *count * builder->keys->key_bytes);
    builder->index->group_starts = tn_allocate_scratch(job, (*count + 1) * sizeof(uint32_t));
    tn_key_chunk chunk = {builder->group_keys, {0, *count}};
    tn_key_column distinct = tn_wrap_chunk(&chunk, builder->keys->key_bytes, nullptr);
    tn_table_options options = {.transform = tn_make_hash_transform(job)};
    bool ok = run_ranges(builder, row_count, list_groups) &&
              tn_build_shared_table(job, &distinct, options, &builder->index->groups);
    tn_free(builder->group_keys);
    tn_free(builder->task_offsets);
    return ok;
}

static void gather_codes(void *state, tn_worker *, tn_span span) {
    const index_builder *builder = state;
    const tn_ordering order = builder->index->order;
    tn_count_code_gather(builder->sorted.rows + span.first, span.count, builder->sorted.count,
                         order.code_bytes);
    for (size_t i = span.first; i < span.first + span.count; i++)
        tn_store_code(builder->index->sorted, i, order.code_bytes,
                      builder->codes[builder->sorted.rows[i]] - order.low);
    if (!builder->keys->key_bytes)
        memset(builder->groups + span.first, 0, span.count * sizeof *builder->groups);
}

static size_t get_cell(const index_builder *builder, size_t position) {
    const tn_range_index *index = builder->index;
    const uint32_t *group = index->group_starts + builder->groups[position];
    uint64_t code = tn_clamp(tn_load_code(index->sorted, position, index->order.code_bytes),
                             index->scale.low, index->scale.high);
    return tn_interpolate_cell(group[0], group[1],
                               tn_scale_code(code, &index->scale, index->order.code_bytes));
}

static size_t get_directory_size(const index_builder *builder) {
    return builder->sorted.count / TN_CELL_SIZE + 2;
}

static void fill_directory(void *state, tn_worker *, tn_span span) {
    const index_builder *builder = state;
    uint32_t *directory = builder->index->directory;
    size_t next = span.first ? get_cell(builder, span.first - 1) + 1 : 0,
           end = span.first + span.count;
    tn_count_read_bytes(span.count * (builder->index->order.code_bytes + sizeof *builder->groups));
    for (size_t i = span.first; i < end; i++)
        for (size_t cell = get_cell(builder, i); next <= cell; next++)
            directory[next] = (uint32_t)i;
    while (end == builder->sorted.count && next < get_directory_size(builder))
        directory[next++] = (uint32_t)end;
}

/* The scale is trimmed at both ends, so that outliers do not map all other codes to one cell. */
static bool build_directory(index_builder *builder) {
    tn_range_index *index = builder->index;
    tn_key_chunk chunk = {builder->codes, {0, builder->keys->row_count}};
    tn_key_column column = tn_wrap_chunk(&chunk, sizeof *builder->codes, builder->keys->validity);
    tn_tuples sample;
    if (!tn_sample_sorted_codes(builder->job, &column, (tn_key_transform){}, SAMPLE_SIZE, &sample))
        return false;
    if (sample.count == 0) return true;
    const uint64_t *codes = sample.codes;
    size_t trim_count = sample.count / 256;
    index->scale = tn_make_scale(codes[trim_count] - index->order.low,
                                 codes[sample.count - 1 - trim_count] - index->order.low,
                                 (size_t)1 << TN_FRACTION_BITS, index->order.code_bytes);
    index->scale.clamps = true;
    tn_free(sample.codes);
    index->directory =
        tn_allocate_scratch(builder->job, get_directory_size(builder) * sizeof(uint32_t));
    return run_ranges(builder, builder->sorted.count, fill_directory);
}

static bool sort_and_index(index_builder *builder) {
    tn_job *job = builder->job;
    tn_range_index *index = builder->index;
    if (!(builder->keys->key_bytes ? sort_by_key(builder) : sort_rows(builder, builder->codes)))
        return false;
    size_t count = builder->sorted.count, group_count = 1;
    builder->groups = tn_allocate_scratch(job, count * sizeof *builder->groups);
    index->sorted = tn_allocate_scratch(job, (count + TN_WINDOW_SIZE) * index->order.code_bytes);
    if (!builder->keys->key_bytes)
        index->group_starts = tn_allocate_zeroed(job, 2 * sizeof(uint32_t));
    else if (!index_groups(builder, &group_count))
        return false;
    if (!run_ranges(builder, count, gather_codes)) return false;
    index->group_starts[group_count] = (uint32_t)count;
    return count <= group_count * TN_WINDOW_SIZE || build_directory(builder);
}

const tn_index *tn_build_range_index(tn_join_state *join) {
    const tn_key_column *keys = join->keys[join->plan->build_side];
    tn_range_index *index = tn_allocate_zeroed(join->job, sizeof *index);
    if (!index) return nullptr;
    index_builder builder = {.job = join->job,
                             .index = index,
                             .keys = keys,
                             .task_size = tn_get_range_task_size(join->job, keys->row_count)};
    const tn_bounds *bounds = &join->plan->bounds;
    builder.codes = tn_encode_build_order(join->evaluation, keys, bounds->sorted,
                                          TN_COUNT_OF(bounds->sorted), false, &index->order);
    if (!builder.codes || !sort_and_index(&builder)) return nullptr;
    tn_free(builder.codes);
    index->base = (tn_index){.build = {.row_count = builder.sorted.count,
                                       .rows = builder.sorted.rows,
                                       .runs_overlap = true},
                             .transform = index->groups.transform,
                             .work_per_row = TN_BATCH_ROWS / 8};
    index->base.bytes =
        index->groups.bytes + builder.sorted.count * (index->order.code_bytes + sizeof(uint32_t));
    if (index->directory) index->base.bytes += get_directory_size(&builder) * sizeof(uint32_t);
    if (bounds->secondary.is_present && !tn_build_interval_index(join, builder.groups, index))
        return nullptr;
    tn_free(builder.groups);
    return &index->base;
}
