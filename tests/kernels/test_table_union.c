/* Tests tenon_union(), and through it common types and casts. */
#include "arrow/table.h"
#include "support/tables.h"

/* Returns NULL on error. The inputs are freed before the result is read. */
static tenon_table *run_union(tenon_context *context, const column_spec *first,
                              const column_spec *second, tenon_union_mode mode) {
    tenon_table *a = create_table(context, first, (batch_layout){2, 3});
    tenon_table *b = create_table(context, second, (batch_layout){});
    struct ArrowArrayStream stream;
    tenon_status status = tenon_union(context, a, b, mode, &stream);
    tenon_table_free(a);
    tenon_table_free(b);
    assert_int_equal(stream.release == nullptr, status != TENON_OK);
    return status ? nullptr : import_result(context, &stream);
}

static void assert_table(tenon_table *table, const char *schema, const char *rows) {
    assert_non_null(table);
    assert_string_equal(format_schema(table), schema);
    assert_string_equal(format_rows(table), rows);
    tenon_table_free(table);
}

TABLE_TEST(test_union_widens_types_and_keeps_values) {
    static const struct {
        const char *format, *values, *other_format, *other_values, *schema, *rows;
        const char *index_format, *other_index_format;
    } cases[] = {
        {"c", "-128|null|7", "l", "-9223372036854775808", "x:l",
         "-128|null|7|-9223372036854775808"},
        {"C", "255", "c", "-1", "x:s", "255|-1"},
        {"I", "4294967295", "s", "-300", "x:l", "4294967295|-300"},
        {"S", "65535", "L", "1", "x:L", "65535|1"},
        {"L", "18446744073709551615", "c", "-1", "x:d:20,0", "18446744073709551615|-1"},
        {"i", "16777217", "f", "0.5", "x:g", "16777217|0.5"},
        {"L", "9223372036854775808", "g", "nan", "x:g", "9.22337203685478e+18|nan"},
        {"e", "15360|49152|31744|1", "f", "2", "x:f", "1|-2|inf|5.96046447753906e-08|2"},
        {"d:5,2,32", "-12345", "i", "7", "x:d:12,2", "-12345|700"},
        {"d:5,2", "-110", "d:40,3,256", "-5", "x:d:40,3,256", "-1100|-5"},
        {"d:38,2", "100", "d:38,4", "1", "x:d:38,4", "10000|1"},
        {"d:9,2,64", "-110", "f", "1", "x:g", "-1.1|1"},
        {"d:3,-2", "5", "g", "1", "x:g", "500|1"},
        {"tdD", "-1", "tdm", "0", "x:tdm", "-86400000|0"},
        {"tdD", "1", "tss:UTC", "5", "x:tss:UTC", "86400|5"},
        {"tsm:Asia/Tokyo", "2", "tsn:UTC", "5", "x:tsn:Asia/Tokyo", "2000000|5"},
        {"tsu:UTC", "2", "tsu:Asia/Tokyo", "5", "x:tsu:Asia/Tokyo", "2|5"},
        {"tsm:UTC", "2", "tsu:Asia/Tokyo", "5", "x:tsu:Asia/Tokyo", "2000|5"},
        {"tsu:", "2", "tsu:UTC", "5", "x:tsu:UTC", "2|5"},
        {"tts", "2", "ttu", "5", "x:ttu", "2000000|5"},
        {"tDm", "-2", "tDs", "5", "x:tDm", "-2|5000"},
        {"n", "null|null", "vu", "a", "x:vu", "null|null|a"},
        {"u", "a|null|", "vu", "longer than a view", "x:U", "a|null||longer than a view"},
        {"u", "a", "w:2", "bc", "x:Z", "a|bc"},
        {"u", "a|null|b", "u", "c", "x:u", "a|null|b|c", "c"},
        {"u", "a|b|b", "u", "c", "x:c>u", "a|b|b|c", "c", "c"},
        {"u", "a", "u", "c", "x:u", "a|c", "c", "I"},
        {"u", "a", "n", "null", "x:s>u", "a|null", "s"},
        {"b", "1|0|null", "b", "1", "x:b", "1|0|null|1", "l"},
        {"f", "1.5", "f", "2", "x:f", "1.5|2", "c"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_table(
            run_union(*state,
                      COLUMNS({"x", cases[i].format, cases[i].values, cases[i].index_format}),
                      COLUMNS({"y", cases[i].other_format, cases[i].other_values,
                               cases[i].other_index_format}),
                      TENON_UNION_BY_POSITION),
            cases[i].schema, cases[i].rows);
}

TABLE_TEST(test_invalid_union_reports_its_cause) {
    const struct {
        const column_spec *first, *second;
        const char *message;
        tenon_union_mode mode;
    } cases[] = {
        {COLUMNS({"a", "tdD", "1"}), COLUMNS({"b", "b", "1"}), "`a` (date) and `b` (boolean)"},
        {COLUMNS({"a", "u", "1"}), COLUMNS({"b", "i", "1"}), "`a` (string) and `b` (int32)"},
        {COLUMNS({"a", "tdD", "200000"}), COLUMNS({"b", "tsn:", "1"}), "`a` (date) does not fit"},
        {COLUMNS({"a", "d:38,0", "1000000000"}), COLUMNS({"b", "d:38,29", "1"}), "does not fit"},
        {COLUMNS({"a", "+l", "1"}), COLUMNS({"b", "+l", "1"}), "`a` has type list"},
        {COLUMNS({"a", "i", "1"}), COLUMNS({"a", "i", "1"}, {"b", "i", "1"}), "second has 2"},
        {COLUMNS({"name", "i", "1"}), COLUMNS({"nane", "i", "1"}),
         "second table has no column `name`", TENON_UNION_BY_NAME},
        {COLUMNS({"a", "i", "1"}, {"A", "i", "1"}), COLUMNS({"a", "i", "1"}),
         "first table has more than one", TENON_UNION_BY_NAME_ALLOW_MISSING},
        {COLUMNS({"a", "i", "1"}), COLUMNS({"a", "i", "1"}), "must be a tenon_union_mode; got 3",
         3},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(run_union(*state, cases[i].first, cases[i].second, cases[i].mode));
        assert_message_contains(*state, cases[i].message);
    }
}

TABLE_TEST(test_union_by_name_matches_columns) {
    assert_table(run_union(*state, COLUMNS({"a", "i", "1"}, {"b", "u", "x"}),
                           COLUMNS({"B", "u", "y"}, {"a", "l", "2"}), TENON_UNION_BY_NAME),
                 "a:l b:u", "1,x|2,y");
    assert_table(run_union(*state, COLUMNS({"a", "u", "x", "c"}, {"b", "i", "1"}),
                           COLUMNS({"c", "vu", "y"}, {"b", "i", "2"}),
                           TENON_UNION_BY_NAME_ALLOW_MISSING),
                 "a:c>u b:i c:vu", "x,1,null|null,2,y");
    assert_table(run_union(*state, COLUMNS({"a", "i"}), COLUMNS({"a", "g"}), TENON_UNION_BY_NAME),
                 "a:g", "");
}

TABLE_TEST(test_equal_types_are_not_copied) {
    tenon_table *table = CREATE_TABLE(*state, {"a", "u", "x|y"});
    struct ArrowArrayStream stream;
    assert_ok(tenon_union(*state, table, table, TENON_UNION_BY_NAME, &stream));
    tenon_table *result = import_result(*state, &stream);
    assert_ptr_equal(result->columns[0].chunks[1].bytes, table->columns[0].chunks[0].bytes);
    tenon_table_free(table);
    assert_table(result, "a:u", "x|y|x|y");
}
