#include "primitives/key_column.h"

static const tn_key_chunk *find_chunk(const tn_key_column *column, size_t row) {
    const tn_key_chunk *chunk = column->chunks;
    for (size_t count = column->chunk_count; count > 1;) {
        size_t half = count / 2;
        chunk += chunk[half].rows.first <= row ? half : 0;
        count -= half;
    }
    return chunk;
}

uint64_t tn_load_key(const tn_key_column *column, size_t row) {
    const tn_key_chunk *chunk = find_chunk(column, row);
    return tn_load_code(chunk->keys, row - chunk->rows.first, column->key_bytes);
}

typedef struct bit_counter {
    const uint8_t *bitmap;
    atomic_size_t total;
} bit_counter;

static void count_range(void *state, tn_worker *worker, tn_span rows) {
    bit_counter *counter = state;
    tn_count_read_bytes(rows.count / 8);
    counter->total += worker->job->simd->count_bits(counter->bitmap + rows.first / 8, rows.count);
}

size_t tn_count_valid(tn_job *job, const void *validity, size_t row_count) {
    if (!validity) return row_count;
    bit_counter counter = {validity, 0};
    tn_parallel_for(job, TENON_PHASE_PLAN, row_count, 16 * TN_MORSEL_ROWS, count_range, &counter);
    return counter.total;
}

void tn_mask_null_rows(const tn_key_column *column, const tn_batch *batch, uint32_t *matches) {
    for (size_t offset = 0; column->validity && offset < batch->row_count; offset += 64) {
        size_t bits = tn_min(64, batch->row_count - offset);
        uint64_t nulls =
            tn_load_validity(column, batch->rows[offset], bits) ^ tn_make_low_mask(bits);
        for (; nulls; nulls &= nulls - 1)
            matches[offset + (size_t)__builtin_ctzll(nulls)] = TENON_NO_ROW;
    }
}

static void encode_keys(const tn_simd *simd, tn_key_transform transform, size_t key_bytes,
                        const void *keys, size_t count, void *codes) {
    const tn_code_loops *loops = tn_get_loops(simd, key_bytes);
    switch (transform.kind) {
    case TN_TRANSFORM_XOR: loops->xor_keys(keys, count, transform.xor_mask, codes); break;
    case TN_TRANSFORM_HASH: loops->hash(keys, count, transform.seed, codes); break;
    case TN_TRANSFORM_OFFSET:
        loops->offset_keys(keys, count, transform.base, transform.limit, codes);
        break;
    }
}

static size_t list_valid_rows(const void *validity, tn_span span, uint32_t *rows) {
    size_t count = 0;
    for (size_t row = span.first, end = row + span.count; row < end; row += 64)
        count +=
            tn_list_set_bits(tn_load_bits(validity, row, tn_min(64, end - row)), row, rows + count);
    return count;
}

TN_INLINE void gather_keys(const void *keys, size_t first, const tn_batch *batch,
                           void *restrict out, size_t key_bytes) {
    for (size_t i = 0; i < batch->row_count; i++)
        tn_store_code(out, i, key_bytes, tn_load_code(keys, batch->rows[i] - first, key_bytes));
}

/* Skips the keys of null rows, so that a mostly null column is cheap to read. */
static void read_valid_rows(const tn_cursor *cursor, const tn_simd *simd, const void *keys,
                            tn_span span, tn_batch_buffer *buffer, tn_batch *batch) {
    size_t key_bytes = cursor->column->key_bytes;
    uint64_t gathered[TN_BATCH_ROWS];
    batch->row_count = list_valid_rows(cursor->column->validity, span, buffer->rows);
    if (!key_bytes) return;
    TN_SPECIALIZE(gather_keys, key_bytes, keys, span.first, batch, gathered);
    encode_keys(simd, cursor->transform, key_bytes, gathered, batch->row_count, buffer->codes);
}

