#include "entry_points.h"

#include "arrow/table.h"
#include "tables.h"

static uint64_t hash_bytes(uint64_t hash, tn_string_view string) {
    for (size_t i = 0; i < string.length; i++) hash = hash * 257 + (uint8_t)string.bytes[i];
    return mix_bits(hash + string.length);
}

static uint64_t hash_value(uint64_t hash, const tn_array *array, size_t index, tn_type type) {
    if (type.index_bytes && tn_is_valid(array, index)) {
        index = tn_load_dictionary_index(array, index, type.index_bytes);
        array = array->dictionary;
    }
    if (type.kind == TN_KIND_NULL || !tn_is_valid(array, index)) return mix_bits(~hash);
    if (type.kind == TN_KIND_BOOLEAN)
        return mix_bits(hash + tn_test_bit(array->values, array->offset + index));
    return hash_bytes(hash, tn_get_bytes(array, index, type.layout, type.byte_width));
}

static call_result summarize_table(tenon_status status, tenon_table *table) {
    if (status != TENON_OK) return (call_result){status, .has_output_after_failure = table};
    digest rows = {table->row_count};
    for (size_t chunk = 0; chunk < table->chunk_count; chunk++) {
        for (size_t i = 0; i < table->chunk_starts[chunk + 1] - table->chunk_starts[chunk]; i++) {
            uint64_t hash = 1;
            for (const tn_column *c = table->columns; c < table->columns + table->column_count; c++)
                hash = hash_value(hash, &c->chunks[chunk], i, c->type);
            rows.hash += hash;
        }
    }
    tenon_table_free(table);
    return (call_result){TENON_OK, rows};
}

/* Imports through a separate context, into which no test injects faults. */
static call_result summarize_stream(tenon_status status, struct ArrowArrayStream *stream) {
    if (status != TENON_OK)
        return (call_result){status, .has_output_after_failure = stream->release};
    tenon_context *reader;
    tenon_table *table;
    if (tenon_context_create(&(tenon_context_options){.threads = 1}, &reader)) abort();
    status = tenon_table_from_stream(reader, stream, &table);
    const bool is_out_of_memory = strstr(tenon_context_message(reader), "out of memory");
    tenon_context_destroy(reader);
    return is_out_of_memory ? (call_result){TENON_ERROR_MEMORY, .stream_failed = true}
                            : summarize_table(status, table);
}

static call_result summarize_pairs(tenon_status status, tenon_pairs *pairs) {
    if (status != TENON_OK) return (call_result){status, .has_output_after_failure = pairs};
    digest rows = digest_pairs(pairs);
    tenon_pairs_free(pairs);
    return (call_result){TENON_OK, rows};
}

static call_result summarize_count(tenon_status status, uint64_t rows) {
    return (call_result){status, {rows}, status != TENON_OK && rows};
}

typedef struct batch_digests {
    digest by_thread[TENON_MAX_THREADS];
} batch_digests;

static bool add_batch(void *state, unsigned thread, const tenon_batch *batch) {
    digest_add_batch(&((batch_digests *)state)->by_thread[thread], batch);
    return true;
}

static call_result summarize_batches(tenon_status status, const batch_digests *digests) {
    digest rows = {};
    for (size_t i = 0; status == TENON_OK && i < TENON_MAX_THREADS; i++)
        rows = digest_sum(rows, digests->by_thread[i]);
    return (call_result){status, rows};
}

static call_result summarize_result(tenon_status status, tenon_result *result) {
    switch (result->kind) {
    case TENON_RESULT_TABLE:
    case TENON_RESULT_INDICES: return summarize_stream(status, &result->stream);
    case TENON_RESULT_PAIRS: return summarize_pairs(status, result->pairs);
    case TENON_RESULT_BATCHES: return summarize_batches(status, result->callback_state);
    case TENON_RESULT_COUNT: return summarize_count(status, result->rows);
    case TENON_RESULT_EXPLANATION: /* its wording depends on random samples */
        return summarize_count(status, result->explanation != nullptr);
    }
    abort();
}

call_result join_keys(tenon_context *context, const call *self) {
    const tenon_keys *left = self->keys[0], *right = self->keys[1];
    const tenon_join_options *options = &self->query.options;
    batch_digests digests = {};
    tenon_result result = {self->kind, .callback_state = &digests};
    tenon_status status;
    if (self->kind == TENON_RESULT_COUNT)
        status = tenon_keys_count(context, left, right, options, &result.rows);
    else if (self->kind == TENON_RESULT_PAIRS)
        status = tenon_keys_join(context, left, right, options, &result.pairs);
    else
        status = tenon_keys_stream(context, left, right, options, add_batch, &digests);
    return summarize_result(status, &result);
}

