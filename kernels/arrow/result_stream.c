#include "arrow/result_stream.h"

#include "runtime/poison.h"

#include <errno.h>
#include <stdlib.h>

/* A builder's first allocations share one arena, so that a small result takes a single slab. */
constexpr size_t MAX_COMMON_BYTES = 96 * TN_KIB;
constexpr size_t MIN_SLAB_BYTES = 16 * TN_KIB;
constexpr size_t MAX_SLAB_BYTES = 32 * TN_MIB;
/* A slab is this fraction of its arena's size, which bounds the unused part of the last one. */
constexpr size_t SLAB_DIVISOR = 4;

typedef struct tn_batch_node {
    struct ArrowArray array;
    struct tn_batch_node *next;
    size_t order, sequence_number;
} batch_node;

typedef struct tn_result_column {
    atomic_size_t reference_count; /* 1 for the stream, and 1 for each exported array */
    tn_result_stream *stream;
    atomic_uint shared_inputs;
    tn_column_owner *inputs[2];
} result_column;

/* One allocation: | tn_result_stream | builders | columns | arenas, by builder and column | */
struct tn_result_stream {
    atomic_size_t reference_count; /* 1 for each of `columns` */
    tn_memory *memory;
    tenon_pairs *pairs;
    struct ArrowSchema schema;
    size_t column_count, builder_count;
    size_t expected_rows_per_builder, min_streaming_bytes;
    result_column *columns; /* then one more, for the batches' struct arrays */
    batch_node *next_batch;
    const char *last_error;
    tn_builder builders[];
};

static void drop_stream_reference(tn_result_stream *stream) {
    if (atomic_fetch_sub(&stream->reference_count, 1) > 1) return;
    if (stream->schema.release) stream->schema.release(&stream->schema);
    for (size_t i = 0; i < stream->builder_count; i++)
        tn_arena_free(&stream->builders[i].common_arena);
    tenon_pairs_free(stream->pairs);
    tn_free(stream);
}

static void drop_column_reference(result_column *column) {
    if (atomic_fetch_sub(&column->reference_count, 1) > 1) return;
    tn_result_stream *stream = column->stream;
    size_t index = (size_t)(column - stream->columns);
    for (size_t i = 0; index < stream->column_count && i < stream->builder_count; i++)
        tn_arena_free(&stream->builders[i].column_arenas[index]);
    for (size_t i = 0; i < TN_COUNT_OF(column->inputs); i++) tn_release_column(column->inputs[i]);
    drop_stream_reference(stream);
}

static void drop_all_columns(tn_result_stream *stream) {
    result_column *columns = stream->columns;
    for (size_t i = stream->column_count + 1; i-- > 0;) drop_column_reference(&columns[i]);
}

static void retain_array(const struct ArrowArray *array) {
    result_column *column = array->private_data;
    atomic_fetch_add_explicit(&column->reference_count, 1, memory_order_relaxed);
    for (int64_t i = 0; i < array->n_children; i++) retain_array(array->children[i]);
    if (array->dictionary) retain_array(array->dictionary);
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    array->release = nullptr;
    drop_column_reference(array->private_data);
}

static int get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *out) {
    tn_result_stream *stream = exported->private_data;
    if (tn_copy_schema(stream->memory, &stream->schema, out)) return 0;
    stream->last_error = "out of memory for the result's schema";
    return ENOMEM;
}

static int get_next(struct ArrowArrayStream *exported, struct ArrowArray *out) {
    tn_result_stream *stream = exported->private_data;
    *out = (struct ArrowArray){};
    if (!stream->next_batch) return 0;
    *out = stream->next_batch->array;
    stream->next_batch = stream->next_batch->next;
    retain_array(out);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *exported) {
    return ((tn_result_stream *)exported->private_data)->last_error;
}

static void release_stream(struct ArrowArrayStream *exported) {
    exported->release = nullptr;
    drop_all_columns(exported->private_data);
}

tn_result_stream *tn_result_stream_create(tn_job *job, size_t column_count) {
    size_t builder_count = job->thread_count;
    size_t bytes = sizeof(tn_result_stream) + (column_count + 1) * sizeof(result_column) +
                   builder_count * (sizeof(tn_builder) + column_count * sizeof(tn_arena));
    tn_result_stream *stream = tn_allocate(job, bytes, TN_RESULT);
    if (!stream) return nullptr;
    *stream = (tn_result_stream){.reference_count = column_count + 1,
                                 .memory = job->context->memory,
                                 .column_count = column_count,
                                 .builder_count = builder_count,
                                 .min_streaming_bytes = job->context->cache_share.l3_bytes / 2,
                                 .columns = (result_column *)(stream->builders + builder_count)};
    for (size_t i = 0; i <= column_count; i++)
        stream->columns[i] = (result_column){.reference_count = 1, .stream = stream};
    tn_arena *arenas = (tn_arena *)(stream->columns + column_count + 1);
    for (size_t i = 0; i < builder_count * column_count; i++)
        arenas[i] = (tn_arena){.lifetime = TN_RESULT};
    for (size_t i = 0; i < builder_count; i++)
        stream->builders[i] =
            (tn_builder){job, stream, .common_arena.lifetime = TN_RESULT,
                         .column_arenas = arenas + i * column_count, .scratch.lifetime = TN_RESULT};
    return stream;
}

