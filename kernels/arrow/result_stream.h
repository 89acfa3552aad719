/* A result exported as an ArrowArrayStream. Each thread builds its batches in one arena per column.
 * An exported array keeps alive only its own column, and the input columns that this shares. */
#pragma once

#include "arrow/types.h"

typedef struct tn_result_stream tn_result_stream;

/* One thread's state for building a result stream. */
typedef struct tn_builder {
    alignas(TN_CACHE_LINE_BYTES) tn_job *job;
    tn_result_stream *stream;
    struct tn_result_column *column; /* being built; NULL for memory that all columns share */
    tn_arena common_arena;
    tn_arena *column_arenas;
    struct tn_batch_node *batches; /* the newest first */
    size_t allocated_bytes;
    const void *zeros; /* the buffer of every all-null array */
    size_t zero_bytes;
    bool uses_streaming_stores;
    tn_buffer scratch;
} tn_builder;

tn_result_stream *tn_result_stream_create(tn_job *job, size_t column_count);
tn_builder *tn_result_stream_get_builder(tn_result_stream *stream, const tn_worker *worker);

/* Lets a large result use large slabs and streaming stores from its first batch. */
void tn_expect_result_size(tn_result_stream *stream, double row_count, size_t row_bytes);

/* Bypasses the cache from the first batch, whatever the size of the result. */
void tn_use_streaming_stores(tn_result_stream *stream);

/* Moves `stream` to `out`, or frees it if the job has failed. Takes ownership of `pairs`, which may
 * be NULL. */
bool tn_result_stream_finish(tn_job *job, tn_result_stream *stream, const tn_column *columns,
                             tenon_pairs *pairs, struct ArrowArrayStream *out);

/* The builder's following allocations and arrays belong to column `index`. */
void tn_begin_column(tn_builder *builder, size_t index);

static inline void tn_end_column(tn_builder *builder) {
    builder->column = nullptr;
}

constexpr unsigned TN_BOTH_INPUTS = 0b11;

/* Records that the current column shares buffers of its input i, for each bit i of `inputs`. */
void tn_mark_input_shared(tn_builder *builder, unsigned inputs);
bool tn_is_input_shared(const tn_builder *builder);

/* Once all batches are built: retains `input`, which may be NULL, if column `index` shares it. */
void tn_set_column_input(tn_result_stream *stream, size_t index, size_t input_index,
                         const tn_column *input);

/* The caller initialises the batch's children, and then adds or discards it. The stream returns
 * batches by ascending `order`, and then in the order in which their builder added them. */
struct ArrowArray *tn_create_batch(tn_builder *builder, size_t row_count);
void tn_add_batch(tn_builder *builder, size_t order, struct ArrowArray *batch);

/* Allocates whole cache lines, which live as long as any array of the current column. */
void *tn_builder_allocate(tn_builder *builder, size_t bytes);

/* For lists of pointers and other descriptions, which would break up a column's equal buffers. They
 * live as long as any array of the stream. */
void *tn_allocate_metadata(tn_builder *builder, size_t bytes);

static inline uint64_t *tn_allocate_bitmap(tn_builder *builder, size_t bit_count) {
    return tn_builder_allocate(builder, tn_count_words(bit_count) * sizeof(uint64_t));
}

/* Initialises an array without nulls, with every buffer pointer NULL. */
bool tn_init_array(tn_builder *builder, size_t length, size_t buffer_count, struct ArrowArray *out);

/* Initialises an all-null array. A dictionary type gets `dictionary`, or an empty one if NULL. */
bool tn_init_null_array(tn_builder *builder, tn_type type, const tn_array *dictionary,
                        size_t length, struct ArrowArray *out);

/* Sets `null_count`, and attaches `validity` if there are nulls. */
void tn_set_validity(struct ArrowArray *array, const void *validity);

/* Exports a zero-copy slice of `array`, with its dictionary. */
bool tn_share_array(tn_builder *builder, const tn_array *array, tn_span span,
                    struct ArrowArray *out);

/* Sets `out->dictionary`, without copying. */
bool tn_share_dictionary(tn_builder *builder, const tn_array *dictionary, struct ArrowArray *out);

/* Exports a struct of `columns`, all nullable, as a deep copy. */
bool tn_make_schema(tn_job *job, const tn_column *columns, size_t column_count,
                    struct ArrowSchema *out);

/* For get_schema callbacks, which run outside any job. Returns false if allocation fails. */
bool tn_copy_schema(tn_memory *memory, const struct ArrowSchema *schema, struct ArrowSchema *out);
