/* One side's key column, and the cursor through which strategies read it as batches of codes. */
#pragma once

#include "runtime/bits.h"
#include "runtime/job.h"
#include "simd/simd.h"

/* A column's chunks cover consecutive rows, and none is empty. */
typedef struct tn_key_chunk {
    const void *keys;
    tn_span rows;
} tn_key_chunk;

typedef struct tn_key_column {
    size_t row_count;
    size_t key_bytes;     /* 4, 8, or 0 for a join without keys */
    const void *validity; /* one bitmap for all chunks; a null row matches nothing */
    const tn_key_chunk *chunks;
    size_t chunk_count;
} tn_key_column;

/* Returns a column whose only chunk is `chunk`, which may be empty. */
static inline tn_key_column tn_wrap_chunk(const tn_key_chunk *chunk, size_t key_bytes,
                                          const void *validity) {
    return (tn_key_column){chunk->rows.count, key_bytes, validity, chunk, chunk->rows.count > 0};
}

uint64_t tn_load_key(const tn_key_column *column, size_t row);

/* Counts the set bits among the first `row_count`; all rows are valid if `validity` is null. */
size_t tn_count_valid(tn_job *job, const void *validity, size_t row_count);

/* Returns the validity bits of up to 64 rows. */
static inline uint64_t tn_load_validity(const tn_key_column *column, size_t first, size_t count) {
    return column->validity ? tn_load_bits(column->validity, first, count)
                            : tn_make_low_mask(count);
}

/* Sets matches[i] to TENON_NO_ROW if row i of a batch of consecutive rows is null. Probing null
 * rows like the others keeps a batch dense and in order. */
void tn_mask_null_rows(const tn_key_column *column, const tn_batch *batch, uint32_t *matches);

/* The build rows in a strategy's storage order. A match refers to a position in that order. */
typedef struct tn_build_rows {
    tn_side side;
    size_t row_count;
    const uint32_t *rows;        /* by position, padded; nullptr if position == row */
    const uint32_t *run_lengths; /* at each key's first position; nullptr if keys are unique */
    bool runs_overlap;           /* if false, two runs of matches are equal or disjoint */
} tn_build_rows;

typedef enum tn_transform_kind {
    TN_TRANSFORM_XOR,    /* code = key ^ xor_mask, which preserves order */
    TN_TRANSFORM_HASH,   /* code = hash(key, seed), a bijection */
    TN_TRANSFORM_OFFSET, /* code = min(key - base, limit), in 32 bits */
} tn_transform_kind;

/* Maps keys to the codes that strategies compare. Zero-initialised, it is the identity. */
typedef struct tn_key_transform {
    tn_transform_kind kind;
    uint32_t limit; /* the code of every key outside the build side's range */
    union {
        uint64_t xor_mask, seed, base;
    };
} tn_key_transform;

/* Returns a transform whose codes sort as the keys do when read as signed or unsigned integers. */
static inline tn_key_transform tn_make_order_transform(size_t key_bytes, bool is_signed) {
    return (tn_key_transform){.xor_mask = (uint64_t)is_signed << (8 * key_bytes - 1)};
}

static inline tn_key_transform tn_make_hash_transform(const tn_job *job) {
    return (tn_key_transform){.kind = TN_TRANSFORM_HASH, .seed = job->context->hash_seed};
}

static inline size_t tn_get_code_bytes(const tn_key_column *column, tn_key_transform transform) {
    return transform.kind == TN_TRANSFORM_OFFSET ? sizeof(uint32_t) : column->key_bytes;
}

/* Reads the rows `span` of a column, or of a partition. A copy reads the same rows again. */
typedef struct tn_cursor {
    const tn_key_column *column; /* nullptr for a partition, which holds codes and no nulls */
    tn_key_transform transform;
    bool keep_nulls; /* if false, null rows are skipped, and span.count is an upper bound */
    const tn_partition_block *block;
    size_t code_bytes;
    tn_span span;
} tn_cursor;

static inline tn_cursor tn_open_column_cursor(const tn_key_column *column,
                                              tn_key_transform transform, tn_span rows) {
    return (tn_cursor){.column = column,
                       .transform = transform,
                       .code_bytes = tn_get_code_bytes(column, transform),
                       .span = rows};
}

static inline tn_cursor tn_open_full_scan(const tn_key_column *column, tn_key_transform transform) {
    return tn_open_column_cursor(column, transform, (tn_span){0, column->row_count});
}

/* Splits off a cursor over the next `count` rows. */
tn_cursor tn_cursor_split(tn_cursor *cursor, size_t count);

/* Storage for the codes and row numbers that a cursor computes. */
typedef struct tn_batch_buffer {
    alignas(TN_CACHE_LINE_BYTES) uint64_t codes[TN_BATCH_ROWS];
    uint32_t rows[TN_PADDED_BATCH_ROWS];
} tn_batch_buffer;

/* Returns false at the end. A batch is never empty. */
bool tn_cursor_next(tn_cursor *cursor, const tn_simd *simd, tn_batch_buffer *buffer,
                    tn_batch *batch);

/* Polls for interrupts about once per morsel, in a task that a heavy hitter can make long. */
static inline bool tn_should_continue_reading(tn_job *job, const tn_cursor *cursor,
                                              const tn_batch *last_batch) {
    return cursor->span.count < TN_MORSEL_ROWS ||
           cursor->span.count % TN_MORSEL_ROWS >= last_batch->row_count || tn_poll_job(job);
}

/* (code, row) tuples as two parallel arrays. */
typedef struct tn_tuples {
    void *codes;
    uint32_t *rows;
    size_t count;
} tn_tuples;

/* Reserves `count` tuples and TN_PADDING_ELEMENTS of padding in `buffer`. */
bool tn_tuples_reserve(tn_job *job, tn_buffer *buffer, size_t count, size_t code_bytes,
                       tn_tuples *out);

/* Materialises the cursor's rows in `buffer`. */
bool tn_cursor_collect(tn_job *job, tn_cursor cursor, tn_buffer *buffer, tn_tuples *out);

/* Stratified sampling: returns a pseudorandom row of stratum `i`, so that periodic data cannot
 * bias the sample. */
static inline size_t tn_get_sample_row(size_t row_count, size_t sample_size, size_t i) {
    size_t first = i * row_count / sample_size, end = (i + 1) * row_count / sample_size;
    uint64_t hash = (i + 1) * (i + 1) * 0x9E3779B97F4A7C15U >> 32;
    return first + (hash * (end - first) >> 32);
}

/* Writes the codes of a stratified sample's valid rows, and returns their number. */
size_t tn_sample_codes(const tn_job *job, const tn_key_column *column, tn_key_transform transform,
                       size_t sample_size, void *codes);

/* Returns the same sample. A large team divides its cache misses, which would otherwise be the
 * longest serial section of a join. Must not be called from a task. */
size_t tn_sample_codes_in_parallel(tn_job *job, const tn_key_column *column,
                                   tn_key_transform transform, size_t sample_size, void *codes);
