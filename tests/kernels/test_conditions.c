/* Tests the rows that each condition matches, under every strategy that supports it. */
#include "support/tables.h"

#include <stdio.h>

typedef struct condition_case {
    const char *on;
    const char *pairs; /* row index pairs; or, after `!`, a substring of the error message */
} condition_case;

static void check_result(tenon_context *context, tenon_status status, tenon_result *result,
                         const condition_case *expected) {
    if (expected->pairs[0] == '!') {
        assert_int_not_equal(status, TENON_OK);
        assert_message_contains(context, expected->pairs + 1);
        return;
    }
    if (status != TENON_OK) fail_msg("%s: %s", expected->on, tenon_context_message(context));
    tenon_table *rows = import_result(context, &result->stream);
    if (strcmp(format_sorted_rows(rows), expected->pairs) != 0)
        fail_msg("%s gave %s, not %s", expected->on, format_sorted_rows(rows), expected->pairs);
    tenon_table_free(rows);
}

static void check_cases(tenon_context *context, const column_spec *left_columns,
                        const column_spec *right_columns, const condition_case *cases) {
    for (size_t chunk_rows = 0; chunk_rows <= 2; chunk_rows += 2) {
        batch_layout shape = {chunk_rows, chunk_rows};
        tenon_table *left = create_table(context, left_columns, shape),
                    *right = create_table(context, right_columns, shape);
        for (const condition_case *test_case = cases; test_case->on; test_case++) {
            tenon_query query = {.on = &test_case->on, .on_count = 1};
            tenon_join_options *options = &query.options;
            for (; tenon_name(TENON_NAMES_STRATEGY, options->strategy); options->strategy++) {
                for (options->build_side = TENON_BUILD_LEFT;
                     options->build_side <= TENON_BUILD_RIGHT; options->build_side++) {
                    tenon_result result = {.kind = TENON_RESULT_INDICES};
                    tenon_status status = tenon_join(context, left, right, &query, &result);
                    bool supports_all = options->strategy == TENON_STRATEGY_AUTO ||
                                        options->strategy == TENON_STRATEGY_NESTED_LOOP;
                    if (supports_all || status != TENON_ERROR_UNSUPPORTED)
                        check_result(context, status, &result, test_case);
                }
            }
        }
        tenon_table_free(left);
        tenon_table_free(right);
    }
}

#define CASES(...) ((const condition_case[]){__VA_ARGS__, {}})

TABLE_TEST(test_operators_follow_three_valued_logic) {
    check_cases(
        *state, COLUMNS({"x", "i", "1|2|null"}, {"flag", "b", "1|0|null"}),
        COLUMNS({"y", "l", "2|null"}, {"my y", "c", "1|3"}),
        CASES({"x = y", "1,0"}, {"X == right.Y", "1,0"}, {"x <=> y", "1,0|2,1"}, {"x <> y", "0,0"},
              {"not x != y", "1,0"}, {"NOT (x <=> y)", "0,0|0,1|1,1|2,0"}, {"x < y", "0,0"},
              {"y >= x", "0,0|1,0"}, {"!(x < y)", "1,0"}, {"x = y OR y IS NULL", "0,1|1,0|1,1|2,1"},
              {"NOT (x = y OR x > 1)", "0,0"}, {"NOT (x = y AND x > 1)", "0,0|0,1"},
              {"x BETWEEN `my y` AND y", "0,0|1,0"}, {"x NOT BETWEEN `my y` AND y", "0,1|1,1"},
              {"flag AND y IS NOT NULL", "0,0"}, {"flag = (x < y)", "0,0|1,0"}, {"x = NULL", ""},
              {"x + NULL <=> y", "0,1|1,1|2,1"}, {"FALSE OR x = y AND TRUE", "1,0"},
              {"1 + x * 2 = `my y`", "0,1"}, {"-x = 1 - `my y`", "1,1"}, {"x - -1 = y", "0,0"},
              {"x = y --1", "1,0"}, {"-- why\nx = y -- OR TRUE\r\n OR x < y", "0,0|1,0"}));
}

