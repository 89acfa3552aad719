/* Tests that out-of-bounds offsets, views and dictionary indices are rejected before any use. */
#include "arrow/table.h"
#include "support/tables.h"

#include <stdio.h>

constexpr int ROW_COUNT = 130;
constexpr int CORRUPT_ROW = 69;
#define LONG_STRING "a string too long for a view"

/* Overwrites part of the offset, view or index of CORRUPT_ROW, or of the first dictionary entry. */
typedef struct corruption {
    const char *format, *index_format;
    bool is_in_dictionary;
    size_t byte_offset, bytes;
    int64_t value;
    const char *message;
} corruption;

static const corruption corruptions[] = {
    {"u", nullptr, false, 0, 4, -1, "`x` has negative or decreasing offsets"},
    {"u", nullptr, false, 0, 4, INT32_MAX, "decreasing offsets"},
    {"Z", nullptr, false, 0, 8, INT64_MIN, "decreasing offsets"},
    {"U", nullptr, false, 0, 8, (int64_t)1 << 32, "decreasing offsets"},
    {"vu", nullptr, false, 0, 4, -1, "`x` has a view outside its data buffers"},
    {"vu", nullptr, false, 0, 4, 1 << 20, "view outside"},
    {"vz", nullptr, false, 8, 4, 7, "view outside"},
    {"vu", nullptr, false, 8, 4, -1, "view outside"},
    {"vu", nullptr, false, 12, 4, -1, "view outside"},
    {"vu", nullptr, false, 12, 4, INT32_MAX, "view outside"},
    {"u", "c", false, 0, 1, -1, "`x` has an index outside its dictionary"},
    {"u", "S", false, 0, 2, ROW_COUNT + 1, "outside its dictionary"},
    {"vu", "i", false, 0, 4, INT32_MIN, "outside its dictionary"},
    {"u", "l", false, 0, 8, (int64_t)1 << 32, "outside its dictionary"},
    {"u", "i", true, 4, 4, INT32_MAX, "decreasing offsets"},
    {"vu", "i", true, 8, 4, 7, "view outside"},
};

/* Column `n` is the row number, and `x` is corrupt. If `is_null`, its corrupt row is null. */
static tenon_table *create_corrupt_table(tenon_context *context, const corruption *test,
                                         bool is_null) {
    char numbers[ROW_COUNT * 4], strings[ROW_COUNT * (sizeof LONG_STRING + 1)],
        *numbers_end = numbers, *strings_end = strings;
    for (int row = 0; row < ROW_COUNT; row++) {
        numbers_end += sprintf(numbers_end, "%s%d", row ? "|" : "", row);
        const char *value = row % 2 ? LONG_STRING "1" : LONG_STRING "0";
        strings_end += sprintf(strings_end, "%s%s", row ? "|" : "",
                               is_null && row == CORRUPT_ROW ? "null" : value);
    }
    tenon_table *table = create_table(
        context, COLUMNS({"n", "i", numbers}, {"x", test->format, strings, test->index_format}),
        (batch_layout){.offset = 3});
    const tn_column *column = &table->columns[1];
    const tn_array *array = test->is_in_dictionary ? column->chunks->dictionary : column->chunks;
    size_t width =
        test->index_format && !test->is_in_dictionary ? test->bytes : column->type.byte_width;
    char *slot = tn_offset_pointer(
        array->values, array->offset + (test->is_in_dictionary ? 0 : CORRUPT_ROW), width);
    memcpy(slot + test->byte_offset, &test->value, test->bytes);
    return table;
}

static tenon_status run_join(tenon_context *context, const tenon_table *left,
                             const tenon_table *right, const char *on, tenon_result_kind kind) {
    tenon_result result = {.kind = kind};
    tenon_query query = {.on = &on, .on_count = 1};
    tenon_status status = tenon_join(context, left, right, &query, &result);
    if (result.stream.release) result.stream.release(&result.stream);
    return status;
}

static void assert_error(tenon_context *context, tenon_status status, const corruption *test) {
    assert_message_contains(context, test->message);
    assert_int_equal(status, TENON_ERROR_INVALID);
}

