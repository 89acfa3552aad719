/* Down a ladder of memory limits, a join takes plans with less memory, and stays correct. */
#include "support/contexts.h"
#include "support/tables.h"
#include "support/variants.h"

#include <stdio.h>

constexpr size_t RIGHT_ROWS = 300'000;
constexpr size_t LEFT_ROWS = 500'000;

static bool has_fast_path(const tenon_context *context, const char *name) {
    return strstr(tenon_context_report(context)->fast_paths, name);
}

static join_case make_large_case(key_values values, key_order order, unsigned hot_percent,
                                 unsigned bits) {
    return make_case((side_shape){LEFT_ROWS, RIGHT_ROWS / 4, RIGHT_ROWS, hot_percent, 5, values},
                     (side_shape){RIGHT_ROWS, 0, RIGHT_ROWS, 0, 5, values, order}, bits, 1);
}

/* Returns whether the join took a plan for low memory. */
static bool check_limit(const join_case *join, tenon_join_options options, output_kind output,
                        size_t limit) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, limit);
    const size_t context_bytes = tracker.bytes;
    if (run_checked(context, join, options, output) != TENON_OK)
        fail_msg("%s, type %d, build side %d, output %d: %s",
                 tenon_name(TENON_NAMES_STRATEGY, options.strategy), options.type,
                 options.build_side, output, tenon_context_message(context));
    assert_in_range(tracker.peak_bytes, 0, context_bytes + limit);
    const bool is_low_memory = has_fast_path(context, "low_memory");
    close_context(context, &tracker);
    return is_low_memory;
}

/* A streamed join cannot be run again, so it also tests the estimates. */
static void check_ladder(const join_case *join, tenon_join_options options, size_t min_limit) {
    check_limit(join, options, OUTPUT_PAIRS, 12 * MIB);
    check_limit(join, options, OUTPUT_COUNT, 2 * min_limit);
    assert_true(check_limit(join, options, OUTPUT_CALLBACK, min_limit));
}

TEST(test_auto_fits_for_every_join_type) {
    join_case join = make_large_case(VALUES_SPARSE, ORDER_SHUFFLED, 0, 64);
    tenon_join_options options = {};
    assert_false(check_limit(&join, options, OUTPUT_CALLBACK, 64 * MIB));
    for (; tenon_name(TENON_NAMES_JOIN_TYPE, options.type); options.type++) {
        if (options.type == TENON_JOIN_CROSS) continue;
        options.build_side = TENON_BUILD_AUTO;
        check_ladder(&join, options, 3 * MIB / 2);
        options.build_side = TENON_BUILD_LEFT;
        assert_true(check_limit(&join, options, OUTPUT_CALLBACK, 4 * MIB));
    }
    free_case(&join);
}

/* Most of these limits give a number of key ranges that does not divide the number of partitions.
 */
TEST(test_estimates_hold_for_closely_spaced_limits) {
    join_case join = make_large_case(VALUES_SPARSE, ORDER_SHUFFLED, 0, 64);
    for (size_t limit = 2 * MIB; limit < 16 * MIB; limit += limit / 8)
        check_limit(&join, (tenon_join_options){}, OUTPUT_CALLBACK, limit);
    free_case(&join);
}

static void check_tracking_joins(join_case join, tenon_join_options options, size_t min_limit) {
    options.type = TENON_JOIN_FULL;
    check_ladder(&join, options, min_limit);
    options.type = TENON_JOIN_LEFT_ANTI;
    check_limit(&join, options, OUTPUT_CALLBACK, min_limit);
    free_case(&join);
}

TEST(test_auto_fits_dense_keys_with_a_heavy_hitter) {
    check_tracking_joins(make_large_case(VALUES_DENSE, ORDER_SHUFFLED, 40, 32),
                         (tenon_join_options){}, 3 * MIB / 2);
}

TEST(test_requested_strategies_fit) {
    check_tracking_joins(make_large_case(VALUES_SPARSE, ORDER_SHUFFLED, 30, 32),
                         (tenon_join_options){.strategy = TENON_STRATEGY_RADIX,
                                              .radix_passes = 2,
                                              .skew_handling = TENON_SKEW_SALT},
                         4 * MIB);
    check_tracking_joins(make_large_case(VALUES_DENSE, ORDER_SHUFFLED, 0, 32),
                         (tenon_join_options){.strategy = TENON_STRATEGY_DIRECT}, 2 * MIB);
    check_tracking_joins(make_large_case(VALUES_SPARSE, ORDER_UNSIGNED, 0, 64),
                         (tenon_join_options){.strategy = TENON_STRATEGY_SORT_MERGE}, 6 * MIB);
}

