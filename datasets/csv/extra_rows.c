/* The heuristics for a row of units and for a footer. They ignore malformed rows, which are
 * reported when the file is read. */
#include "datasets/csv/reader.h"

#include "datasets/csv/field.h"

#include <ctype.h>
#include <stdlib.h>

constexpr size_t MIN_VALUE_COUNT = 2;
constexpr size_t MAX_VALUE_BYTES = 64;

/* A value is a number or a date in any format. */
typedef enum field_class { MISSING, VALUE, WORD, CLASS_COUNT } field_class;

static field_class classify_field(tenon_string_view field) {
    if (field.size == 0) return MISSING;
    if (field.size > MAX_VALUE_BYTES) return WORD;
    const size_t sign_bytes = field.size > 1 && field.bytes[0] == '-';
    if (isdigit((unsigned char)field.bytes[sign_bytes]) || tenon_resembles_number_or_date(field))
        return VALUE;
    return tenon_list_contains("NA,N/A,#N/A,NaN,null,none,\\N,-,?,.", field) ? MISSING : WORD;
}

typedef struct column_sample {
    field_class first_class;
    size_t class_counts[CLASS_COUNT]; /* of the rows after the first */
} column_sample;

typedef struct sample {
    column_sample *columns;
    size_t row_count, byte_count, first_line;
} sample;

static tenon_csv_action sample_row(void *state, const tenon_csv_row *row) {
    sample *self = state;
    const bool is_first = self->row_count++ == 0;
    if (is_first) self->first_line = row->line;
    bool has_word = false;
    for (size_t i = 0; i < row->field_count; i++) {
        const field_class class =
            classify_field(tenon_trim_view(tenon_csv_strip_quotes(row->fields[i])));
        self->byte_count += row->fields[i].size + 1;
        has_word |= class == WORD;
        if (is_first)
            self->columns[i].first_class = class;
        else
            self->columns[i].class_counts[class]++;
    }
    const bool is_done =
        is_first ? !has_word : tenon_csv_is_sample_complete(self->row_count, self->byte_count);
    return is_done ? TENON_CSV_STOP : TENON_CSV_CONTINUE;
}

/* Whether the first row has words, and no values, in the columns where the other rows have only
 * values. A single such word beside other fields is more likely a marker of missing data. */
static bool starts_with_units(const sample *self, size_t column_count) {
    size_t unit_count = 0, present_count = 0;
    for (const column_sample *column = self->columns; column < self->columns + column_count;
         column++) {
        const bool is_numeric =
            column->class_counts[VALUE] >= MIN_VALUE_COUNT && column->class_counts[WORD] == 0;
        if (is_numeric && column->first_class == VALUE) return false;
        unit_count += is_numeric && column->first_class == WORD;
        present_count += column->first_class != MISSING;
    }
    return unit_count > 1 || (unit_count == 1 && present_count == 1 && column_count > 1);
}

static bool is_totals_row(const tenon_csv_row *row) {
    size_t class_counts[CLASS_COUNT] = {};
    bool has_label = false;
    for (size_t i = 0; i < row->field_count; i++) {
        tenon_string_view field = tenon_trim_view(tenon_csv_strip_quotes(row->fields[i]));
        const field_class class = classify_field(field);
        class_counts[class]++;
        if (class != WORD) continue;
        field.size -= field.bytes[field.size - 1] == ':';
        has_label = class_counts[VALUE] == 0 &&
                    tenon_list_contains("total,totals,grand total,subtotal,sum", field);
    }
    return has_label && class_counts[WORD] == 1 && class_counts[VALUE] > 0;
}

/* The opening fence of a Markdown code block is skipped as a title; the closing one is a footer. */
static tenon_csv_action detect_footer(void *is_footer, const tenon_csv_row *row) {
    const bool is_code_fence =
        row->field_count == 1 && tenon_is_same_name(row->fields[0], tenon_make_view("```"));
    *(bool *)is_footer = is_code_fence || is_totals_row(row);
    return TENON_CSV_STOP;
}

/* Scans backward for the last nonblank row. Quote parity holds in this direction too. */
static size_t find_last_row_offset(const tenon_csv_source *source) {
    bool has_content = false, is_quoted = false;
    size_t offset = source->text.size;
    for (; offset > 0; offset--) {
        const char byte = source->text.bytes[offset - 1];
        if (has_content && !is_quoted && (byte == '\n' || byte == '\r')) break;
        is_quoted ^= byte == '"';
        has_content |= byte != '"' && byte != source->delimiter && !tenon_is_space(byte);
    }
    return offset;
}

static size_t find_footer_line(const tenon_csv_file *file) {
    tenon_csv_source tail = file->source;
    const size_t offset = find_last_row_offset(&tail);
    tail.text = (tenon_string_view){tail.text.bytes + offset, tail.text.size - offset};
    bool is_footer = false;
    tenon_csv_tokenize(&tail, detect_footer, &is_footer, &(tenon_error){});
    if (!is_footer) return 0;
    return file->boundaries[file->chunk_count].lines_before + 1 -
           tenon_count_lines(tail.text, 0, tail.text.size);
}

bool tenon_csv_find_extra_rows(tenon_csv_file *file, tenon_csv_options options,
                               tenon_error *error) {
    /* A file without a header is assumed to be machine-written and to contain only data. */
    if (options.extra_rows == TENON_EXTRA_KEEP || options.no_header) return true;
    sample self = {.columns = calloc(file->column_count, sizeof(column_sample))};
    if (!self.columns) return tenon_report_out_of_memory(error, file->source.path);
    tenon_csv_read_rows(file, sample_row, &self, &(tenon_error){});
    file->units_line = starts_with_units(&self, file->column_count) ? self.first_line : 0;
    free(self.columns);
    const size_t footer_line = find_footer_line(file);
    file->footer_line = footer_line > self.first_line ? footer_line : 0;
    file->extra_rows = options.extra_rows;
    return true;
}
