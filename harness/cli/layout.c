#include "harness/cli/layout.h"

#include "datasets/support/array.h"
#include "harness/cli/name_set.h"
#include "harness/cli/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool add_column(cli_layout *layout, const char *name) {
    cli_column *columns = tenon_reserve_capacity(layout->columns, &layout->capacity,
                                                 layout->count + 1, sizeof *columns);
    if (!columns) return false;
    layout->columns = columns;
    cli_column *added = &columns[layout->count++];
    *added = (cli_column){strdup(name), {TENON_NO_COLUMN, TENON_NO_COLUMN}};
    return added->name;
}

void cli_layout_free(cli_layout *layout) {
    for (size_t i = 0; i < layout->count; i++) free(layout->columns[i].name);
    free(layout->columns);
    *layout = (cli_layout){};
}

/* Returns a table in which each value is its column's index. `row_count` is 0 or 1. */
static tenon_table *create_index_table(tenon_context *context, char *const *names, size_t count,
                                       size_t row_count) {
    tenon_frame *frame = tenon_frame_create(1, count);
    bool ok = frame;
    for (size_t i = 0; ok && i < count; i++) {
        int64_t *value =
            tenon_column_allocate(tenon_frame_add_column(frame, names[i]), "l", sizeof *value);
        if (value) *value = (int64_t)i;
        ok = value;
    }
    tenon_table *table = ok ? cli_import_rows(context, frame, 0, row_count) : nullptr;
    tenon_frame_release(frame);
    return table;
}

static void read_sources(const struct ArrowArray *chunk, cli_layout *layout) {
    for (size_t i = 0; chunk->length > 0 && i < layout->count; i++) {
        const struct ArrowArray *column = chunk->children[i];
        const size_t row = (size_t)(chunk->offset + column->offset);
        if (!column->buffers[0] || tenon_test_bit(column->buffers[0], row))
            layout->columns[i].source_indices[0] =
                (size_t)((const int64_t *)column->buffers[1])[row];
    }
}

/* Builds `layout` from a union of index tables: its names, and the indices in its only row. */
static bool read_result(struct ArrowArrayStream *stream, cli_layout *layout) {
    struct ArrowSchema schema = {};
    bool ok = stream->get_schema(stream, &schema) == 0;
    while (ok && layout->count < (size_t)schema.n_children)
        ok = add_column(layout, schema.children[layout->count]->name);
    if (schema.release) schema.release(&schema);
    struct ArrowArray chunk;
    while (ok && (ok = stream->get_next(stream, &chunk) == 0) && chunk.release) {
        read_sources(&chunk, layout);
        chunk.release(&chunk);
    }
    stream->release(stream);
    return ok;
}

/* A tenon_describe_query() visitor. If memory runs out, it leaves the layout empty. */
static void copy_result_columns(void *state, const tenon_query_description *description) {
    cli_layout *layout = state;
    for (size_t i = 0; i < description->result_column_count; i++) {
        const tenon_result_column *column = &description->result_columns[i];
        if (!add_column(layout, column->name)) {
            cli_layout_free(layout);
            return;
        }
        memcpy(layout->columns[i].source_indices, column->source_indices,
               sizeof column->source_indices);
    }
}

static bool add_suffix(cli_column *column, cli_name_set *used_names) {
    const size_t size = strlen(column->name) + 32;
    char *name = malloc(size);
    if (!name) return false;
    (void)snprintf(name, size, "%s_right", column->name);
    for (size_t number = 2; cli_name_set_contains(used_names, name); number++)
        (void)snprintf(name, size, "%s_right%zu", column->name, number);
    free(column->name);
    column->name = name;
    return cli_name_set_add(used_names, name);
}

static bool rename_duplicate_columns(cli_layout *layout) {
    cli_name_set left = {}, used_names = {};
    cli_column *const end = layout->columns + layout->count;
    bool ok = true;
    for (const cli_column *column = layout->columns; ok && column < end; column++)
        ok =
            cli_name_set_add(&used_names, column->name) &&
            (column->source_indices[0] == TENON_NO_COLUMN || cli_name_set_add(&left, column->name));
    for (cli_column *column = layout->columns; ok && column < end; column++)
        if (column->source_indices[0] == TENON_NO_COLUMN &&
            cli_name_set_contains(&left, column->name))
            ok = add_suffix(column, &used_names);
    cli_name_set_free(&left);
    cli_name_set_free(&used_names);
    return ok;
}

bool cli_compute_join_layout(tenon_context *context, const tenon_csv_file files[2],
                             tenon_query query, cli_layout *layout) {
    /* A full join reports both sources of a key; the printer uses whichever row is present. */
    if (query.options.type != TENON_JOIN_LEFT_SEMI && query.options.type != TENON_JOIN_LEFT_ANTI)
        query.options.type = TENON_JOIN_FULL;
    const tenon_column_names left = {(const char *const *)files[0].names, files[0].column_count};
    const tenon_column_names right = {(const char *const *)files[1].names, files[1].column_count};
    const tenon_status status =
        tenon_describe_query(context, left, right, &query, copy_result_columns, layout);
    return status == TENON_OK && layout->count > 0 && rename_duplicate_columns(layout);
}

/* Computes the layout of `file` in a union with earlier files whose columns are `names`. */
static bool compute_union_layout(tenon_context *context, char *const *names, size_t count,
                                 const tenon_csv_file *file, tenon_union_mode mode,
                                 cli_layout *layout) {
    tenon_table *earlier_table = create_index_table(context, names, count, 0);
    tenon_table *table = create_index_table(context, file->names, file->column_count, 1);
    struct ArrowArrayStream stream;
    const bool ok = earlier_table && table &&
                    tenon_union(context, earlier_table, table, mode, &stream) == TENON_OK &&
                    read_result(&stream, layout);
    tenon_table_free(earlier_table);
    tenon_table_free(table);
    return ok;
}

static void report_union_error(tenon_context *context, const tenon_csv_file *first,
                               const tenon_csv_file *file, tenon_error *error) {
    tenon_error cause;
    tenon_error_set(&cause, "%s", cli_get_error_message(context));
    cli_layout padded_layout = {};
    const bool is_padding_enough =
        compute_union_layout(context, first->names, first->column_count, file,
                             TENON_UNION_BY_NAME_ALLOW_MISSING, &padded_layout);
    cli_layout_free(&padded_layout);
    tenon_error_set(
        error, "the union of %s and %s: %s%s", first->source.path, file->source.path, cause.message,
        is_padding_enough ? "; --allow-missing-columns matches by name and leaves gaps empty" : "");
}

bool cli_compute_union_layouts(tenon_context *context, const tenon_csv_file *files, size_t count,
                               tenon_union_mode mode, cli_layout *layouts, tenon_error *error) {
    size_t max_column_count = files[0].column_count;
    for (size_t i = 1; i < count; i++) max_column_count += files[i].column_count;
    char **names = malloc(max_column_count * sizeof *names);
    if (!names) return tenon_error_set(error, "out of memory");
    size_t name_count = files[0].column_count;
    memcpy(names, files[0].names, name_count * sizeof *names);

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = compute_union_layout(context, names, name_count, &files[i], mode, &layouts[i]);
        if (!ok) report_union_error(context, &files[0], &files[i ? i : 1], error);
        for (; ok && name_count < layouts[i].count; name_count++)
            names[name_count] = layouts[i].columns[name_count].name;
    }
    for (size_t i = 0; i < count; i++)
        while (ok && layouts[i].count < name_count)
            ok = add_column(&layouts[i], names[layouts[i].count]) ||
                 tenon_error_set(error, "out of memory");
    free(names);
    return ok;
}