TABLE_TEST(test_corrupt_key_is_rejected_on_either_side) {
    tenon_table *valid = CREATE_TABLE(*state, {"x", "u", LONG_STRING "1"});
    for (const corruption *test = corruptions; test < corruptions + LENGTH(corruptions); test++) {
        tenon_table *table = create_corrupt_table(*state, test, false);
        assert_error(*state, run_join(*state, table, valid, "x", TENON_RESULT_COUNT), test);
        assert_error(*state, run_join(*state, valid, table, "left.x < right.x", TENON_RESULT_COUNT),
                     test);
        tenon_table_free(table);
    }
    tenon_table_free(valid);
}

TABLE_TEST(test_prepared_join_validates_build_and_probe_sides) {
    const corruption *test = &corruptions[1];
    tenon_table *table = create_corrupt_table(*state, test, false);
    tenon_table *valid = CREATE_TABLE(*state, {"n", "i", "1"}, {"x", "u", LONG_STRING "1"});
    tenon_query query = {.on = (const char *[]){"x"}, 1, .options.build_side = TENON_BUILD_RIGHT};
    tenon_prepared *prepared;
    tenon_result result = {.kind = TENON_RESULT_COUNT};
    assert_error(*state, tenon_prepare(*state, valid, table, &query, &prepared), test);
    assert_ok(tenon_prepare(*state, valid, valid, &query, &prepared));
    assert_error(*state, tenon_probe(*state, prepared, table, &result), test);
    tenon_prepared_free(prepared);
    tenon_table_free(table);
    tenon_table_free(valid);
}

/* Dense, sparse and unordered rows take different validation paths. */
TABLE_TEST(test_gather_validates_only_copied_rows) {
    static const char *const key_lists[] = {"67|69|70", "0|69|129", "69|9|8|7|6|5|4|3|2|1", "3|5"};
    for (const corruption *test = corruptions; test < corruptions + LENGTH(corruptions); test++) {
        tenon_table *table = create_corrupt_table(*state, test, false);
        for (size_t i = 0; i < LENGTH(key_lists) && !test->is_in_dictionary; i++) {
            tenon_table *keys = CREATE_TABLE(*state, {"n", "i", key_lists[i]});
            tenon_status status = run_join(*state, keys, table, "n", TENON_RESULT_TABLE);
            if (strstr(key_lists[i], "69"))
                assert_error(*state, status, test);
            else
                assert_ok(status);
            tenon_table_free(keys);
        }
        tenon_table_free(table);
    }
}

TABLE_TEST(test_union_validates_cast_columns) {
    tenon_table *other = CREATE_TABLE(*state, {"n", "i", "1"}, {"x", "z", "a", "C"});
    for (const corruption *test = corruptions; test < corruptions + LENGTH(corruptions); test++) {
        if (*test->format == 'Z') continue; /* the common type */
        tenon_table *table = create_corrupt_table(*state, test, false);
        struct ArrowArrayStream stream;
        assert_error(*state, tenon_union(*state, table, other, 0, &stream), test);
        tenon_table_free(table);
    }
    tenon_table_free(other);
}

TABLE_TEST(test_unification_validates_dictionaries) {
    for (const corruption *test = corruptions; test < corruptions + LENGTH(corruptions); test++) {
        if (!test->is_in_dictionary) continue;
        tenon_table *table = create_corrupt_table(*state, test, false);
        tenon_table *other = CREATE_TABLE(*state, {"n", "i", "1"}, {"x", test->format, "a", "i"});
        struct ArrowArrayStream stream;
        assert_ok(tenon_union(*state, table, other, 0, &stream));
        tenon_table *result = import_result(*state, &stream);
        assert_error(*state, run_join(*state, result, other, "n", TENON_RESULT_TABLE), test);
        tenon_table_free(result);
        tenon_table_free(other);
        tenon_table_free(table);
    }
}

TABLE_TEST(test_view_or_index_of_null_row_is_ignored) {
    for (const corruption *test = corruptions; test < corruptions + LENGTH(corruptions); test++) {
        if (test->is_in_dictionary || strstr(test->message, "offsets")) continue;
        tenon_table *table = create_corrupt_table(*state, test, true);
        assert_ok(run_join(*state, table, table, "x", TENON_RESULT_TABLE));
        assert_ok(run_join(*state, table, table, "left.n <> right.n", TENON_RESULT_TABLE));
        tenon_table_free(table);
    }
}