static size_t read_from_column(const tn_cursor *cursor, const tn_simd *simd,
                               tn_batch_buffer *buffer, tn_batch *batch) {
    const tn_key_column *column = cursor->column;
    const tn_key_chunk *chunk = find_chunk(column, cursor->span.first);
    size_t offset = cursor->span.first - chunk->rows.first, key_bytes = column->key_bytes;
    tn_span span = {cursor->span.first,
                    tn_min(tn_min(cursor->span.count, TN_BATCH_ROWS), chunk->rows.count - offset)};
    const void *keys =
        key_bytes ? tn_offset_pointer(chunk->keys, offset, key_bytes) : buffer->codes;
    tn_key_transform transform = cursor->transform;
    *batch = (tn_batch){buffer->codes, buffer->rows, span.count,
                        tn_offset_pointer(keys, span.count, key_bytes), buffer->rows};
    if (column->validity && !cursor->keep_nulls) {
        read_valid_rows(cursor, simd, keys, span, buffer, batch);
        return span.count;
    }
    simd->fill_sequence((uint32_t)span.first, span.count, buffer->rows);
    if (key_bytes && (transform.kind != TN_TRANSFORM_XOR || transform.xor_mask))
        encode_keys(simd, transform, key_bytes, keys, span.count, buffer->codes);
    else
        batch->codes = keys;
    return span.count;
}

/* In a partition, span.first is relative to the current block. */
static void skip_read_blocks(tn_cursor *cursor) {
    for (; cursor->span.first >= cursor->block->count; cursor->block = cursor->block->next)
        cursor->span.first -= cursor->block->count;
}

tn_cursor tn_cursor_split(tn_cursor *cursor, size_t count) {
    if (!cursor->column && count > 0) skip_read_blocks(cursor);
    tn_cursor head = *cursor;
    head.span.count = count;
    cursor->span = (tn_span){cursor->span.first + count, cursor->span.count - count};
    return head;
}

static size_t read_from_blocks(tn_cursor *cursor, tn_batch *batch) {
    skip_read_blocks(cursor);
    const tn_partition_block *block = cursor->block, *next = block->next ? block->next : block;
    size_t offset = cursor->span.first;
    *batch = (tn_batch){tn_offset_pointer(block->codes, offset, cursor->code_bytes),
                        block->rows + offset, tn_min(cursor->span.count, block->count - offset),
                        next->codes, next->rows};
    __builtin_prefetch(next->next);
    return batch->row_count;
}

static void count_batch_bytes(const tn_cursor *cursor, const tn_batch *batch, size_t read_count) {
    const tn_key_column *column = cursor->column;
    size_t row_bytes = column ? column->key_bytes : cursor->code_bytes + sizeof(uint32_t);
    size_t validity_bytes = column && column->validity ? read_count / 8 : 0;
    tn_count_read_bytes(batch->row_count * row_bytes + validity_bytes);
}

bool tn_cursor_next(tn_cursor *cursor, const tn_simd *simd, tn_batch_buffer *buffer,
                    tn_batch *batch) {
    while (cursor->span.count > 0) {
        size_t read_count = cursor->column ? read_from_column(cursor, simd, buffer, batch)
                                           : read_from_blocks(cursor, batch);
        count_batch_bytes(cursor, batch, read_count);
        cursor->span.first += read_count;
        cursor->span.count -= read_count;
        if (batch->row_count > 0) return true;
    }
    return false;
}

bool tn_tuples_reserve(tn_job *job, tn_buffer *buffer, size_t count, size_t code_bytes,
                       tn_tuples *out) {
    size_t capacity = tn_round_up(count + TN_PADDING_ELEMENTS, 16);
    void *codes = tn_buffer_reserve(job, buffer, capacity * (code_bytes + sizeof(uint32_t)));
    if (!codes) return false;
    *out = (tn_tuples){codes, tn_offset_pointer(codes, capacity, code_bytes), count};
    return true;
}

