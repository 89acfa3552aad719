/* The memory that a table result takes while it is built, and keeps afterwards. */
#include "arrow/table.h"
#include "support/contexts.h"
#include "support/tables.h"

constexpr size_t ROW_COUNT = 1 << 21;

/* Joins ROW_COUNT rows with one, and selects its 16-byte column twice. */
static tenon_result join_decimals(tenon_context *context) {
    tenon_table *left = create_equal_keys(context, ROW_COUNT);
    tenon_table *right = CREATE_TABLE(context, {"k", "i", "7"}, {"price", "d:20,2", "5"});
    const tenon_query query = {(const char *[]){"k"}, 1,
                               .select = (const char *[]){"price", "price"}, .select_count = 2};
    tenon_result result = {TENON_RESULT_TABLE};
    assert_ok(tenon_join(context, left, right, &query, &result));
    assert_int_equal(result.rows, ROW_COUNT);
    tenon_table_free(left);
    tenon_table_free(right);
    return result;
}

TEST(test_table_result_stores_no_pairs_and_fills_its_slabs) {
    tenon_context *context = CREATE_CONTEXT(.threads = 1);
    tenon_result result = join_decimals(context);
    const tenon_report *report = tenon_context_report(context);
    assert_in_range(report->output_bytes, 32 * ROW_COUNT, 32 * ROW_COUNT * 5 / 4);
    assert_in_range(report->peak_bytes - report->output_bytes, 0, 2 * ROW_COUNT);
    result.stream.release(&result.stream);
    tenon_context_destroy(context);
}

TEST(test_kept_column_does_not_retain_the_others) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 1024 * MIB);
    tenon_result result = join_decimals(context);
    struct ArrowArray batch;
    assert_int_equal(result.stream.get_next(&result.stream, &batch), 0);
    struct ArrowArray column = *batch.children[1];
    batch.children[1]->release = nullptr;
    batch.release(&batch);
    tenon_context_trim(context);
    const size_t bytes_before = tracker.bytes;
    result.stream.release(&result.stream);
    tenon_context_trim(context);
    assert_true(tracker.bytes <= bytes_before - 16 * ROW_COUNT + MIB);
    assert_int_equal(tn_load_code(column.buffers[1], 0, 8), 5);
    column.release(&column);
    close_context(context, &tracker);
}
