/* Memory stays within its limit and is all released, however a join ends. */
#include "support/contexts.h"
#include "support/variants.h"

typedef struct inputs {
    join_case small_result;
    join_case large_result; /* one key: a few kilobytes in, 72 MB of pairs out */
} inputs;

static int create_inputs(void **state) {
    static inputs cases;
    const side_shape one_key = {.rows = 3000, .keys = 1};
    cases.small_result = make_case(
        (side_shape){.rows = 20000, .keys = 900, .null_percent = 5, .values = VALUES_DENSE},
        (side_shape){.rows = 700, .keys = 1000, .values = VALUES_DENSE}, 64, 1);
    cases.large_result = make_case(one_key, one_key, 32, 2);
    *state = &cases;
    return 0;
}

static int destroy_inputs(void **state) {
    inputs *cases = *state;
    free_case(&cases->small_result);
    free_case(&cases->large_result);
    return 0;
}

GROUP_FIXTURES(create_inputs, destroy_inputs)

static void for_every_strategy(const inputs *cases,
                               void (*check)(const inputs *, tenon_join_options)) {
    tenon_join_options options = {.type = TENON_JOIN_FULL, .strategy = TENON_STRATEGY_RADIX};
    for (; tenon_name(TENON_NAMES_STRATEGY, options.strategy); options.strategy++)
        if (joins_key_arrays(options.strategy)) check(cases, options);
}

static void check_every_limit(const inputs *cases, tenon_join_options options) {
    tenon_status status = TENON_ERROR_MEMORY;
    int rejection_count = -1;
    for (size_t limit = 32768; status == TENON_ERROR_MEMORY;
         limit += limit / 2, rejection_count++) {
        assert_true(limit < 64 * MIB);
        allocation_tracker tracker = {};
        tenon_context *context = open_context(&tracker, limit);
        const size_t context_bytes = tracker.bytes;
        status = run_checked(context, &cases->small_result, options, OUTPUT_PAIRS);
        assert_in_range(tracker.peak_bytes, 0, context_bytes + limit);
        close_context(context, &tracker);
    }
    assert_ok(status);
    assert_true(rejection_count > 0);
}

TEST(test_memory_limit_is_never_exceeded) {
    for_every_strategy(*state, check_every_limit);
}

TEST(test_pool_is_released_before_a_join_fails) {
    const inputs *cases = *state;
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 0);
    const tenon_join_options options = {};
    assert_ok(run_checked(context, &cases->small_result, options, OUTPUT_PAIRS));
    tracker.failing_allocation = tracker.allocations + 1;
    assert_ok(run_checked(context, &cases->large_result, options, OUTPUT_PAIRS));
    assert_true(tracker.allocations > tracker.failing_allocation);
    close_context(context, &tracker);
}

static void check_oversized_result(const inputs *cases, tenon_join_options options) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 24 * MIB);
    const join_case *join = &cases->large_result;
    assert_int_equal(run_checked(context, join, options, OUTPUT_PAIRS), TENON_ERROR_MEMORY);
    assert_ok(run_checked(context, join, options, OUTPUT_CALLBACK));
    assert_int_equal(tenon_context_report(context)->output_bytes, 0);
    assert_ok(run_checked(context, &cases->small_result, options, OUTPUT_PAIRS));
    close_context(context, &tracker);
}

TEST(test_result_too_large_to_store_can_be_streamed) {
    for_every_strategy(*state, check_oversized_result);
}

static bool cancel_join(void *state, unsigned, const tenon_batch *) {
    ++*(atomic_uint *)state;
    return false;
}

static void check_cancelling(const inputs *cases, tenon_join_options options) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 0);
    const join_case *join = &cases->large_result;
    atomic_uint calls = 0;
    assert_int_equal(
        tenon_keys_stream(context, &join->left, &join->right, &options, cancel_join, &calls),
        TENON_ERROR_CANCELLED);
    assert_in_range(calls, 1, 2); /* at most once on each thread */
    assert_string_not_equal(tenon_context_message(context), "");
    assert_ok(run_checked(context, &cases->small_result, options, OUTPUT_CALLBACK));
    close_context(context, &tracker);
}

TEST(test_callback_cancels_the_join) {
    for_every_strategy(*state, check_cancelling);
}

TEST(test_result_outlives_its_context) {
    const join_case *join = &((inputs *)*state)->small_result;
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 0);
    tenon_pairs *pairs = nullptr;
    assert_ok(tenon_keys_join(context, &join->left, &join->right, nullptr, &pairs));
    const tenon_join_options other = {.type = TENON_JOIN_LEFT_ANTI};
    assert_ok(run_checked(context, join, other, OUTPUT_PAIRS));
    tenon_context_destroy(context);

    const digest rows = digest_pairs(pairs);
    assert_memory_equal(&rows, &join->expected.pairs, sizeof rows);
    tenon_pairs_free(pairs);
    assert_int_equal(tracker.bytes, 0);
}

static void check_report_and_trim(const inputs *cases, tenon_join_options options) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 0);
    const size_t context_bytes = tracker.bytes;
    for (int pass = 0; pass < 2; pass++) { /* the second one reuses memory, and still reports it */
        assert_ok(run_checked(context, &cases->small_result, options, OUTPUT_PAIRS));
        const tenon_report *report = tenon_context_report(context);
        assert_in_range(report->output_bytes, report->result_rows * 8, report->peak_bytes);
        assert_in_range(report->peak_bytes, report->peak_working_bytes, tracker.peak_bytes);
    }
    assert_true(tracker.bytes > context_bytes);
    tenon_context_trim(context);
    assert_int_equal(tracker.bytes, context_bytes);
    close_context(context, &tracker);
}

TEST(test_memory_is_reported_pooled_and_trimmed) {
    for_every_strategy(*state, check_report_and_trim);
}
