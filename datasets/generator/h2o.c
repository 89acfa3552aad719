/* The join questions of DuckDB Labs' db-benchmark. docs/workloads.md lists the differences. */
#include "datasets/generator/key_sampling.h"
#include "datasets/generator/permutation.h"
#include "datasets/generator/tables.h"
#include "datasets/oracle/oracle.h"
#include "datasets/support/team.h"

#include <math.h>

constexpr size_t MAX_LEVELS = 3;

/* A level is a key domain: id1, id2 or id3. A right table has one row for each key of its last
 * level, and is joined on that level. Q4 joins on the level's dictionary column. */
static const char *const conditions[] = {"left.id1 = right.id1", "left.id2 = right.id2",
                                         "left.id2 = right.id2", "left.id5 = right.id5",
                                         "left.id3 = right.id3"};

/* Uses each code once, fills the remaining rows with random codes, and shuffles the rows. */
static void sample_codes(uint32_t key_count, tenon_random random, uint32_t *codes,
                         size_t row_count) {
    const tenon_permutation shuffle = tenon_make_permutation((uint32_t)row_count, random);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < row_count; first += TENON_BLOCK_ROWS) {
        const size_t count = tenon_get_block_row_count(first, row_count);
        tenon_random block_random = tenon_random_fork(random, first);
        tenon_permutation_list(&shuffle, first, codes + first, count);
        for (size_t row = first; row < first + count; row++)
            if (codes[row] >= key_count) codes[row] = tenon_random_below(&block_random, key_count);
    }
}

/* Returns the zero-based key of each code. The two sides have 90% of their keys in common. */
static uint32_t *generate_keys(uint32_t key_count, bool is_right, tenon_random random) {
    const uint32_t exclusive_count = key_count / 10;
    const tenon_permutation permutation =
        tenon_make_permutation(key_count + exclusive_count, random);
    uint32_t *values = tenon_allocate_array(key_count, sizeof *values);
    if (!values) return nullptr;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < key_count; first += TENON_BLOCK_ROWS)
        tenon_permutation_list(&permutation, first + (is_right ? exclusive_count : 0),
                               values + first, tenon_get_block_row_count(first, key_count));
    return values;
}

static tenon_string_view format_id(const void *keys, size_t code, char *buffer) {
    char *const end = buffer + TENON_FORMAT_BUFFER_BYTES, *start = end;
    for (uint32_t id = ((const uint32_t *)keys)[code] + 1; id > 0; id /= 10)
        *--start = (char)('0' + id % 10);
    *--start = 'd';
    *--start = 'i';
    return (tenon_string_view){start, (size_t)(end - start)};
}

/* Fills an integer column and the dictionary column of its "id<n>" strings. */
static bool fill_level(const tenon_workload *workload, size_t level, bool is_right,
                       tenon_random random, tenon_column *integer, tenon_column *encoded) {
    const uint32_t count = tenon_get_h2o_key_count(workload, level);
    const tenon_random domains = tenon_get_random_stream(workload, TENON_STREAM_KEY_VALUES);
    uint32_t *ids = tenon_column_allocate(integer, "i", sizeof *ids);
    uint32_t *codes = tenon_column_allocate(encoded, "i", sizeof *codes);
    encoded->dictionary = calloc(1, sizeof *encoded->dictionary);
    if (!ids || !codes || !encoded->dictionary) return false;
    uint32_t *keys = generate_keys(count, is_right, tenon_random_fork(domains, level));
    if (!keys) return false;
    sample_codes(count, random, codes, encoded->rows);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < encoded->rows; row++) ids[row] = keys[codes[row]] + 1;
    encoded->dictionary->rows = count;
    const bool ok = tenon_column_fill_strings(encoded->dictionary, format_id, keys);
    free(keys);
    return ok;
}

static bool fill_table(const tenon_workload *workload, size_t level_count, bool is_right,
                       tenon_frame *table) {
    static const char *const names[2][MAX_LEVELS] = {{"id1", "id2", "id3"}, {"id4", "id5", "id6"}};
    const tenon_random_stream stream = is_right ? TENON_STREAM_RIGHT_ROWS : TENON_STREAM_LEFT_ROWS;
    const tenon_random random =
        tenon_random_fork(tenon_get_random_stream(workload, stream), level_count);
    for (size_t column = 0; column < 2 * level_count; column++)
        if (!tenon_frame_add_column(table, names[column / level_count][column % level_count]))
            return false;
    for (size_t level = 0; level < level_count; level++)
        if (!fill_level(workload, level, is_right, tenon_random_fork(random, level),
                        &table->columns[level], &table->columns[level_count + level]))
            return false;

    double *values =
        tenon_column_allocate(tenon_frame_add_column(table, is_right ? "v2" : "v1"), "g", 8);
    if (!values) return false;
    const tenon_random column = tenon_random_fork(random, MAX_LEVELS);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < table->rows; row++) {
        tenon_random row_random = tenon_random_fork(column, row);
        values[row] = round(tenon_random_fraction(&row_random) * 1e8) / 1e6;
    }
    return true;
}

bool tenon_generate_h2o(const tenon_workload *workload, tenon_dataset *dataset) {
    const size_t level_count = tenon_get_h2o_level_count(workload);
    const bool is_on_dictionary = workload->shape == TENON_WORKLOAD_H2O_Q4;
    if (!tenon_create_tables(workload, conditions[workload->shape - TENON_WORKLOAD_H2O_Q1],
                             dataset) ||
        !fill_table(workload, MAX_LEVELS, false, dataset->left_table) ||
        !fill_table(workload, level_count, true, dataset->right_table))
        return false;
    const size_t level = level_count - 1;
    dataset->first_omitted = level + (is_on_dictionary ? level_count : 0);
    dataset->omitted = 1;

    /* Each dictionary string encodes its integer, so the integers serve as key ids for both. */
    const tenon_column *left = &dataset->left_table->columns[level];
    const tenon_column *right = &dataset->right_table->columns[level];
    const uint32_t key_count = tenon_get_h2o_key_count(workload, level);
    const uint32_t null_id = key_count + key_count / 10 + 1;
    if (!is_on_dictionary) {
        dataset->left = tenon_column_get_keys(left);
        dataset->right = tenon_column_get_keys(right);
    }
    return tenon_compute_equi_result(&(tenon_key_ids){left->values, left->rows, null_id},
                                     &(tenon_key_ids){right->values, right->rows, null_id},
                                     workload->whole_rows, dataset);
}
