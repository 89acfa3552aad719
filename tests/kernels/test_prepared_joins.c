/* Joins of tables: predicates, prepared sides, explanations, and results that cannot fit. */
#include "support/contexts.h"
#include "support/tables.h"

#include <pthread.h>

#define EVENTS COLUMNS({"user", "u", "a long user name|b|b|null|c"}, {"ts", "l", "5|5|15|5|5"})
#define SESSIONS                                                                                   \
    COLUMNS({"user", "u", "b|a long user name|b|d"}, {"start", "i", "0|6|10|0"},                   \
            {"stop", "i", "20|9|16|9"})

static const char *const session_condition = "left.user = right.user AND ts >= start AND ts < stop";

typedef struct sides {
    tenon_table *left, *right;
} sides;

static sides make_sides(tenon_context *context) {
    return (sides){create_table(context, EVENTS, (batch_layout){2}),
                   create_table(context, SESSIONS, (batch_layout){})};
}

static void free_sides(sides tables) {
    tenon_table_free(tables.left);
    tenon_table_free(tables.right);
}

static void assert_rows(tenon_context *context, tenon_result *result, const char *expected) {
    tenon_table *rows = import_result(context, &result->stream);
    assert_string_equal(format_sorted_rows(rows), expected);
    tenon_table_free(rows);
}

static bool drop_first_session(void *state, unsigned, const tenon_batch *pairs, bool *keep) {
    for (size_t i = 0; i < pairs->rows; i++) keep[i] = pairs->right[i] != 0;
    return !state;
}

TABLE_TEST(test_predicate_decides_which_rows_are_matched) {
    sides tables = make_sides(*state);
    const char *on = "left.user = right.user AND ts >= start AND (ts < stop OR ts + 1 <= stop)";
    tenon_query query = {&on, 1, .predicate = drop_first_session, .options.type = TENON_JOIN_FULL};
    tenon_result result = {.kind = TENON_RESULT_INDICES};
    for (; tenon_name(TENON_NAMES_STRATEGY, query.options.strategy); query.options.strategy++) {
        query.predicate_state = nullptr;
        assert_ok(tenon_join(*state, tables.left, tables.right, &query, &result));
        assert_rows(*state, &result, "0,null|1,null|2,2|3,null|4,null|null,0|null,1|null,3");
        query.predicate_state = &query;
        assert_int_equal(tenon_join(*state, tables.left, tables.right, &query, &result),
                         TENON_ERROR_CANCELLED);
    }
    free_sides(tables);
}

typedef struct prober {
    const tenon_prepared *prepared;
    const tenon_table *table;
    uint64_t rows;
} prober;

static void *probe_repeatedly(void *state) {
    prober *self = state;
    tenon_context *context;
    if (tenon_context_create(&(tenon_context_options){.threads = 2}, &context) != TENON_OK)
        return nullptr;
    tenon_result result = {.kind = TENON_RESULT_COUNT};
    for (int i = 0; i < 50; i++)
        if (tenon_probe(context, self->prepared, self->table, &result) == TENON_OK)
            self->rows += result.rows;
    tenon_context_destroy(context);
    return nullptr;
}

TABLE_TEST(test_prepared_side_outlives_its_context_and_serves_threads) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 0);
    sides tables = make_sides(*state);
    char item[] = "stop AS until";
    tenon_query query = {&session_condition, 1, (const char *[]){"ts", item}, 2,
                         .options.type = TENON_JOIN_LEFT};
    tenon_prepared *prepared;
    assert_ok(tenon_prepare(context, tables.left, tables.right, &query, &prepared));
    tenon_context_destroy(context);
    item[0] = '?';

    tenon_result result = {.kind = TENON_RESULT_TABLE};
    assert_int_equal(tenon_probe(*state, prepared, tables.right, &result), TENON_ERROR_INVALID);
    assert_message_contains(*state, "prepared for 2");
    free_sides(tables);
    tenon_table *later = CREATE_TABLE(*state, {"user", "vu", "d|b|e"}, {"ts", "l", "8|null|1"});
    assert_ok(tenon_probe(*state, prepared, later, &result));
    assert_rows(*state, &result, "1,null|8,9|null,null");

    pthread_t threads[3];
    prober probers[LENGTH(threads)];
    for (size_t i = 0; i < LENGTH(threads); i++) {
        probers[i] = (prober){prepared, later, 0};
        assert_int_equal(pthread_create(&threads[i], nullptr, probe_repeatedly, &probers[i]), 0);
    }
    for (size_t i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], nullptr);
    for (size_t i = 0; i < LENGTH(threads); i++) assert_int_equal(probers[i].rows, 150);
    tenon_table_free(later);
    tenon_prepared_free(prepared);
    assert_int_equal(tracker.bytes, 0);
}

TABLE_TEST(test_explanation_lists_each_part_of_the_condition) {
    sides tables = make_sides(*state);
    const char *on =
        "left.user = right.user AND ts BETWEEN start AND stop AND NOT ts = 3 AND ts <> start";
    tenon_query query = {&on, 1, .options.strategy = TENON_STRATEGY_RANGE};
    tenon_result result = {.kind = TENON_RESULT_EXPLANATION};
    assert_ok(tenon_join(*state, tables.left, tables.right, &query, &result));
    assert_string_equal(result.explanation,
                        "join: inner, of 5 left rows and 4 right rows\n"
                        "strategy: range, because it was requested\n"
                        "build side: left, because fewer of its rows can match\n"
                        "left filter: NOT ts = 3\n"
                        "equality keys: left.user = right.user\n"
                        "key encoding: interned through a hash set, in 32 bits\n"
                        "ranges: ts BETWEEN start AND stop\n"
                        "sorted by: ts\n"
                        "residual: ts <> start\n");
    free_sides(tables);
}

static void assert_rejected(tenon_context *context, const tenon_table *table, const char *on,
                            const char *size, const char *cause) {
    tenon_result result = {.kind = TENON_RESULT_TABLE};
    assert_int_equal(tenon_join(context, table, table, &(tenon_query){&on, on != nullptr}, &result),
                     TENON_ERROR_MEMORY);
    assert_message_contains(context, size);
    assert_message_contains(context, cause);
}

TABLE_TEST(test_oversized_result_is_rejected_with_its_cause) {
    enum { ROWS = 4000 };
    static char cells[8 * ROWS];
    for (size_t i = 0; i < ROWS; i++) memcpy(cells + 8 * i, i % 4 ? "unknown|" : "someone|", 8);
    cells[sizeof cells - 1] = '\0';
    tenon_table *table = CREATE_TABLE(*state, {"who", "u", cells});
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 32 << 20);
    assert_rejected(context, table, nullptr, "have 16000000 rows", "cross product");
    assert_rejected(context, table, "who", "have 10000000 rows",
                    "who = 'unknown', with 3000 left rows");
    assert_rejected(context, table, "left.who <> right.who", "more than", "holds for many pairs");
    close_context(context, &tracker);
    tenon_table_free(table);
}