TABLE_TEST(test_numbers_compare_by_value) {
    check_cases(*state,
                COLUMNS({"s", "l", "-1|9007199254740993|15"}, {"f", "g", "nan|-0.0|0.1"},
                        {"cents", "d:10,2", "150|10|-100"}),
                COLUMNS({"u", "L", "18446744073709551615|9007199254740992|15"},
                        {"g", "f", "nan|0|inf"}, {"mills", "d:38,3", "1500|101|-1000"}),
                CASES({"s = u", "2,2"}, {"s > u", "1,1|1,2"}, {"f = g", "0,0|1,1"},
                      {"f > g", "0,1|0,2|2,1"}, {"cents = mills", "0,0|2,2"},
                      {"cents * -15 = s AND u = 15", "2,2"}, {"f = 0.1 AND u = 15", "2,2"},
                      {"s = u + 0e0", "1,1|2,2"}, {"cents + .001 = mills", "1,1"},
                      {"s = mills", "0,2"}, {"u < s * 1e3 AND u > 9007199254740991", "1,1"}));
}

TABLE_TEST(test_timestamps_compare_across_units) {
    check_cases(
        *state, COLUMNS({"date", "tdD", "0|1|106752"}),
        COLUMNS({"ts", "tsn:UTC", "0|86400000000001"}, {"wait", "tDs", "86400|0"}),
        CASES({"date = ts", "0,0"}, {"date > ts", "1,0|2,0|2,1"}, {"date - 1 = ts", "1,0"},
              {"date = ts + wait", "1,0"},
              {"ts - date < INTERVAL 1 SECOND AND ts >= date", "0,0|1,1"},
              {"date = '1970-01-02' AND ts < TIMESTAMP '1970-01-01 02:00:00.5+02:00'", "1,0"},
              {"date = ts + INTERVAL '24 hours'", "1,0"},
              {"date = DATE '2023-02-30'", "!is not a date"}, {"date = wait", "!cannot compare"},
              {"date * 2 = ts", "!cannot compute"}));
}

TABLE_TEST(test_string_literal_is_coerced_to_date_or_timestamp) {
    check_cases(*state, COLUMNS({"date", "tdD", "-1|0|1"}),
                COLUMNS({"instant", "tss:UTC", "0|7200"}),
                CASES({"date = '1969-12-31 12:00:00.5'", "0,0|0,1"},
                      {"date = DATE '1970-01-02T00:00:00+02:00'", "2,0|2,1"},
                      {"instant = '1970-01-01 02:00+02:00'", "0,0|1,0|2,0"},
                      {"instant = '1970-01-01 02:00+25:00'", "!is not a date"},
                      {"date = TIMESTAMP '1970-01-01' + 1", "!cannot compute"}));
}

#define LONG_PREFIX "a string that is too long to be stored inline "

TABLE_TEST(test_strings_compare_as_bytes) {
    check_cases(*state,
                COLUMNS({"a", "vu", "it's|" LONG_PREFIX "1||null"}, {"b", "u", "x|yz|xyz|q"}),
                COLUMNS({"c", "U", LONG_PREFIX "1|it's|null|x", "c"}, {"d", "z", "yz|y|q|yz"}),
                CASES({"a = c", "0,1|1,0"}, {"a <=> c", "0,1|1,0|3,2"}, {"a = c AND b = d", "1,0"},
                      {"a <=> c AND b = d", "1,0|3,2"}, {"b = d", "1,0|1,3|3,2"}, {"a > c", "0,0"},
                      {"a = 'it''s' AND c = \"it\\'s\"", "0,1"},
                      {"b BETWEEN c AND d AND a = ''", "2,0|2,1|2,3"}));
}

TABLE_TEST(test_string_escapes_match_spark) {
    check_cases(*state, COLUMNS({"a", "u", "\\%\\_|%_|\x1a\t|ux"}), COLUMNS({"b", "i", "1"}),
                CASES({"a = '\\%\\_'", "0,0"}, {"a = '\\Z\\t'", "2,0"}, {"a = '\\ux'", "3,0"},
                      {"a = '\\u00e9'", "!the character itself"},
                      {"a = '\\101'", "!the character itself"}));
}

TABLE_TEST(test_overflow_fails_only_if_result_depends_on_it) {
    check_cases(*state, COLUMNS({"k", "i", "1|2"}, {"x", "i", "2147483647|1"}),
                COLUMNS({"j", "i", "2"}, {"y", "l", "2"}),
                CASES({"x + 1 = y", "!overflow in x + 1"}, {"x + 1 <= y", "!overflow"},
                      {"x + 1L = y", "1,0"}, {"x < 9 AND x + 1 = y", "1,0"},
                      {"k = j AND x + 1 <> y + 1", "1,0"}, {"k = 1 OR x + 1 = y", "0,0|1,0"},
                      {"x * y * 9223372036854775807 > 0", "!overflow"}));
}

