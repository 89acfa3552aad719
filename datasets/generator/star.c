/* A star schema: a fact table with a foreign key to each of several filtered dimension tables. */
#include "datasets/generator/key_sampling.h"
#include "datasets/generator/key_values.h"
#include "datasets/generator/tables.h"
#include "datasets/oracle/star_oracle.h"
#include "datasets/support/team.h"
#include "kernels/text/string_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

constexpr size_t MAX_KEY_COLUMNS = 2;

/* The fact table and one dimension form an equi-join, with random streams of their own. */
static tenon_workload make_equi_workload(const tenon_workload *star, size_t index) {
    tenon_workload workload = *star;
    workload.shape = TENON_WORKLOAD_EQUI;
    workload.right_rows = tenon_get_dimension_row_count(star, index);
    workload.seed =
        tenon_random_fork(tenon_get_random_stream(star, TENON_STREAM_DIMENSIONS), index).state;
    return workload;
}

typedef struct column_name {
    char text[32];
} column_name;

/* Every name is unique among all tables, so a chain of joins needs no aliases. */
static column_name make_column_name(size_t index, const char *suffix) {
    column_name name;
    (void)snprintf(name.text, sizeof name.text, "d%zu_%s", index + 1, suffix);
    return name;
}

/* The values are a permutation of the row numbers, so a filter `< n` passes exactly n rows. */
static bool add_attribute(const tenon_workload *equi, const char *name, tenon_frame *table) {
    int64_t *values =
        tenon_column_allocate(tenon_frame_add_column(table, name), "l", sizeof *values);
    if (!values) return false;
    const tenon_permutation permutation = tenon_make_permutation(
        (uint32_t)table->rows, tenon_get_random_stream(equi, TENON_STREAM_ATTRIBUTE));
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < table->rows; first += TENON_BLOCK_ROWS) {
        uint32_t images[TENON_BLOCK_ROWS];
        const size_t row_count = tenon_get_block_row_count(first, table->rows);
        tenon_permutation_list(&permutation, first, images, row_count);
        for (size_t i = 0; i < row_count; i++) values[first + i] = images[i];
    }
    return true;
}

static void format_condition(const tenon_column *foreign_keys, size_t key_count,
                             tenon_dimension *dimension) {
    const tenon_column *columns = dimension->table->columns;
    tn_string_writer writer = {dimension->on, sizeof dimension->on};
    for (size_t i = 0; i < key_count; i++)
        tn_append_format(&writer, "%sleft.%s = right.%s", i ? " AND " : "", foreign_keys[i].name,
                         columns[i].name);
    if (dimension->selected_row_count < dimension->table->rows)
        tn_append_format(&writer, " AND right.%s < %" PRIu64, columns[key_count].name,
                         dimension->selected_row_count);
}

/* Builds dimension `index`, and appends its foreign key to the fact table. */
static bool build_dimension(const tenon_workload *equi, size_t index, const tenon_key_ids ids[2],
                            tenon_dataset *dataset) {
    tenon_frame *fact = dataset->left_table;
    tenon_dimension *dimension = &dataset->dimensions[index];
    const tenon_column *foreign_keys = fact->columns + fact->column_count;
    tenon_frame *table = dimension->table = tenon_frame_create(
        equi->right_rows, MAX_KEY_COLUMNS + 1 + equi->payload / sizeof(uint64_t));
    if (!table || !tenon_add_keys(equi, &ids[0], make_column_name(index, "fk").text, fact) ||
        !tenon_add_keys(equi, &ids[1], make_column_name(index, "pk").text, table))
        return false;
    dataset->key_column_count = table->column_count;
    if (!add_attribute(equi, make_column_name(index, "attribute").text, table)) return false;
    format_condition(foreign_keys, dataset->key_column_count, dimension);
    return tenon_add_payload(table, make_column_name(index, "r").text, equi->payload,
                             tenon_get_random_stream(equi, TENON_STREAM_PAYLOAD));
}

static bool add_dimension(const tenon_workload *star, size_t index, tenon_star_oracle *oracle,
                          tenon_dataset *dataset) {
    const tenon_workload equi = make_equi_workload(star, index);
    dataset->dimensions[index].selected_row_count = tenon_count_selected_rows(star, index);
    tenon_key_ids ids[2];
    const bool ok = tenon_sample_keys(&equi, ids) && build_dimension(&equi, index, ids, dataset) &&
                    tenon_star_oracle_add_dimension(oracle, dataset, index, ids);
    free(ids[0].ids);
    free(ids[1].ids);
    return ok;
}

static bool set_right_table(tenon_dataset *dataset) {
    const tenon_dimension *largest = dataset->dimensions;
    for (size_t i = 1; i < dataset->dimension_count; i++)
        if (dataset->dimensions[i].table->rows > largest->table->rows)
            largest = &dataset->dimensions[i];
    dataset->right_table = tenon_frame_retain(largest->table);
    dataset->on = strdup(largest->on);
    return dataset->on;
}

bool tenon_generate_star(const tenon_workload *workload, tenon_dataset *dataset) {
    dataset->dimension_count = workload->dimension_count;
    dataset->left_table =
        tenon_frame_create(workload->left_rows, MAX_KEY_COLUMNS * workload->dimension_count +
                                                    workload->payload / sizeof(uint64_t));
    tenon_star_oracle oracle;
    bool ok = tenon_star_oracle_init(&oracle, workload->left_rows) && dataset->left_table;
    for (size_t i = 0; ok && i < dataset->dimension_count; i++)
        ok = add_dimension(workload, i, &oracle, dataset);
    ok = ok && set_right_table(dataset) &&
         tenon_add_payload(dataset->left_table, "l", workload->payload,
                           tenon_get_random_stream(workload, TENON_STREAM_PAYLOAD)) &&
         tenon_star_oracle_set_results(&oracle, dataset);
    tenon_star_oracle_free(&oracle);
    return ok;
}
