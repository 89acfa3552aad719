/* A stored result that fits is computed once. One that does not is rejected with its size. */
#include "support/contexts.h"
#include "support/tables.h"

static bool count_pairs(void *state, unsigned, const tenon_batch *pairs, bool *) {
    *(atomic_size_t *)state += pairs->rows;
    return true;
}

TEST(test_result_that_fits_is_computed_once_under_any_limit) {
    const size_t row_count = 2000, result_bytes = 8 * row_count * row_count;
    for (size_t limit = 3 * result_bytes / 2; limit < 100 * result_bytes; limit *= 4) {
        allocation_tracker tracker = {};
        tenon_context *context = open_context(&tracker, limit);
        tenon_table *table = create_equal_keys(context, row_count);
        atomic_size_t tested_pair_count = 0;
        const tenon_query query = {(const char *[]){"k"}, 1, .predicate = count_pairs,
                                   .predicate_state = &tested_pair_count};
        tenon_result result = {TENON_RESULT_PAIRS};
        assert_ok(tenon_join(context, table, table, &query, &result));
        assert_int_equal(result.rows, row_count * row_count);
        assert_int_equal(tested_pair_count, result.rows);
        tenon_pairs_free(result.pairs);
        tenon_table_free(table);
        close_context(context, &tracker);
    }
}

/* Joins `row_count` equal keys with `right`, or with themselves if it is NULL. Expects a memory
 * error that leaves the pool empty. */
static void assert_rejected(tenon_context *context, const allocation_tracker *tracker,
                            size_t row_count, const tenon_table *right, tenon_result_kind kind) {
    tenon_table *left = create_equal_keys(context, row_count);
    tenon_context_trim(context);
    const size_t bytes_before = tracker->bytes;
    const tenon_query query = {(const char *[]){"k"}, 1};
    tenon_result result = {kind};
    assert_int_equal(tenon_join(context, left, right ?: left, &query, &result), TENON_ERROR_MEMORY);
    assert_int_equal(tracker->bytes, bytes_before);
    tenon_table_free(left);
}

TEST(test_pairs_beyond_the_limit_are_rejected_with_their_size) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 16 * MIB);
    assert_rejected(context, &tracker, 5000, nullptr, TENON_RESULT_PAIRS);
    assert_message_contains(context, "would have 25000000 rows and take 200.0 MB");
    assert_message_contains(context, "k = 7");
    close_context(context, &tracker);
}

static void *allocate_up_to_8_mib(void *state, size_t bytes, size_t alignment) {
    return ((allocation_tracker *)state)->bytes + bytes > 8 * MIB
               ? nullptr
               : allocate_tracked(state, bytes, alignment);
}

TEST(test_result_that_the_allocator_refuses_is_rejected_with_its_size) {
    allocation_tracker tracker = {};
    tenon_context *context =
        CREATE_CONTEXT(.threads = 2, .memory_limit = 1024 * MIB,
                       .allocator = {allocate_up_to_8_mib, release_tracked, &tracker});
    assert_rejected(context, &tracker, 5000, nullptr, TENON_RESULT_PAIRS);
    assert_message_contains(context,
                            "25000000 rows and take 200.0 MB, which could not be allocated");
    close_context(context, &tracker);
}

TEST(test_huge_result_is_rejected_before_it_fills_the_limit) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 4096 * MIB);
    assert_rejected(context, &tracker, 200000, nullptr, TENON_RESULT_PAIRS);
    assert_message_contains(context, "would have 40000000000 rows and take 320.0 GB");
    assert_in_range(tracker.peak_bytes, 0, 600 * MIB);
    close_context(context, &tracker);
}

/* Two rows: key 7, which the left side looks up, and key 8. One has a 100 kB string. */
static tenon_table *make_lookup_table(tenon_context *context, bool is_match_long) {
    constexpr size_t length = 100000;
    static char cells[length + 3];
    memset(cells, 'x', length + 2);
    cells[is_match_long ? length : 1] = '|';
    return CREATE_TABLE(context, {"k", "i", "7|8"}, {"note", "u", cells});
}

TEST(test_lookup_with_wide_rows_is_rejected_before_the_gather) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 1024 * MIB);
    tenon_table *right = make_lookup_table(context, true);
    assert_rejected(context, &tracker, 500000, right, TENON_RESULT_TABLE);
    assert_message_contains(context, "would have 500000 rows and take 50.0 GB");
    assert_in_range(tracker.peak_bytes, 0, 32 * MIB);
    tenon_table_free(right);
    close_context(context, &tracker);
}

TEST(test_long_string_that_no_row_matches_does_not_count) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 64 * MIB);
    tenon_table *left = create_equal_keys(context, 500000);
    tenon_table *right = make_lookup_table(context, false);
    const tenon_query query = {(const char *[]){"k"}, 1};
    tenon_result result = {TENON_RESULT_TABLE};
    assert_ok(tenon_join(context, left, right, &query, &result));
    assert_int_equal(result.rows, 500000);
    result.stream.release(&result.stream);
    tenon_table_free(left);
    tenon_table_free(right);
    close_context(context, &tracker);
}

/* The first 6,000 left rows match the long string, which gives 600 MB, and the other rows none. */
TEST(test_table_fits_although_its_first_rows_extrapolate_beyond_the_limit) {
    const size_t row_count = 1000000, match_count = 6000;
    char *keys = allocate_or_abort(row_count, 2);
    for (size_t row = 0; row < row_count; row++)
        memcpy(keys + 2 * row, row < match_count ? "7|" : "9|", row + 1 < row_count ? 2 : 1);
    tenon_context *context = CREATE_CONTEXT(.threads = 1, .memory_limit = 1024 * MIB);
    tenon_table *left = CREATE_TABLE(context, {"k", "i", keys});
    tenon_table *right = make_lookup_table(context, true);
    const tenon_query query = {(const char *[]){"k"}, 1};
    tenon_result result = {TENON_RESULT_TABLE};
    assert_ok(tenon_join(context, left, right, &query, &result));
    assert_int_equal(result.rows, match_count);
    result.stream.release(&result.stream);
    tenon_table_free(left);
    tenon_table_free(right);
    tenon_context_destroy(context);
    free(keys);
}

/* The first 9,000 left rows give 72M pairs, and the other rows none. */
TEST(test_result_fits_although_its_first_rows_extrapolate_beyond_the_limit) {
    const size_t left_row_count = 4000000, hot_row_count = 9000, right_row_count = 8000;
    uint32_t *keys = allocate_or_abort(left_row_count, sizeof *keys);
    for (size_t row = hot_row_count; row < left_row_count; row++) keys[row] = 1;
    const tenon_keys left = {keys, .rows = left_row_count, .bits = 32};
    const tenon_keys right = {keys, .rows = right_row_count, .bits = 32};
    tenon_context *context = CREATE_CONTEXT(.threads = 1, .memory_limit = 1024 * MIB);
    const tenon_join_options options = {.strategy = TENON_STRATEGY_BROADCAST};
    tenon_pairs *pairs;
    assert_ok(tenon_keys_join(context, &left, &right, &options, &pairs));
    assert_int_equal(tenon_pairs_rows(pairs), hot_row_count * right_row_count);
    tenon_pairs_free(pairs);
    tenon_context_destroy(context);
    free(keys);
}
