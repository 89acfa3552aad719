/* Bad arguments give a status and a message, and names and defaults are as documented. */
#include "support/tables.h"
#include "support/variants.h"

static const uint64_t values[] = {1, 2, 3};
static const tenon_keys valid_keys = {.values = values, .rows = LENGTH(values), .bits = 64};

GROUP_FIXTURES(set_up_context, tear_down_context)

/* Every kind of output fails with a message that contains `cause`, and the context stays usable. */
static void assert_invalid(tenon_context *context, join_case join, tenon_join_options options,
                           const char *cause) {
    for (output_kind output = 0; output < OUTPUT_KINDS; output++) {
        assert_int_equal(run_checked(context, &join, options, output), TENON_ERROR_INVALID);
        assert_message_contains(context, cause);
    }
    uint64_t rows = 0;
    assert_ok(tenon_keys_count(context, &valid_keys, &valid_keys, nullptr, &rows));
    assert_int_equal(rows, valid_keys.rows);
    assert_string_equal(tenon_context_message(context), "");
}

static void assert_invalid_side(tenon_context *context, tenon_keys invalid_keys,
                                const char *cause) {
    assert_invalid(context, (join_case){.left = invalid_keys, .right = valid_keys},
                   (tenon_join_options){}, cause);
    assert_invalid(context, (join_case){.left = valid_keys, .right = invalid_keys},
                   (tenon_join_options){}, cause);
}

TEST(test_too_many_rows_are_rejected) {
    const uint64_t too_many[] = {(uint64_t)TENON_MAX_ROWS + 1, (UINT64_C(1) << 32) + 1, UINT64_MAX};
    for (size_t i = 0; i < LENGTH(too_many); i++)
        assert_invalid_side(*state, (tenon_keys){values, nullptr, too_many[i], 64}, "rows");
}

TEST(test_invalid_keys_are_rejected) {
    for (unsigned bits = 0; bits <= 32; bits += 16)
        assert_invalid_side(*state, (tenon_keys){values, nullptr, 3, bits}, "bit");
    assert_invalid_side(*state, (tenon_keys){nullptr, nullptr, 3, 64}, "values");
}

TEST(test_invalid_options_are_rejected) {
    const struct {
        tenon_join_options options;
        const char *cause;
    } cases[] = {
        {{.type = value_count(TENON_NAMES_JOIN_TYPE)}, "type"},
        {{.type = (tenon_join_type)-1}, "type"},
        {{.strategy = value_count(TENON_NAMES_STRATEGY)}, "strategy"},
        {{.build_side = value_count(TENON_NAMES_BUILD_SIDE)}, "side"},
        {{.isa = value_count(TENON_NAMES_ISA)}, "instruction set"},
        {{.strategy = TENON_STRATEGY_RADIX, .radix_bits = TENON_MAX_RADIX_BITS + 1}, "bits"},
        {{.strategy = TENON_STRATEGY_RADIX, .radix_passes = TENON_MAX_RADIX_PASSES + 1}, "passes"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_invalid(*state, (join_case){.left = valid_keys, .right = valid_keys},
                       cases[i].options, cases[i].cause);
}

TEST(test_null_output_is_rejected) {
    assert_int_equal(tenon_keys_count(*state, &valid_keys, &valid_keys, nullptr, nullptr),
                     TENON_ERROR_INVALID);
    assert_int_equal(tenon_keys_join(*state, &valid_keys, &valid_keys, nullptr, nullptr),
                     TENON_ERROR_INVALID);
    assert_int_equal(tenon_keys_stream(*state, &valid_keys, &valid_keys, nullptr, nullptr, nullptr),
                     TENON_ERROR_INVALID);
}

static void fail_if_visited(void *, const tenon_query_description *) {
    fail();
}

TEST(test_describe_query_rejects_null_arguments) {
    const tenon_column_names valid = {(const char *[]){"k"}, 1};
    const tenon_column_names has_null_name = {(const char *[]){"k", nullptr}, 2};
    const tenon_query query = {};
    const struct {
        tenon_context *context;
        tenon_column_names left, right;
        const tenon_query *query;
        typeof(fail_if_visited) *visit;
        const char *cause;
    } cases[] = {
        {*state, valid, valid, nullptr, fail_if_visited, "`query`"},
        {*state, valid, valid, &query, nullptr, "`visit`"},
        {*state, {nullptr, 1}, valid, &query, fail_if_visited, "`left.names[0]`"},
        {*state, valid, has_null_name, &query, fail_if_visited, "`right.names[1]`"},
        {nullptr, valid, valid, &query, fail_if_visited, nullptr},
    };
    for (auto c = cases; c < cases + LENGTH(cases); c++) {
        assert_int_equal(
            tenon_describe_query(c->context, c->left, c->right, c->query, c->visit, nullptr),
            TENON_ERROR_INVALID);
        if (c->cause) assert_message_contains(c->context, c->cause);
    }
}

TEST(test_too_many_threads_are_rejected) {
    tenon_context *context = *state;
    const tenon_context_options options = {.threads = TENON_MAX_THREADS + 1};
    assert_int_equal(tenon_context_create(&options, &context), TENON_ERROR_INVALID);
    assert_null(context);
}

TEST(test_requested_radix_settings_are_reported) {
    join_case join = make_case((side_shape){.rows = 5000}, (side_shape){.rows = 3000}, 32, 1);
    const tenon_join_options options = {
        .strategy = TENON_STRATEGY_RADIX, .radix_bits = 7, .radix_passes = 2};
    assert_ok(run_checked(*state, &join, options, OUTPUT_PAIRS));
    assert_int_equal(tenon_context_report(*state)->radix_bits, 7);
    assert_int_equal(tenon_context_report(*state)->radix_passes, 2);
    free_case(&join);
}

TEST(test_enum_names_round_trip) {
    for (tenon_vocabulary names = 0; names <= TENON_NAMES_PHASE; names++) {
        assert_true(value_count(names) >= 3);
        for (int value = 0; value < value_count(names); value++)
            assert_int_equal(tenon_parse_name(names, tenon_name(names, value)), value);
        assert_null(tenon_name(names, -1));
        assert_int_equal(tenon_parse_name(names, "sideways"), -1);
        assert_int_equal(tenon_parse_name(names, ""), -1);
    }
}

TEST(test_spark_join_type_aliases_parse) {
    static const struct {
        const char *name;
        tenon_join_type type;
    } aliases[] = {{"outer", TENON_JOIN_FULL},      {"fullouter", TENON_JOIN_FULL},
                   {"LEFT_OUTER", TENON_JOIN_LEFT}, {"rightOuter", TENON_JOIN_RIGHT},
                   {"semi", TENON_JOIN_LEFT_SEMI},  {"leftsemi", TENON_JOIN_LEFT_SEMI},
                   {"anti", TENON_JOIN_LEFT_ANTI}};
    for (size_t i = 0; i < LENGTH(aliases); i++)
        assert_int_equal(tenon_parse_name(TENON_NAMES_JOIN_TYPE, aliases[i].name), aliases[i].type);
}
