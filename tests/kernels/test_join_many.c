/* The C interface of a chain of joins. tests/python/test_join_many.py has the random graphs. */
#include "support/contexts.h"
#include "support/tables.h"

static const char *const on_k[] = {"k"};

TABLE_TEST(test_chain_returns_rows_or_their_count) {
    tenon_context *context = *state;
    tenon_table *left = CREATE_TABLE(context, {"k", "i", "1|2|3|null"});
    tenon_table *names = CREATE_TABLE(context, {"k", "l", "2|3|4"}, {"name", "u", "bo|cy|di"});
    tenon_table *banned = CREATE_TABLE(context, {"k", "i", "3"});
    const tenon_join_step steps[] = {{names, on_k, 1, TENON_JOIN_LEFT},
                                     {banned, on_k, 1, TENON_JOIN_LEFT_ANTI}};
    const tenon_many_query query = {steps, .step_count = 2};
    tenon_result count = {.kind = TENON_RESULT_COUNT}, rows = {.kind = TENON_RESULT_TABLE};
    assert_int_equal(tenon_join_many(context, left, &query, &count), TENON_OK);
    assert_int_equal(count.rows, 3);
    assert_int_equal(tenon_join_many(context, left, &query, &rows), TENON_OK);
    tenon_table_free(left);
    tenon_table_free(names);
    tenon_table_free(banned);
    tenon_table *result = import_result(context, &rows.stream);
    assert_string_equal(format_sorted_rows(result), "1,null|2,bo|null,null");
    tenon_table_free(result);
}

TABLE_TEST(test_invalid_arguments_are_named) {
    tenon_context *context = *state;
    tenon_table *table = CREATE_TABLE(context, {"k", "i", "1"});
    const tenon_join_step valid = {table, on_k, 1, TENON_JOIN_INNER};
    const struct {
        tenon_join_step second_step;
        size_t step_count;
        tenon_result_kind kind;
        const char *message;
    } cases[] = {
        {valid, 0, TENON_RESULT_COUNT, "there are 0 steps; expected 1 to 31"},
        {valid, 2, TENON_RESULT_PAIRS, "must be a table, a count or an explanation"},
        {{nullptr, on_k, 1, TENON_JOIN_INNER},
         2,
         TENON_RESULT_COUNT,
         "step 2: `table` must not be NULL"},
        {{table, nullptr, 1, TENON_JOIN_INNER},
         2,
         TENON_RESULT_COUNT,
         "step 2: `on[0]` must not be NULL"},
        {{table, on_k, 1, 99}, 2, TENON_RESULT_COUNT, "step 2: 99 is not a valid join type"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const tenon_many_query query = {(tenon_join_step[]){valid, cases[i].second_step},
                                        .step_count = cases[i].step_count};
        tenon_result result = {.kind = cases[i].kind};
        assert_int_equal(tenon_join_many(context, table, &query, &result), TENON_ERROR_INVALID);
        assert_message_contains(context, cases[i].message);
    }
    tenon_table_free(table);
}

/* 27 billion rows would not fit, but they are only counted, in buffers of a fixed size. */
TEST(test_intermediate_rows_need_no_memory) {
    tenon_context *context = CREATE_CONTEXT(.threads = 2, .memory_limit = 16 * MIB);
    tenon_table *table = create_equal_keys(context, 3000);
    const tenon_join_step step = {table, on_k, 1, TENON_JOIN_INNER};
    const tenon_many_query query = {(tenon_join_step[]){step, step}, .step_count = 2};
    tenon_result result = {.kind = TENON_RESULT_COUNT};
    assert_int_equal(tenon_join_many(context, table, &query, &result), TENON_OK);
    assert_int_equal(result.rows, 27'000'000'000);
    result.kind = TENON_RESULT_TABLE;
    assert_int_equal(tenon_join_many(context, table, &query, &result), TENON_ERROR_MEMORY);
    assert_message_contains(context, "the result has 27000000000 rows");
    assert_null(result.stream.release);
    tenon_table_free(table);
    tenon_context_destroy(context);
}
