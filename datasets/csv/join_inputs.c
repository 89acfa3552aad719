/* Groups the columns that a condition compares with one another, reads them, and converts each
 * group to one type. */
#include "datasets/csv/join_inputs.h"

#include "datasets/csv/column_reader.h"
#include "datasets/support/array.h"

/* The arrays are indexed by column: those of the left file, then those of the right file. */
typedef struct join_reader {
    const tenon_csv_file *files;
    const tenon_type_options *options;
    bool keep_all;
    size_t column_count;
    bool *is_compared;
    size_t *groups;             /* the representative column of each column's group */
    unsigned *operator_flags;   /* of each group, at its representative */
    size_t (*ordered_pairs)[2]; /* the columns of each inequality visited so far */
    size_t pair_count;
    tenon_error *error;
} join_reader;

static void merge_groups(const join_reader *self, size_t target, size_t source) {
    self->operator_flags[target] |= self->operator_flags[source];
    for (size_t i = 0; i < self->column_count; i++)
        if (self->groups[i] == source) self->groups[i] = target;
}

static size_t get_column_index(const join_reader *self, tenon_column_use use) {
    return use.index + (use.right ? self->files[0].column_count : 0);
}

/* Two inequalities on the same columns, as in `a BETWEEN b AND b`, can form an equality. */
static bool may_test_equality(join_reader *self, const tenon_comparison *comparison) {
    if (comparison->computes || comparison->column_count < 2) return false;
    if (!comparison->orders) return true;
    const size_t a = get_column_index(self, comparison->columns[0]);
    const size_t b = get_column_index(self, comparison->columns[1]);
    const size_t pair[] = {tenon_min(a, b), tenon_max(a, b)};
    for (size_t i = 0; i < self->pair_count; i++)
        if (memcmp(self->ordered_pairs[i], pair, sizeof pair) == 0) return true;
    memcpy(self->ordered_pairs[self->pair_count++], pair, sizeof pair);
    return false;
}

/* Arithmetic may mix types, as in a date plus a number of days, so it does not merge groups. */
static void visit_comparison(void *state, const tenon_comparison *comparison) {
    join_reader *self = state;
    const unsigned flags =
        (comparison->orders ? TENON_USED_IN_ORDERING : 0) |
        (comparison->computes ? TENON_USED_IN_ARITHMETIC : 0) |
        (may_test_equality(self, comparison) ? TENON_USED_IN_COLUMN_EQUALITY : 0) |
        (comparison->has_number ? TENON_USED_WITH_NUMBER : 0) |
        (comparison->has_text ? TENON_USED_WITH_STRING : 0) |
        (comparison->has_time ? TENON_USED_WITH_TIME : 0) |
        (comparison->has_boolean ? TENON_USED_WITH_BOOLEAN : 0);
    for (size_t i = 0; i < comparison->column_count; i++) {
        const size_t first = get_column_index(self, comparison->columns[0]);
        const size_t column = get_column_index(self, comparison->columns[i]);
        self->is_compared[column] = true;
        self->operator_flags[self->groups[column]] |= flags;
        if (!comparison->computes) merge_groups(self, self->groups[first], self->groups[column]);
    }
}

/* Creates an empty table with the file's column names. */
static bool import_header(tenon_context *context, const tenon_csv_file *file, tenon_table **table) {
    tenon_frame *frame = tenon_frame_create(0, file->column_count);
    bool ok = frame;
    for (size_t i = 0; ok && i < file->column_count; i++)
        ok = tenon_column_allocate(tenon_frame_add_column(frame, file->names[i]), "l", 8);
    struct ArrowSchema schema;
    struct ArrowArray array;
    ok = ok && tenon_frame_export(frame, 0, &schema, &array);
    tenon_frame_release(frame);
    return ok && tenon_table_from_batch(context, &schema, &array, table) == TENON_OK;
}

static bool find_groups(join_reader *self, const tenon_query *query) {
    const tenon_csv_file *files = self->files;
    for (size_t i = 0; i < self->column_count; i++) self->groups[i] = i;
    tenon_context *context;
    if (tenon_context_create(nullptr, &context) != TENON_OK)
        return tenon_error_set(self->error, "out of memory");
    tenon_table *left = nullptr, *right = nullptr;
    const bool ok =
        import_header(context, &files[0], &left) && import_header(context, &files[1], &right) &&
        tenon_comparisons(context, left, right, query, visit_comparison, self) == TENON_OK;
    const char *message = tenon_context_message(context);
    if (!ok)
        tenon_error_set(self->error, "joining %s with %s: %s", files[0].source.path,
                        files[1].source.path, *message ? message : "out of memory");
    tenon_table_free(left);
    tenon_table_free(right);
    tenon_context_destroy(context);
    return ok;
}

