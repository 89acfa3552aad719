/* Deep copies of ArrowSchema trees, each in one reference-counted allocation. */
#include "arrow/result_stream.h"

/* A consumer may move a child out and release it last, so each node holds a reference. */
typedef struct schema_block {
    atomic_size_t reference_count;
    char *next; /* the first unused byte */
} schema_block;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    schema_block *block = schema->private_data;
    schema->release = nullptr;
    if (atomic_fetch_sub(&block->reference_count, 1) == 1) tn_free(block);
}

static size_t add_padding(size_t bytes) {
    return tn_round_up(bytes, alignof(struct ArrowSchema));
}

static size_t get_string_bytes(const char *string) {
    return string ? strlen(string) + 1 : 0;
}

static size_t get_tree_bytes(const struct ArrowSchema *schema) {
    size_t bytes = sizeof *schema + add_padding(get_string_bytes(schema->format)) +
                   add_padding(get_string_bytes(schema->name)) +
                   add_padding(tn_get_metadata_bytes(schema->metadata));
    for (int64_t i = 0; i < schema->n_children; i++)
        bytes += sizeof(void *) + get_tree_bytes(schema->children[i]);
    return bytes + (schema->dictionary ? get_tree_bytes(schema->dictionary) : 0);
}

static void *copy_bytes(schema_block *block, const void *from, size_t bytes) {
    if (!from || bytes == 0) return nullptr;
    void *copy = memcpy(block->next, from, bytes);
    block->next += add_padding(bytes);
    return copy;
}

static struct ArrowSchema *copy_tree(schema_block *block, const struct ArrowSchema *from) {
    struct ArrowSchema *to = copy_bytes(block, from, sizeof *from);
    to->format = copy_bytes(block, from->format, get_string_bytes(from->format));
    to->name = copy_bytes(block, from->name, get_string_bytes(from->name));
    to->metadata = copy_bytes(block, from->metadata, tn_get_metadata_bytes(from->metadata));
    to->children = (struct ArrowSchema **)block->next;
    block->next += from->n_children * sizeof(void *);
    for (int64_t i = 0; i < from->n_children; i++)
        to->children[i] = copy_tree(block, from->children[i]);
    if (from->dictionary) to->dictionary = copy_tree(block, from->dictionary);
    to->release = release_schema;
    to->private_data = block;
    atomic_fetch_add_explicit(&block->reference_count, 1, memory_order_relaxed);
    return to;
}

static bool export_tree(schema_block *block, const struct ArrowSchema *schema,
                        struct ArrowSchema *out) {
    if (!block) return false;
    *block = (schema_block){.next = (char *)(block + 1)};
    *out = *copy_tree(block, schema);
    return true;
}

bool tn_copy_schema(tn_memory *memory, const struct ArrowSchema *schema, struct ArrowSchema *out) {
    size_t bytes = sizeof(schema_block) + get_tree_bytes(schema);
    return export_tree(tn_memory_allocate(memory, bytes, TN_RESULT, &(bool){}), schema, out);
}

bool tn_make_schema(tn_job *job, const tn_column *columns, size_t column_count,
                    struct ArrowSchema *out) {
    struct ArrowSchema *fields =
        tn_allocate_scratch(job, column_count * (sizeof *fields + sizeof(void *)));
    if (!fields) return false;
    struct ArrowSchema root = {"+s", "", .n_children = (int64_t)column_count,
                               .children = (struct ArrowSchema **)(fields + column_count)};
    for (size_t i = 0; i < column_count; i++) {
        const struct ArrowSchema *from = columns[i].schema;
        fields[i] = (struct ArrowSchema){from->format, columns[i].name, from->metadata,
                                         .dictionary = from->dictionary};
        fields[i].flags = from->flags | ARROW_FLAG_NULLABLE;
        root.children[i] = &fields[i];
    }
    size_t bytes = sizeof(schema_block) + get_tree_bytes(&root);
    return export_tree(tn_allocate(job, bytes, TN_RESULT), &root, out);
}
