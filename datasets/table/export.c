/* Exports a frame through the Arrow C Data and C Stream Interfaces. A consumer may move a child out
 * of its parent, so every schema and array holds its own reference to the frame. */
#include "datasets/support/array.h"
#include "datasets/table/frame.h"

#include <assert.h>
#include <errno.h>

/* The private data of a schema or array. Its children, or its dictionary, follow it. */
typedef struct node {
    tenon_frame *frame;
    const void *buffers[3];
    void **pointers; /* to the children */
    void *children;
} node;

static node *create_node(tenon_frame *frame, size_t child_count, size_t child_bytes) {
    node *self = calloc(1, sizeof *self + child_count * (sizeof(void *) + child_bytes));
    if (!self) return nullptr;
    self->frame = tenon_frame_retain(frame);
    self->pointers = (void **)(self + 1);
    self->children = self->pointers + child_count;
    for (size_t i = 0; i < child_count; i++)
        self->pointers[i] = (char *)self->children + i * child_bytes;
    return self;
}

static void free_node(node *self) {
    tenon_frame_release(self->frame);
    free(self);
}

static void release_schema(struct ArrowSchema *schema) {
    struct ArrowSchema *children = ((node *)schema->private_data)->children;
    for (int64_t i = 0; i < schema->n_children + !!schema->dictionary; i++)
        if (children[i].release) children[i].release(&children[i]);
    free_node(schema->private_data);
    schema->release = nullptr;
}

static void release_array(struct ArrowArray *array) {
    struct ArrowArray *children = ((node *)array->private_data)->children;
    for (int64_t i = 0; i < array->n_children + !!array->dictionary; i++)
        if (children[i].release) children[i].release(&children[i]);
    free_node(array->private_data);
    array->release = nullptr;
}

/* Exports `column` itself, and allocates but does not fill its children or dictionary. */
static bool export_node(tenon_frame *frame, const tenon_column *column, size_t child_count,
                        size_t row_count, struct ArrowSchema *schema, struct ArrowArray *array) {
    const bool has_dictionary = column->dictionary;
    const size_t slot_count = child_count + has_dictionary;
    node *schema_node = create_node(frame, slot_count, sizeof *schema);
    if (!schema_node) return false;
    *schema = (struct ArrowSchema){.format = column->format,
                                   .name = column->name ? column->name : "",
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = (int64_t)child_count,
                                   .children = (struct ArrowSchema **)schema_node->pointers,
                                   .dictionary = has_dictionary ? schema_node->children : nullptr,
                                   .release = release_schema,
                                   .private_data = schema_node};
    node *array_node = create_node(frame, slot_count, sizeof *array);
    if (!array_node) return false;
    int64_t buffers = 0;
    array_node->buffers[buffers++] = column->validity;
    if (column->offsets) array_node->buffers[buffers++] = column->offsets;
    if (column->values) array_node->buffers[buffers++] = column->values;
    *array = (struct ArrowArray){.length = (int64_t)row_count,
                                 .null_count = column->validity ? -1 : 0,
                                 .n_buffers = buffers,
                                 .n_children = (int64_t)child_count,
                                 .buffers = array_node->buffers,
                                 .children = (struct ArrowArray **)array_node->pointers,
                                 .dictionary = has_dictionary ? array_node->children : nullptr,
                                 .release = release_array,
                                 .private_data = array_node};
    return true;
}

static bool export_column(tenon_frame *frame, const tenon_column *column, size_t row_count,
                          struct ArrowSchema *schema, struct ArrowArray *array) {
    assert(schema && array);
    const tenon_column *dictionary = column->dictionary;
    return export_node(frame, column, 0, row_count, schema, array) &&
           (!dictionary || export_node(frame, dictionary, 0, dictionary->rows, schema->dictionary,
                                       array->dictionary));
}

bool tenon_frame_export(tenon_frame *frame, uint64_t row_count, struct ArrowSchema *schema,
                        struct ArrowArray *array) {
    static const tenon_column root = {.format = "+s"};
    schema->release = nullptr;
    array->release = nullptr;
    if (row_count > frame->rows) row_count = frame->rows;
    bool ok = export_node(frame, &root, frame->column_count, row_count, schema, array);
    for (size_t i = 0; ok && i < frame->column_count; i++)
        ok = export_column(frame, &frame->columns[i], row_count, schema->children[i],
                           array->children[i]);
    if (!ok && schema->release) schema->release(schema);
    if (!ok && array->release) array->release(array);
    return ok;
}

typedef struct cursor {
    tenon_frame *frame;
    uint64_t next, end, chunk_rows;
} cursor;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    struct ArrowArray array;
    if (!tenon_frame_export(((cursor *)stream->private_data)->frame, 0, schema, &array))
        return ENOMEM;
    array.release(&array);
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    cursor *self = stream->private_data;
    const uint64_t row_count = tenon_min(self->chunk_rows, self->end - self->next);
    array->release = nullptr;
    if (row_count == 0) return 0;
    struct ArrowSchema schema;
    if (!tenon_frame_export(self->frame, row_count, &schema, array)) return ENOMEM;
    schema.release(&schema);
    for (int64_t i = 0; i < array->n_children; i++)
        array->children[i]->offset = (int64_t)self->next;
    self->next += row_count;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *) {
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream) {
    tenon_frame_release(((cursor *)stream->private_data)->frame);
    free(stream->private_data);
    stream->release = nullptr;
}

bool tenon_frame_stream(tenon_frame *frame, uint64_t row_count, uint64_t chunk_rows,
                        struct ArrowArrayStream *stream) {
    cursor *self = malloc(sizeof *self);
    if (!self) return false;
    const uint64_t end = tenon_min(row_count, frame->rows);
    *self = (cursor){tenon_frame_retain(frame), 0, end, chunk_rows ? chunk_rows : end};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return true;
}
