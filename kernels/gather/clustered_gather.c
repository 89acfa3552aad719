/* Gathers from a large table without a cache miss per value, by radix-cluster and radix-decluster
 * (Manegold et al., "Cache-Conscious Radix-Decluster Projections", VLDB 2004).
 *
 *   1. Each morsel of the result clusters its row numbers by table region.
 *   2. Each region is loaded into the cache once, and supplies its values to every morsel.
 *   3. Each morsel declusters its values, which restores the result's row order. */
#include "gather/regions.h"

/* The last-level cache serves columns of a smaller total size just as fast. */
constexpr size_t MIN_TABLE_BYTES = 24 * TN_MIB;
/* Clustering costs as much as it saves on rows of this size. */
constexpr size_t BREAK_EVEN_ROW_BYTES = 4;

static_assert(TN_MORSEL_ROWS <= 1 << 16, "`positions` holds 16-bit indices into a morsel");

typedef struct clustered_morsel {
    const uint32_t *rows;
    size_t row_count;      /* 0 if the morsel is not clustered */
    uint32_t *starts;      /* each region's first position, then that of the missing rows */
    uint16_t *region_rows; /* per position, the row's index in its region */
    uint16_t *positions;   /* per row, its position in the clustered order */
    char **slots;          /* per source */
} clustered_morsel;

struct tn_clusters {
    tn_cluster_input input;
    size_t region_count;
    clustered_morsel *morsels;
    struct {
        alignas(TN_CACHE_LINE_BYTES) tn_arena arena;
    } threads[];
};

/* 0 for a source that is not clustered. */
static size_t get_slot_bytes(const tn_cluster_input *input, size_t source_index) {
    const tn_column *const *from = input->selection->columns[source_index].from;
    size_t width = tn_get_slot_bytes(input->sources[source_index].column.type);
    return !from[tn_get_opposite_side(input->side)] && width <= TN_VIEW_BYTES ? width : 0;
}

/* A counting sort by region. It scatters into `scratch`, which is in the cache. */
static void sort_by_region(clustered_morsel morsel, uint32_t region_count, uint16_t *scratch) {
    uint32_t *cursors = morsel.starts + 1;
    memset(morsel.starts, 0, (region_count + 3) * sizeof *cursors);
    for (size_t i = 0; i < morsel.row_count; i++)
        cursors[tn_min(morsel.rows[i] >> TN_REGION_BITS, region_count) + 1]++;
    for (size_t region = 0; region < region_count; region++) cursors[region + 1] += cursors[region];
    for (size_t i = 0; i < morsel.row_count; i++) {
        uint32_t row = morsel.rows[i];
        uint32_t position = cursors[tn_min(row >> TN_REGION_BITS, region_count)]++;
        scratch[position] = row % TN_REGION_ROWS;
        morsel.positions[i] = position;
    }
    memcpy(morsel.region_rows, scratch, morsel.row_count * sizeof *scratch);
}

static void cluster_morsel(void *state, tn_worker *worker, size_t task) {
    tn_clusters *self = state;
    const tn_cluster_input *input = &self->input;
    clustered_morsel *morsel = &self->morsels[task];
    if (morsel->row_count == 0) return;
    tn_arena *arena = &self->threads[worker->index].arena;
    size_t bytes = input->source_count * sizeof(char *) +
                   (self->region_count + 3) * sizeof(uint32_t) +
                   2 * morsel->row_count * sizeof(uint16_t);
    morsel->slots = tn_arena_allocate(worker->job, arena, bytes);
    tn_builder *builder = tn_result_stream_get_builder(input->stream, worker);
    uint16_t *scratch =
        tn_buffer_reserve(worker->job, &builder->scratch, TN_MORSEL_ROWS * sizeof *scratch);
    if (!morsel->slots || !scratch) return;
    morsel->starts = (uint32_t *)(morsel->slots + input->source_count);
    morsel->region_rows = (uint16_t *)(morsel->starts + self->region_count + 3);
    morsel->positions = morsel->region_rows + morsel->row_count;
    sort_by_region(*morsel, self->region_count, scratch);
    tn_count_read_bytes(morsel->row_count * sizeof *morsel->rows);
    tn_count_written_bytes(2 * morsel->row_count * sizeof(uint16_t));
    for (size_t i = 0; i < input->source_count; i++) {
        bytes = morsel->row_count * get_slot_bytes(input, i);
        morsel->slots[i] = nullptr;
        if (bytes == 0) continue;
        tn_begin_column(builder, i);
        /* String slots are temporary; all others become the result's buffer. */
        morsel->slots[i] = tn_has_offsets(input->sources[i].column.type)
                               ? tn_arena_allocate(worker->job, arena, bytes)
                               : tn_builder_allocate(builder, bytes);
    }
}

