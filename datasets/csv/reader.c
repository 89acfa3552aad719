/* Iterates over the data rows of an open CSV file. It skips the header and blank rows, applies the
 * policy for extra rows, and rejects long and truncated rows. */
#include "datasets/csv/reader.h"

#include "datasets/support/team.h"

#include <stdint.h>

typedef struct row_reader {
    const tenon_csv_file *file;
    tenon_csv_sink sink;
} row_reader;

/* In a file of one column, "" is a null value and not a blank row. */
static bool is_blank_row(const tenon_csv_file *file, const tenon_csv_row *row) {
    const tenon_string_view first = row->fields[0];
    if (first.size > 0 && !tenon_is_space(first.bytes[0])) return false;
    if (file->header_field_count == 1 && row->field_count == 1 && first.size == 0) return false;
    return tenon_csv_count_nonblank_fields(row) == 0;
}

static bool is_repeated_header(const tenon_csv_file *file, const tenon_csv_row *row) {
    for (size_t i = file->column_count; i-- > 0;) {
        tenon_string_view field = tenon_trim_view(tenon_csv_strip_quotes(row->fields[i]));
        if (i == 0) field = tenon_strip_byte_order_mark(field);
        const bool is_unnamed_index = field.size == 0 && strcmp(file->names[i], "_c0") == 0;
        if (!is_unnamed_index && !tenon_is_same_name(field, tenon_make_view(file->names[i])))
            return false;
    }
    return true;
}

static inline bool is_extra_row(const tenon_csv_file *file, const tenon_csv_row *row) {
    if (row->line == file->units_line || row->line == file->footer_line) return true;
    if (file->column_count < 2) return false;
    /* One byte rules out most rows. The first field may be unnamed or follow a byte-order mark. */
    const tenon_string_view second = row->fields[1];
    return second.size > 0 && (second.bytes[0] == file->names[1][0] || second.bytes[0] == ' ') &&
           is_repeated_header(file, row);
}

static tenon_csv_action handle_extra_row(const tenon_csv_file *file, const tenon_csv_row *row) {
    if (file->extra_rows == TENON_EXTRA_SKIP) return TENON_CSV_CONTINUE;
    tenon_error_set(row->error,
                    "%s, line %zu: this row looks like %s, not data; give --extra-rows skip to "
                    "leave it out, or --extra-rows keep",
                    file->source.path, row->line,
                    row->line == file->footer_line  ? "totals or a Markdown code fence"
                    : row->line == file->units_line ? "units or a second header"
                                                    : "the header once more");
    return TENON_CSV_FAIL;
}

/* Removes the fields of dropped trailing columns. Any field beyond those is an error. */
static tenon_csv_action handle_long_row(const row_reader *self, const tenon_csv_row *row) {
    const tenon_csv_file *file = self->file;
    if (row->field_count > file->header_field_count) {
        tenon_error_set(row->error,
                        "%s, line %zu: %zu fields, but the table has %zu columns; a field that "
                        "contains the delimiter must be quoted%s",
                        file->source.path, row->line, row->field_count, file->column_count,
                        tenon_csv_get_trimmed_field_count(row) > file->column_count
                            ? ""
                            : ", and a row may end in a delimiter only if the header does");
        return TENON_CSV_FAIL;
    }
    tenon_csv_row trimmed = *row;
    trimmed.field_count = file->column_count;
    if (row->raw.bytes)
        trimmed.raw.size = (size_t)(row->fields[trimmed.field_count].bytes - 1 - row->raw.bytes);
    return self->sink.row(self->sink.state, &trimmed);
}

typedef struct short_row_search {
    const tenon_csv_file *file;
    bool is_found;
} short_row_search;

static tenon_csv_action find_short_row(void *state, const tenon_csv_row *row) {
    short_row_search *self = state;
    const tenon_csv_file *file = self->file;
    self->is_found = row->field_count < file->column_count && !row->is_unterminated &&
                     row->line > file->header_line && row->line != file->units_line &&
                     !is_blank_row(file, row);
    return self->is_found ? TENON_CSV_STOP : TENON_CSV_CONTINUE;
}

/* A short last row without a line end is truncated, unless other rows are short too. */
static bool check_unterminated_row(const tenon_csv_file *file, const tenon_csv_row *row) {
    if (row->padding == 0 || !file->is_column_count_final) return true;
    short_row_search search = {.file = file};
    if (!tenon_csv_tokenize(&file->source, find_short_row, &search, row->error)) return false;
    return search.is_found ||
           tenon_error_set(row->error,
                           "%s, line %zu: the file seems truncated: its last row has %zu of %zu "
                           "fields and no line end; get the complete file, or append a newline if "
                           "the row is complete",
                           file->source.path, row->line, row->field_count - row->padding,
                           file->column_count);
}

static tenon_csv_action handle_row(void *state, const tenon_csv_row *row) {
    const row_reader *self = state;
    const tenon_csv_file *file = self->file;
    if (row->line <= file->header_line || is_blank_row(file, row)) return TENON_CSV_CONTINUE;
    if (file->extra_rows != TENON_EXTRA_KEEP && is_extra_row(file, row))
        return handle_extra_row(file, row);
    if (row->is_unterminated && !check_unterminated_row(file, row)) return TENON_CSV_FAIL;
    return row->field_count == file->column_count ? self->sink.row(self->sink.state, row)
                                                  : handle_long_row(self, row);
}

/* Reads the chunks in [first, end). */
static bool read_chunks(row_reader reader, size_t first, size_t end, tenon_error *error) {
    const tenon_csv_boundary *boundaries = reader.file->boundaries;
    tenon_csv_source source = reader.file->source;
    source.text.bytes += boundaries[first].offset;
    source.text.size = boundaries[end].offset - boundaries[first].offset;
    source.chunk = first;
    source.lines_before = boundaries[first].lines_before;
    source.min_field_count = reader.file->column_count;
    return tenon_csv_tokenize(&source, handle_row, &reader, error);
}

bool tenon_csv_read_rows(const tenon_csv_file *file, tenon_csv_callback callback, void *state,
                         tenon_error *error) {
    return read_chunks((row_reader){file, {callback, state}}, 0, file->chunk_count, error);
}

bool tenon_csv_read_parallel(const tenon_csv_file *file, tenon_csv_sink sink, tenon_error *error) {
    size_t first_failed_chunk = SIZE_MAX;
#pragma omp parallel for num_threads(tenon_reserve_team()) schedule(dynamic)
    for (size_t chunk = 0; chunk < file->chunk_count; chunk++) {
        if (chunk > __atomic_load_n(&first_failed_chunk, __ATOMIC_RELAXED)) continue;
        tenon_error chunk_error = {};
        if (read_chunks((row_reader){file, sink}, chunk, chunk + 1, &chunk_error)) continue;
#pragma omp critical(tenon_csv_failure)
        if (chunk < first_failed_chunk) {
            __atomic_store_n(&first_failed_chunk, chunk, __ATOMIC_RELAXED);
            *error = chunk_error;
        }
    }
    return first_failed_chunk == SIZE_MAX;
}

typedef struct line_search {
    size_t remaining_row_count, line;
} line_search;

static tenon_csv_action skip_row(void *state, const tenon_csv_row *row) {
    line_search *self = state;
    self->line = row->line;
    return self->remaining_row_count-- > 0 ? TENON_CSV_CONTINUE : TENON_CSV_STOP;
}

size_t tenon_csv_find_row_line(const tenon_csv_file *file, size_t row) {
    line_search search = {.remaining_row_count = row};
    tenon_csv_read_rows(file, skip_row, &search, &(tenon_error){});
    return search.line;
}
