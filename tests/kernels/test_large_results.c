/* Results of more than 2^32 rows: every row of one side with every row of the other. */
#include "support/contexts.h"
#include "support/tables.h"

enum { ROW_COUNT = 66000, THREAD_COUNT = 4 };

static const uint64_t PAIR_COUNT = (uint64_t)ROW_COUNT * ROW_COUNT;

typedef struct totals {
    _Alignas(64) uint64_t rows;
    uint64_t products; /* of the two row numbers, each plus one */
} totals;

static bool add_batch(void *state, unsigned thread, const tenon_batch *batch) {
    uint64_t products = 0;
    for (size_t i = 0; i < batch->rows; i++)
        products += (uint64_t)(batch->left[i] + 1) * (batch->right[i] + 1);
    totals *sums = (totals *)state + thread;
    *sums = (totals){sums->rows + batch->rows, sums->products + products};
    return true;
}

static void assert_all_pairs(const totals by_thread[THREAD_COUNT]) {
    const uint64_t side_sum = (uint64_t)ROW_COUNT * (ROW_COUNT + 1) / 2;
    totals all = {};
    for (size_t i = 0; i < THREAD_COUNT; i++)
        all = (totals){all.rows + by_thread[i].rows, all.products + by_thread[i].products};
    assert_int_equal(all.rows, PAIR_COUNT);
    assert_int_equal(all.products, side_sum * side_sum);
}

static tenon_context *context;
static tenon_table *equal_keys;

static int set_up(void **) {
    context = CREATE_CONTEXT(.threads = THREAD_COUNT);
    equal_keys = create_equal_keys(context, ROW_COUNT);
    return 0;
}

static int tear_down(void **) {
    tenon_table_free(equal_keys);
    tenon_context_destroy(context);
    return 0;
}

GROUP_FIXTURES(set_up, tear_down)

/* With the first condition that the strategy takes. */
static tenon_status join_all(tenon_strategy strategy, tenon_result *result) {
    static const char *const conditions[] = {"left.k = right.k", "left.k <= right.k",
                                             "left.k = right.k OR left.k = right.k + 1"};
    tenon_status status = TENON_ERROR_UNSUPPORTED;
    for (size_t i = 0; i < LENGTH(conditions) && status == TENON_ERROR_UNSUPPORTED; i++) {
        const tenon_query query = {&conditions[i], 1, .options = {TENON_JOIN_FULL, strategy}};
        status = tenon_join(context, equal_keys, equal_keys, &query, result);
    }
    return status;
}

TEST(test_every_strategy_counts_and_streams_2_to_the_32_rows) {
    for (int strategy = 1; tenon_name(TENON_NAMES_STRATEGY, strategy); strategy++) {
        totals by_thread[THREAD_COUNT] = {};
        tenon_result results[] = {{TENON_RESULT_COUNT},
                                  {TENON_RESULT_BATCHES, add_batch, by_thread}};
        for (size_t i = 0; i < LENGTH(results); i++) {
            assert_ok(join_all(strategy, &results[i]));
            assert_int_equal(results[i].rows, PAIR_COUNT);
        }
        assert_all_pairs(by_thread);
    }
}

/* They take 35 GB. */
TEST(test_such_a_result_is_stored_or_rejected_with_its_size) {
    const size_t available = tenon_available_memory(), bytes = 8 * PAIR_COUNT;
    if (available > bytes * 9 / 10 && available < bytes * 3 / 2) skip();
    tenon_result result = {TENON_RESULT_PAIRS};
    const tenon_status status = join_all(TENON_STRATEGY_AUTO, &result);
    if (available < bytes) {
        assert_int_equal(status, TENON_ERROR_MEMORY);
        assert_message_contains(context, "would have 4356000000 rows");
        return;
    }
    assert_ok(status);
    assert_int_equal(tenon_pairs_rows(result.pairs), PAIR_COUNT);
    totals by_thread[THREAD_COUNT] = {};
    size_t count;
    const tenon_batch *batches = tenon_pairs_batches(result.pairs, &count);
    for (size_t i = 0; i < count; i++) add_batch(by_thread, 0, &batches[i]);
    assert_all_pairs(by_thread);
    tenon_pairs_free(result.pairs);
}