tn_builder *tn_result_stream_get_builder(tn_result_stream *stream, const tn_worker *worker) {
    return &stream->builders[worker->index];
}

void tn_expect_result_size(tn_result_stream *stream, double row_count, size_t row_bytes) {
    double rows_per_builder = row_count / (double)stream->builder_count;
    stream->expected_rows_per_builder = (size_t)rows_per_builder;
    if (rows_per_builder * (double)row_bytes > (double)stream->min_streaming_bytes)
        stream->min_streaming_bytes = 0;
}

void tn_use_streaming_stores(tn_result_stream *stream) {
    stream->min_streaming_bytes = 0;
}

static int compare_batches(const void *a, const void *b) {
    const batch_node *first = *(batch_node *const *)a, *second = *(batch_node *const *)b;
    if (first->order != second->order) return first->order < second->order ? -1 : 1;
    return first->sequence_number < second->sequence_number ? 1 : -1;
}

/* Merges the builders' lists. Each has its newest batch first, so sequence numbers descend. */
static bool sort_batches(tn_job *job, tn_result_stream *stream) {
    size_t count = 0;
    for (size_t i = 0; i < stream->builder_count; i++)
        for (batch_node *node = stream->builders[i].batches; node; node = node->next)
            node->sequence_number = count++;
    batch_node **nodes = tn_allocate_scratch(job, count * sizeof(batch_node *));
    if (!nodes) return false;
    for (size_t i = 0; i < stream->builder_count; i++)
        for (batch_node *node = stream->builders[i].batches; node; node = node->next)
            nodes[node->sequence_number] = node;
    qsort((void *)nodes, count, sizeof(batch_node *), compare_batches);
    while (count-- > 0) {
        nodes[count]->next = stream->next_batch;
        stream->next_batch = nodes[count];
    }
    tn_free((void *)nodes);
    return true;
}

