#include "stream/batch_queue.h"

#include "arrow/categories.h"
#include "arrow/import.h"
#include "arrow/validate_layout.h"

#include <errno.h>

/* The assumed size of the producer's and the slice's metadata, for each array. */
constexpr size_t ARRAY_OVERHEAD_BYTES = 512;
/* The assumed size of a value of a type that is never read, such as a list. */
constexpr size_t UNSUPPORTED_VALUE_BYTES = 64;
constexpr size_t SAMPLED_VIEW_COUNT = 32;

typedef struct tn_queued_batch {
    struct ArrowArray array;
    atomic_size_t reference_count; /* 1 while it is queued, and 1 for each array of a view */
    struct tn_queued_batch *next;
    size_t row_bytes, fixed_bytes; /* estimates; the latter is metadata and new dictionaries */
    bool starts_slice;             /* it cannot share a slice with the previous batch */
} queued_batch;

static void drop_reference(queued_batch *batch) {
    if (atomic_fetch_sub(&batch->reference_count, 1) > 1) return;
    batch->array.release(&batch->array);
    tn_free(batch);
}

/* Views are sampled, because a slice of a larger array has all of that array's data buffers. */
static size_t estimate_view_data_bytes(const tn_array *array) {
    size_t bytes = 0, view_count = 0;
    for (size_t i = 0; i < array->length; i += array->length / SAMPLED_VIEW_COUNT + 1, view_count++)
        if (tn_is_valid(array, i))
            bytes += tn_load_code(tn_get_element(array, i, TN_VIEW_BYTES), 0, sizeof(uint32_t));
    return bytes / view_count;
}

static size_t estimate_value_bytes(const tn_array *array, tn_type type) {
    size_t bytes = tn_get_element_bytes(type);
    if (array->length == 0) return bytes;
    if (tn_get_chunk_layout(type) == TN_LAYOUT_VIEWS)
        return bytes + estimate_view_data_bytes(array);
    if (!tn_has_offsets(type)) return bytes;
    size_t data_bytes = tn_load_code(array->values, array->offset + array->length, bytes) -
                        tn_load_code(array->values, array->offset, bytes);
    return bytes + tn_min(data_bytes / array->length, UINT32_MAX);
}

/* Merging dictionaries that differ discards their order, and may need wider indices. The result's
 * schema allows neither, so such dictionaries go into separate slices. */
static void inspect_dictionary(queued_batch *batch, const queued_batch *previous_batch,
                               const tn_column *column, size_t index) {
    tn_type type = tn_get_value_type(column->type);
    tn_array entries = tn_wrap_array(batch->array.children[index]->dictionary, type), previous = {};
    if (previous_batch)
        previous = tn_wrap_array(previous_batch->array.children[index]->dictionary, type);
    if (entries.values != previous.values)
        batch->fixed_bytes += tn_min(entries.length, UINT32_MAX) *
                              tn_min(estimate_value_bytes(&entries, type), TN_MIB);
    bool can_merge = column->type.index_bytes >= 4 && !tn_is_ordered_dictionary(column);
    if (previous_batch && !can_merge && !batch->starts_slice)
        batch->starts_slice = !tn_is_dictionary_prefix((tn_categories){&previous, &column->type},
                                                       (tn_categories){&entries, &column->type});
}

/* Validates the layout of the batch's columns, and estimates their size. */
static bool inspect_columns(tn_job *job, const tn_batch_queue *queue, queued_batch *batch) {
    const tenon_table *table = queue->empty_table;
    batch->row_bytes = 1;
    batch->fixed_bytes = (1 + table->column_count) * ARRAY_OVERHEAD_BYTES;
    for (size_t i = 0; i < table->column_count; i++) {
        const tn_column *column = &table->columns[i];
        if (column->type.kind == TN_KIND_UNSUPPORTED) {
            batch->row_bytes += UNSUPPORTED_VALUE_BYTES;
            continue;
        }
        if (!tn_validate_child(job, &batch->array, batch->array.children[i], column)) return false;
        tn_array array = tn_wrap_array(batch->array.children[i], column->type);
        batch->row_bytes += estimate_value_bytes(&array, column->type);
        if (column->type.index_bytes) inspect_dictionary(batch, queue->tail, column, i);
    }
    return true;
}

/* Takes ownership of `array`. */
static bool enqueue_batch(tn_job *job, tn_batch_queue *queue, struct ArrowArray *array) {
    bool has_rows = tn_validate_batch(job, array, queue->schema.n_children) && array->length > 0;
    queued_batch *batch = has_rows ? tn_allocate(job, sizeof *batch, TN_RESULT) : nullptr;
    if (!batch) {
        array->release(array);
        return tn_is_job_ok(job);
    }
    *batch = (queued_batch){*array, .reference_count = 1};
    if (!inspect_columns(job, queue, batch)) {
        drop_reference(batch);
        return false;
    }
    *(queue->tail ? &queue->tail->next : &queue->head) = batch;
    queue->tail = batch;
    queue->row_count += (size_t)array->length;
    queue->bytes += batch->fixed_bytes + batch->row_bytes * (size_t)array->length;
    return true;
}

/* The first batch's `fixed_bytes` are needed by every slice, so they do not count. */
static bool has_full_slice(const tn_batch_queue *queue, tn_slice_limits limits) {
    return queue->head && (queue->row_count >= limits.row_count ||
                           queue->bytes - queue->head->fixed_bytes >= limits.bytes ||
                           (queue->tail != queue->head && queue->tail->starts_slice));
}

