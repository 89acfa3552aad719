/* A two-pass MSD radix sort of row pairs. Each morsel is partitioned in place by table region. Each
 * region then collects its rows and counting-sorts them in the cache, per output morsel. */
#include "gather/regions.h"

typedef struct pair_sort {
    tn_side side;
    const tenon_batch *morsels;
    size_t morsel_count;
    uint32_t region_count; /* the last region holds the missing rows */
    uint32_t *starts;      /* per input morsel: each region's first position, then the end */
    size_t *first_output;  /* per region, the index of its first output morsel */
    tenon_batch *sorted;
    tn_buffer *scratch; /* per thread: | pairs | sorted pairs | counters | */
} pair_sort;

typedef struct row_pair {
    uint32_t key, payload; /* the row of the side being sorted, and that of the opposite side */
} row_pair;

typedef struct region_cursor {
    size_t morsel, offset; /* the current input morsel, and the rows consumed from its run */
} region_cursor;

static size_t count_regions(const tenon_table *table) {
    return tn_ceil_divide(table->row_count, TN_REGION_ROWS) + 1;
}

bool tn_can_reorder(const tenon_table *table, size_t result_rows, size_t morsel_count) {
    return table->row_count >= TN_MIN_REGION_COUNT * TN_REGION_ROWS &&
           result_rows >= table->row_count / TN_MAX_TABLE_TO_RESULT_RATIO &&
           result_rows / morsel_count >= count_regions(table) * TN_MIN_REGION_RUN_ROWS;
}

static row_pair *reserve_scratch(const pair_sort *self, tn_worker *worker) {
    size_t bytes = 2 * TN_MORSEL_ROWS * sizeof(row_pair) + TN_REGION_ROWS * sizeof(uint32_t);
    return tn_buffer_reserve(worker->job, &self->scratch[worker->index], bytes);
}

/* A semi or anti join has no payload rows to write. */
static void write_pairs(const row_pair *pairs, const tenon_batch *morsel, tn_side side) {
    uint32_t *restrict key = (uint32_t *)tn_get_batch_rows(morsel, side);
    uint32_t *restrict payload = (uint32_t *)tn_get_batch_rows(morsel, tn_get_opposite_side(side));
    for (size_t i = 0, count = morsel->rows; i < count; i++) key[i] = pairs[i].key;
    for (size_t i = 0, count = payload ? morsel->rows : 0; i < count; i++)
        payload[i] = pairs[i].payload;
}

static const uint32_t *get_payload_rows(const tenon_batch *morsel, tn_side side) {
    return tn_get_batch_rows(morsel, morsel->right ? tn_get_opposite_side(side) : side);
}

static uint32_t *get_region_starts(const pair_sort *self, size_t morsel) {
    return self->starts + morsel * (self->region_count + 1);
}

static void count_pair_copy(const tenon_batch *morsel) {
    size_t bytes = morsel->rows * (morsel->right ? 2 : 1) * sizeof(uint32_t);
    tn_count_read_bytes(bytes);
    tn_count_written_bytes(bytes);
}

static void partition_morsel(void *state, tn_worker *worker, size_t task) {
    const pair_sort *self = state;
    const tenon_batch morsel = self->morsels[task];
    const uint32_t *key = tn_get_batch_rows(&morsel, self->side),
                   *payload = get_payload_rows(&morsel, self->side);
    row_pair *pairs = reserve_scratch(self, worker);
    if (!pairs) return;
    count_pair_copy(&morsel);
    uint32_t last = self->region_count - 1, *offsets = get_region_starts(self, task) + 1;
    memset(offsets - 1, 0, (last + 2) * sizeof *offsets);
    for (size_t i = 0; i < morsel.rows; i++) offsets[tn_min(key[i] >> TN_REGION_BITS, last)]++;
    tn_scan_exclusive(offsets, last + 1);
    for (size_t i = 0; i < morsel.rows; i++)
        pairs[offsets[tn_min(key[i] >> TN_REGION_BITS, last)]++] = (row_pair){key[i], payload[i]};
    write_pairs(pairs, &morsel, self->side);
}

static tn_span get_run(const pair_sort *self, size_t morsel, size_t region) {
    const uint32_t *starts = get_region_starts(self, morsel) + region;
    return (tn_span){starts[0], starts[1] - starts[0]};
}

