/* tenon_open_join_stream: ownership, errors and memory. Python's tests compare its rows with
 * DuckDB. */
#include "support/contexts.h"
#include "support/tables.h"

#include <errno.h>

#define KEY_QUERY(join_type) (&(tenon_query){(const char *[]){"k"}, 1, .options.type = (join_type)})

/* A stream of one int32 column, `k`, that is 7 in every row. All batches share one buffer. */
typedef struct producer {
    size_t batch_rows, batch_count;
    size_t failing_batch; /* counted from 1; 0 for none */
    size_t read_count;
    bool is_released;
    const void *struct_buffers[1], *buffers[2];
} producer;

typedef struct produced_batch {
    struct ArrowArray column, *children[1];
} produced_batch;

static void release_column(struct ArrowArray *array) {
    array->release = nullptr;
}

static void release_batch(struct ArrowArray *array) {
    array->release = nullptr;
    free(array->private_data);
}

static int get_key_schema(struct ArrowArrayStream *, struct ArrowSchema *out) {
    struct ArrowArrayStream stream;
    create_stream(COLUMNS({"k", "i"}), (batch_layout){}, &stream);
    int error_code = stream.get_schema(&stream, out);
    stream.release(&stream);
    return error_code;
}

static int get_next_keys(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    producer *self = stream->private_data;
    out->release = nullptr;
    if (self->read_count == self->batch_count) return 0;
    if (++self->read_count == self->failing_batch) return EIO;
    produced_batch *batch = malloc(sizeof *batch);
    int64_t length = (int64_t)self->batch_rows;
    *batch = (produced_batch){
        {length, .n_buffers = 2, .buffers = self->buffers, .release = release_column},
        {&batch->column}};
    *out = (struct ArrowArray){length,
                               .n_buffers = 1,
                               .n_children = 1,
                               self->struct_buffers,
                               batch->children,
                               .release = release_batch,
                               batch};
    return 0;
}

static const char *get_producer_error(struct ArrowArrayStream *) {
    return "the disk failed";
}

static void release_producer(struct ArrowArrayStream *stream) {
    ((producer *)stream->private_data)->is_released = true;
    stream->release = nullptr;
}

static struct ArrowArrayStream *open_producer(producer *self, struct ArrowArrayStream *stream) {
    static int32_t keys[1 << 22];
    assert_true(self->batch_rows <= LENGTH(keys));
    for (size_t i = 0; i < self->batch_rows; i++) keys[i] = 7;
    self->buffers[1] = keys;
    *stream = (struct ArrowArrayStream){get_key_schema, get_next_keys, get_producer_error,
                                        release_producer, self};
    return stream;
}

#define PRODUCE(self) open_producer(self, &(struct ArrowArrayStream){})

/* Reads and releases the stream. */
static uint64_t count_rows(struct ArrowArrayStream *stream) {
    uint64_t row_count = 0;
    for (struct ArrowArray batch;; batch.release(&batch)) {
        if (stream->get_next(stream, &batch)) fail_msg("%s", stream->get_last_error(stream));
        if (!batch.release) break;
        row_count += (uint64_t)batch.length;
    }
    stream->release(stream);
    return row_count;
}

TABLE_TEST(test_unmatched_right_rows_come_last_and_inputs_may_be_freed) {
    struct ArrowArrayStream left, result;
    create_stream(COLUMNS({"k", "s", "1|2|null|1"}, {"tag", "u", "a|b|c|d", "c"}),
                  (batch_layout){1, 3}, &left);
    tenon_table *right = CREATE_TABLE(*state, {"k", "l", "9|1|null"}, {"v", "u", "x|y|z"});
    char *select = strdup("v");
    tenon_query query = *KEY_QUERY(TENON_JOIN_FULL);
    query.on = (const char *[]){"k"};
    query.select = (const char *[]){"k", "tag", select};
    query.select_count = 3;
    assert_ok(tenon_open_join_stream(*state, &left, right, &query, &result));
    assert_null(left.release);
    tenon_table_free(right);
    free(select);
    tenon_context *reader = CREATE_CONTEXT(.threads = 1);
    tenon_table *rows = import_result(reader, &result);
    tenon_context_destroy(reader);
    assert_string_equal(format_schema(rows), "k:l tag:c>u v:u");
    assert_string_equal(format_rows(rows), "1,a,y|2,b,null|null,c,null|1,d,y|9,null,x|null,null,z");
    tenon_table_free(rows);
}

TABLE_TEST(test_streams_chain_on_one_context) {
    tenon_table *right = create_equal_keys(*state, 2);
    producer keys = {1000, 100};
    struct ArrowArrayStream first, second;
    const tenon_query *query = KEY_QUERY(TENON_JOIN_INNER);
    assert_ok(tenon_open_join_stream(*state, PRODUCE(&keys), right, query, &first));
    assert_ok(tenon_open_join_stream(*state, &first, right, query, &second));
    assert_int_equal(count_rows(&second), 400000);
    tenon_table_free(right);
}

