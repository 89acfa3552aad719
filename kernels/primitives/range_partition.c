/* Chooses range boundaries by sampling, detects sorted columns, and sorts in parallel. */
#include "primitives/range_partition.h"

constexpr size_t SAMPLES_PER_RANGE = 16;

/* Scaling is much cheaper than searching splitters, but needs roughly uniform keys. */
static bool is_scaling_balanced(const tn_partitioner *partitioner, tn_tuples sample,
                                size_t code_bytes) {
    size_t limit = 4 * tn_max(sample.count / partitioner->range_count, SAMPLES_PER_RANGE),
           distinct_count = 0;
    uint32_t current = 0;
    for (size_t i = 0; i < sample.count; i++) {
        uint64_t code = tn_load_code(sample.codes, i, code_bytes);
        uint32_t range = tn_scale_code(code, &partitioner->scale, code_bytes);
        if (range != current) distinct_count = 0;
        current = range;
        /* A duplicate key counts once, since no splitter could divide its rows either. */
        distinct_count += i == 0 || code != tn_load_code(sample.codes, i - 1, code_bytes);
        if (distinct_count > limit) return false;
    }
    return true;
}

bool tn_make_range_partitioner(tn_job *job, const tn_key_column *keys, tn_key_transform transform,
                               unsigned bits, tn_partitioner *partitioner) {
    size_t fanout = (size_t)1 << bits, code_bytes = keys->key_bytes;
    tn_tuples sample;
    *partitioner = tn_make_radix_partitioner(0, bits);
    if (!tn_sample_sorted_codes(job, keys, transform, fanout * SAMPLES_PER_RANGE, &sample))
        return false;
    if (sample.count == 0) return true;

    partitioner->scale =
        tn_make_scale(tn_load_code(sample.codes, 0, code_bytes),
                      tn_load_code(sample.codes, sample.count - 1, code_bytes), fanout, code_bytes);
    partitioner->scale.clamps = true;
    if (is_scaling_balanced(partitioner, sample, code_bytes)) return true;
    uint64_t *splitters = tn_allocate_scratch(job, fanout * sizeof *splitters);
    for (size_t i = 0; splitters && i < fanout; i++)
        splitters[i] = tn_load_code(sample.codes, i * sample.count / fanout, code_bytes);
    partitioner->splitters = splitters;
    return splitters;
}

/* Returns the approximate minimum code of a range, by inverting tn_scale_code. */
static uint64_t get_range_start(const tn_partitioner *partitioner, size_t range,
                                size_t code_bytes) {
    const tn_scale *scale = &partitioner->scale;
    if (range == partitioner->range_count) return scale->high;
    if (partitioner->splitters) return partitioner->splitters[range];
    uint64_t fraction = tn_min((range << 32) / scale->range, UINT32_MAX);
    return scale->low +
           tn_min(fraction << (8 * code_bytes - 32) >> scale->shift, scale->high - scale->low);
}

tn_code_range tn_get_partition_range(const tn_partitioner *partitioner, size_t partition,
                                     size_t code_bytes) {
    if (partition >= partitioner->range_count) return (tn_code_range){}; /* a heavy hitter */
    return (tn_code_range){get_range_start(partitioner, partition, code_bytes),
                           get_range_start(partitioner, partition + 1, code_bytes)};
}

typedef struct order_check {
    const tn_key_column *keys;
    tn_key_transform transform;
    atomic_bool unsorted;
} order_check;

static void check_morsel(void *state, tn_worker *worker, tn_span rows) {
    order_check *check = state;
    const tn_simd *simd = worker->job->simd;
    size_t code_bytes = check->keys->key_bytes;
    tn_cursor cursor = tn_open_column_cursor(check->keys, check->transform, rows);
    if (check->unsorted) return;
    uint64_t previous =
        rows.first ? tn_load_key(check->keys, rows.first - 1) ^ check->transform.xor_mask : 0;
    tn_batch_buffer buffer;
    for (tn_batch batch; tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        for (size_t i = 0; i < batch.row_count; i += 8) tn_prefetch_next(&batch, i, code_bytes);
        size_t descent = tn_get_loops(simd, code_bytes)->find_descent(batch.codes, batch.row_count);
        if (descent < batch.row_count || tn_load_code(batch.codes, 0, code_bytes) < previous) {
            check->unsorted = true;
            return;
        }
        previous = tn_load_code(batch.codes, batch.row_count - 1, code_bytes);
    }
}