/* Splits each region evenly into output morsels, whose pairs are stored in `rows`. */
static void plan_output(pair_sort *self, uint32_t *rows) {
    size_t count = 0;
    bool has_right = self->morsels->right;
    for (size_t region = 0; region < self->region_count; region++) {
        size_t total = 0;
        for (size_t i = 0; i < self->morsel_count; i++) total += get_run(self, i, region).count;
        for (size_t remaining = tn_ceil_divide(total, TN_MORSEL_ROWS); remaining > 0; remaining--) {
            size_t size = total / remaining;
            self->sorted[count++] = (tenon_batch){rows, has_right ? rows + size : nullptr, size};
            rows += has_right ? 2 * size : size;
            total -= size;
        }
        self->first_output[region + 1] = count;
    }
}

static void prefetch_run(const pair_sort *self, size_t morsel, size_t region) {
    tn_span run = get_run(self, morsel, region);
    for (size_t i = 0; i < run.count; i += TN_CACHE_LINE_BYTES / sizeof(uint32_t)) {
        __builtin_prefetch(self->morsels[morsel].left + run.first + i);
        __builtin_prefetch(get_payload_rows(&self->morsels[morsel], TN_LEFT) + run.first + i);
    }
}

/* Copies the next `count` pairs of `region` to `out`. */
static void collect_pairs(const pair_sort *self, size_t region, region_cursor *cursor, size_t count,
                          row_pair *restrict out) {
    while (count > 0) {
        if (cursor->morsel + TN_PREFETCH_MORSELS < self->morsel_count)
            prefetch_run(self, cursor->morsel + TN_PREFETCH_MORSELS, region);
        const tenon_batch *morsel = &self->morsels[cursor->morsel];
        tn_span run = get_run(self, cursor->morsel, region);
        size_t first = run.first + cursor->offset, step = tn_min(count, run.count - cursor->offset);
        const uint32_t *key = tn_get_batch_rows(morsel, self->side);
        const uint32_t *payload = get_payload_rows(morsel, self->side);
        for (size_t i = 0; i < step; i++) *out++ = (row_pair){key[first + i], payload[first + i]};
        count -= step;
        cursor->offset += step;
        if (cursor->offset == run.count) *cursor = (region_cursor){cursor->morsel + 1, 0};
    }
}

static void sort_region(void *state, tn_worker *worker, size_t region) {
    const pair_sort *self = state;
    row_pair *pairs = reserve_scratch(self, worker);
    if (!pairs) return;
    row_pair *sorted = pairs + TN_MORSEL_ROWS;
    uint32_t *offsets = (uint32_t *)(sorted + TN_MORSEL_ROWS);
    region_cursor cursor = {};
    const tenon_batch *end = self->sorted + self->first_output[region + 1];
    for (auto morsel = self->sorted + self->first_output[region]; morsel < end; morsel++) {
        count_pair_copy(morsel);
        size_t count = morsel->rows;
        collect_pairs(self, region, &cursor, count, pairs);
        memset(offsets, 0, TN_REGION_ROWS * sizeof *offsets);
        for (size_t i = 0; i < count; i++) offsets[pairs[i].key % TN_REGION_ROWS]++;
        tn_scan_exclusive(offsets, TN_REGION_ROWS);
        for (size_t i = 0; i < count; i++)
            sorted[offsets[pairs[i].key % TN_REGION_ROWS]++] = pairs[i];
        write_pairs(sorted, morsel, self->side);
    }
}

bool tn_reorder_rows(tn_job *job, const tenon_table *table, tn_side side, tenon_batch **morsels,
                     size_t *morsel_count) {
    pair_sort self = {side, *morsels, *morsel_count, .region_count = count_regions(table)};
    size_t row_count = 0, boundary_count = self.region_count + 1;
    for (size_t i = 0; i < self.morsel_count; i++) row_count += self.morsels[i].rows;
    size_t max_outputs = self.region_count + row_count / TN_MORSEL_ROWS;
    size_t pair_bytes = row_count * (self.morsels->right ? 2 : 1) * sizeof(uint32_t);
    self.scratch = tn_allocate_zeroed(job, job->thread_count * sizeof *self.scratch);
    self.first_output = tn_allocate_zeroed(job, boundary_count * sizeof *self.first_output);
    self.starts = tn_allocate_scratch(job, boundary_count * self.morsel_count * sizeof(uint32_t));
    self.sorted = tn_allocate_scratch(job, max_outputs * sizeof *self.sorted + pair_bytes);
    if (!tn_is_job_ok(job)) return false;
    tn_record_fast_path(job, "reordered_gather");
    if (!tn_run_tasks(job, TENON_PHASE_GATHER, self.morsel_count, partition_morsel, &self))
        return false;
    plan_output(&self, (uint32_t *)(self.sorted + max_outputs));
    *morsels = self.sorted;
    *morsel_count = self.first_output[self.region_count];
    return tn_run_tasks(job, TENON_PHASE_GATHER, self.region_count, sort_region, &self);
}
