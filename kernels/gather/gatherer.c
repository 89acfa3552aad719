#include "gather/gatherer.h"

#include "arrow/validate_data.h"

/* Gathering fewer values than this takes less time than waking the threads. */
constexpr size_t MIN_PARALLEL_VALUES = 1 << 14;
/* Sharing keeps a whole input column alive, so a shorter batch is copied, unless the column is at
 * most MAX_RETAINED_RATIO times as long. */
constexpr size_t MIN_SHARED_ROWS = 2048;
constexpr size_t MAX_RETAINED_RATIO = 16;

/* The rows that several columns read: those of one table or, for a merged key, of two origins. */
typedef struct row_origin {
    const tenon_table *table; /* NULL for a merged key */
    size_t table_index;
    size_t parts[2]; /* of a merged key; they precede it */
    bool has_strings;
} row_origin;

/* One thread's locations of one origin's rows in the current batch. */
typedef struct located_rows {
    alignas(TN_CACHE_LINE_BYTES) tn_row_locations locations;
    tn_buffer scratch;
} located_rows;

/* One allocation: | tn_gatherer | located | sources | columns | origins | column_origins | */
struct tn_gatherer {
    alignas(TN_CACHE_LINE_BYTES) tn_job *job;
    const tn_selection *selection;
    tn_gather_hints hints;
    tn_result_stream *stream;
    located_rows *located; /* by thread, then by origin */
    tn_source *sources;
    tn_column *columns;
    row_origin *origins;
    size_t *column_origins;
    size_t column_count, origin_count;
    atomic_bool has_overflowed; /* 32-bit offsets, so strings are now measured before gathering */
};

static bool is_merged(const tn_selected_column *selected) {
    return selected->from[0] && selected->from[1];
}

static size_t add_origin(tn_gatherer *self, row_origin origin) {
    size_t i = 0;
    while (i < self->origin_count &&
           (self->origins[i].table != origin.table ||
            self->origins[i].table_index != origin.table_index ||
            memcmp(self->origins[i].parts, origin.parts, sizeof origin.parts) != 0))
        i++;
    if (i == self->origin_count) self->origins[self->origin_count++] = origin;
    return i;
}

static size_t add_column_origin(tn_gatherer *self, const tn_selected_column *selected) {
    size_t parts[2] = {};
    for (size_t i = 0; i < 2; i++) {
        if (!selected->from[i]) continue;
        size_t index = selected->table_indices[i];
        parts[i] =
            add_origin(self, (row_origin){self->selection->tables[index], .table_index = index});
        self->origins[parts[i]].has_strings |= tn_has_offsets(selected->column.type);
    }
    if (!is_merged(selected)) return parts[!selected->from[0]];
    return add_origin(self, (row_origin){.parts = {parts[0], parts[1]}});
}

static tn_gatherer *allocate_gatherer(tn_job *job, const tn_selection *selection) {
    size_t column_count = selection->column_count, merged_count = 0;
    for (size_t i = 0; i < column_count; i++) merged_count += is_merged(&selection->columns[i]);
    size_t max_origins = tn_min(selection->table_count, column_count + merged_count) + merged_count;
    size_t located_count = job->thread_count * max_origins;
    tn_gatherer *self = tn_allocate_zeroed(
        job, sizeof *self + located_count * sizeof(located_rows) +
                 max_origins * sizeof(row_origin) +
                 column_count * (sizeof(tn_source) + sizeof(tn_column) + sizeof(size_t)));
    if (!self) return nullptr;
    *self = (tn_gatherer){job, selection, .located = (located_rows *)(self + 1),
                          .column_count = column_count};
    self->sources = (tn_source *)(self->located + located_count);
    self->columns = (tn_column *)(self->sources + column_count);
    self->origins = (row_origin *)(self->columns + column_count);
    self->column_origins = (size_t *)(self->origins + max_origins);
    for (size_t i = 0; i < located_count; i++) self->located[i].scratch.lifetime = TN_RESULT;
    for (size_t i = 0; i < column_count; i++)
        self->column_origins[i] = add_column_origin(self, &selection->columns[i]);
    return self;
}

/* Merged keys are cast as a whole, so they are validated as a whole. */
static void validate_merged_key(tn_gatherer *self, const tn_selected_column *selected) {
    for (size_t i = 0; i < 2; i++) {
        const tenon_table *table = self->selection->tables[selected->table_indices[i]];
        const tn_column *from = selected->from[i];
        if (tn_validate_rows(self->job, table, from) && from->type.index_bytes)
            tn_validate_values(self->job, table, from);
    }
}

static void init_source(tn_gatherer *self, size_t index) {
    const tn_selected_column *selected = &self->selection->columns[index];
    const row_origin *origin = &self->origins[self->column_origins[index]];
    tn_source *source = &self->sources[index];
    *source = (tn_source){.column = selected->column, .table = origin->table};
    size_t table_rows =
        self->selection->tables[selected->table_indices[!selected->from[0]]]->row_count;
    if (!self->hints.is_temporary)
        source->min_shared_rows = tn_min(table_rows / MAX_RETAINED_RATIO, MIN_SHARED_ROWS);
    if (is_merged(selected)) {
        validate_merged_key(self, selected);
        return;
    }
    assert(origin->table); /* only a merged key has none */
    source->chunk_count = origin->table->chunk_count;
    source->is_sequential = self->hints.sequential_tables >> origin->table_index & 1 &&
                            tn_has_long_chunks(origin->table, (size_t)self->hints.row_count);
}