call_result join_tables(tenon_context *context, const call *self) {
    batch_digests digests = {};
    tenon_result result = {self->kind, add_batch, &digests};
    return summarize_result(
        tenon_join(context, self->tables[0], self->tables[1], &self->query, &result), &result);
}

call_result join_many_tables(tenon_context *context, const call *self) {
    tenon_many_query chain = self->chain;
    chain.options = self->query.options;
    tenon_result result = {.kind = self->kind};
    return summarize_result(tenon_join_many(context, self->tables[0], &chain, &result), &result);
}

call_result prepare_and_probe(tenon_context *context, const call *self) {
    tenon_prepared *prepared;
    tenon_status status =
        tenon_prepare(context, self->tables[0], self->tables[1], &self->query, &prepared);
    if (status != TENON_OK) return (call_result){status, .has_output_after_failure = prepared};
    batch_digests digests = {};
    tenon_result result = {self->kind, add_batch, &digests};
    bool left_is_built = self->query.options.build_side == TENON_BUILD_LEFT;
    status = tenon_probe(context, prepared, self->tables[left_is_built], &result);
    tenon_prepared_free(prepared);
    return summarize_result(status, &result);
}

/* The left stream has the left table's rows twice. It comes from a context without faults. */
call_result join_stream(tenon_context *context, const call *self) {
    tenon_context *helper;
    struct ArrowArrayStream left, result;
    if (tenon_context_create(&(tenon_context_options){.threads = 1}, &helper) ||
        tenon_union(helper, self->tables[0], self->tables[0], TENON_UNION_BY_POSITION, &left))
        abort();
    tenon_context_destroy(helper);
    tenon_status status =
        tenon_open_join_stream(context, &left, self->tables[1], &self->query, &result);
    call_result summary = summarize_stream(status, &result);
    if (status == TENON_OK && summary.status == TENON_ERROR_INVALID &&
        strstr(tenon_context_message(context), "interrupted"))
        summary.status = TENON_ERROR_CANCELLED;
    return summary;
}

static void count_columns(void *state, const tenon_comparison *comparison) {
    *(uint64_t *)state += comparison->column_count;
}

call_result list_comparisons(tenon_context *context, const call *self) {
    uint64_t column_count = 0;
    tenon_status status = tenon_comparisons(context, self->tables[0], self->tables[1], &self->query,
                                            count_columns, &column_count);
    return summarize_count(status, status == TENON_OK ? column_count : 0);
}

static void count_nodes_and_columns(void *state, const tenon_query_description *description) {
    *(uint64_t *)state = description->node_count + description->result_column_count;
}

call_result describe_query(tenon_context *context, const call *self) {
    const char *names[2][16];
    tenon_column_names sides[2];
    for (size_t side = 0; side < 2; side++) {
        sides[side] = (tenon_column_names){names[side], self->tables[side]->column_count};
        if (sides[side].count > LENGTH(names[side])) abort();
        for (size_t i = 0; i < sides[side].count; i++)
            names[side][i] = tenon_table_get_column_name(self->tables[side], i);
    }
    uint64_t count = 0;
    tenon_status status = tenon_describe_query(context, sides[0], sides[1], &self->query,
                                               count_nodes_and_columns, &count);
    return summarize_count(status, count);
}

call_result union_tables(tenon_context *context, const call *self) {
    struct ArrowArrayStream stream;
    return summarize_stream(
        tenon_union(context, self->tables[0], self->tables[1], self->union_mode, &stream), &stream);
}

static struct ArrowArrayStream make_chunked_stream(void) {
    struct ArrowArrayStream stream;
    create_stream(COLUMNS({"n", "i", "1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18"},
                          {"tag", "u", "a|b|c|a|b|c|a|b|c|a|b|c|a|b|c|a|b|null", "c"}),
                  (batch_layout){1}, &stream);
    return stream;
}

call_result import_stream(tenon_context *context, const call *) {
    struct ArrowArrayStream stream = make_chunked_stream();
    tenon_table *table;
    tenon_status status = tenon_table_from_stream(context, &stream, &table);
    return summarize_table(status, table);
}

call_result import_batch(tenon_context *context, const call *) {
    struct ArrowArrayStream stream = make_chunked_stream();
    struct ArrowSchema schema;
    struct ArrowArray array;
    if (stream.get_schema(&stream, &schema) || stream.get_next(&stream, &array)) abort();
    stream.release(&stream);
    tenon_table *table;
    tenon_status status = tenon_table_from_batch(context, &schema, &array, &table);
    return summarize_table(status, table);
}