bool tn_is_column_sorted(tn_job *job, const tn_key_column *keys, tn_key_transform transform) {
    if (keys->validity) return false;
    order_check check = {keys, transform, false};
    tn_scan_morsels(job, TENON_PHASE_PLAN, keys->row_count, check_morsel, &check);
    return tn_is_job_ok(job) && !check.unsorted;
}

/* The binary searches of all ranges run in lockstep, so that their cache misses overlap. */
const size_t *tn_find_partition_bounds(tn_job *job, const tn_key_column *keys,
                                       tn_key_transform transform,
                                       const tn_partitioner *partitioner) {
    size_t count = partitioner->range_count, row_count = keys->row_count;
    size_t *bounds = tn_allocate_zeroed(job, (count + 1) * sizeof *bounds);
    uint64_t *codes = tn_allocate_scratch(job, count * sizeof *codes);
    uint32_t *ranges = tn_allocate_scratch(job, count * sizeof *ranges);
    if (!bounds || !codes || !ranges) return nullptr;
    for (size_t step = (size_t)1 << tn_ceil_log2(row_count); step > 0 && row_count > 0; step /= 2) {
        for (size_t i = 0; i < count; i++) {
            uint64_t key = tn_load_key(keys, tn_min(bounds[i] + step, row_count) - 1);
            tn_store_code(codes, i, keys->key_bytes, key ^ transform.xor_mask);
        }
        tn_compute_partition_ids(partitioner, job->simd, codes, count, keys->key_bytes, ranges);
        for (size_t i = 0; i < count; i++)
            if (ranges[i] < i) bounds[i] = tn_min(bounds[i] + step, row_count);
    }
    bounds[count] = row_count;
    return bounds;
}

typedef struct column_sort {
    tn_partitioner partitioner;
    tn_partitions ranges;
    size_t *starts;
    tn_sorter *sorters; /* by thread */
    tn_tuples out;
} column_sort;

static void sort_range(void *state, tn_worker *worker, size_t task) {
    const column_sort *sort = state;
    tn_cursor source = tn_open_partition_cursor(&sort->ranges, task);
    size_t first = sort->starts[task];
    tn_tuples output = {tn_offset_pointer(sort->out.codes, first, source.code_bytes),
                        sort->out.rows + first, source.span.count};
    tn_count_written_bytes(output.count * (source.code_bytes + sizeof(uint32_t)));
    tn_collect_sorted(worker->job, &sort->sorters[worker->index], source,
                      tn_get_partition_range(&sort->partitioner, task, source.code_bytes), output);
}

/* Each range is sorted within L2, and a column of several morsels is sorted by all threads. */
static unsigned choose_sort_bits(const tn_job *job, const tn_key_column *keys) {
    size_t row_count = keys->row_count;
    unsigned bits = tn_ceil_log2(row_count / tn_get_sort_capacity(job, keys->key_bytes));
    if (row_count > TN_MORSEL_ROWS)
        bits = (unsigned)tn_max(bits, tn_get_load_balancing_bits(job, row_count, 4));
    return (unsigned)tn_min(bits, tn_get_max_bits_per_pass(job, keys->key_bytes));
}

bool tn_sort_column(tn_job *job, const tn_key_column *keys, tn_tuples *out) {
    unsigned bits = choose_sort_bits(job, keys);
    column_sort sort = {.starts = tn_allocate_scratch(job, sizeof(size_t) << bits)};
    sort.sorters = tn_allocate_zeroed(job, job->thread_count * sizeof *sort.sorters);
    tn_cursor source = tn_open_full_scan(keys, (tn_key_transform){});
    if (!tn_make_range_partitioner(job, keys, source.transform, bits, &sort.partitioner) ||
        !tn_partition_rows(job, source, &sort.partitioner, nullptr, &sort.ranges))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < sort.ranges.count; i++) {
        sort.starts[i] = count;
        count += sort.ranges.list[i].row_count;
    }
    if (!tn_tuples_reserve(job, &(tn_buffer){}, count, keys->key_bytes, &sort.out) ||
        !tn_run_tasks(job, TENON_PHASE_SORT, sort.ranges.count, sort_range, &sort))
        return false;
    tn_partitions_free(job, &sort.ranges);
    for (unsigned i = 0; i < job->thread_count; i++) tn_sorter_free(&sort.sorters[i]);
    *out = sort.out;
    return true;
}