bool tn_result_stream_finish(tn_job *job, tn_result_stream *stream, const tn_column *columns,
                             tenon_pairs *pairs, struct ArrowArrayStream *out) {
    stream->pairs = pairs;
    for (size_t i = 0; i < stream->builder_count; i++) tn_free(stream->builders[i].scratch.data);
    if (tn_is_job_ok(job) && sort_batches(job, stream))
        tn_make_schema(job, columns, stream->column_count, &stream->schema);
    if (!stream->schema.release) {
        drop_all_columns(stream);
        return false;
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return true;
}

void tn_begin_column(tn_builder *builder, size_t index) {
    builder->column = &builder->stream->columns[index];
    builder->uses_streaming_stores =
        builder->allocated_bytes >= builder->stream->min_streaming_bytes;
}

void tn_mark_input_shared(tn_builder *builder, unsigned inputs) {
    if (inputs & ~builder->column->shared_inputs) builder->column->shared_inputs |= inputs;
}

bool tn_is_input_shared(const tn_builder *builder) {
    return builder->column->shared_inputs;
}

void tn_set_column_input(tn_result_stream *stream, size_t index, size_t input_index,
                         const tn_column *input) {
    result_column *column = &stream->columns[index];
    if (input && column->shared_inputs >> input_index & 1)
        column->inputs[input_index] = tn_retain_column(input);
}

/* A slab holds a whole number of buffers of `bytes`, because a column's buffers mostly have one
 * size, and the unused end of a slab is resident if it lies in a huge page. */
static size_t choose_slab_bytes(const tn_builder *builder, const tn_arena *arena, size_t bytes) {
    size_t expected_batches = builder->stream->expected_rows_per_builder / TN_MORSEL_ROWS;
    size_t expected_bytes = tn_min(expected_batches * bytes, SLAB_DIVISOR * 4 * TN_MIB);
    size_t target = tn_max(arena->total_bytes, expected_bytes) / SLAB_DIVISOR;
    target = tn_clamp((size_t)1 << tn_ceil_log2(target + 1), MIN_SLAB_BYTES, MAX_SLAB_BYTES);
    return tn_round_up(target, bytes + TN_RED_ZONE_BYTES) + TN_CACHE_LINE_BYTES;
}

void *tn_builder_allocate(tn_builder *builder, size_t bytes) {
    bytes = tn_round_up(bytes, TN_CACHE_LINE_BYTES);
    builder->allocated_bytes += bytes;
    if (!builder->column || builder->allocated_bytes <= MAX_COMMON_BYTES || bytes == 0)
        return tn_arena_allocate(builder->job, &builder->common_arena, bytes);
    tn_arena *arena = &builder->column_arenas[builder->column - builder->stream->columns];
    if (bytes > arena->free_bytes &&
        !tn_arena_add_slab(builder->job, arena, choose_slab_bytes(builder, arena, bytes)))
        return nullptr;
    return tn_arena_allocate(builder->job, arena, bytes);
}

void *tn_allocate_metadata(tn_builder *builder, size_t bytes) {
    return tn_arena_allocate(builder->job, &builder->common_arena,
                             tn_round_up(bytes, TN_CACHE_LINE_BYTES));
}

static struct ArrowArray make_array(tn_builder *builder, size_t length, size_t buffer_count,
                                    const void **buffers) {
    tn_result_stream *stream = builder->stream;
    return (struct ArrowArray){
        .length = (int64_t)length,
        .n_buffers = (int64_t)buffer_count,
        .buffers = buffers,
        .release = release_array,
        .private_data = builder->column ? builder->column : &stream->columns[stream->column_count]};
}

bool tn_init_array(tn_builder *builder, size_t length, size_t buffer_count,
                   struct ArrowArray *out) {
    const void **buffers = tn_allocate_metadata(builder, buffer_count * sizeof *buffers);
    if (!buffers) return false;
    memset(buffers, 0, buffer_count * sizeof *buffers);
    *out = make_array(builder, length, buffer_count, buffers);
    return true;
}

struct ArrowArray *tn_create_batch(tn_builder *builder, size_t row_count) {
    size_t column_count = builder->stream->column_count;
    tn_end_column(builder);
    batch_node *node = tn_allocate_metadata(
        builder, sizeof *node + column_count * (sizeof(struct ArrowArray) + sizeof(void *)));
    if (!node || !tn_init_array(builder, row_count, 1, &node->array)) return nullptr;
    struct ArrowArray *children = (struct ArrowArray *)(node + 1);
    node->array.n_children = (int64_t)column_count;
    node->array.children = (struct ArrowArray **)(children + column_count);
    for (size_t i = 0; i < column_count; i++) node->array.children[i] = &children[i];
    return &node->array;
}

void tn_add_batch(tn_builder *builder, size_t order, struct ArrowArray *batch) {
    batch_node *node = (batch_node *)batch;
    node->order = order;
    node->next = builder->batches;
    builder->batches = node;
}

void tn_set_validity(struct ArrowArray *array, const void *validity) {
    array->null_count = (int64_t)tn_count_nulls(validity, (tn_span){0, (size_t)array->length});
    array->buffers[0] = array->null_count ? validity : nullptr;
}

bool tn_share_dictionary(tn_builder *builder, const tn_array *dictionary, struct ArrowArray *out) {
    out->dictionary = tn_allocate_metadata(builder, sizeof *out);
    return out->dictionary &&
           tn_share_array(builder, dictionary, (tn_span){0, dictionary->length}, out->dictionary);
}

bool tn_share_array(tn_builder *builder, const tn_array *array, tn_span span,
                    struct ArrowArray *out) {
    const struct ArrowArray *source = array->source;
    span.first += array->offset;
    *out = make_array(builder, span.count, source->n_buffers, source->buffers);
    out->offset = (int64_t)span.first;
    if (source->n_buffers < 2) { /* the null type, which has one buffer in some producers */
        out->n_buffers = 0;
        out->null_count = out->length;
    } else if (array->validity) {
        bool is_known = out->length == source->length && source->null_count >= 0;
        out->null_count =
            is_known ? source->null_count : (int64_t)tn_count_nulls(array->validity, span);
    }
    return !array->dictionary || tn_share_dictionary(builder, array->dictionary, out);
}

static const void *reserve_zeros(tn_builder *builder, size_t bytes) {
    if (bytes <= builder->zero_bytes) return builder->zeros;
    bytes = tn_max(bytes, 2 * builder->zero_bytes);
    void *block = tn_allocate_metadata(builder, bytes);
    if (!block) return nullptr;
    builder->zero_bytes = bytes;
    return builder->zeros = memset(block, 0, bytes);
}

bool tn_init_null_array(tn_builder *builder, tn_type type, const tn_array *dictionary,
                        size_t length, struct ArrowArray *out) {
    size_t buffer_count = tn_count_buffers(type), width = tn_max(tn_get_element_bytes(type), 1);
    const void *zeros = reserve_zeros(builder, (length + 1) * width);
    if (!zeros || !tn_init_array(builder, length, buffer_count, out)) return false;
    for (size_t i = 0; i < buffer_count; i++) out->buffers[i] = zeros;
    out->null_count = out->length;
    if (!type.index_bytes) return true;
    if (dictionary) return tn_share_dictionary(builder, dictionary, out);
    out->dictionary = tn_allocate_metadata(builder, sizeof *out);
    return out->dictionary &&
           tn_init_null_array(builder, tn_get_value_type(type), nullptr, 0, out->dictionary);
}
