/* Each column starts with one int64 slot per line below the header, and each chunk fills its own
 * range of slots. If every line is a row, the slots are already contiguous when the threads finish;
 * otherwise they are compacted. */
#include "datasets/csv/column_reader.h"

#include "datasets/csv/field.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"

/* The fields of one column in one chunk. The alignment prevents false sharing. */
typedef struct segment {
    alignas(64) char *bytes;
    size_t size, capacity;
    bool is_string;
    int64_t *slots;     /* each field's integer or, if `is_string`, its offset in `bytes` */
    size_t base_offset; /* of `bytes` in the whole column */
} segment;

typedef struct chunk_state {
    alignas(64) size_t row_count;
} chunk_state;

typedef struct column_reader {
    const tenon_csv_file *file;
    const bool *is_compared;
    tenon_csv_sink sink;
    tenon_frame *table;
    size_t *file_columns; /* the index in the file of each table column */
    chunk_state *chunks;
    segment *segments; /* indexed by chunk, then by table column */
} column_reader;

static segment *get_segment(const column_reader *self, size_t chunk, size_t column) {
    return &self->segments[chunk * self->table->column_count + column];
}

static size_t get_first_slot(const tenon_csv_file *file, size_t chunk) {
    return tenon_max(file->boundaries[chunk].lines_before, file->header_line) - file->header_line;
}

static bool allocate_columns(column_reader *self, bool keep_all) {
    const tenon_csv_file *file = self->file;
    /* The extra slots are for an unterminated last line and for the final string offset. */
    const size_t slot_count = get_first_slot(file, file->chunk_count) + 2;
    for (size_t i = 0; i < file->column_count; i++) {
        if (!keep_all && !self->is_compared[i]) continue;
        self->file_columns[self->table->column_count] = i;
        tenon_column *column = tenon_frame_add_column(self->table, file->names[i]);
        if (!column || !(column->offsets = tenon_allocate_array(slot_count, sizeof(int64_t))))
            return false;
    }
    return true;
}

static void *allocate_aligned_zeros(size_t count, size_t element_bytes) {
    void *array = aligned_alloc(element_bytes, (count + 1) * element_bytes);
    return array ? memset(array, 0, count * element_bytes) : nullptr;
}

static bool allocate_segments(column_reader *self) {
    const size_t chunk_count = self->file->chunk_count;
    self->chunks = allocate_aligned_zeros(chunk_count, sizeof(chunk_state));
    self->segments =
        allocate_aligned_zeros(chunk_count * self->table->column_count, sizeof(segment));
    for (size_t chunk = 0; self->segments && chunk < chunk_count; chunk++)
        for (size_t column = 0; column < self->table->column_count; column++)
            *get_segment(self, chunk, column) = (segment){
                .is_string = !self->is_compared[self->file_columns[column]],
                .slots = self->table->columns[column].offsets + get_first_slot(self->file, chunk)};
    return self->chunks && self->segments;
}

static bool append_string(segment *self, size_t row, tenon_string_view value) {
    char *bytes = tenon_reserve_capacity(self->bytes, &self->capacity, self->size + value.size, 1);
    if (!bytes) return false;
    self->bytes = bytes;
    memcpy(bytes + self->size, value.bytes, value.size);
    self->slots[row] = (int64_t)self->size;
    self->size += value.size;
    return true;
}

static bool convert_to_strings(segment *self, size_t row_count) {
    char buffer[TENON_FORMAT_BUFFER_BYTES];
    for (size_t row = 0; !self->is_string && row < row_count; row++)
        if (!append_string(self, row, tenon_csv_format_integer(self->slots, row, buffer)))
            return false;
    self->is_string = true;
    return true;
}

static inline bool append_value(segment *self, size_t row, tenon_string_view value) {
    if (!self->is_string) {
        self->slots[row] = TENON_CSV_EMPTY;
        if (value.size == 0 || tenon_parse_canonical_integer(value, &self->slots[row])) return true;
        if (!convert_to_strings(self, row)) return false;
    }
    return append_string(self, row, value);
}

static bool append_row(const column_reader *self, const tenon_csv_row *row) {
    for (size_t column = row->field_count - row->padding; column < row->field_count; column++)
        if (self->is_compared[column])
            return tenon_error_set(row->error, "%s, line %zu: the row ends before column \"%s\"",
                                   self->file->source.path, row->line, self->file->names[column]);
    const size_t index = self->chunks[row->chunk].row_count++;
    segment *segments = get_segment(self, row->chunk, 0);
    for (size_t i = 0; i < self->table->column_count; i++) {
        tenon_string_view value;
        if (!tenon_csv_get_value(row, self->file_columns[i], &value) ||
            !append_value(&segments[i], index, value))
            return tenon_report_out_of_memory(row->error, self->file->source.path);
    }
    return true;
}

