/* The loops accumulate errors with OR instead of branching, so that they vectorise on any CPU. */
#include "arrow/validate_data.h"

#include "arrow/types.h"

/* Checking one random entry costs about as much as checking this many in sequence. */
constexpr size_t MIN_ENTRIES_PER_ROW = 32;
constexpr size_t MIN_SPARSE_ENTRIES = 4096;

/* A negative offset or length sets the sign bit. */
TN_INLINE bool are_offsets_ascending(const tn_array *array, tn_span span, size_t width) {
    const char *offsets = tn_get_element(array, span.first, width);
    uint64_t data_end = tn_load_code(array->values, array->offset + array->length, width);
    uint64_t signs64 =
        tn_load_code(offsets, 0, width) | (data_end - tn_load_code(offsets, span.count, width));
    uint32_t signs32 = (uint32_t)signs64;
    for (size_t i = 0; i < span.count; i++) {
        uint64_t start = tn_load_code(offsets, i, width), end = tn_load_code(offsets, i + 1, width);
        signs64 |= end | (end - start);
        signs32 |= (uint32_t)end | ((uint32_t)end - (uint32_t)start);
    }
    return width == 4 ? !(signs32 >> 31) : !(signs64 >> 63);
}

TN_INLINE tn_arrow_view load_view(const char *views, size_t i) {
    return (tn_arrow_view){.length = tn_load_code(views, 4 * i, 4),
                           .buffer_index = tn_load_code(views, 4 * i + 2, 4),
                           .offset = tn_load_code(views, 4 * i + 3, 4)};
}

static uint64_t get_buffer_size(const tn_array *array, size_t buffer_index) {
    return tn_load_code(array->buffers[tn_count_data_buffers(array)], buffer_index, 8);
}

static bool is_view_in_bounds(const tn_array *array, size_t index) {
    tn_arrow_view view = load_view(array->values, array->offset + index);
    if (view.length <= TN_VIEW_INLINE_BYTES) return true;
    return view.buffer_index < tn_count_data_buffers(array) &&
           (view.length | view.offset) <= INT32_MAX &&
           view.offset + view.length <= get_buffer_size(array, view.buffer_index);
}

/* The fast path: whether every view in `span` is inline or lies within one and the same buffer. */
static bool are_views_in_one_buffer(const tn_array *array, tn_span span) {
    const char *views = tn_get_element(array, span.first, TN_VIEW_BYTES);
    size_t first = 0;
    while (first < span.count && load_view(views, first).length <= TN_VIEW_INLINE_BYTES) first++;
    if (first == span.count) return true;
    uint32_t buffer_index = load_view(views, first).buffer_index, errors = 0;
    if (buffer_index >= tn_count_data_buffers(array)) return false;
    uint32_t buffer_size = tn_min(get_buffer_size(array, buffer_index), INT32_MAX);
    for (size_t i = 0; i < span.count; i++) {
        tn_arrow_view view = load_view(views, i);
        uint32_t max_length = buffer_size - view.offset;
        uint32_t signs = view.length | view.offset | max_length | (max_length - view.length);
        errors |= (signs >> 31 | (view.buffer_index ^ buffer_index)) &
                  -(uint32_t)(view.length > TN_VIEW_INLINE_BYTES);
    }
    return !errors;
}

static bool are_views_in_bounds(const tn_array *array, tn_span span) {
    for (size_t first = span.first, end = first + span.count; first < end; first += 64) {
        tn_span block = {first, tn_min(64, end - first)};
        if (are_views_in_one_buffer(array, block)) continue;
        for (size_t i = first; i < first + block.count; i++)
            if (!is_view_in_bounds(array, i) && tn_is_valid(array, i)) return false;
    }
    return true;
}

/* Compares in the index's own width, which maximises the lanes per vector. */
TN_INLINE bool is_index_above(const tn_array *array, size_t row, size_t width, uint64_t max_index) {
    uint64_t index = tn_load_dictionary_index(array, row, width);
    switch (width) {
    case 1: return (uint8_t)index > (uint8_t)max_index;
    case 2: return (uint16_t)index > (uint16_t)max_index;
    case 4: return (uint32_t)index > (uint32_t)max_index;
    default: return index > max_index;
    }
}

/* A null row's index is arbitrary; pandas writes -1. */
TN_INLINE bool are_indices_in_bounds(const tn_column *column, tn_array array, tn_span span,
                                     size_t width) {
    size_t entry_count = array.dictionary->length, end = span.first + span.count;
    tn_span bits = {array.offset + span.first, span.count};
    if (entry_count == 0)
        return array.validity && tn_count_nulls(array.validity, bits) == bits.count;
    uint64_t max_index = tn_min(entry_count - 1, tn_get_max_index(column));
    if (!array.validity) {
        uint32_t errors = 0;
        for (size_t i = span.first; i < end; i++)
            errors |= is_index_above(&array, i, width, max_index);
        return !errors;
    }
    uint64_t errors = 0;
    for (size_t first = span.first; first < end; first += 64) {
        uint8_t flags[64] = {};
        size_t count = tn_min(64, end - first);
        for (size_t i = 0; i < count; i++)
            flags[i] = is_index_above(&array, first + i, width, max_index);
        errors |= tn_pack_flags(flags) & tn_load_bits(array.validity, array.offset + first, count);
    }
    return !errors;
}

