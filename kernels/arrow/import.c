/* Zero-copy import of tables through the Arrow C data and stream interfaces. */
#include "arrow/import.h"

#include "arrow/column_names.h"
#include "arrow/logical.h"
#include "arrow/validate_layout.h"

#include <errno.h>

/* A result may share a column for longer than its table lives. The table then moves the
 * column's arrays out of its batches, as the C data interface allows, and releases the rest. */
struct tn_column_owner {
    atomic_size_t reference_count; /* 1 for the table, and 1 for each tn_retain_column() */
    struct tn_table_owner *table;
    struct ArrowArray *arrays; /* one per batch; valid if `has_arrays` */
    bool has_arrays;
};

/* One allocation: | tn_table_owner | batches | moved arrays | column owners | columns |
 *                 | dictionary caches | arrays | starts | directory | name index | */
struct tn_table_owner {
    tenon_table table;
    atomic_size_t reference_count;
    atomic_size_t block_reference_count; /* 1 for the table, and 1 for each column owner */
    struct ArrowSchema schema;
    struct ArrowArray batches[];
};

/* The structures moved from the caller, until a table owns them. */
typedef struct import_state {
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count, batch_capacity, row_count;
} import_state;

static void release_arrow(struct ArrowSchema *schema, struct ArrowArray *batches,
                          size_t batch_count) {
    for (size_t i = 0; i < batch_count; i++)
        if (batches[i].release) batches[i].release(&batches[i]);
    if (schema->release) schema->release(schema);
}

/* Writes the column's chunks to `arrays`, followed by their dictionaries if it has any. */
static bool import_column(tn_job *job, const import_state *input, size_t column_index,
                          tn_column *column, tn_array *arrays) {
    const struct ArrowSchema *field = input->schema.children[column_index];
    tn_type type = tn_decode_type(field);
    const char *name = field->name ? field->name : "";
    *column = (tn_column){name, type, .may_be_null = type.kind == TN_KIND_NULL, arrays, field};
    if (type.kind == TN_KIND_UNSUPPORTED) return true;
    for (size_t i = 0; i < input->batch_count; i++) {
        const struct ArrowArray *batch = &input->batches[i], *child = batch->children[column_index];
        if (!tn_validate_child(job, batch, child, column)) return false;
        arrays[i] = tn_wrap_array(child, type);
        arrays[i].offset += batch->offset;
        arrays[i].length = batch->length;
        column->may_be_null |= arrays[i].validity != nullptr;
        if (!type.index_bytes) continue;
        tn_array *dictionary = &arrays[input->batch_count + i];
        *dictionary = tn_wrap_array(child->dictionary, tn_get_value_type(type));
        bool is_shared =
            i > 0 && tn_is_same_memory(dictionary, arrays[i - 1].dictionary, type.layout);
        arrays[i].dictionary = is_shared ? arrays[i - 1].dictionary : dictionary;
        column->may_be_null |= dictionary->validity != nullptr;
    }
    return true;
}