TABLE_TEST(test_left_is_read_on_demand_and_released_early) {
    tenon_table *right = create_equal_keys(*state, 1);
    producer keys = {1000, SIZE_MAX};
    struct ArrowArrayStream result;
    assert_ok(tenon_open_join_stream(*state, PRODUCE(&keys), right, nullptr, &result));
    assert_int_equal(keys.read_count, 0);
    struct ArrowArray batch;
    assert_int_equal(result.get_next(&result, &batch), 0);
    assert_in_range(keys.read_count, 2, 100);
    result.release(&result);
    assert_true(keys.is_released);
    tenon_table_free(right);
    const struct ArrowArray *column = batch.children[0];
    assert_int_equal(((const int32_t *)column->buffers[1])[column->offset], 7);
    batch.release(&batch);
}

TABLE_TEST(test_producer_error_is_repeated) {
    tenon_table *right = create_equal_keys(*state, 1);
    producer keys = {10, 5, .failing_batch = 3};
    struct ArrowArrayStream result;
    assert_ok(tenon_open_join_stream(*state, PRODUCE(&keys), right, KEY_QUERY(TENON_JOIN_RIGHT),
                                     &result));
    for (int i = 0; i < 2; i++) {
        struct ArrowArray batch;
        assert_int_equal(result.get_next(&result, &batch), EIO);
        assert_null(batch.release);
        assert_contains(result.get_last_error(&result), "the disk failed");
        assert_true(keys.is_released);
    }
    result.release(&result);
    tenon_table_free(right);
}

static void assert_rejected(tenon_context *context, const tenon_table *right, tenon_query query,
                            const char *message) {
    producer keys = {};
    struct ArrowArrayStream result;
    assert_int_not_equal(tenon_open_join_stream(context, PRODUCE(&keys), right, &query, &result),
                         TENON_OK);
    assert_true(keys.is_released && !result.release);
    if (context) assert_message_contains(context, message);
}

static bool keep_all(void *, unsigned, const tenon_batch *, bool *) {
    return true;
}

TABLE_TEST(test_wrong_arguments_release_the_left_stream) {
    tenon_table *right = create_equal_keys(*state, 1);
    assert_rejected(nullptr, right, (tenon_query){}, "");
    assert_rejected(*state, nullptr, (tenon_query){}, "`right` must not be NULL");
    assert_rejected(*state, right, (tenon_query){(const char *[]){"j"}, 1}, "`j`");
    assert_rejected(*state, right, (tenon_query){.predicate = keep_all}, "`predicate`");
    assert_rejected(*state, right, (tenon_query){.options.build_side = TENON_BUILD_LEFT},
                    "build side");
    assert_rejected(
        *state, right,
        (tenon_query){(const char *[]){"k"}, 1, .options.strategy = TENON_STRATEGY_RADIX},
        "cannot be prepared");
    struct ArrowArrayStream result;
    assert_int_equal(tenon_open_join_stream(*state, nullptr, right, nullptr, &result),
                     TENON_ERROR_INVALID);
    producer keys = {};
    assert_int_equal(tenon_open_join_stream(*state, PRODUCE(&keys), right, nullptr, nullptr),
                     TENON_ERROR_INVALID);
    assert_true(keys.is_released);
    tenon_table_free(right);
}

static void assert_bounded_memory(producer keys, size_t right_row_count, tenon_join_type type) {
    allocation_tracker tracker = {};
    tenon_context *context = open_context(&tracker, 32 * MIB);
    tenon_table *right = create_equal_keys(context, right_row_count);
    struct ArrowArrayStream result;
    assert_ok(tenon_open_join_stream(context, PRODUCE(&keys), right, KEY_QUERY(type), &result));
    assert_int_equal(count_rows(&result), keys.batch_rows * keys.batch_count * right_row_count);
    tenon_table_free(right);
    close_context(context, &tracker);
}

TEST(test_memory_is_bounded_whatever_the_batch_size_and_fan_out) {
    assert_bounded_memory((producer){1 << 22, 4}, 1, TENON_JOIN_FULL);
    assert_bounded_memory((producer){1, 300000}, 1, TENON_JOIN_INNER);
    assert_bounded_memory((producer){10000, 1}, 3000, TENON_JOIN_RIGHT);
}

TEST(test_more_than_2_to_the_32_left_rows_at_scale) {
    assert_bounded_memory((producer){1 << 22, 1025}, 1, TENON_JOIN_LEFT_SEMI);
}
