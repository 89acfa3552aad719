/* What `auto` and the strategies choose from the keys, and that each choice gives the right rows.
 */
#include "support/testing.h"
#include "support/variants.h"

/* Its hash table is larger than any L2. */
static constexpr size_t LARGE_ROW_COUNT = 400000;

static tenon_context *context;

/* Far more threads than cores, so that they interleave in many orders. */
static int set_up(void **) {
    return tenon_context_create(&(tenon_context_options){.threads = MAX_TEST_THREADS}, &context);
}

static int tear_down(void **) {
    tenon_context_destroy(context);
    return 0;
}

GROUP_FIXTURES(set_up, tear_down)

/* Returns the report of the last, an inner join. */
static const tenon_report *run_every_type(const join_case *join, tenon_join_options options) {
    for (int type = TENON_JOIN_LEFT_ANTI; type >= TENON_JOIN_INNER; type--) {
        options.type = type;
        assert_ok(run_checked(context, join, options, type % OUTPUT_KINDS));
    }
    return tenon_context_report(context);
}

static const tenon_report *run_auto(side_shape left, side_shape right, size_t broadcast_bytes) {
    join_case join = make_case(left, right, 64, left.rows);
    const tenon_report *report =
        run_every_type(&join, (tenon_join_options){.broadcast_bytes = broadcast_bytes});
    free_case(&join);
    return report;
}

TEST(test_broadcast_bytes_decides_whether_to_partition) {
    side_shape left = {.rows = 9000, .keys = 3000}, right = {.rows = 2000};
    assert_int_equal(run_auto(left, right, 0)->strategy, TENON_STRATEGY_BROADCAST);
    assert_int_equal(run_auto(left, right, 1000)->strategy, TENON_STRATEGY_RADIX);
    left.values = right.values = VALUES_DENSE;
    for (size_t bytes = 0; bytes <= 1000; bytes += 1000) {
        const tenon_report *report = run_auto(left, right, bytes);
        assert_int_equal(report->strategy, TENON_STRATEGY_DIRECT);
        assert_int_equal(report->radix_bits > 0, bytes > 0);
    }
}

TEST(test_keys_around_zero_are_dense) {
    const side_shape side = {
        .rows = 3000, .first_key = (uint64_t)-1000, .keys = 2000, .values = VALUES_DENSE};
    assert_int_equal(run_auto(side, side, 0)->strategy, TENON_STRATEGY_DIRECT);
}

TEST(test_sorted_sides_are_merged) {
    side_shape side = {.rows = LARGE_ROW_COUNT, .order = ORDER_SIGNED};
    assert_string_equal(run_auto(side, side, 0)->fast_paths, "left_sorted right_sorted");
}

TEST(test_mostly_null_side_is_built) {
    const side_shape left = {.rows = 2 * LARGE_ROW_COUNT, .null_percent = 97},
                     right = {.rows = LARGE_ROW_COUNT};
    assert_int_equal(run_auto(left, right, 0)->build_side, TENON_BUILD_LEFT);
}

TEST(test_selective_join_uses_a_bloom_filter) {
    const side_shape right = {.rows = LARGE_ROW_COUNT, .null_percent = 2};
    for (uint64_t range_factor = 1; range_factor <= 20; range_factor += 19) {
        const side_shape left = {
            .rows = LARGE_ROW_COUNT + 1, .keys = range_factor * LARGE_ROW_COUNT, .null_percent = 2};
        join_case join = make_case(left, right, range_factor > 1 ? 32 : 64, range_factor);
        for (tenon_strategy s = TENON_STRATEGY_RADIX; s <= TENON_STRATEGY_SORT_MERGE; s++) {
            const tenon_join_options options = {.strategy = s, .build_side = TENON_BUILD_RIGHT};
            const char *paths = run_every_type(&join, options)->fast_paths;
            assert_int_equal(strstr(paths, "bloom_filter") != nullptr, range_factor > 1);
        }
        free_case(&join);
    }
}

TEST(test_every_strategy_runs_on_64_threads) {
    const side_shape left = {.rows = 3 * LARGE_ROW_COUNT,
                             .keys = LARGE_ROW_COUNT,
                             .hot_percent = 20,
                             .values = VALUES_DENSE};
    const side_shape right = {.rows = LARGE_ROW_COUNT / 2,
                              .keys = LARGE_ROW_COUNT,
                              .null_percent = 1,
                              .values = VALUES_DENSE};
    join_case join = make_case(left, right, 32, 1);
    const tenon_join_options choices[] = {
        {.strategy = TENON_STRATEGY_RADIX},
        {.strategy = TENON_STRATEGY_BROADCAST},
        {.strategy = TENON_STRATEGY_SORT_MERGE},
        {.strategy = TENON_STRATEGY_DIRECT},
        {.strategy = TENON_STRATEGY_DIRECT, .broadcast_bytes = 1}};
    for (size_t i = 0; i < LENGTH(choices); i++)
        assert_int_equal(run_every_type(&join, choices[i])->threads, MAX_TEST_THREADS);
    free_case(&join);
}
