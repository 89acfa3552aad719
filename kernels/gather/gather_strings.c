/* Gathers strings with offsets in two passes: the offsets, which give the size, then the data. */
#include "gather/column_reader.h"
#include "gather/gather.h"
#include "gather/write_buffer.h"

/* The prefetch distance within the data buffer when copying runs. */
constexpr size_t RUN_PREFETCH_BYTES = 2 * TN_KIB;

typedef struct string_reader {
    tn_reader rows;
    const int8_t *length_masks;
    const uint32_t *run_starts;
    size_t width, run_count; /* `width` is the size of an input offset */
    bool is_multichunk;
    const char *data_end; /* of the single chunk */
} string_reader;

/* A missing row is empty. */
TN_INLINE tn_string_view get_string(const string_reader *reader, size_t i) {
    const tn_array *array = tn_get_row_array(&reader->rows, i, reader->is_multichunk);
    tn_string_view string =
        tn_get_bytes(array, reader->rows.indices[i], TN_LAYOUT_OFFSETS, reader->width);
    if (reader->length_masks) string.length &= (size_t)(ptrdiff_t)reader->length_masks[i];
    return string;
}

/* The concatenated strings of a run of consecutive rows. */
TN_INLINE tn_string_view get_run(const string_reader *reader, size_t run) {
    const tn_array *array = &reader->rows.single_chunk;
    size_t row = array->offset + reader->rows.indices[reader->run_starts[run]];
    size_t end_row = row + (reader->run_starts[run + 1] - reader->run_starts[run]);
    size_t start = tn_load_code(array->values, row, reader->width);
    size_t end = tn_load_code(array->values, end_row, reader->width);
    return (tn_string_view){array->bytes + start, end - start};
}

/* Returns the total length of the strings. */
TN_INLINE size_t write_offsets(string_reader reader, size_t result_width, tn_write_buffer *buffer) {
    size_t offset = 0, block_rows = TN_WRITE_BUFFER_BYTES / result_width;
    for (size_t first = 0; first < reader.rows.row_count; first += block_rows) {
        size_t row_count = tn_min(block_rows, reader.rows.row_count - first);
#pragma GCC unroll 4
        for (size_t i = 0; i < row_count; i++) {
            tn_prefetch_slot(&reader.rows, first + i, reader.width, reader.is_multichunk);
            tn_store_code(buffer->bytes, i, result_width, offset);
            offset += get_string(&reader, first + i).length;
        }
        if (row_count == block_rows) tn_flush_lines(buffer, TN_WRITE_BUFFER_BYTES);
    }
    tn_store_code(buffer->bytes, reader.rows.row_count % block_rows, result_width, offset);
    tn_end_writing(buffer, (reader.rows.row_count % block_rows + 1) * result_width);
    return offset;
}

TN_INLINE void copy_strings(string_reader reader, size_t copy_bytes, tn_write_buffer *buffer) {
    size_t size = 0;
    for (size_t i = 0; i < reader.rows.row_count; i++) {
        tn_prefetch_slot(&reader.rows, i, reader.width, reader.is_multichunk);
        if (i < reader.rows.prefetch_end)
            __builtin_prefetch(get_string(&reader, i + TN_GATHER_PREFETCH_ROWS / 2).bytes);
        const char *end = reader.data_end;
        if (reader.is_multichunk)
            end = tn_get_data_end(tn_get_row_array(&reader.rows, i, true), reader.width);
        size = tn_write_short_bytes(buffer, size, get_string(&reader, i), end, copy_bytes);
    }
    tn_end_writing(buffer, size);
}

TN_INLINE void copy_runs(string_reader reader, tn_write_buffer *buffer) {
    size_t size = 0;
    for (size_t i = 0; i < reader.run_count; i++) {
        tn_string_view run = get_run(&reader, i);
        if ((size_t)(reader.data_end - run.bytes) > RUN_PREFETCH_BYTES)
            __builtin_prefetch(run.bytes + RUN_PREFETCH_BYTES);
        size = tn_write_short_bytes(buffer, size, run, reader.data_end, TN_MAX_COPY_BYTES);
    }
    tn_end_writing(buffer, size);
}

/* Uses the smallest fixed-size copy that covers 1.5 times the mean string length. */
TN_INLINE bool write_strings(tn_builder *builder, string_reader reader, size_t result_width,
                             struct ArrowArray *out) {
    tn_write_buffer buffer;
    size_t row_count = reader.rows.row_count;
    if (!tn_begin_writing(&buffer, builder, (row_count + 1) * result_width)) return false;
    size_t data_bytes = write_offsets(reader, result_width, &buffer);
    if (!tn_begin_string_data(&buffer, data_bytes, result_width, out)) return false;
    if (reader.run_starts)
        copy_runs(reader, &buffer);
    else if (data_bytes + data_bytes / 2 <= 16 * row_count)
        copy_strings(reader, 16, &buffer);
    else if (data_bytes + data_bytes / 2 <= TN_CACHE_LINE_BYTES * row_count)
        copy_strings(reader, TN_CACHE_LINE_BYTES, &buffer);
    else
        copy_strings(reader, TN_MAX_COPY_BYTES, &buffer);
    return true;
}

/* The identical calls are deliberate: each is inlined with different fields known to be zero. */
TN_INLINE bool dispatch_write_strings(tn_builder *builder, const tn_source *source,
                                      const tn_row_locations *locations, size_t width,
                                      size_t result_width, struct ArrowArray *out) {
    string_reader reader = {tn_make_reader(source->column.chunks, locations),
                            locations->length_masks, .width = width,
                            .is_multichunk = locations->chunks != nullptr};
    if (reader.is_multichunk) return write_strings(builder, reader, result_width, out);
    reader.data_end = tn_get_data_end(&reader.rows.chunks[locations->chunk], width);
    if (reader.rows.prefetch_end) return write_strings(builder, reader, result_width, out);
    if (reader.length_masks) return write_strings(builder, reader, result_width, out);
    reader.run_starts = locations->run_starts;
    reader.run_count = locations->run_count;
    return write_strings(builder, reader, result_width, out);
}

bool tn_gather_strings(tn_builder *builder, const tn_source *source,
                       const tn_row_locations *locations, struct ArrowArray *out) {
    if (source->column.type.byte_width == 8)
        return dispatch_write_strings(builder, source, locations, 8, 8, out);
    return source->result_width == 8
               ? dispatch_write_strings(builder, source, locations, 4, 8, out)
               : dispatch_write_strings(builder, source, locations, 4, 4, out);
}

size_t tn_count_fitting_rows(const tn_source *source, const tn_row_locations *locations) {
    size_t row_count = locations->row_count;
    if (!tn_has_offsets(source->column.type) || source->result_width != 4) return row_count;
    if (locations->missing_count == row_count) return row_count;
    for (size_t i = 0, data_bytes = 0; i < row_count; i++) {
        if (locations->validity && !tn_test_bit(locations->validity, i)) continue;
        const tn_array *array = &source->column.chunks[tn_get_row_chunk(locations, i)];
        size_t index = tn_get_row_index(locations, i);
        data_bytes += tn_get_bytes(array, index, TN_LAYOUT_OFFSETS, 4).length;
        /* A single row that overflows is malformed, which tn_gather() then reports. */
        if (data_bytes > INT32_MAX) return tn_max(i, 1);
    }
    return row_count;
}
