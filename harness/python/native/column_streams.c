#include "column_streams.h"

#include <errno.h>
#include <stdlib.h>

typedef struct column_stream {
    struct ArrowSchema schema;
    struct ArrowArray *arrays;
    size_t next, count, capacity;
} column_stream;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    column_stream *self = stream->private_data;
    if (!self->schema.release) return EINVAL;
    *out = self->schema;
    self->schema.release = nullptr;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    column_stream *self = stream->private_data;
    *out = self->next < self->count ? self->arrays[self->next++] : (struct ArrowArray){};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *) {
    return "the schema of a column stream can be read only once";
}

static void release_stream(struct ArrowArrayStream *stream) {
    column_stream *self = stream->private_data;
    if (self->schema.release) self->schema.release(&self->schema);
    for (size_t i = self->next; i < self->count; i++) self->arrays[i].release(&self->arrays[i]);
    free(self->arrays);
    free(self);
    stream->release = nullptr;
}

/* Moves `field` to a new stream without arrays. */
static bool open_column(struct ArrowSchema *field, struct ArrowArrayStream *out) {
    column_stream *self = malloc(sizeof *self);
    if (!self) return false;
    *self = (column_stream){.schema = *field};
    field->release = nullptr;
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return true;
}

static bool move_array(column_stream *self, struct ArrowArray *array) {
    if (self->count == self->capacity) {
        size_t capacity = 2 * self->capacity + 16;
        struct ArrowArray *arrays = realloc(self->arrays, capacity * sizeof *arrays);
        if (!arrays) return false;
        self->arrays = arrays;
        self->capacity = capacity;
    }
    self->arrays[self->count++] = *array;
    array->release = nullptr;
    return true;
}

/* The library's batches have no offset, so their children need no slicing. */
static bool move_batches(struct ArrowArrayStream *source, struct ArrowArrayStream *columns,
                         size_t column_count) {
    for (struct ArrowArray batch; source->get_next(source, &batch) == 0;) {
        if (!batch.release) return true;
        bool is_ok = true;
        for (size_t i = 0; is_ok && i < column_count; i++)
            is_ok = move_array(columns[i].private_data, batch.children[i]);
        batch.release(&batch);
        if (!is_ok) break;
    }
    return false;
}

bool split_stream(struct ArrowArrayStream *source, struct ArrowArrayStream **columns,
                  size_t *column_count) {
    struct ArrowSchema schema;
    if (source->get_schema(source, &schema) != 0) return false;
    size_t count = (size_t)schema.n_children, open_count = 0;
    struct ArrowArrayStream *streams = calloc(count + 1, sizeof *streams);
    while (streams && open_count < count &&
           open_column(schema.children[open_count], &streams[open_count]))
        open_count++;
    schema.release(&schema);
    if (streams && open_count == count && move_batches(source, streams, count)) {
        *columns = streams;
        *column_count = count;
        return true;
    }
    for (size_t i = 0; i < open_count; i++) release_stream(&streams[i]);
    free(streams);
    return false;
}