TABLE_TEST(test_invalid_condition_reports_its_cause) {
    check_cases(
        *state, COLUMNS({"id", "i", "1"}, {"name", "u", "a"}), COLUMNS({"id", "i", "1"}),
        CASES({"id = 1", "!left.id"}, {"nmae = 'a'", "!name"}, {"name", "!right"},
              {"name = right.id", "!cannot compare left.name (string) with right.id (int32)"},
              {"left.id + 1", "!is not a boolean"}, {"NOT NOT name", "!is not a boolean"},
              {"name = ", "!at the end"}, {"name = 'a", "!closing quote"}, {"(name = 'a'", "!)"},
              {"left.id / 2 = 1", "!position 9"}, {"lower(name) = 'a'", "!functions"},
              {"", "!expected"}, {"name IS NULL = TRUE", "!position 14"},
              {"name BETWEEN 'a' = 'b' AND 'c'", "!expected AND"}, {"name NOT 'a'", "!BETWEEN"},
              {"name BETWEEN 'a' AND 'b' IS NULL", "!position 26"},
              {"name = 'a')", "!position 11"}));
}

/* Returns `middle` between `count` copies of `prefix` and of `suffix`. The caller frees it. */
static char *repeat_around(const char *prefix, const char *middle, const char *suffix,
                           size_t count) {
    char *text =
        allocate_or_abort(count * (strlen(prefix) + strlen(suffix)) + strlen(middle) + 1, 1);
    char *end = text;
    for (size_t i = 0; i < count; i++) end = stpcpy(end, prefix);
    end = stpcpy(end, middle);
    for (size_t i = 0; i < count; i++) end = stpcpy(end, suffix);
    return text;
}

TABLE_TEST(test_long_conditions_parse_up_to_the_limits) {
    static const struct {
        const char *prefix, *middle, *suffix;
        size_t count;
        const char *pairs;
    } cases[] = {
        {"", "x = y", " OR x = 7", 1000, "1,0"},
        {"", "x = y", " AND x = y", 1000, "1,0"},
        {"(", "x = y", " OR x = 7)", 1000, "1,0"},
        {"x = 7 OR NOT (", "x = y", ")", 1000, "1,0"},
        {"(", "x = y", ")", 60000, "1,0"},
        {"(", "x = y", ")", 70000, "!nests more than 65536"},
        {"", "x = y", " OR 1 = 7", 16384, "!more than 65536 names"},
        {"(", "x = y", ") BETWEEN FALSE AND TRUE", 60, "!more than 65536 names"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char *on = repeat_around(cases[i].prefix, cases[i].middle, cases[i].suffix, cases[i].count);
        check_cases(*state, COLUMNS({"x", "i", "1|2"}), COLUMNS({"y", "i", "2"}),
                    CASES({on, cases[i].pairs}));
        free(on);
    }
}

static void format_comparison(void *state, const tenon_comparison *comparison) {
    char *end = strchr(state, '\0');
    for (size_t i = 0; i < comparison->column_count; i++)
        end += sprintf(end, "%c%zu", comparison->columns[i].right ? 'r' : 'l',
                       comparison->columns[i].index);
    (void)sprintf(end, "%s%s%s%s%s%s ", comparison->orders ? "<" : "",
                  comparison->computes ? "+" : "", comparison->has_number ? "n" : "",
                  comparison->has_text ? "t" : "", comparison->has_time ? "d" : "",
                  comparison->has_boolean ? "b" : "");
}

TABLE_TEST(test_comparisons_are_listed_without_column_types) {
    tenon_table *left = CREATE_TABLE(*state, {"a", "n"}, {"b", "n"});
    tenon_table *right = CREATE_TABLE(*state, {"c", "n"});
    const char *on = "a = c AND b < c + 1 AND (b = 'x' OR a) AND c > DATE '2020-01-01'";
    char actual[128] = "";
    assert_ok(tenon_comparisons(*state, left, right, &(tenon_query){.on = &on, .on_count = 1},
                                format_comparison, actual));
    assert_string_equal(actual, "l0r0 l1r0<+n l1t l0b r0<d ");
    tenon_table_free(left);
    tenon_table_free(right);
}
