/* Tokenizes the sample with each candidate delimiter, and chooses the one under which the most rows
 * have equal field counts. */
#include "datasets/csv/reader.h"

typedef struct row_summary {
    size_t line, field_count, nonblank_count;
    bool has_known_column;
    bool has_unnamed_index; /* it is ",name", as pandas writes the header of one column */
} row_summary;

/* The first nonblank rows, as `delimiter` splits them. */
typedef struct sample {
    char delimiter;
    const char *known_column;
    bool has_known_column;
    row_summary rows[TENON_CSV_SAMPLE_ROWS];
    size_t row_count, byte_count;
    size_t column_count, consistent_row_count; /* the mode of the field counts, and its frequency */
} sample;

static tenon_csv_action summarize_row(void *state, const tenon_csv_row *row) {
    sample *self = state;
    row_summary summary = {row->line, row->field_count, tenon_csv_count_nonblank_fields(row),
                           .has_unnamed_index = row->field_count == 2 && row->fields[0].size == 0};
    for (size_t i = 0; i < row->field_count; i++) {
        tenon_string_view value;
        if (!tenon_csv_get_value(row, i, &value)) return TENON_CSV_FAIL;
        self->byte_count += value.size + 1;
        if (self->known_column && tenon_is_same_name(value, tenon_make_view(self->known_column)))
            summary.has_known_column = self->has_known_column = true;
    }
    if (summary.nonblank_count > 0) self->rows[self->row_count++] = summary;
    return tenon_csv_is_sample_complete(self->row_count, self->byte_count) ? TENON_CSV_STOP
                                                                           : TENON_CSV_CONTINUE;
}

/* The later row wins a tie, because titles come first. */
static void find_column_count(sample *self) {
    for (size_t i = 0; i < self->row_count; i++) {
        size_t frequency = 0;
        for (size_t j = 0; j < self->row_count; j++)
            frequency += self->rows[j].field_count == self->rows[i].field_count;
        if (frequency < self->consistent_row_count) continue;
        self->column_count = self->rows[i].field_count;
        self->consistent_row_count = frequency;
    }
}

static sample read_sample(tenon_string_view text, char delimiter, const char *known_column) {
    sample self = {.delimiter = delimiter, .known_column = known_column};
    const tenon_csv_source source = {.path = "", .text = text, .delimiter = delimiter};
    /* Ignore errors: a wrong delimiter causes false ones, and reading reports real ones. */
    tenon_csv_tokenize(&source, summarize_row, &self, &(tenon_error){});
    find_column_count(&self);
    return self;
}

static size_t get_score(const sample *self) {
    return self->column_count > 1 ? self->consistent_row_count : 0;
}

static bool is_better_fit(const sample *a, const sample *b) {
    if (a->has_known_column != b->has_known_column) return a->has_known_column;
    if (get_score(a) != get_score(b)) return get_score(a) > get_score(b);
    return get_score(a) > 0 && a->column_count > b->column_count;
}

/* Skips titles. A title has at most half of the table's fields, or too few and a blank line below
 * it, or only one nonblank field. */
static size_t find_header_line(const sample *self) {
    size_t fallback_line = 0;
    for (size_t i = 0; i < self->row_count; i++) {
        const row_summary *row = &self->rows[i];
        if (row->has_known_column != self->has_known_column) continue;
        const bool precedes_blank = i + 1 < self->row_count && row[1].line > row->line + 1;
        if (precedes_blank && row->field_count < self->column_count && !row->has_known_column)
            continue;
        if (2 * row->field_count > self->column_count &&
            (row->nonblank_count > 1 || row->has_known_column || row->has_unnamed_index ||
             self->column_count == 1))
            return row->line;
        if (fallback_line == 0) fallback_line = row->line;
    }
    return fallback_line;
}

tenon_csv_dialect tenon_csv_detect_dialect(tenon_string_view text, const char *known_column) {
    sample best = read_sample(text, ',', known_column);
    for (const char *delimiter = ";\t|"; *delimiter; delimiter++) {
        const sample candidate = read_sample(text, *delimiter, known_column);
        if (is_better_fit(&candidate, &best)) best = candidate;
    }
    return (tenon_csv_dialect){best.delimiter, find_header_line(&best)};
}