static void read_region(const tenon_table *table, const tn_column *column, tn_span rows,
                        char *slots) {
    size_t width = tn_get_slot_bytes(column->type);
    for (size_t row = rows.first, end = row + rows.count; row < end;) {
        size_t chunk = tn_find_chunk(table, row);
        tn_span span = tn_get_span_in_chunk(table, chunk, row, end);
        tn_read_slots(&column->chunks[chunk], column->type, span, slots);
        slots += span.count * width;
        row += span.count;
    }
}

TN_INLINE void copy_slots(const char *slots, const uint16_t *indices, size_t count, size_t width,
                          char *out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, slots + indices[i] * width, width);
}

static void gather_slots(const char *slots, const uint16_t *indices, size_t count, size_t width,
                         char *out) {
    switch (width) {
    case 1: copy_slots(slots, indices, count, 1, out); break;
    case 2: copy_slots(slots, indices, count, 2, out); break;
    case 4: copy_slots(slots, indices, count, 4, out); break;
    case 8: copy_slots(slots, indices, count, 8, out); break;
    case 16: copy_slots(slots, indices, count, 16, out); break;
    default: copy_slots(slots, indices, count, width, out);
    }
}

static tn_span get_run(const clustered_morsel *morsel, size_t region) {
    return (tn_span){morsel->starts[region], morsel->starts[region + 1] - morsel->starts[region]};
}

static void prefetch_run(const clustered_morsel *morsel, size_t region, size_t source,
                         size_t width) {
    tn_span run = get_run(morsel, region);
    for (size_t i = 0; i < run.count; i += TN_CACHE_LINE_BYTES / sizeof(uint16_t))
        __builtin_prefetch(morsel->region_rows + run.first + i);
    for (size_t offset = 0; offset < run.count * width; offset += TN_CACHE_LINE_BYTES)
        __builtin_prefetch(morsel->slots[source] + run.first * width + offset, 1);
}

static void gather_region(void *state, tn_worker *worker, tn_span rows) {
    const tn_clusters *self = state;
    const tn_cluster_input *input = &self->input;
    size_t region = rows.first >> TN_REGION_BITS;
    tn_builder *builder = tn_result_stream_get_builder(input->stream, worker);
    char *slots = tn_buffer_reserve(worker->job, &builder->scratch, TN_REGION_ROWS * TN_VIEW_BYTES);
    const clustered_morsel *end = self->morsels + input->morsel_count;
    for (size_t i = 0; slots && i < input->source_count; i++) {
        size_t width = get_slot_bytes(input, i);
        if (width == 0) continue;
        read_region(input->table, &input->sources[i].column, rows, slots);
        size_t copied_count = 0;
        for (const clustered_morsel *morsel = self->morsels; morsel < end; morsel++) {
            if ((size_t)(end - morsel) > TN_PREFETCH_MORSELS &&
                morsel[TN_PREFETCH_MORSELS].row_count)
                prefetch_run(morsel + TN_PREFETCH_MORSELS, region, i, width);
            if (morsel->row_count == 0) continue;
            tn_span run = get_run(morsel, region);
            gather_slots(slots, morsel->region_rows + run.first, run.count, width,
                         morsel->slots[i] + run.first * width);
            copied_count += run.count;
        }
        tn_count_read_bytes(rows.count * tn_get_element_bytes(input->sources[i].column.type));
        tn_count_random_accesses(copied_count, rows.count * width, TN_PRIVATE);
        tn_count_written_bytes(copied_count * width);
    }
}