/* On success the table owns the schema and batches of `input`. */
static tenon_table *build_table(tn_job *job, const import_state *input) {
    size_t column_count = input->schema.n_children, chunk_count = input->batch_count;
    size_t array_count = 0;
    for (size_t i = 0; i < column_count; i++)
        array_count += chunk_count * (input->schema.children[i]->dictionary ? 2 : 1);
    unsigned shift = tn_get_directory_shift(input->row_count, chunk_count);
    size_t directory_size = (input->row_count >> shift) + 1;
    size_t bytes =
        sizeof(struct tn_table_owner) + chunk_count * sizeof(struct ArrowArray) +
        column_count * (chunk_count * sizeof(struct ArrowArray) + sizeof(tn_column_owner) +
                        sizeof(tn_column) + sizeof(tn_dictionary_cache)) +
        array_count * sizeof(tn_array) + (chunk_count + 1) * sizeof(size_t) +
        (directory_size + tn_get_name_index_size(column_count)) * sizeof(uint32_t);
    struct tn_table_owner *owner = tn_allocate(job, bytes, TN_RESULT);
    if (!owner) return nullptr;
    struct ArrowArray *moved_arrays = owner->batches + chunk_count;
    tn_column_owner *column_owners = (tn_column_owner *)(moved_arrays + column_count * chunk_count);
    tn_column *columns = (tn_column *)(column_owners + column_count);
    tn_dictionary_cache *caches = (tn_dictionary_cache *)(columns + column_count);
    tn_array *arrays = (tn_array *)(caches + column_count);
    size_t *starts = (size_t *)(arrays + array_count);
    uint32_t *directory = (uint32_t *)(starts + chunk_count + 1);
    for (size_t i = 0; i < column_count; i++) {
        if (!import_column(job, input, i, &columns[i], arrays)) {
            tn_free(owner);
            return nullptr;
        }
        caches[i] = (tn_dictionary_cache){.chunks = arrays, .chunk_count = chunk_count};
        columns[i].dictionary_cache = &caches[i];
        column_owners[i] = (tn_column_owner){1, owner, .arrays = moved_arrays + i * chunk_count};
        columns[i].owner = &column_owners[i];
        arrays += chunk_count * (columns[i].schema->dictionary ? 2 : 1);
    }
    starts[0] = 0;
    for (size_t i = 0; i < chunk_count; i++) {
        owner->batches[i] = input->batches[i];
        starts[i + 1] = starts[i] + input->batches[i].length;
    }
    owner->table = (tenon_table){input->row_count, column_count, chunk_count, columns,
                                 starts,           directory,    shift,       .owner = owner};
    tn_fill_chunk_directory(&owner->table, directory);
    tn_fill_name_index(&owner->table, directory + directory_size);
    atomic_init(&owner->reference_count, 1);
    atomic_init(&owner->block_reference_count, 1 + column_count);
    owner->schema = input->schema;
    return &owner->table;
}

/* Validates the last batch of `input` and counts its rows. An empty batch is dropped. */
static bool accept_last_batch(tn_job *job, import_state *input) {
    struct ArrowArray *batch = &input->batches[input->batch_count - 1];
    if (!tn_validate_batch(job, batch, input->schema.n_children)) return false;
    input->row_count += batch->length;
    if (batch->length == 0) {
        batch->release(batch);
        input->batch_count--;
    }
    return input->row_count <= TENON_MAX_ROWS ||
           tn_fail(job, TENON_ERROR_UNSUPPORTED, "a table can have at most %u rows; got %zu",
                   TENON_MAX_ROWS, input->row_count);
}

bool tn_fail_stream(tn_job *job, struct ArrowArrayStream *stream, int error_code) {
    const char *message = stream->get_last_error ? stream->get_last_error(stream) : nullptr;
    return tn_fail(job, error_code == ENOMEM ? TENON_ERROR_MEMORY : TENON_ERROR_INVALID,
                   "reading the Arrow stream failed with error %d: %s", error_code,
                   message ? message : "no error message");
}

static bool reserve_batch(tn_job *job, import_state *input) {
    if (input->batch_count < input->batch_capacity) return true;
    input->batch_capacity = 2 * input->batch_capacity + 8;
    struct ArrowArray *batches = tn_allocate_scratch(job, input->batch_capacity * sizeof *batches);
    if (!batches) return false;
    for (size_t i = 0; i < input->batch_count; i++) batches[i] = input->batches[i];
    tn_free(input->batches);
    input->batches = batches;
    return true;
}

bool tn_read_schema(tn_job *job, struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    if (!stream || !stream->release)
        return tn_fail(job, TENON_ERROR_INVALID, "`stream` is NULL or was released");
    if (!stream->get_schema || !stream->get_next)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "`stream` must have the get_schema and get_next callbacks");
    struct ArrowSchema schema = {};
    int error_code = stream->get_schema(stream, &schema);
    if (error_code) return tn_fail_stream(job, stream, error_code);
    *out = schema;
    return tn_validate_schema(job, out);
}

static bool read_stream(tn_job *job, struct ArrowArrayStream *stream, import_state *input) {
    if (!tn_read_schema(job, stream, &input->schema)) return false;
    while (tn_poll_job(job) && reserve_batch(job, input)) {
        struct ArrowArray batch = {};
        int error_code = stream->get_next(stream, &batch);
        if (error_code) return tn_fail_stream(job, stream, error_code);
        if (!batch.release) return true;
        input->batches[input->batch_count++] = batch;
        if (!accept_last_batch(job, input)) return false;
    }
    return false;
}

