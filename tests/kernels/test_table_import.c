/* Tests that import preserves valid Arrow data, rejects malformed data, and releases both. */
#include "arrow/table.h"
#include "support/tables.h"

#include <errno.h>

#define PEOPLE                                                                                     \
    COLUMNS({"id", "i", "1|null|3"}, {"name", "u", "ann||null"},                                   \
            {"city", "vu", "null|a rather long name|x", "c"})

TABLE_TEST(test_offsets_and_chunking_preserve_rows) {
    for (size_t offset = 0; offset < 10; offset++) {
        tenon_table *table = create_table(*state, PEOPLE, (batch_layout){offset % 3, offset});
        assert_int_equal(tenon_table_rows(table), 3);
        assert_string_equal(format_rows(table), "1,ann,null|null,,a rather long name|3,null,x");
        tenon_table_free(table);
    }
}

TABLE_TEST(test_unknown_format_imports_as_unsupported) {
    static const char *const formats[] = {"+l",  "tin", "d:39,0", "d:5", "d:5,1,100",
                                          "w:0", "w:x", "",       "ll",  "tsu"};
    for (size_t i = 0; i < LENGTH(formats); i++) {
        tenon_table *table = CREATE_TABLE(*state, {"x", formats[i]});
        assert_int_equal(table->columns[0].type.kind, TN_KIND_UNSUPPORTED);
        tenon_table_free(table);
    }
}

/* Applies corruption `index` and returns part of the expected message; NULL past the last. */
static const char *corrupt_batch(int index, struct ArrowSchema *schema, struct ArrowArray *batch) {
    static const int32_t decreasing[] = {3, 2, 1, 0}, non_monotonic[] = {0, 9, 3, 3};
    static const int32_t negative[] = {-1, -1, -1, -1}, bad_value[] = {1, 0, -5};
    static const uint8_t second_is_null = 5;
    struct ArrowArray *id = batch->children[0], *name = batch->children[1];
    struct ArrowArray *entries = batch->children[2]->dictionary;
    switch (index) {
    case 0: schema->format = "i"; return "struct of columns";
    case 1:
        schema->children[1]->format = nullptr;
        return "column 2 of the Arrow table, the schema is missing";
    case 2: batch->length = -1; return "`length` or `offset` outside";
    case 3: batch->offset = 1; return "`id` is shorter than its batch";
    case 4:
        batch->null_count = -1;
        batch->buffers[0] = &second_is_null;
        return "null rows in its struct";
    case 5: id->n_buffers = 3; return "`id` has the wrong number of buffers";
    case 6: id->buffers[0] = nullptr; return "no validity bitmap";
    case 7: id->buffers[1] = nullptr; return "no values";
    case 8: name->buffers[1] = decreasing; return "`name` has negative or decreasing offsets";
    case 9: name->buffers[2] = nullptr; return "no data buffer";
    case 10: name->release = nullptr; return "`name` is missing or was released";
    case 11: entries->n_buffers = 2; return "dictionary of Arrow column";
    case 12: id->null_count = -2; return "`null_count` below -1";
    case 13: id->null_count = 4; return "more nulls than rows";
    case 14: id->offset = -1; return "`id` has a `length` or `offset` outside";
    case 15: id->buffers = nullptr; return "NULL `buffers`";
    case 16: id->n_children = 1; return "`id` has children";
    case 17: id->dictionary = name; return "has a dictionary, but its schema has none";
    case 18: batch->children[2]->dictionary = nullptr; return "`city` is missing";
    case 19: batch->children[0] = nullptr; return "`id` is missing";
    case 20: batch->n_children = 2; return "do not match its schema";
    case 21: batch->n_buffers = 0; return "batch of the Arrow table has the wrong number";
    case 22:
        batch->null_count = 1;
        batch->buffers[0] = nullptr;
        return "no validity bitmap";
    case 23:
        batch->length = 1;
        name->buffers[1] = non_monotonic;
        return "decreasing offsets";
    case 24: entries->buffers[2] = nullptr; return "lacks one of its data buffers";
    case 25: entries->buffers[entries->n_buffers - 1] = nullptr; return "not their sizes";
    case 26: entries->buffers[entries->n_buffers - 1] = negative; return "size outside";
    case 27: schema->children[0]->metadata = (const char *)negative; return "negative length";
    case 28: schema->children[0]->metadata = (const char *)bad_value; return "negative length";
    case 29: schema->children[2]->dictionary->n_children = 1; return "schema has children";
    case 30: schema->children[2]->dictionary->release = nullptr; return "was released";
    case 31: schema->n_children = -1; return "negative `n_children`";
    case 32: schema->children[0]->format = "u"; return "`id` has the wrong number of buffers";
    default: return nullptr;
    }
}

