/* Loads two CSV files as a dataset, and computes the expected result of their join. */
#include "datasets/csv/join_inputs.h"
#include "datasets/oracle/oracle.h"

#include <stdio.h>
#include <string.h>

constexpr int MAX_KEYS = 64;

typedef struct loader {
    const tenon_file_join *join;
    tenon_csv_file files[2];
    size_t key_count; /* 0 if `on` is a condition */
    const char *key_names[MAX_KEYS][2];
    tenon_error *error;
} loader;

static tenon_string_view get_key_list(const tenon_file_join *join, int side) {
    return tenon_make_view(side == 1 && join->right_on ? join->right_on : join->on);
}

static char *copy_next_name(tenon_string_view *names) {
    const tenon_string_view name = tenon_split_next_item(names);
    return strndup(name.bytes, name.size);
}

static bool open_file(loader *self, int side) {
    const tenon_file_join *join = self->join;
    tenon_string_view names = get_key_list(join, side);
    char *first_key = copy_next_name(&names); /* a condition matches no header field */
    tenon_csv_options options = join->options.csv;
    options.known_column = first_key;
    const bool ok =
        tenon_csv_open(side ? join->right : join->left, options, &self->files[side], self->error);
    free(first_key);
    return ok;
}

static bool find_key(loader *self, int side, tenon_string_view *names) {
    char *name = copy_next_name(names);
    size_t column = 0;
    const bool ok = name ? tenon_csv_find_column(&self->files[side], name, &column, self->error)
                         : tenon_error_set(self->error, "out of memory");
    free(name);
    if (ok) self->key_names[self->key_count][side] = self->files[side].names[column];
    return ok;
}

static bool find_keys(loader *self) {
    const tenon_file_join *join = self->join;
    tenon_string_view names[2] = {get_key_list(join, 0), get_key_list(join, 1)}, rest = names[0];
    const char *last_comma = strrchr(join->on, ',');
    const bool has_key_name =
        join->right_on || tenon_csv_has_column(self->files, tenon_split_next_item(&rest)) ||
        (last_comma && tenon_csv_has_column(self->files, tenon_make_view(last_comma + 1)));
    if (!tenon_csv_is_key_list(self->files, join->on, has_key_name))
        return !join->right_on ||
               tenon_error_set(self->error, "--right-on goes with column names, not a condition");
    for (; names[0].bytes && names[1].bytes; self->key_count++) {
        if (self->key_count == MAX_KEYS)
            return tenon_error_set(self->error, "--on names more than %d columns", MAX_KEYS);
        if (!find_key(self, 0, &names[0]) || !find_key(self, 1, &names[1])) return false;
    }
    return (!names[0].bytes && !names[1].bytes) ||
           tenon_error_set(self->error, "--on and --right-on must name equally many columns");
}

static void write_column_reference(FILE *stream, const char *prefix, const char *name) {
    (void)fprintf(stream, "%s.`", prefix);
    for (; *name; name++) (void)fprintf(stream, *name == '`' ? "`%c" : "%c", *name);
    (void)fputc('`', stream);
}

static bool write_condition(const loader *self, char **on) {
    size_t size;
    FILE *stream = open_memstream(on, &size);
    if (stream && self->key_count == 0) (void)fputs(self->join->on, stream);
    for (size_t key = 0; stream && key < self->key_count; key++) {
        write_column_reference(stream, key ? " AND left" : "left", self->key_names[key][0]);
        write_column_reference(stream, " = right", self->key_names[key][1]);
    }
    return (stream && fclose(stream) == 0) || tenon_error_set(self->error, "out of memory");
}

static bool read_tables(const loader *self, tenon_dataset *dataset) {
    tenon_frame *tables[2];
    const tenon_query query = {.on = (const char *const *)&dataset->on, .on_count = 1};
    const bool ok = tenon_csv_read_for_join(self->files, &query, self->join->whole_rows,
                                            &self->join->options.types, (tenon_csv_sink[2]){},
                                            tables, self->error);
    dataset->left_table = tables[0];
    dataset->right_table = tables[1];
    return ok;
}

static const tenon_column *find_column(const tenon_frame *table, const char *name) {
    const tenon_column *column = table->columns;
    while (strcmp(column->name, name) != 0) column++;
    return column;
}

static bool compute_equi_result(const loader *self, tenon_dataset *dataset) {
    tenon_key_pair keys[MAX_KEYS];
    for (size_t key = 0; key < self->key_count; key++)
        keys[key] = (tenon_key_pair){{find_column(dataset->left_table, self->key_names[key][0]),
                                      find_column(dataset->right_table, self->key_names[key][1])}};
    if (self->key_count == 1 && strchr("il", keys[0].columns[0]->format[0])) {
        dataset->left = tenon_column_get_keys(keys[0].columns[0]);
        dataset->right = tenon_column_get_keys(keys[0].columns[1]);
    }
    tenon_key_ids ids[2];
    const bool ok = tenon_assign_key_ids(keys, self->key_count, ids) &&
                    tenon_compute_equi_result(&ids[0], &ids[1], self->join->whole_rows, dataset);
    free(ids[0].ids);
    free(ids[1].ids);
    return ok ||
           tenon_error_set(self->error, "out of memory or key ids for %zu left and %zu right rows",
                           dataset->left_table->rows, dataset->right_table->rows);
}

bool tenon_dataset_load(const tenon_file_join *files, tenon_dataset *dataset, tenon_error *error) {
    *dataset = (tenon_dataset){};
    loader self = {.join = files, .error = error};
    bool ok = open_file(&self, 0) && open_file(&self, 1) && find_keys(&self);
    ok = ok && write_condition(&self, &dataset->on) && read_tables(&self, dataset);
    ok = ok && (self.key_count ? compute_equi_result(&self, dataset)
                               : tenon_compute_reference_result(files->whole_rows, dataset, error));
    tenon_csv_close(&self.files[0]);
    tenon_csv_close(&self.files[1]);
    if (!ok) tenon_dataset_free(dataset);
    return ok;
}
