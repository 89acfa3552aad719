/* Opens a CSV file: loads it, splits it into chunks, reads its header and looks up its columns. */
#include "datasets/csv/reader.h"
#include "kernels/text/edit_distance.h"
#include "kernels/text/string_writer.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t MAX_COLUMNS = 100'000;
constexpr size_t MAX_SUGGESTIONS = 5;

typedef struct header_reader {
    tenon_csv_file *file;
    bool no_header;
    size_t used_column_count; /* up to the last column that has a name or a nonblank field */
} header_reader;

static char *make_column_name(const header_reader *self, const tenon_csv_row *row, size_t column) {
    char default_name[32];
    (void)snprintf(default_name, sizeof default_name, "_c%zu", column);
    tenon_string_view name;
    if (!tenon_csv_get_value(row, column, &name)) return nullptr;
    name = tenon_trim_view(name);
    return self->no_header || name.size == 0 ? strdup(default_name)
                                             : strndup(name.bytes, name.size);
}

static tenon_csv_action read_header_row(void *state, const tenon_csv_row *row) {
    header_reader *self = state;
    tenon_csv_file *file = self->file;
    if (tenon_csv_count_nonblank_fields(row) == 0) return TENON_CSV_CONTINUE;
    if (row->line < file->header_line) {
        file->has_title = true;
        return TENON_CSV_CONTINUE;
    }
    if (row->field_count > MAX_COLUMNS) {
        tenon_error_set(row->error, "%s, line %zu: %zu columns, but a file may have at most %zu",
                        file->source.path, row->line, row->field_count, MAX_COLUMNS);
        return TENON_CSV_FAIL;
    }

    file->header_field_count = row->field_count;
    self->used_column_count =
        self->no_header ? row->field_count : tenon_csv_get_trimmed_field_count(row);
    file->names = calloc(row->field_count, sizeof *file->names);
    while (file->names && file->column_count < row->field_count &&
           (file->names[file->column_count] = make_column_name(self, row, file->column_count)))
        file->column_count++;
    if (file->column_count == row->field_count) return TENON_CSV_STOP;
    tenon_report_out_of_memory(row->error, file->source.path);
    return TENON_CSV_FAIL;
}

static tenon_csv_action update_used_column_count(void *state, const tenon_csv_row *row) {
    size_t *max_count = state;
    const size_t field_count = tenon_csv_get_trimmed_field_count(row);
    if (field_count <= __atomic_load_n(max_count, __ATOMIC_RELAXED)) return TENON_CSV_CONTINUE;
#pragma omp critical(tenon_csv_used_columns)
    if (field_count > *max_count) __atomic_store_n(max_count, field_count, __ATOMIC_RELAXED);
    return TENON_CSV_CONTINUE;
}

static bool read_header(tenon_csv_file *file, tenon_csv_options options, tenon_error *error) {
    const tenon_csv_dialect dialect = tenon_csv_detect_dialect(
        file->source.text, options.no_header ? nullptr : options.known_column);
    file->source.delimiter = dialect.delimiter;
    file->header_line = options.no_header ? 0 : dialect.header_line;
    header_reader reader = {.file = file, .no_header = options.no_header};
    if (!tenon_csv_tokenize(&file->source, read_header_row, &reader, error)) return false;
    if (file->column_count == 0) return tenon_error_set(error, "%s is empty", file->source.path);

    /* Drop the trailing columns that have neither a name nor a value in any row. */
    const tenon_csv_sink sink = {update_used_column_count, &reader.used_column_count};
    if (reader.used_column_count < file->column_count &&
        !tenon_csv_read_parallel(file, sink, error))
        return false;
    while (file->column_count > reader.used_column_count) free(file->names[--file->column_count]);
    file->is_column_count_final = true;
    return true;
}

bool tenon_csv_open(const char *path, tenon_csv_options options, tenon_csv_file *file,
                    tenon_error *error) {
    *file = (tenon_csv_file){};
    if (!tenon_text_file_open(path, options.encoding, &file->contents, error)) return false;
    file->source = (tenon_csv_source){.path = file->contents.name, .text = file->contents.text};
    const size_t chunk_bytes = options.chunk_bytes ? options.chunk_bytes : TENON_CSV_CHUNK_BYTES;
    const bool ok = tenon_csv_find_chunks(&file->source, chunk_bytes, &file->boundaries,
                                          &file->chunk_count, error) &&
                    read_header(file, options, error) &&
                    tenon_csv_find_extra_rows(file, options, error);
    if (!ok) tenon_csv_close(file);
    return ok;
}

void tenon_csv_close(tenon_csv_file *file) {
    for (size_t i = 0; i < file->column_count; i++) free(file->names[i]);
    free(file->names);
    free(file->boundaries);
    tenon_text_file_close(&file->contents);
    *file = (tenon_csv_file){};
}

static bool report_unknown_column(const tenon_csv_file *file, const char *name,
                                  tenon_error *error) {
    const tn_folded_name folded_name = tn_fold_ascii_name(name, strlen(name));
    char suggestions[sizeof error->message / 2] = "";
    tn_string_writer writer = {suggestions, sizeof suggestions};
    size_t count = 0;
    for (size_t distance = 0; count < MAX_SUGGESTIONS && count < file->column_count; distance++)
        for (size_t i = 0; i < file->column_count && count < MAX_SUGGESTIONS; i++) {
            const tenon_string_view candidate = tenon_make_view(file->names[i]);
            if (tn_compute_edit_distance(
                    folded_name, tn_fold_ascii_name(candidate.bytes, candidate.size)) != distance)
                continue;
            tn_append_format(&writer, "%s\"%.*s\"", count++ ? ", " : "",
                             tenon_get_display_length(candidate), candidate.bytes);
        }
    return tenon_error_set(error, "%s has no column \"%s\"; the nearest: %s", file->source.path,
                           name, suggestions);
}

bool tenon_csv_find_column(const tenon_csv_file *file, const char *name, size_t *column,
                           tenon_error *error) {
    *column = SIZE_MAX;
    for (size_t i = 0; i < file->column_count; i++) {
        if (!tenon_is_same_name(tenon_make_view(file->names[i]), tenon_make_view(name))) continue;
        if (*column != SIZE_MAX)
            return tenon_error_set(error, "%s, line %zu: columns %zu and %zu are both named \"%s\"",
                                   file->source.path, file->header_line, *column + 1, i + 1, name);
        *column = i;
    }
    return *column != SIZE_MAX || report_unknown_column(file, name, error);
}