/* The structures before corruption, which their release callbacks need. */
static struct {
    struct ArrowSchema schema, id_field, entries_field;
    struct ArrowArray batch, id, name, city, *id_pointer;
} original;

static void restore_and_release_schema(struct ArrowSchema *schema) {
    *original.schema.children[0] = original.id_field;
    *original.schema.children[2]->dictionary = original.entries_field;
    original.schema.release(&original.schema);
    schema->release = nullptr;
}

static void restore_and_release_batch(struct ArrowArray *batch) {
    *(original.batch.children[0] = original.id_pointer) = original.id;
    *original.batch.children[1] = original.name;
    *original.batch.children[2] = original.city;
    original.batch.release(&original.batch);
    batch->release = nullptr;
}

static void save_original(struct ArrowSchema *schema, struct ArrowArray *batch) {
    original.schema = *schema;
    original.id_field = *schema->children[0];
    original.entries_field = *schema->children[2]->dictionary;
    original.batch = *batch;
    original.id = *(original.id_pointer = batch->children[0]);
    original.name = *batch->children[1];
    original.city = *batch->children[2];
    schema->release = restore_and_release_schema;
    batch->release = restore_and_release_batch;
}

TABLE_TEST(test_malformed_batch_is_rejected_and_released) {
    for (int index = 0;; index++) {
        struct ArrowArrayStream stream;
        struct ArrowSchema schema;
        struct ArrowArray batch;
        create_stream(PEOPLE, (batch_layout){}, &stream);
        stream.get_schema(&stream, &schema);
        stream.get_next(&stream, &batch);
        stream.release(&stream);
        save_original(&schema, &batch);
        const char *message = corrupt_batch(index, &schema, &batch);
        tenon_table *table;
        tenon_status status = tenon_table_from_batch(*state, &schema, &batch, &table);
        assert_true(!schema.release && !batch.release);
        assert_int_equal(status, message ? TENON_ERROR_INVALID : TENON_OK);
        tenon_table_free(table);
        assert_int_equal(count_live_arrow_structures(), 0);
        if (!message) break;
        assert_message_contains(*state, message);
    }
}

static int (*original_get_next)(struct ArrowArrayStream *, struct ArrowArray *);
static int call_count;

/* Creates a stream of one-row batches whose callback is `get_next`. */
static struct ArrowArrayStream intercept_stream(const column_spec *columns,
                                                typeof(original_get_next) get_next) {
    struct ArrowArrayStream stream;
    create_stream(columns, (batch_layout){1}, &stream);
    original_get_next = stream.get_next;
    stream.get_next = get_next;
    call_count = 0;
    return stream;
}

static int fail_third_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    return ++call_count == 3 ? EIO : original_get_next(stream, out);
}

static int empty_second_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    int error_code = original_get_next(stream, out);
    if (++call_count == 2) out->length = 0;
    return error_code;
}

static const char *get_disk_error(struct ArrowArrayStream *) {
    return "disk read failed";
}

TABLE_TEST(test_failing_stream_reports_its_error) {
    struct ArrowArrayStream stream = intercept_stream(PEOPLE, fail_third_batch);
    stream.get_last_error = get_disk_error;
    tenon_table *table;
    assert_int_equal(tenon_table_from_stream(*state, &stream, &table), TENON_ERROR_INVALID);
    assert_message_contains(*state, "disk read failed");
    assert_null(table);
    assert_int_equal(tenon_table_from_stream(*state, &stream, &table), TENON_ERROR_INVALID);
    assert_message_contains(*state, "was released");
}

static int corrupt_second_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    int error_code = original_get_next(stream, out);
    if (++call_count == 2) out->children[1]->n_buffers = 2;
    return error_code;
}

TABLE_TEST(test_malformed_stream_is_rejected) {
    for (int lacks_callback = 0; lacks_callback < 2; lacks_callback++) {
        struct ArrowArrayStream stream =
            intercept_stream(PEOPLE, lacks_callback ? nullptr : corrupt_second_batch);
        tenon_table *table;
        assert_int_equal(tenon_table_from_stream(*state, &stream, &table), TENON_ERROR_INVALID);
        assert_message_contains(*state, lacks_callback ? "callbacks"
                                                       : "`name` has the wrong number of buffers");
    }
}

TABLE_TEST(test_empty_batches_are_dropped) {
    struct ArrowArrayStream stream =
        intercept_stream(COLUMNS({"x", "i", "1|2|3"}), empty_second_batch);
    tenon_table *table = import_result(*state, &stream);
    assert_int_equal(table->chunk_count, 2);
    assert_string_equal(format_rows(table), "1|3");
    tenon_table_free(table);
}