static void prepare_sources(void *state, tn_worker *worker, tn_span range) {
    tn_gatherer *self = state;
    tn_builder *builder = tn_result_stream_get_builder(self->stream, worker);
    tn_result_rows rows = {(size_t)self->hints.row_count, self->hints.is_exact};
    for (size_t i = range.first; i < range.first + range.count; i++) {
        const tn_selected_column *selected = &self->selection->columns[i];
        tn_source *source = &self->sources[i];
        tn_begin_column(builder, i);
        if (is_merged(selected) && !tn_concatenate_keys(builder, self->selection, selected, source))
            return;
        if (!tn_prepare_source(builder, source, rows)) return;
        self->columns[i] = source->column;
        self->columns[i].schema = source->result_schema;
    }
}

bool tn_needs_exact_row_count(const tn_selection *selection) {
    for (size_t i = 0; i < selection->column_count; i++) {
        const tn_selected_column *selected = &selection->columns[i];
        for (size_t part = 0; part < 2 && selected->column.type.index_bytes; part++)
            if (selected->from[part] &&
                tn_has_many_dictionary_entries(
                    selected->from[part],
                    selection->tables[selected->table_indices[part]]->chunk_count))
                return true;
    }
    return false;
}

size_t tn_get_gather_grain_size(const tn_selection *selection, double row_count) {
    return row_count * (double)selection->column_count < MIN_PARALLEL_VALUES ? UINT32_MAX : 1;
}

tn_gatherer *tn_create_hinted_gatherer(tn_job *job, const tn_selection *selection,
                                       tn_gather_hints hints) {
    tn_gatherer *self = tn_is_job_ok(job) ? allocate_gatherer(job, selection) : nullptr;
    if (!self) return nullptr;
    /* So that it converts to an integer. A NaN fails both comparisons. */
    hints.row_count = hints.row_count > 0x1p48 ? 0x1p48 : hints.row_count > 0 ? hints.row_count : 0;
    self->hints = hints;
    self->stream = tn_result_stream_create(job, self->column_count);
    if (!self->stream) return nullptr;
    tn_expect_result_size(self->stream, hints.row_count, tn_estimate_row_bytes(selection));
    bool has_slow_sources = false;
    for (size_t i = 0; i < self->column_count; i++) {
        init_source(self, i);
        has_slow_sources |= self->sources[i].column.type.index_bytes || !self->sources[i].table;
    }
    size_t grain_size =
        has_slow_sources ? tn_get_gather_grain_size(selection, hints.row_count) : UINT32_MAX;
    if (tn_parallel_for(job, TENON_PHASE_GATHER, self->column_count, grain_size, prepare_sources,
                        self))
        return self;
    tn_finish_gatherer(self, nullptr);
    return nullptr;
}

tn_source *tn_get_sources(const tn_gatherer *self) {
    return self->sources;
}

tn_result_stream *tn_get_result_stream(const tn_gatherer *self) {
    return self->stream;
}

/* One thread's progress through one morsel. */
typedef struct morsel_cursor {
    tn_gatherer *gatherer;
    tn_builder *builder;
    located_rows *located; /* by origin */
    const uint32_t *const *rows;
    char *const *slots;
    size_t offset; /* of the current batch */
} morsel_cursor;

static const tn_row_locations *get_locations(const morsel_cursor *cursor, size_t column) {
    return &cursor->located[cursor->gatherer->column_origins[column]].locations;
}

static bool locate_origin(const morsel_cursor *cursor, size_t index, size_t row_count) {
    const row_origin *origins = cursor->gatherer->origins, *origin = &origins[index];
    located_rows *located = &cursor->located[index];
    if (origin->table)
        return tn_locate_rows(cursor->builder, &located->scratch, origin->table,
                              cursor->rows[origin->table_index] + cursor->offset, row_count,
                              origin->has_strings, &located->locations);
    return tn_coalesce_locations(cursor->builder, &located->scratch,
                                 &cursor->located[origin->parts[0]].locations,
                                 &cursor->located[origin->parts[1]].locations,
                                 origins[origin->parts[0]].table->chunk_count, &located->locations);
}

static bool locate_batch(const morsel_cursor *cursor, size_t row_count) {
    tn_end_column(cursor->builder); /* several columns share the validity of an origin's rows */
    for (size_t i = 0; i < cursor->gatherer->origin_count; i++)
        if (!locate_origin(cursor, i, row_count)) return false;
    return true;
}

