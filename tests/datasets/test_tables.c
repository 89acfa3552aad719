/* Tests the non-equi and db-benchmark tables: their expected results, sizes and export. */
#include "checks.h"

#include "datasets/support/team.h"

#include <stdio.h>

static tenon_dataset generate_kind(tenon_workload_kind kind, uint64_t left_rows,
                                   uint64_t right_rows) {
    tenon_workload workload = make_workload(left_rows, right_rows);
    workload.shape = kind;
    return generate_dataset(workload);
}

static int64_t get_integer(const tenon_frame *table, const char *name, size_t row) {
    const tenon_column *column = table->columns;
    while (strcmp(column->name, name) != 0) column++;
    return column->width == 4 ? ((int32_t *)column->values)[row] : ((int64_t *)column->values)[row];
}

#define LEFT(name) get_integer(dataset->left_table, name, left)
#define RIGHT(name) get_integer(dataset->right_table, name, right)

static tenon_workload_kind current_kind;

static bool evaluate_condition(const tenon_dataset *dataset, size_t left, size_t right) {
    switch (current_kind) {
    case TENON_WORKLOAD_BAND: return llabs(LEFT("t") - RIGHT("t")) <= 500;
    case TENON_WORKLOAD_OVERLAP: return LEFT("lo") < RIGHT("hi") && RIGHT("lo") < LEFT("hi");
    case TENON_WORKLOAD_INEQUALITY: return LEFT("t") < RIGHT("t");
    case TENON_WORKLOAD_OR: return LEFT("x") == RIGHT("x") || LEFT("y") == RIGHT("y");
    case TENON_WORKLOAD_NEVER:
    case TENON_WORKLOAD_NEVER_RIGHT: return RIGHT("hi") < RIGHT("lo");
    case TENON_WORKLOAD_NEVER_LEFT: return LEFT("hi") < LEFT("lo");
    default:
        return (!strstr(dataset->on, "user_id") || LEFT("user_id") == RIGHT("user_id")) &&
               LEFT("t") >= RIGHT("lo") && LEFT("t") < RIGHT("hi");
    }
}

TEST(test_non_equi_oracle_matches_a_nested_loop_join) {
    const uint64_t sizes[][2] = {{0, 5}, {5, 0}, {1500, 2}, {300, 400}};
    for (current_kind = TENON_WORKLOAD_POINTS; !tenon_is_h2o_workload(current_kind); current_kind++)
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            tenon_dataset dataset = generate_kind(current_kind, sizes[i][0], sizes[i][1]);
            assert_oracle(&dataset, evaluate_condition);
            tenon_dataset_free(&dataset);
        }
}

TEST(test_non_equi_workloads_have_the_documented_fanout) {
    const uint64_t cases[][2] = {{TENON_WORKLOAD_POINTS, 1}, {TENON_WORKLOAD_LONG_INTERVAL, 2},
                                 {TENON_WORKLOAD_BAND, 1},   {TENON_WORKLOAD_OVERLAP, 2},
                                 {TENON_WORKLOAD_OR, 1},     {TENON_WORKLOAD_FEW_USERS, 1}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        tenon_dataset dataset = generate_kind((tenon_workload_kind)cases[i][0], 20000, 5000);
        assert_in_range(dataset.expected[TENON_JOIN_INNER].rows, cases[i][1] * 19000,
                        cases[i][1] * 21000);
        tenon_dataset_free(&dataset);
    }
}

TEST(test_h2o_sides_share_90_percent_of_their_keys) {
    tenon_dataset big = generate_kind(TENON_WORKLOAD_H2O_Q5, 20000, 0);
    assert_int_equal(big.left_statistics.distinct_keys, 20000);
    assert_int_equal(big.expected[TENON_JOIN_INNER].rows, 18000);
    const tenon_column *encoded = &big.right_table->columns[5];
    const tenon_string_view actual =
        tenon_column_get_bytes(encoded->dictionary, ((uint32_t *)encoded->values)[7]);
    char expected[16];
    assert_int_equal(actual.size, snprintf(expected, sizeof expected, "id%d",
                                           (int)get_integer(big.right_table, "id3", 7)));
    assert_memory_equal(actual.bytes, expected, actual.size);
    tenon_dataset_free(&big);

    tenon_dataset medium = generate_kind(TENON_WORKLOAD_H2O_Q2, 20000, 0);
    assert_int_equal(medium.right_table->rows, 20);
    assert_int_equal(medium.right_table->column_count, 5);
    assert_int_equal(
        medium.expected[TENON_JOIN_RIGHT].rows - medium.expected[TENON_JOIN_INNER].rows, 2);
    tenon_dataset_free(&medium);
}

/* With `whole_rows`, the expected digest covers every value. */
TEST(test_tables_are_independent_of_thread_count) {
    tenon_workload workload = tenon_get_default_workload();
    workload.left_rows = workload.right_rows = 9000;
    workload.whole_rows = true;
    for (; workload.shape <= TENON_WORKLOAD_STAR; workload.shape++) {
        workload.payload = tenon_is_h2o_workload(workload.shape) ? 0 : 16;
        tenon_set_team_size(1);
        tenon_dataset serial = generate_dataset(workload);
        tenon_set_team_size(3);
        tenon_dataset parallel = generate_dataset(workload);
        for (int type = 0; type < TENON_JOIN_TYPE_COUNT; type++)
            assert_true(tenon_digest_equal(serial.expected[type], parallel.expected[type]));
        tenon_dataset_free(&serial);
        tenon_dataset_free(&parallel);
    }
}

TEST(test_moved_column_outlives_its_table_and_dataset) {
    tenon_dataset dataset = generate_kind(TENON_WORKLOAD_H2O_Q5, 10, 0);
    struct ArrowSchema schema;
    struct ArrowArray table;
    assert_true(tenon_frame_export(dataset.left_table, 4, &schema, &table));
    tenon_dataset_free(&dataset);
    assert_string_equal(schema.children[5]->name, "id6");
    struct ArrowArray column = *table.children[5];
    table.children[5]->release = nullptr;
    table.release(&table);
    schema.release(&schema);
    assert_int_equal(column.length, 4);
    assert_int_equal(column.dictionary->length, 10);
    assert_memory_equal(column.dictionary->buffers[2], "id", 2);
    column.release(&column);
}
