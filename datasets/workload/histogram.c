/* Reads both files into one list, sorts it by key to merge duplicates, and ranks it by count. */
#include "datasets/workload/histogram.h"

#include "datasets/csv/field.h"
#include "datasets/csv/reader.h"
#include "datasets/support/array.h"

#include <string.h>
#include <tenon/join.h>

enum { LEFT, RIGHT, SIDES };

typedef struct entry {
    char *key;
    uint64_t counts[SIDES];
} entry;

typedef struct reader {
    entry *entries;
    size_t count, capacity;
    uint64_t totals[SIDES], null_counts[SIDES];
    const char *null_text;
    tenon_error *error;
    /* The file being read. */
    tenon_csv_file file;
    int side;
    size_t key_column, count_column;
} reader;

/* pandas writes the integer 7 as 7.0 in a column that has nulls. */
static tenon_string_view strip_zero_fraction(tenon_string_view key) {
    int64_t value;
    if (key.size > 2 && memcmp(key.bytes + key.size - 2, ".0", 2) == 0 &&
        tenon_parse_integer(key, &value))
        key.size -= 2;
    return key;
}

static bool add_entry(reader *self, tenon_string_view key, uint64_t count) {
    entry *entries =
        tenon_reserve_capacity(self->entries, &self->capacity, self->count + 1, sizeof *entries);
    if (entries) self->entries = entries;
    char *copy = entries && self->count < TENON_MAX_ROWS ? strndup(key.bytes, key.size) : nullptr;
    if (!copy) return tenon_report_out_of_memory(self->error, self->file.source.path);
    entries[self->count] = (entry){.key = copy};
    entries[self->count++].counts[self->side] = count;
    return true;
}

static bool add_row(reader *self, const tenon_csv_row *row) {
    const char *path = self->file.source.path;
    const size_t field_count = row->field_count - row->padding;
    if (field_count <= self->key_column || field_count <= self->count_column)
        return tenon_error_set(self->error, "%s, line %zu: a row needs both a key and a count",
                               path, row->line);
    tenon_string_view key;
    if (!tenon_csv_get_value(row, self->key_column, &key)) return false;
    key = tenon_trim_view(key);
    const tenon_string_view field =
        tenon_trim_view(tenon_csv_strip_quotes(row->fields[self->count_column]));
    int64_t count = 0;
    if (!tenon_parse_integer(field, &count) || count < 0)
        return tenon_error_set(self->error,
                               "%s, line %zu: the count \"%.*s\" must be a plain whole number of 0 "
                               "or more, without separators",
                               path, row->line, tenon_get_display_length(field), field.bytes);
    uint64_t *total = &self->totals[self->side];
    if ((uint64_t)count == *total && count > 1 && tenon_list_contains("total,grand total", key))
        return tenon_error_set(self->error, "%s, line %zu: this row sums those above; delete it",
                               path, row->line);
    if (__builtin_add_overflow(*total, (uint64_t)count, total))
        return tenon_error_set(self->error, "%s, line %zu: the counts add up to 2^64 or more", path,
                               row->line);
    if (!tenon_is_null_field(key, self->null_text))
        return count == 0 || add_entry(self, strip_zero_fraction(key), (uint64_t)count);
    self->null_counts[self->side] += (uint64_t)count;
    return true;
}

static tenon_csv_action handle_row(void *state, const tenon_csv_row *row) {
    return add_row(state, row) ? TENON_CSV_CONTINUE : TENON_CSV_FAIL;
}

/* Detects a generated name (_c0, _c1, ...), as pandas' index column gets. */
static bool is_unnamed(const char *name) {
    return strncmp(name, "_c", 2) == 0 && name[2 + strspn(name + 2, "0123456789")] == '\0';
}

/* The key is the one named column beside the counts, or else the one called "key". */
static bool find_columns(reader *self) {
    const tenon_csv_file *file = &self->file;
    if (!tenon_csv_find_column(file, "count", &self->count_column, self->error)) return false;
    size_t candidate_count = 0;
    for (size_t column = 0; column < file->column_count; column++) {
        if (column == self->count_column ||
            (file->column_count > 2 && is_unnamed(file->names[column])))
            continue;
        self->key_column = column;
        candidate_count++;
    }
    if (candidate_count == 1 || tenon_csv_find_column(file, "key", &self->key_column, self->error))
        return true;
    return tenon_error_set(
        self->error, "%s has %zu columns beside \"count\"; it needs one, or one named \"key\"",
        file->source.path, candidate_count);
}

static bool read_side(reader *self, int side, const char *path) {
    if (!path) return true;
    if (!tenon_csv_open(path, (tenon_csv_options){.known_column = "count"}, &self->file,
                        self->error))
        return false;
    self->side = side;
    const bool ok =
        find_columns(self) && tenon_csv_read_rows(&self->file, handle_row, self, self->error);
    tenon_csv_close(&self->file);
    return ok && (self->totals[side] > 0 ||
                  tenon_error_set(self->error, "%s has no count above 0 to scale", path));
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const entry *)a)->key, ((const entry *)b)->key);
}

/* Keys that tie on both sides are interchangeable, so the result is independent of row order. */
static int compare_counts_descending(const void *a, const void *b) {
    const uint64_t *x = ((const entry *)a)->counts, *y = ((const entry *)b)->counts;
    const int side = x[LEFT] != y[LEFT] ? LEFT : RIGHT;
    return (x[side] < y[side]) - (x[side] > y[side]);
}

static void merge_and_rank(reader *self) {
    if (self->count == 0) return;
    entry *entries = self->entries;
    qsort(entries, self->count, sizeof *entries, compare_keys);
    size_t last = 0;
    for (size_t i = 1; i < self->count; i++) {
        if (compare_keys(&entries[last], &entries[i]) != 0) {
            entries[++last] = entries[i];
            continue;
        }
        for (int side = 0; side < SIDES; side++)
            entries[last].counts[side] += entries[i].counts[side];
        free(entries[i].key);
    }
    self->count = last + 1;
    qsort(entries, self->count, sizeof *entries, compare_counts_descending);
}

static bool build_histogram(const reader *self, int side, tenon_histogram *histogram) {
    if (self->totals[side] == 0) return true;
    uint64_t *counts = tenon_allocate_array(self->count + 1, sizeof *counts);
    if (!counts) return tenon_error_set(self->error, "out of memory reading the histograms");
    for (size_t key = 0; key < self->count; key++) counts[key] = self->entries[key].counts[side];
    counts[self->count] = self->null_counts[side];
    *histogram = (tenon_histogram){counts, self->totals[side]};
    return true;
}

bool tenon_histograms_load(const char *left_path, const char *right_path, const char *null_text,
                           tenon_histograms *histograms, tenon_error *error) {
    reader self = {.null_text = null_text, .error = error};
    bool ok = read_side(&self, LEFT, left_path) && read_side(&self, RIGHT, right_path);
    if (ok) merge_and_rank(&self);
    *histograms = (tenon_histograms){.key_count = (uint32_t)self.count};
    ok = ok && build_histogram(&self, LEFT, &histograms->left) &&
         build_histogram(&self, RIGHT, &histograms->right);
    for (size_t i = 0; i < self.count; i++) free(self.entries[i].key);
    free(self.entries);
    if (!ok) tenon_histograms_free(histograms);
    return ok;
}

void tenon_histograms_free(tenon_histograms *histograms) {
    free(histograms->left.counts);
    free(histograms->right.counts);
    *histograms = (tenon_histograms){};
}