bool tn_cursor_collect(tn_job *job, tn_cursor cursor, tn_buffer *buffer, tn_tuples *out) {
    if (!tn_tuples_reserve(job, buffer, cursor.span.count, cursor.code_bytes, out)) return false;
    tn_batch_buffer batch_buffer;
    out->count = 0;
    for (tn_batch batch; tn_cursor_next(&cursor, job->simd, &batch_buffer, &batch);) {
        memcpy(tn_offset_pointer(out->codes, out->count, cursor.code_bytes), batch.codes,
               batch.row_count * cursor.code_bytes);
        memcpy(out->rows + out->count, batch.rows, batch.row_count * sizeof *batch.rows);
        out->count += batch.row_count;
    }
    return true;
}

static size_t sample_strata(const tn_job *job, const tn_key_column *column,
                            tn_key_transform transform, size_t sample_size, tn_span strata,
                            void *codes) {
    size_t count = 0, key_bytes = column->key_bytes, end = strata.first + strata.count;
    for (size_t offset = strata.first; offset < end; offset += TN_BATCH_ROWS) {
        uint64_t keys[TN_BATCH_ROWS];
        size_t key_count = 0;
        for (size_t i = offset; i < tn_min(end, offset + TN_BATCH_ROWS); i++) {
            size_t row = tn_get_sample_row(column->row_count, sample_size, i);
            if (!column->validity || tn_test_bit(column->validity, row))
                tn_store_code(keys, key_count++, key_bytes, tn_load_key(column, row));
        }
        encode_keys(job->simd, transform, key_bytes, keys, key_count,
                    tn_offset_pointer(codes, count, tn_get_code_bytes(column, transform)));
        count += key_count;
    }
    return count;
}

size_t tn_sample_codes(const tn_job *job, const tn_key_column *column, tn_key_transform transform,
                       size_t sample_size, void *codes) {
    sample_size = tn_min(sample_size, column->row_count);
    return sample_strata(job, column, transform, sample_size, (tn_span){0, sample_size}, codes);
}

constexpr size_t MAX_SAMPLING_TASKS = 32;

typedef struct parallel_sample {
    const tn_key_column *column;
    tn_key_transform transform;
    size_t sample_size, code_bytes;
    void *codes;
    tn_span outputs[MAX_SAMPLING_TASKS]; /* by task: what it wrote to `codes` */
} parallel_sample;

static void run_sampling_task(void *state, tn_worker *worker, size_t task) {
    parallel_sample *self = state;
    size_t first = self->sample_size * task / MAX_SAMPLING_TASKS;
    tn_span strata = {first, self->sample_size * (task + 1) / MAX_SAMPLING_TASKS - first};
    size_t count = sample_strata(worker->job, self->column, self->transform, self->sample_size,
                                 strata, tn_offset_pointer(self->codes, first, self->code_bytes));
    self->outputs[task] = (tn_span){first, count};
}

size_t tn_sample_codes_in_parallel(tn_job *job, const tn_key_column *column,
                                   tn_key_transform transform, size_t sample_size, void *codes) {
    if (job->thread_count <= TN_MAX_SMALL_TEAM_SIZE || column->row_count <= TN_MORSEL_ROWS)
        return tn_sample_codes(job, column, transform, sample_size, codes);
    size_t code_bytes = tn_get_code_bytes(column, transform), count = 0;
    parallel_sample self = {column, transform, tn_min(sample_size, column->row_count), code_bytes,
                            .codes = codes};
    tn_run_tasks(job, TENON_PHASE_PLAN, MAX_SAMPLING_TASKS, run_sampling_task, &self);
    /* Null rows leave gaps between the tasks' outputs. */
    for (size_t task = 0; task < MAX_SAMPLING_TASKS; task++) {
        tn_span output = self.outputs[task];
        memmove(tn_offset_pointer(codes, count, code_bytes),
                tn_offset_pointer(codes, output.first, code_bytes), output.count * code_bytes);
        count += output.count;
    }
    return count;
}
