#include "gather/write_buffer.h"

#include "simd/simd.h"

bool tn_begin_writing(tn_write_buffer *buffer, tn_builder *builder, size_t bytes) {
    buffer->builder = builder;
    buffer->destination = buffer->next = tn_builder_allocate(builder, bytes);
    return buffer->destination != nullptr;
}

static void copy_lines(tn_write_buffer *buffer, size_t line_count) {
    if (buffer->builder->uses_streaming_stores)
        buffer->builder->job->simd->stream_copy(buffer->next, buffer->bytes, line_count);
    else
        memcpy(buffer->next, buffer->bytes, line_count * TN_CACHE_LINE_BYTES);
    buffer->next += line_count * TN_CACHE_LINE_BYTES;
}

size_t tn_flush_lines(tn_write_buffer *buffer, size_t size) {
    size_t remainder = size % TN_CACHE_LINE_BYTES;
    copy_lines(buffer, size / TN_CACHE_LINE_BYTES);
    if (remainder) memmove(buffer->bytes, buffer->bytes + size - remainder, TN_CACHE_LINE_BYTES);
    return remainder;
}

size_t tn_write_bytes(tn_write_buffer *buffer, size_t size, tn_string_view string) {
    while (size + string.length > TN_WRITE_BUFFER_BYTES) {
        size_t free_bytes = TN_WRITE_BUFFER_BYTES - tn_min(size, TN_WRITE_BUFFER_BYTES);
        memcpy(buffer->bytes + size, string.bytes, free_bytes);
        size = tn_flush_lines(buffer, size + free_bytes);
        string = (tn_string_view){string.bytes + free_bytes, string.length - free_bytes};
    }
    memcpy(buffer->bytes + size, string.bytes, string.length);
    return size + string.length;
}

void *tn_end_writing(tn_write_buffer *buffer, size_t size) {
    size_t line_count = tn_ceil_divide(size, TN_CACHE_LINE_BYTES);
    memset(buffer->bytes + size, 0, line_count * TN_CACHE_LINE_BYTES - size);
    copy_lines(buffer, line_count);
    tn_count_written_bytes((size_t)(buffer->next - buffer->destination));
    return buffer->destination;
}

bool tn_begin_string_data(tn_write_buffer *buffer, size_t data_bytes, size_t offset_bytes,
                          struct ArrowArray *out) {
    out->buffers[1] = buffer->destination;
    if (offset_bytes == 4 && data_bytes > INT32_MAX) return false;
    if (!tn_begin_writing(buffer, buffer->builder, data_bytes)) return false;
    out->buffers[2] = buffer->destination;
    return true;
}