static tenon_csv_action handle_row(void *state, const tenon_csv_row *row) {
    const column_reader *self = state;
    if (!append_row(self, row)) return TENON_CSV_FAIL;
    return self->sink.row ? self->sink.row(self->sink.state, row) : TENON_CSV_CONTINUE;
}

static bool concatenate_strings(const column_reader *self, size_t column) {
    const size_t chunk_count = self->file->chunk_count;
    bool ok = true;
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(& : ok) if (chunk_count > 1)
    for (size_t i = 0; i < chunk_count; i++)
        ok &= convert_to_strings(get_segment(self, i, column), self->chunks[i].row_count);
    size_t size = 0;
    for (size_t i = 0; i < chunk_count; i++) {
        get_segment(self, i, column)->base_offset = size;
        size += get_segment(self, i, column)->size;
    }
    char *bytes = self->table->columns[column].values =
        ok ? tenon_allocate_array(size, 1) : nullptr;
    if (!bytes) return false;
#pragma omp parallel for num_threads(tenon_reserve_team()) if (chunk_count > 1)
    for (size_t i = 0; i < chunk_count; i++) {
        segment *source = get_segment(self, i, column);
        if (source->size) memcpy(bytes + source->base_offset, source->bytes, source->size);
        for (size_t row = 0; row < self->chunks[i].row_count; row++)
            source->slots[row] += (int64_t)source->base_offset;
        free(source->bytes);
        source->bytes = nullptr;
    }
    return true;
}

static bool finish_column(const column_reader *self, size_t index) {
    bool is_string = false;
    for (size_t i = 0; i < self->file->chunk_count; i++)
        is_string |= get_segment(self, i, index)->is_string;
    if (is_string && !concatenate_strings(self, index)) return false;

    tenon_column *column = &self->table->columns[index];
    int64_t *end = column->offsets;
    for (size_t i = 0; i < self->file->chunk_count; end += self->chunks[i++].row_count) {
        const int64_t *slots = get_segment(self, i, index)->slots;
        if (slots != end) memmove(end, slots, self->chunks[i].row_count * sizeof *end);
    }
    const segment *last = get_segment(self, self->file->chunk_count - 1, index);
    *end = (int64_t)(last->base_offset + last->size);
    column->rows = self->table->rows;
    column->format[0] = is_string ? 'U' : 'l';
    if (is_string) return true;
    column->width = sizeof *end;
    column->values = column->offsets;
    column->offsets = nullptr;
    return true;
}

static bool read_table(column_reader *self, bool keep_all, tenon_error *error) {
    const tenon_csv_file *file = self->file;
    if (!self->table || !self->file_columns || !allocate_columns(self, keep_all) ||
        !allocate_segments(self))
        return tenon_report_out_of_memory(error, file->source.path);
    if (!tenon_csv_read_parallel(file, (tenon_csv_sink){handle_row, self}, error)) return false;
    for (size_t i = 0; i < file->chunk_count; i++) self->table->rows += self->chunks[i].row_count;
    if (self->table->rows > TENON_MAX_ROWS)
        return tenon_error_set(error, "%s has more than the %u rows that a side can hold",
                               file->source.path, TENON_MAX_ROWS);
    for (size_t i = 0; i < self->table->column_count; i++)
        if (!finish_column(self, i)) return tenon_report_out_of_memory(error, file->source.path);
    return true;
}

bool tenon_csv_read_columns(const tenon_csv_file *file, const bool *is_compared, bool keep_all,
                            tenon_csv_sink sink, tenon_frame **table, tenon_error *error) {
    *table = tenon_frame_create(0, file->column_count);
    column_reader self = {file, is_compared, sink, *table,
                          .file_columns = calloc(file->column_count, sizeof(size_t))};
    const bool ok = read_table(&self, keep_all, error);
    for (size_t i = 0; self.segments && i < file->chunk_count * self.table->column_count; i++)
        free(self.segments[i].bytes);
    free(self.file_columns);
    free(self.chunks);
    free(self.segments);
    return ok;
}

tenon_string_view tenon_csv_format_integer(const void *integers, size_t row, char *buffer) {
    const int64_t value = ((const int64_t *)integers)[row];
    char *const end = buffer + TENON_FORMAT_BUFFER_BYTES, *start = end;
    if (value == TENON_CSV_EMPTY) return (tenon_string_view){start, 0};
    for (int64_t rest = llabs(value); rest > 0 || start == end; rest /= 10)
        *--start = (char)('0' + rest % 10);
    if (value < 0) *--start = '-';
    return (tenon_string_view){start, (size_t)(end - start)};
}