TEST(test_requested_shared_table_is_not_replaced) {
    join_case join = make_large_case(VALUES_SPARSE, ORDER_SHUFFLED, 0, 64);
    tenon_context *context = CREATE_CONTEXT(.threads = 2, .memory_limit = 4 * MIB);
    const tenon_join_options options = {.strategy = TENON_STRATEGY_BROADCAST};
    assert_int_equal(run_checked(context, &join, options, OUTPUT_COUNT), TENON_ERROR_MEMORY);
    tenon_context_destroy(context);
    free_case(&join);
}

/* The planner's sample misses the one row that is out of order. */
TEST(test_join_is_replanned_if_the_estimate_is_wrong) {
    const side_shape shape = {LEFT_ROWS, .order = ORDER_ALMOST_SORTED};
    join_case join = make_case(shape, shape, 64, 1);
    tenon_context *context = CREATE_CONTEXT(.threads = 2, .memory_limit = 6 * MIB);
    assert_ok(run_checked(context, &join, (tenon_join_options){}, OUTPUT_COUNT));
    assert_true(has_fast_path(context, "replanned"));
    tenon_context_destroy(context);
    free_case(&join);
}

/* Row i has the sparse key number `first_key` + i % `key_count`, and the value i % 7. */
static tenon_table *create_large_table(tenon_context *context, size_t row_count, size_t first_key,
                                       size_t key_count) {
    char *keys = malloc(24 * row_count), *values = malloc(2 * row_count + 1), *next = keys;
    assert_true(keys && values);
    for (size_t i = 0; i < row_count; i++) {
        next +=
            snprintf(next, 24, "%zu|", (first_key + i % key_count) * 2654435761U % 1099511627689U);
        (void)snprintf(values + 2 * i, 3, "%c|", (char)('0' + i % 7));
    }
    next[-1] = values[2 * row_count - 1] = '\0';
    tenon_table *table = create_table(context, COLUMNS({"k", "l", keys}, {"v", "c", values}),
                                      (batch_layout){50'000});
    free(keys);
    free(values);
    return table;
}

static digest digest_table_join(tenon_context *context, tenon_table *const tables[2],
                                const tenon_query *query) {
    tenon_result result = {TENON_RESULT_PAIRS};
    assert_ok(tenon_join(context, tables[0], tables[1], query, &result));
    const digest rows = digest_pairs(result.pairs);
    tenon_pairs_free(result.pairs);
    result = (tenon_result){TENON_RESULT_TABLE};
    assert_ok(tenon_join(context, tables[0], tables[1], query, &result));
    assert_int_equal(result.rows, rows.rows);
    result.stream.release(&result.stream);
    return rows;
}

TEST(test_tables_fit_and_the_explanation_says_so) {
    tenon_context *unlimited = CREATE_CONTEXT(.threads = 2);
    tenon_table *tables[] = {create_large_table(unlimited, LEFT_ROWS, RIGHT_ROWS / 2, RIGHT_ROWS),
                             create_large_table(unlimited, RIGHT_ROWS, 0, RIGHT_ROWS - 1000)};
    const char *on = "left.k = right.k AND left.v <> right.v + 1 AND right.v < 6";
    tenon_query query = {&on, 1, .select = (const char *[]){"left.v"}, .select_count = 1};
    for (; tenon_name(TENON_NAMES_JOIN_TYPE, query.options.type); query.options.type++) {
        if (query.options.type == TENON_JOIN_CROSS) continue;
        const digest expected = digest_table_join(unlimited, tables, &query);
        for (size_t limit = 22 * MIB; limit >= 11 * MIB; limit /= 2) {
            tenon_context *context = CREATE_CONTEXT(.threads = 2, .memory_limit = limit);
            const digest actual = digest_table_join(context, tables, &query);
            assert_memory_equal(&actual, &expected, sizeof actual);
            tenon_result result = {TENON_RESULT_EXPLANATION};
            assert_ok(tenon_join(context, tables[0], tables[1], &query, &result));
            if (limit == 11 * MIB) assert_contains(result.explanation, "memory limit: ");
            tenon_context_destroy(context);
        }
    }
    tenon_table_free(tables[0]);
    tenon_table_free(tables[1]);
    tenon_context_destroy(unlimited);
}