static bool begin_import(tn_job *job, tenon_context *context, tenon_table **table) {
    if (table) *table = nullptr;
    if (!context || !tn_job_begin(job, context)) return false;
    return table || tn_fail(job, TENON_ERROR_INVALID, "`table` must not be NULL");
}

static tenon_status end_import(tn_job *job, import_state *input, bool is_ok, tenon_table **table) {
    if (is_ok) *table = build_table(job, input);
    if (!is_ok || !*table) release_arrow(&input->schema, input->batches, input->batch_count);
    return job->context ? tn_job_end(job) : TENON_ERROR_INVALID;
}

tenon_status tenon_table_from_stream(tenon_context *context, struct ArrowArrayStream *stream,
                                     tenon_table **table) {
    tn_job job = {};
    if (begin_import(&job, context, table))
        *table = tn_import_stream(&job, stream);
    else if (stream && stream->release)
        stream->release(stream);
    return job.context ? tn_job_end(&job) : TENON_ERROR_INVALID;
}

tenon_table *tn_import_stream(tn_job *job, struct ArrowArrayStream *stream) {
    import_state input = {};
    tenon_table *table = read_stream(job, stream, &input) ? build_table(job, &input) : nullptr;
    if (!table) release_arrow(&input.schema, input.batches, input.batch_count);
    tn_free(input.batches);
    if (stream && stream->release) stream->release(stream);
    return table;
}

tenon_status tenon_table_from_batch(tenon_context *context, struct ArrowSchema *schema,
                                    struct ArrowArray *array, tenon_table **table) {
    tn_job job = {};
    struct ArrowArray batch = array ? *array : (struct ArrowArray){};
    import_state input = {schema ? *schema : (struct ArrowSchema){}, &batch, .batch_count = 1};
    if (schema) schema->release = nullptr;
    if (array) array->release = nullptr;
    bool is_ok = begin_import(&job, context, table) && tn_validate_schema(&job, &input.schema) &&
                 accept_last_batch(&job, &input);
    return end_import(&job, &input, is_ok, table);
}

uint64_t tenon_table_rows(const tenon_table *table) {
    return table->row_count;
}

tenon_table *tn_table_retain(const tenon_table *table) {
    atomic_fetch_add_explicit(&table->owner->reference_count, 1, memory_order_relaxed);
    return &table->owner->table;
}

static void drop_block_reference(struct tn_table_owner *owner) {
    if (atomic_fetch_sub(&owner->block_reference_count, 1) == 1) tn_free(owner);
}

tn_column_owner *tn_retain_column(const tn_column *column) {
    if (column->owner) column->owner->reference_count++;
    return column->owner;
}

void tn_release_column(tn_column_owner *owner) {
    if (!owner || atomic_fetch_sub(&owner->reference_count, 1) > 1) return;
    for (size_t i = 0; owner->has_arrays && i < owner->table->table.chunk_count; i++)
        if (owner->arrays[i].release) owner->arrays[i].release(&owner->arrays[i]);
    drop_block_reference(owner->table);
}

static void move_shared_column(struct tn_table_owner *owner, size_t index) {
    tn_column_owner *column = owner->table.columns[index].owner;
    column->has_arrays = column->reference_count > 1;
    for (size_t i = 0; column->has_arrays && i < owner->table.chunk_count; i++) {
        column->arrays[i] = *owner->batches[i].children[index];
        owner->batches[i].children[index]->release = nullptr;
    }
}

void tenon_table_free(tenon_table *table) {
    if (!table || atomic_fetch_sub(&table->owner->reference_count, 1) > 1) return;
    struct tn_table_owner *owner = table->owner;
    size_t column_count = owner->table.column_count;
    for (size_t i = 0; i < column_count; i++) move_shared_column(owner, i);
    release_arrow(&owner->schema, owner->batches, owner->table.chunk_count);
    for (size_t i = 0; i < column_count; i++) tn_release_column(owner->table.columns[i].owner);
    drop_block_reference(owner);
}