bool tn_has_valid_offsets(const tn_column *column, const tn_array *chunk, tn_span span) {
    if (span.count == 0) return true;
    switch (column->type.index_bytes) {
    case 0: break;
    case 1: return are_indices_in_bounds(column, *chunk, span, 1);
    case 2: return are_indices_in_bounds(column, *chunk, span, 2);
    case 4: return are_indices_in_bounds(column, *chunk, span, 4);
    default: return are_indices_in_bounds(column, *chunk, span, 8);
    }
    if (column->type.layout == TN_LAYOUT_VIEWS) return are_views_in_bounds(chunk, span);
    if (column->type.layout != TN_LAYOUT_OFFSETS) return true;
    return TN_SPECIALIZE(are_offsets_ascending, column->type.byte_width, chunk, span);
}

bool tn_fail_dictionary_index(tn_job *job, const char *column_name) {
    return tn_fail(job, TENON_ERROR_INVALID,
                   "Arrow column `%.200s` has an index outside its dictionary", column_name);
}

bool tn_validate_span(tn_job *job, const tn_column *column, const tn_array *chunk, tn_span span) {
    if (tn_has_valid_offsets(column, chunk, span)) return true;
    if (column->type.index_bytes) return tn_fail_dictionary_index(job, column->name);
    return tn_fail(job, TENON_ERROR_INVALID, "Arrow column `%.200s` has %s", column->name,
                   column->type.layout == TN_LAYOUT_VIEWS ? "a view outside its data buffers"
                                                          : "negative or decreasing offsets");
}

typedef struct column_validation {
    const tenon_table *table;
    tn_column column;
    bool checks_dictionaries; /* instead of the chunks; `column` then has the value type */
} column_validation;

/* A dictionary is validated by the morsel that contains the first row using it. */
static void validate_morsel(void *state, tn_worker *worker, tn_span rows) {
    const column_validation *self = state;
    for (size_t row = rows.first, end = row + rows.count; row < end;) {
        size_t chunk = tn_find_chunk(self->table, row);
        tn_span span = tn_get_span_in_chunk(self->table, chunk, row, end);
        const tn_array *array = &self->column.chunks[chunk];
        row += span.count;
        if (self->checks_dictionaries) {
            if (span.first > 0 || !tn_has_new_dictionary(self->column.chunks, chunk)) continue;
            array = array->dictionary;
            span.count = array->length;
        }
        if (!tn_validate_span(worker->job, &self->column, array, span)) return;
    }
}

static bool run_validation(tn_job *job, tenon_phase phase, column_validation self) {
    size_t row_count = self.table->row_count;
    return !tn_has_indirect_buffers(self.column.type) ||
           tn_scan_morsels(job, phase, row_count, validate_morsel, &self);
}

bool tn_validate_rows(tn_job *job, const tenon_table *table, const tn_column *column) {
    return run_validation(job, TENON_PHASE_GATHER, (column_validation){table, *column, false});
}

bool tn_validate_values(tn_job *job, const tenon_table *table, const tn_column *column) {
    column_validation self = {table, *column, column->type.index_bytes > 0};
    self.column.type = tn_get_value_type(column->type);
    if (tn_get_cached_result(column, table->chunk_count, TN_DICTIONARIES_VALID))
        return tn_is_job_ok(job);
    return run_validation(job, TENON_PHASE_KEYS, self) &&
           tn_cache_result(column, table->chunk_count, TN_DICTIONARIES_VALID, true);
}

bool tn_has_sparse_dictionaries(const tenon_table *table, const tn_column *column) {
    for (size_t i = 0; column->type.index_bytes && i < table->chunk_count; i++)
        if (column->chunks[i].dictionary->length <=
            tn_max(MIN_SPARSE_ENTRIES, MIN_ENTRIES_PER_ROW * table->row_count))
            return false;
    return column->type.index_bytes > 0;
}

bool tn_are_used_entries_valid(const tenon_table *table, const tn_column *column) {
    const tn_column values = {.type = tn_get_value_type(column->type)};
    for (const tn_array *chunk = column->chunks; chunk < column->chunks + table->chunk_count;
         chunk++) {
        for (size_t row = 0; row < chunk->length; row++) {
            if (!tn_is_valid(chunk, row)) continue;
            size_t entry = tn_load_dictionary_index(chunk, row, column->type.index_bytes);
            if (entry >= chunk->dictionary->length ||
                !tn_has_valid_offsets(&values, chunk->dictionary, (tn_span){entry, 1}))
                return false;
        }
    }
    return true;
}
