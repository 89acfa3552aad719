/* The star workload: its sizes, filters and keys, and its oracle against nested loops. */
#include "checks.h"
#include "datasets/oracle/fingerprint.h"
#include "datasets/support/array.h"

#include <stdlib.h>

static tenon_workload make_star(const char *sizes, const char *selectivities) {
    tenon_workload workload = make_workload(3000, 400);
    workload.shape = TENON_WORKLOAD_STAR;
    workload.dimension_count = 3;
    workload.dimension_sizes = sizes;
    workload.selectivities = selectivities;
    workload.payload = 16;
    return workload;
}

static int64_t get_value(const tenon_frame *table, size_t column, size_t row) {
    return ((const int64_t *)table->columns[column].values)[row];
}

/* Returns the matching row of dimension `index`, or TENON_NO_ROW. Checks the foreign key. */
static uint32_t find_match(const tenon_dataset *dataset, size_t index, size_t fact_row) {
    const tenon_dimension *dimension = &dataset->dimensions[index];
    uint32_t match = TENON_NO_ROW, equal_key_count = 0;
    for (uint32_t row = 0; row < dimension->table->rows; row++) {
        if (get_value(dimension->table, 0, row) != get_value(dataset->left_table, index, fact_row))
            continue;
        equal_key_count++;
        if (get_value(dimension->table, 1, row) < (int64_t)dimension->selected_row_count)
            match = row;
    }
    assert_int_equal(equal_key_count, 1);
    return match;
}

/* Appends the payload of `source` to row `result->rows`; a missing row gives nulls. */
static void append_payload(const tenon_frame *source, uint32_t row, tenon_frame *result,
                           size_t first_column) {
    for (size_t i = 0; i < 2 && row != TENON_NO_ROW && first_column < result->column_count; i++) {
        tenon_column *column = &result->columns[first_column + i];
        ((int64_t *)column->values)[result->rows] =
            get_value(source, source->column_count - 2 + i, row);
        column->validity[result->rows / 8] |= (uint8_t)(1U << result->rows % 8);
    }
}

static tenon_frame *join_with_nested_loops(const tenon_dataset *dataset, tenon_join_type type) {
    const tenon_frame *fact = dataset->left_table;
    const size_t column_count = type == TENON_JOIN_INNER || type == TENON_JOIN_LEFT ? 8 : 2;
    tenon_frame *result = tenon_frame_create(fact->rows, column_count);
    for (size_t i = 0; i < column_count; i++) {
        assert_non_null(tenon_column_allocate(tenon_frame_add_column(result, "value"), "l", 8));
        result->columns[i].validity = calloc(fact->rows / 8 + 1, 1);
    }
    result->rows = 0;
    for (uint32_t row = 0; row < fact->rows; row++) {
        uint32_t matches[3], match_count = 0;
        for (size_t i = 0; i < 3; i++) {
            matches[i] = find_match(dataset, i, row);
            match_count += matches[i] != TENON_NO_ROW;
        }
        if (type != TENON_JOIN_LEFT && match_count != (type == TENON_JOIN_LEFT_ANTI ? 0 : 3))
            continue;
        append_payload(fact, row, result, 0);
        for (size_t i = 0; i < 3; i++)
            append_payload(dataset->dimensions[i].table, matches[i], result, 2 + 2 * i);
        result->rows++;
    }
    return result;
}

TEST(test_oracle_agrees_with_nested_loops) {
    const tenon_join_type types[] = {TENON_JOIN_INNER, TENON_JOIN_LEFT, TENON_JOIN_LEFT_SEMI,
                                     TENON_JOIN_LEFT_ANTI};
    tenon_workload workload = make_star("1:6:1", "0.8:0.5");
    workload.skew = 0.5;
    tenon_dataset dataset = generate_dataset(workload);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        tenon_frame *result = join_with_nested_loops(&dataset, types[i]);
        struct ArrowArrayStream stream;
        tenon_digest digest;
        assert_true(tenon_frame_stream(result, result->rows, 0, &stream));
        assert_true(tenon_digest_sampled_stream(&stream, 2, &digest, &(tenon_sample_digest){}));
        assert_true(digest.rows > 0 && tenon_digest_equal(digest, dataset.expected[types[i]]));
        stream.release(&stream);
        tenon_frame_release(result);
    }
    tenon_dataset_free(&dataset);
}

TEST(test_sizes_and_selectivities_are_exact) {
    tenon_dataset dataset = generate_dataset(make_star("1:2:1:99", "0.07:1:0"));
    const size_t row_counts[] = {100, 200, 100}, selected_counts[] = {7, 200, 0};
    for (size_t i = 0; i < 3; i++) {
        const tenon_dimension *dimension = &dataset.dimensions[i];
        size_t selected_count = 0;
        for (size_t row = 0; row < dimension->table->rows; row++)
            selected_count +=
                get_value(dimension->table, 1, row) < (int64_t)dimension->selected_row_count;
        assert_int_equal(dimension->table->rows, row_counts[i]);
        assert_int_equal(selected_count, selected_counts[i]);
    }
    assert_string_equal(dataset.dimensions[0].on,
                        "left.d1_fk = right.d1_pk AND right.d1_attribute < 7");
    assert_string_equal(dataset.on, "left.d2_fk = right.d2_pk");
    tenon_dataset_free(&dataset);
}

TEST(test_foreign_keys_are_independent_and_skewed) {
    tenon_workload workload = make_star("1", "0.5");
    workload.keys = TENON_KEYS_DENSE64;
    tenon_dataset dataset = generate_dataset(workload);
    assert_in_range(dataset.expected[TENON_JOIN_INNER].rows, 3000 / 8 - 70, 3000 / 8 + 70);
    tenon_dataset_free(&dataset);

    workload.skew = 2;
    dataset = generate_dataset(workload);
    for (size_t i = 0; i < 3; i++) {
        size_t counts[134] = {}, max_count = 0;
        for (size_t row = 0; row < 3000; row++)
            max_count = tenon_max(max_count, ++counts[get_value(dataset.left_table, i, row)]);
        assert_in_range(max_count, 1700, 1950); /* 61% of the rows */
    }
    tenon_dataset_free(&dataset);
}

TEST(test_invalid_lists_are_rejected) {
    const char *const invalid[] = {
        "",     ":",     "1:",  ":1",
        "1::1", "-1",    "1:x", "1 :1",
        "0x1",  "1e999", "1-1", "1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1"};
    tenon_number_list list;
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        assert_false(tenon_parse_number_list(invalid[i], &list));
    tenon_error error;
    tenon_workload workload = make_star("0:0:0:1", "1");
    assert_false(tenon_workload_validate(&workload, &error));
    assert_contains(error.message, "--dimension-sizes");
    workload = make_star("1", "1:1.5");
    assert_false(tenon_workload_validate(&workload, &error));
    assert_contains(error.message, "--selectivity");
}
