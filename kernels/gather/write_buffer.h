/* Software write-combining: fills a result buffer through a small buffer in L1. Large results are
 * flushed with streaming stores, which neither read the destination nor evict the inputs.
 *
 * The caller tracks `size`, the number of buffered bytes, so that it stays in a register. */
#pragma once

#include "arrow/result_stream.h"

constexpr size_t TN_WRITE_BUFFER_BYTES = 2 * TN_KIB;
constexpr size_t TN_MAX_COPY_BYTES = 2 * TN_CACHE_LINE_BYTES;

typedef struct tn_write_buffer {
    alignas(TN_CACHE_LINE_BYTES) char bytes[TN_WRITE_BUFFER_BYTES + TN_MAX_COPY_BYTES];
    tn_builder *builder;
    char *destination, *next;
} tn_write_buffer;

/* Allocates a destination of `bytes` from `builder`. */
bool tn_begin_writing(tn_write_buffer *buffer, tn_builder *builder, size_t bytes);

/* Flushes the whole cache lines. Returns the new size. */
size_t tn_flush_lines(tn_write_buffer *buffer, size_t size);

/* Returns the new size, which is at most TN_WRITE_BUFFER_BYTES. */
size_t tn_write_bytes(tn_write_buffer *buffer, size_t size, tn_string_view string);

/* tn_write_bytes(), but a string of up to `copy_bytes` takes one fixed-size copy if that does not
 * read past `end`. The new size may exceed TN_WRITE_BUFFER_BYTES by `copy_bytes`. */
TN_INLINE size_t tn_write_short_bytes(tn_write_buffer *buffer, size_t size, tn_string_view string,
                                      const char *end, size_t copy_bytes) {
    if (TN_UNLIKELY(string.length > copy_bytes || (size_t)(end - string.bytes) < copy_bytes ||
                    size >= TN_WRITE_BUFFER_BYTES))
        return tn_write_bytes(buffer, size, string);
    memcpy(buffer->bytes + size, string.bytes, copy_bytes);
    return size + string.length;
}

/* Flushes the rest, padded with zeros. Returns the destination. */
void *tn_end_writing(tn_write_buffer *buffer, size_t size);

/* Attaches the offsets just written to `out`, and begins its data buffer of `data_bytes`. Also
 * returns false, without failing the job, if that would overflow 32-bit offsets. */
bool tn_begin_string_data(tn_write_buffer *buffer, size_t data_bytes, size_t offset_bytes,
                          struct ArrowArray *out);
