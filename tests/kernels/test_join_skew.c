/* Every mode of skew handling gives the expected rows, and `auto` and `salt` balance the tasks. */
#include "support/contexts.h"
#include "support/variants.h"

GROUP_FIXTURES(create_contexts, destroy_contexts)

static const tenon_strategy partitioned[] = {TENON_STRATEGY_RADIX, TENON_STRATEGY_SORT_MERGE};

static void check_skew_handling(side_shape left, side_shape right, uint64_t seed) {
    join_case join = make_case(left, right, seed % 2 ? 32 : 64, seed);
    tenon_join_options options = {};
    for (size_t strategy = 0; strategy < 2; strategy++) {
        options.strategy = partitioned[strategy];
        for (options.type = 0; options.type < TENON_JOIN_CROSS; options.type++) {
            for (int handling = 0; handling < value_count(TENON_NAMES_SKEW_HANDLING); handling++) {
                options.skew_handling = (tenon_skew_handling)handling;
                options.salt = (unsigned)sample_below(&seed, 40);
                options.radix_passes = (unsigned)sample_below(&seed, 3);
                check_random_variant(&join, options);
            }
        }
    }
    free_case(&join);
}

TEST(test_every_skew_handling_gives_the_expected_rows) {
    uint64_t seed = 0;
    for (key_order order = ORDER_SHUFFLED; order <= ORDER_UNSIGNED; order++) {
        side_shape hot = {.rows = 90000, .keys = 30000, .hot_percent = 40, .order = order};
        side_shape even = {.rows = 40000, .keys = 20000, .order = order};
        side_shape disjoint = {.rows = 40000, .first_key = 5, .null_percent = 5, .order = order};
        side_shape small_hot = {.rows = 3000, .keys = 2000, .hot_percent = 30, .order = order};
        check_skew_handling(hot, even, seed++);
        check_skew_handling(even, hot, seed++);
        check_skew_handling(disjoint, hot, seed++);
        check_skew_handling(small_hot, small_hot, seed++);
    }
}

static double measure_largest_task_share(const join_case *join, tenon_join_options options) {
    tenon_context *context = CREATE_CONTEXT(.threads = 4);
    assert_ok(run_checked(context, join, options, OUTPUT_CALLBACK));
    tenon_report report = *tenon_context_report(context);
    assert_int_equal(report.hot_keys, options.skew_handling != TENON_SKEW_NONE);
    tenon_context_destroy(context);
    return report.largest_task_share;
}

static void check_balance(side_shape left, side_shape right) {
    join_case join = make_case(left, right, 64, 1);
    for (size_t strategy = 0; strategy < 2; strategy++) {
        for (int side = TENON_BUILD_LEFT; side <= TENON_BUILD_RIGHT; side++) {
            tenon_join_options options = {.type = TENON_JOIN_FULL,
                                          .strategy = partitioned[strategy],
                                          .build_side = (tenon_build_side)side};
            assert_true(measure_largest_task_share(&join, options) < 0.07);
            options.skew_handling = TENON_SKEW_NONE;
            double unsplit_share = measure_largest_task_share(&join, options);
            assert_true(unsplit_share > 0.5);
            options.skew_handling = TENON_SKEW_SALT;
            options.salt = 4;
            assert_float_equal(measure_largest_task_share(&join, options), unsplit_share / 4, 0.03);
        }
    }
    free_case(&join);
}

TEST(test_heavy_hitter_on_one_side_is_split) {
    check_balance((side_shape){.rows = 400000, .keys = 20000, .hot_percent = 70},
                  (side_shape){.rows = 20000});
}

TEST(test_key_with_few_rows_but_many_pairs_is_split) {
    side_shape shape = {.rows = 50000, .keys = 50000, .hot_percent = 4};
    check_balance(shape, shape);
}