bool tn_is_worth_clustering(const tenon_table *table, size_t row_bytes) {
    return row_bytes > BREAK_EVEN_ROW_BYTES && row_bytes * table->row_count >= MIN_TABLE_BYTES;
}

static bool is_profitable(tn_job *job, const tn_cluster_input *input, size_t clustered_rows) {
    size_t row_bytes = 0, scratch_bytes = 2 * sizeof(uint16_t);
    size_t table_rows = input->table->row_count;
    for (size_t i = 0; i < input->source_count; i++) {
        size_t width = get_slot_bytes(input, i);
        row_bytes += width;
        if (tn_has_offsets(input->sources[i].column.type)) scratch_bytes += width;
    }
    /* The factor allows for partly used slabs. */
    double peak_bytes = 1.25 * (input->result_bytes + (double)(clustered_rows * scratch_bytes));
    return tn_is_worth_clustering(input->table, row_bytes) &&
           clustered_rows >= table_rows / TN_MAX_TABLE_TO_RESULT_RATIO &&
           tn_memory_has_capacity(job->context->memory, peak_bytes);
}

const tn_clusters *tn_cluster_rows(tn_job *job, tn_cluster_input input) {
    size_t table_rows = input.table->row_count, clustered_rows = 0;
    if (table_rows < TN_MIN_REGION_COUNT * TN_REGION_ROWS) return nullptr;
    tn_clusters *self =
        tn_allocate_zeroed(job, sizeof *self + job->thread_count * sizeof *self->threads +
                                    input.morsel_count * sizeof(clustered_morsel));
    if (!self) return nullptr;
    *self = (tn_clusters){input, tn_ceil_divide(table_rows, TN_REGION_ROWS),
                          (clustered_morsel *)(self->threads + job->thread_count)};
    for (size_t i = 0; i < input.morsel_count; i++) {
        const uint32_t *rows = tn_get_batch_rows(&input.morsels[i], input.side);
        size_t row_count = input.morsels[i].rows;
        if (row_count < self->region_count * TN_MIN_REGION_RUN_ROWS) continue;
        if (!tn_is_sample_scattered(rows, row_count)) continue;
        self->morsels[i] = (clustered_morsel){rows, .row_count = row_count};
        clustered_rows += row_count;
    }
    if (!is_profitable(job, &input, clustered_rows)) return nullptr;
    tn_record_fast_path(job, "clustered_gather");
    for (size_t i = 0; i < input.source_count; i++) /* whole regions are read */
        if (get_slot_bytes(&input, i) && !tn_validate_source(job, &input.sources[i]))
            return nullptr;
    if (tn_run_tasks(job, TENON_PHASE_GATHER, input.morsel_count, cluster_morsel, self))
        tn_parallel_for(job, TENON_PHASE_GATHER, table_rows, TN_REGION_ROWS, gather_region, self);
    return tn_is_job_ok(job) ? self : nullptr;
}

void tn_decluster_morsel(tn_builder *builder, const tn_clusters *self, size_t index, char **slots) {
    if (!self || self->morsels[index].row_count == 0) return;
    const clustered_morsel *morsel = &self->morsels[index];
    char *copy = tn_buffer_reserve(builder->job, &builder->scratch, TN_MORSEL_ROWS * TN_VIEW_BYTES);
    if (!copy) return;
    size_t present_count = morsel->starts[self->region_count];
    for (size_t i = 0; i < self->input.source_count; i++) {
        size_t width = get_slot_bytes(&self->input, i);
        if (width == 0) continue;
        memcpy(copy, morsel->slots[i], present_count * width);
        memset(copy + present_count * width, 0, (morsel->row_count - present_count) * width);
        gather_slots(copy, morsel->positions, morsel->row_count, width, morsel->slots[i]);
        slots[i] = morsel->slots[i];
        tn_count_read_bytes(present_count * width);
        tn_count_random_accesses(morsel->row_count, morsel->row_count * width, TN_PRIVATE);
    }
}
