/* The loop that scatters tuples to partitions through layout/write_combining.h. */

TN_INLINE void flush_buffer(tn_write_combining_buffers *buffers, uint32_t partition, size_t width) {
    size_t first = partition * TN_WRITE_BUFFER_ROWS;
    buffers->next_slots[partition] = (uint32_t)first;
    tn_partition_block *block = &buffers->open_blocks[partition];
    if (block->count == block->capacity && !buffers->replace_block(buffers, partition)) return;
    uint32_t unpacked[2][TN_WRITE_BUFFER_ROWS];
    const void *codes = buffers->words + first, *rows = buffers->rows + first;
    if (width == 4) {
        tn_unpack_tuples(codes, TN_WRITE_BUFFER_ROWS, unpacked[0], unpacked[1]);
        codes = unpacked[0], rows = unpacked[1];
    }
    WITH_ISA(stream_copy)(tn_offset_pointer(block->codes, block->count, width), codes,
                          TN_WRITE_BUFFER_ROWS * width / TN_CACHE_LINE_BYTES);
    WITH_ISA(stream_copy)(block->rows + block->count, rows,
                          TN_WRITE_BUFFER_ROWS * sizeof(uint32_t) / TN_CACHE_LINE_BYTES);
    block->count += TN_WRITE_BUFFER_ROWS;
}

TN_INLINE void append_tuple(tn_write_combining_buffers *buffers,
                            const tn_write_combining_buffers *local, const tn_batch *batch,
                            const uint32_t *partitions, size_t i, size_t width) {
    uint32_t partition = partitions[i], slot = local->next_slots[partition];
    local->words[slot] = tn_load_code(batch->codes, i, 8);
    if (width == 8) local->rows[slot] = batch->rows[i];
    local->next_slots[partition] = ++slot;
    if (TN_UNLIKELY(slot % TN_WRITE_BUFFER_ROWS == 0)) flush_buffer(buffers, partition, width);
}

/* `batch` and `local` are copies, which the compiler can keep in registers. */
TN_INLINE void scatter_loop(tn_write_combining_buffers *buffers, tn_batch batch,
                            const uint32_t *partitions, size_t width) {
    tn_write_combining_buffers local = *buffers;
    uint64_t words[TN_BATCH_ROWS];
    if (width == 4) {
        for (size_t i = 0; i < batch.row_count; i++)
            words[i] = (uint64_t)batch.rows[i] << 32 | tn_load_code(batch.codes, i, 4);
        batch.codes = words;
    }
    size_t i = 0;
    for (; i + 8 <= batch.row_count; i += 8) {
        tn_prefetch_next(&batch, i, width);
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++)
            append_tuple(buffers, &local, &batch, partitions, i + j, width);
    }
    for (; i < batch.row_count; i++) append_tuple(buffers, &local, &batch, partitions, i, width);
}