bool tn_fill_batch_queue(tn_job *job, tn_batch_queue *queue, tn_slice_limits limits) {
    struct ArrowArrayStream *source = &queue->source;
    while (tn_poll_job(job) && source->release && !has_full_slice(queue, limits)) {
        struct ArrowArray array = {};
        queue->source_error_code = source->get_next(source, &array);
        if (queue->source_error_code) return tn_fail_stream(job, source, queue->source_error_code);
        if (!array.release)
            source->release(source);
        else if (!enqueue_batch(job, queue, &array))
            return false;
    }
    return tn_is_job_ok(job);
}

static void release_column_view(struct ArrowArray *view) {
    view->release = nullptr;
    drop_reference(view->private_data);
}

static void release_batch_view(struct ArrowArray *view) {
    for (int64_t i = 0; i < view->n_children; i++)
        if (view->children[i]->release) view->children[i]->release(view->children[i]);
    tn_free((void *)view->children);
    release_column_view(view);
}

/* Each child holds its own reference, because a table moves out the columns that a result shares.
 */
static bool make_view(tn_job *job, queued_batch *batch, tn_span rows, struct ArrowArray *view) {
    size_t column_count = (size_t)batch->array.n_children;
    struct ArrowArray **children =
        tn_allocate(job, column_count * (sizeof(void *) + sizeof **children), TN_RESULT);
    if (!children) return false;
    for (size_t i = 0; i < column_count; i++) {
        const struct ArrowArray *child = batch->array.children[i]; /* unvalidated if unsupported */
        children[i] = (struct ArrowArray *)(children + column_count) + i;
        *children[i] = child ? *child : (struct ArrowArray){};
        children[i]->release = release_column_view;
        children[i]->private_data = batch;
    }
    atomic_fetch_add_explicit(&batch->reference_count, 1 + column_count, memory_order_relaxed);
    *view = batch->array;
    view->offset += (int64_t)rows.first;
    view->length = (int64_t)rows.count;
    view->null_count = 0;
    view->children = children;
    view->release = release_batch_view;
    view->private_data = batch;
    return true;
}

/* One slice as an Arrow stream. */
typedef struct slice_reader {
    tn_job *job;
    struct ArrowSchema schema;
    queued_batch *next;
    size_t offset; /* into `next` */
    tn_slice_limits remaining;
    bool has_rows;
} slice_reader;

static int move_slice_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    slice_reader *reader = stream->private_data;
    *out = reader->schema;
    return 0;
}

static int get_next_view(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    slice_reader *reader = stream->private_data;
    tn_slice_limits *remaining = &reader->remaining;
    queued_batch *batch = reader->next;
    out->release = nullptr;
    if (!batch || remaining->row_count == 0) return 0;
    if (reader->has_rows) {
        if (batch->starts_slice || batch->fixed_bytes + batch->row_bytes > remaining->bytes)
            return 0;
        remaining->bytes -= batch->fixed_bytes;
    }
    size_t available_count = (size_t)batch->array.length - reader->offset;
    size_t row_count = tn_clamp(tn_min(remaining->bytes / batch->row_bytes, remaining->row_count),
                                1, available_count);
    if (!make_view(reader->job, batch, (tn_span){reader->offset, row_count}, out)) return ENOMEM;
    remaining->row_count -= row_count;
    remaining->bytes -= tn_min(row_count * batch->row_bytes, remaining->bytes);
    reader->next = row_count < available_count ? nullptr : batch->next;
    reader->offset = 0;
    reader->has_rows = true;
    return 0;
}

static void release_slice_reader(struct ArrowArrayStream *stream) {
    stream->release = nullptr;
}

/* Takes ownership of the reader's schema, which an import reads before anything can fail. */
static tenon_table *import_slice(slice_reader reader) {
    struct ArrowArrayStream stream = {move_slice_schema, get_next_view, nullptr,
                                      release_slice_reader, &reader};
    return tn_import_stream(reader.job, &stream);
}

bool tn_open_batch_queue(tn_job *job, tn_batch_queue *queue) {
    if (tn_read_schema(job, &queue->source, &queue->schema))
        queue->empty_table = import_slice((slice_reader){job, .schema = queue->schema});
    else if (queue->schema.release)
        queue->schema.release(&queue->schema);
    return queue->empty_table;
}

static void release_borrowed_schema(struct ArrowSchema *schema) {
    schema->release = nullptr;
    tenon_table_free(schema->private_data);
}

tenon_table *tn_peek_slice(tn_job *job, const tn_batch_queue *queue, tn_slice_limits limits) {
    struct ArrowSchema schema = queue->schema;
    schema.release = release_borrowed_schema;
    schema.private_data = tn_table_retain(queue->empty_table);
    return import_slice(
        (slice_reader){job, schema, queue->head, queue->head_offset, limits, false});
}

void tn_drop_queued_rows(tn_batch_queue *queue, size_t row_count) {
    queue->row_count -= row_count;
    while (row_count > 0) {
        queued_batch *batch = queue->head;
        assert(batch); /* the queue has at least row_count rows */
        size_t dropped_count = tn_min(row_count, (size_t)batch->array.length - queue->head_offset);
        row_count -= dropped_count;
        queue->bytes -= dropped_count * batch->row_bytes;
        queue->head_offset += dropped_count;
        if (queue->head_offset < (size_t)batch->array.length) return;
        queue->bytes -= batch->fixed_bytes;
        queue->head_offset = 0;
        queue->head = batch->next;
        if (!queue->head) queue->tail = nullptr;
        drop_reference(batch);
    }
}

void tn_close_batch_queue(tn_batch_queue *queue) {
    tn_drop_queued_rows(queue, queue->row_count);
    tenon_table_free(queue->empty_table);
    if (queue->source.release) queue->source.release(&queue->source);
}