static bool convert_group(const join_reader *self, size_t group, tenon_frame *const tables[2]) {
    tenon_csv_column *members = calloc(self->column_count, sizeof *members);
    if (!members) return tenon_error_set(self->error, "out of memory");
    size_t member_count = 0, table_indices[2] = {};
    for (size_t i = 0; i < self->column_count; i++) {
        const size_t side = i >= self->files[0].column_count;
        if (self->groups[i] == group)
            members[member_count++] =
                (tenon_csv_column){&tables[side]->columns[table_indices[side]], &self->files[side],
                                   .options = self->options};
        table_indices[side] += self->keep_all || self->is_compared[i];
    }
    const bool ok =
        tenon_infer_and_convert(members, member_count, self->operator_flags[group], self->error);
    free(members);
    return ok;
}

bool tenon_csv_has_column(const tenon_csv_file files[2], tenon_string_view name) {
    for (const tenon_csv_file *file = files; file < files + 2; file++)
        for (size_t i = 0; i < file->column_count; i++)
            if (tenon_is_same_name(name, tenon_make_view(file->names[i]))) return true;
    return false;
}

static bool validate_as_text(const join_reader *self) {
    if (!self->options->as_text) return true;
    for (tenon_string_view rest = tenon_make_view(self->options->as_text); rest.bytes;) {
        const tenon_string_view name = tenon_split_next_item(&rest);
        if (!tenon_csv_has_column(self->files, name))
            return tenon_error_set(self->error, "--as-text: neither file has a column \"%.*s\"",
                                   tenon_get_display_length(name), name.bytes);
    }
    return true;
}

bool tenon_csv_read_for_join(const tenon_csv_file files[2], const tenon_query *query, bool keep_all,
                             const tenon_type_options *options, const tenon_csv_sink sinks[2],
                             tenon_frame *tables[2], tenon_error *error) {
    join_reader self = {files, options, keep_all, files[0].column_count + files[1].column_count,
                        .error = error};
    size_t max_pair_count = 1; /* a comparison takes at least one byte of the condition */
    for (size_t i = 0; i < query->on_count; i++) max_pair_count += strlen(query->on[i]);
    self.is_compared = calloc(self.column_count, sizeof *self.is_compared);
    self.groups = calloc(self.column_count, sizeof *self.groups);
    self.operator_flags = calloc(self.column_count, sizeof *self.operator_flags);
    self.ordered_pairs = calloc(max_pair_count, sizeof *self.ordered_pairs);
    tables[0] = tables[1] = nullptr;
    bool ok = self.is_compared && self.groups && self.operator_flags && self.ordered_pairs;
    if (!ok) tenon_error_set(error, "out of memory");
    ok = ok && validate_as_text(&self) && find_groups(&self, query);
    for (size_t side = 0; ok && side < 2; side++)
        ok = tenon_csv_read_columns(&files[side], self.is_compared + side * files[0].column_count,
                                    keep_all, sinks[side], &tables[side], error);
    for (size_t i = 0; ok && i < self.column_count; i++)
        if (self.is_compared[i] && self.groups[i] == i) ok = convert_group(&self, i, tables);
    free(self.is_compared);
    free(self.groups);
    free(self.operator_flags);
    free(self.ordered_pairs);
    return ok;
}

static void store_is_by_name(void *is_by_name, const tenon_query_description *description) {
    *(bool *)is_by_name = description->is_by_name;
}

bool tenon_csv_is_key_list(const tenon_csv_file files[2], const char *on, bool default_result) {
    tenon_context *context;
    if (tenon_context_create(nullptr, &context) != TENON_OK) return default_result;
    const tenon_column_names left = {(const char *const *)files[0].names, files[0].column_count};
    const tenon_column_names right = {(const char *const *)files[1].names, files[1].column_count};
    const tenon_query query = {.on = &on, .on_count = 1};
    bool is_key_list = default_result;
    (void)tenon_describe_query(context, left, right, &query, store_is_by_name, &is_key_list);
    tenon_context_destroy(context);
    return is_key_list;
}

const char *tenon_csv_get_type_name(const tenon_column *column) {
    static const char *const names[][2] = {
        {"i", "integer"}, {"l", "integer"}, {"d", "decimal"},    {"g", "double"},
        {"b", "boolean"}, {"td", "date"},   {"ts", "timestamp"}, {"tt", "time of day"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(column->format, names[i][0], strlen(names[i][0])) == 0) return names[i][1];
    return "text";
}