/* Locates the next batch, of at most `max_rows` rows. Returns its length, or 0 on failure. */
static size_t plan_batch(const morsel_cursor *cursor, size_t max_rows) {
    const tn_gatherer *self = cursor->gatherer;
    for (const row_origin *origin = self->origins; origin < self->origins + self->origin_count;
         origin++)
        if (origin->table)
            max_rows = tn_find_chunk_boundary(
                origin->table, cursor->rows[origin->table_index] + cursor->offset, max_rows);
    if (!locate_batch(cursor, max_rows)) return 0;
    size_t row_count = max_rows;
    for (size_t i = 0; self->has_overflowed && i < self->column_count; i++)
        row_count =
            tn_min(row_count, tn_count_fitting_rows(&self->sources[i], get_locations(cursor, i)));
    return row_count == max_rows || locate_batch(cursor, row_count) ? row_count : 0;
}

static bool gather_batch(const morsel_cursor *cursor, struct ArrowArray *batch) {
    tn_gatherer *self = cursor->gatherer;
    for (size_t i = 0; i < self->column_count; i++) {
        if ((size_t)batch->length >= TN_BATCH_ROWS && !tn_poll_job(self->job)) return false;
        tn_source *source = &self->sources[i];
        char *slots = cursor->slots ? cursor->slots[i] : nullptr;
        if (slots) slots += cursor->offset * tn_get_slot_bytes(source->column.type);
        tn_begin_column(cursor->builder, i);
        if (!tn_gather(cursor->builder, source, get_locations(cursor, i), slots,
                       batch->children[i]))
            return false;
    }
    return true;
}

void tn_gather_rows_from_slots(tn_gatherer *self, tn_worker *worker, size_t order,
                               tn_row_tuples tuples, char *const *slots) {
    assert(tuples.row_count <= TN_MORSEL_ROWS);
    morsel_cursor cursor = {self, tn_result_stream_get_builder(self->stream, worker),
                            self->located + worker->index * self->origin_count, tuples.rows,
                            .slots = slots};
    while (cursor.offset < tuples.row_count && tn_poll_job(self->job)) {
        size_t row_count = plan_batch(&cursor, tuples.row_count - cursor.offset);
        struct ArrowArray *batch = row_count ? tn_create_batch(cursor.builder, row_count) : nullptr;
        if (!batch) return;
        if (gather_batch(&cursor, batch)) {
            tn_add_batch(cursor.builder, order, batch);
            cursor.offset += row_count;
        } else {
            self->has_overflowed = true;
            cursor.slots = nullptr; /* the attempt may have modified them */
        }
    }
}

void tn_gather_rows(tn_gatherer *self, tn_worker *worker, size_t order, tn_row_tuples tuples) {
    tenon_phase phase = worker->phase;
    tn_enter_phase(worker, TENON_PHASE_GATHER);
    tn_gather_rows_from_slots(self, worker, order, tuples, nullptr);
    tn_enter_phase(worker, phase);
}

bool tn_finish_gatherer(tn_gatherer *self, struct ArrowArrayStream *out) {
    for (size_t i = 0; i < self->job->thread_count * self->origin_count; i++)
        tn_free(self->located[i].scratch.data);
    for (size_t i = 0; i < self->column_count; i++) {
        const tn_selected_column *selected = &self->selection->columns[i];
        for (size_t part = 0; part < 2; part++)
            if (selected->from[part])
                tn_set_column_input(self->stream, i, part, selected->from[part]);
    }
    bool is_ok = tn_result_stream_finish(self->job, self->stream, self->columns, nullptr, out);
    tn_free(self);
    return is_ok;
}

typedef struct table_gather {
    tn_gatherer *gatherer;
    tn_row_tuples tuples;
} table_gather;

static void gather_table_morsel(void *state, tn_worker *worker, tn_span span) {
    const table_gather *task = state;
    const tn_gatherer *self = task->gatherer;
    const uint32_t *rows[TN_MAX_TABLES];
    for (size_t i = 0; i < self->origin_count; i++) {
        size_t table = self->origins[i].table_index;
        if (self->origins[i].table) rows[table] = task->tuples.rows[table] + span.first;
    }
    tn_gather_rows(task->gatherer, worker, span.first, (tn_row_tuples){rows, span.count});
}

tenon_table *tn_gather_table(tn_job *job, const tn_selection *selection, tn_row_tuples tuples) {
    tn_gather_hints hints = {(double)tuples.row_count, .is_exact = true, .is_temporary = true};
    for (size_t i = 0; tuples.row_count > 0 && i < selection->column_count; i++) {
        size_t table = selection->columns[i].table_indices[!selection->columns[i].from[0]];
        if (tn_is_sample_ascending(tuples.rows[table], tuples.row_count))
            hints.sequential_tables |= (uint64_t)1 << table;
    }
    table_gather task = {tn_create_hinted_gatherer(job, selection, hints), tuples};
    if (!task.gatherer) return nullptr;
    tn_scan_morsels(job, TENON_PHASE_GATHER, tuples.row_count, gather_table_morsel, &task);
    struct ArrowArrayStream stream;
    return tn_finish_gatherer(task.gatherer, &stream) ? tn_import_stream(job, &stream) : nullptr;
}
