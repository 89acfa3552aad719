/* Gathers validity bitmaps and fixed-width values, and dispatches the other layouts. */
#include "gather/gather.h"

#include "gather/column_reader.h"
#include "gather/write_buffer.h"
#include "simd/simd.h"

TN_INLINE void copy_slots(tn_reader reader, size_t width, bool is_multichunk,
                          tn_write_buffer *buffer) {
    size_t block_rows = TN_WRITE_BUFFER_BYTES / width;
    for (size_t first = 0; first < reader.row_count; first += block_rows) {
        size_t row_count = tn_min(block_rows, reader.row_count - first);
        if (first < reader.prefetch_end) {
            for (size_t i = 0; i < row_count; i++) {
                tn_prefetch_slot(&reader, first + i, width, is_multichunk);
                memcpy(buffer->bytes + i * width,
                       tn_get_slot(&reader, first + i, width, is_multichunk), width);
            }
        } else {
#pragma GCC unroll 8
            for (size_t i = 0; i < row_count; i++)
                memcpy(buffer->bytes + i * width,
                       tn_get_slot(&reader, first + i, width, is_multichunk), width);
        }
        if (row_count == block_rows) tn_flush_lines(buffer, TN_WRITE_BUFFER_BYTES);
    }
}

/* Specialises the loop for each common width. Returns the number of bytes still buffered. */
TN_INLINE size_t dispatch_copy_slots(tn_reader reader, size_t width, bool is_multichunk,
                                     tn_write_buffer *buffer) {
    size_t size = reader.row_count * width % TN_WRITE_BUFFER_BYTES;
    switch (width) {
    case 1: copy_slots(reader, 1, is_multichunk, buffer); break;
    case 2: copy_slots(reader, 2, is_multichunk, buffer); break;
    case 4: copy_slots(reader, 4, is_multichunk, buffer); break;
    case 8: copy_slots(reader, 8, is_multichunk, buffer); break;
    case 16: copy_slots(reader, 16, is_multichunk, buffer); break;
    default:
        size = 0;
        for (size_t i = 0; i < reader.row_count; i++) {
            tn_prefetch_slot(&reader, i, width, is_multichunk);
            tn_string_view slot = {tn_get_slot(&reader, i, width, is_multichunk), width};
            size = tn_write_bytes(buffer, size, slot);
        }
    }
    return size;
}

/* Writes leading rows, in whole cache lines, past the write buffer. Returns their number. If
 * there is any and `width` is 4, sets `*max_value` to the largest value of all rows. */
static size_t stream_slots(tn_write_buffer *buffer, const tn_reader *reader,
                           const tn_row_locations *locations, size_t width, uint32_t *max_value) {
    const tn_builder *builder = buffer->builder;
    if (!builder->uses_streaming_stores || locations->chunks || locations->is_scattered ||
        (width != 4 && width != 8))
        return 0;
    size_t row_count = reader->row_count, line_rows = TN_CACHE_LINE_BYTES / width;
    size_t window_rows = TN_GATHER_WINDOW_BYTES / width,
           end = locations->base + reader->single_chunk.length;
    while (locations->is_dense && row_count && reader->indices[row_count - 1] + window_rows > end)
        row_count--;
    size_t line_count = row_count / line_rows;
    const char *values = reader->single_chunk.values;
    *max_value =
        tn_get_loops(builder->job->simd, width)
            ->stream_gather(values + (ptrdiff_t)reader->single_chunk.offset * (ptrdiff_t)width,
                            reader->indices, line_count, locations->is_dense, buffer->next);
    buffer->next += line_count * TN_CACHE_LINE_BYTES;
    for (size_t i = line_count * line_rows; width == 4 && i < reader->row_count; i++)
        *max_value = tn_max(*max_value, tn_load_code(tn_get_slot(reader, i, 4, false), 0, 4));
    return line_count * line_rows;
}

static void *gather_slots(tn_builder *builder, tn_reader reader, const tn_row_locations *locations,
                          size_t width, uint32_t *max_value) {
    tn_write_buffer buffer;
    if (!tn_begin_writing(&buffer, builder, reader.row_count * width)) return nullptr;
    size_t streamed_count = stream_slots(&buffer, &reader, locations, width, max_value);
    reader.indices += streamed_count;
    reader.row_count -= streamed_count;
    size_t size = reader.chunk_indices ? dispatch_copy_slots(reader, width, true, &buffer)
                                       : dispatch_copy_slots(reader, width, false, &buffer);
    return tn_end_writing(&buffer, size);
}

TN_INLINE void copy_bits(tn_reader reader, bool is_validity, bool is_multichunk, uint64_t *words) {
    for (size_t first = 0; first < reader.row_count; first += 64) {
        uint8_t flags[64] = {};
#pragma GCC unroll 4
        for (size_t i = 0; i < tn_min(64, reader.row_count - first); i++) {
            const tn_array *array = tn_get_row_array(&reader, first + i, is_multichunk);
            const void *bits = is_validity ? array->validity : array->values;
            flags[i] = (is_multichunk && !bits) ||
                       tn_test_bit(bits, array->offset + reader.indices[first + i]);
        }
        words[first / 64] = tn_pack_flags(flags);
    }
}

static uint64_t *gather_bits(tn_builder *builder, tn_reader reader, bool is_validity) {
    uint64_t *words = tn_allocate_bitmap(builder, reader.row_count);
    if (!words) return nullptr;
    if (reader.chunk_indices)
        copy_bits(reader, is_validity, true, words);
    else
        copy_bits(reader, is_validity, false, words);
    return words;
}

static bool gather_validity(tn_builder *builder, const tn_source *source,
                            const tn_row_locations *locations, struct ArrowArray *out) {
    tn_reader reader = tn_make_reader(source->column.chunks, locations);
    if (locations->chunks ? !source->column.may_be_null : !reader.single_chunk.validity) {
        out->buffers[0] = locations->validity;
        out->null_count = (int64_t)locations->missing_count;
        return true;
    }
    uint64_t *words = gather_bits(builder, reader, true);
    if (!words) return false;
    for (size_t i = 0; locations->validity && i < tn_count_words(reader.row_count); i++)
        words[i] &= locations->validity[i];
    tn_set_validity(out, words);
    return true;
}

/* Counts the values, offsets or dictionary indices, but not the data that they refer to. */
static void count_source_traffic(const tn_source *source, const tn_row_locations *locations) {
    const tn_array *chunks = source->column.chunks;
    size_t length = locations->chunks ? 0 : chunks[locations->chunk].length;
    for (size_t i = 0; locations->chunks && i < source->chunk_count; i++)
        length += chunks[i].length;
    tn_count_indexed_accesses(locations->indices, locations->row_count,
                              8 * tn_get_element_bytes(source->column.type), length, TN_SHARED);
}

/* Indices are copied before they are validated, so their maximum often saves a pass over them. */
static bool validate_indices(tn_job *job, tn_source *source, const tn_row_locations *locations,
                             uint32_t max_index) {
    bool is_bounded = source->column.type.index_bytes == 4 && max_index <= INT32_MAX &&
                      max_index < source->column.chunks[locations->chunk].dictionary->length;
    return is_bounded || tn_validate_locations(job, source, locations);
}

static bool gather_values(tn_builder *builder, tn_source *source, const tn_row_locations *locations,
                          void *slots, struct ArrowArray *out) {
    tn_type type = source->column.type;
    if (!slots) count_source_traffic(source, locations);
    if (tn_has_offsets(type))
        return slots ? tn_unpack_strings(builder, slots, source->result_width, out)
                     : tn_gather_strings(builder, source, locations, out);
    tn_reader reader = tn_make_reader(source->column.chunks, locations);
    size_t width = tn_get_slot_bytes(type);
    uint32_t max_value = UINT32_MAX;
    if (!slots)
        slots = width ? gather_slots(builder, reader, locations, width, &max_value)
                      : gather_bits(builder, reader, false);
    if (!slots) return false;
    out->buffers[1] = slots;
    if (type.index_bytes)
        return validate_indices(builder->job, source, locations, max_value) &&
               tn_attach_dictionary(builder, source, locations, out);
    if (type.layout != TN_LAYOUT_VIEWS) return true;
    return tn_attach_view_buffers(builder, source, locations, out);
}

bool tn_prepare_source(tn_builder *builder, tn_source *source, tn_result_rows result_rows) {
    const tn_column *column = &source->column;
    source->result_schema = column->schema;
    source->result_width = tn_get_element_bytes(column->type);
    if (source->chunk_count == 0) return true;
    if (column->type.index_bytes) return tn_plan_dictionaries(builder, source, result_rows);
    return column->type.layout != TN_LAYOUT_VIEWS || tn_concatenate_view_buffers(builder, source);
}

bool tn_gather(tn_builder *builder, tn_source *source, const tn_row_locations *locations,
               void *slots, struct ArrowArray *out) {
    tn_type type = source->column.type;
    tn_layout layout = tn_get_chunk_layout(type);
    size_t row_count = locations->row_count;
    bool is_zero_copy = locations->is_consecutive && !source->transpose_maps &&
                        tn_may_share_input(builder, source, row_count);
    if (is_zero_copy || type.index_bytes) tn_mark_input_shared(builder, TN_BOTH_INPUTS);
    if (locations->missing_count == row_count || layout == TN_LAYOUT_NONE) {
        if (type.index_bytes) type.index_bytes = source->result_width;
        return tn_init_null_array(builder, type, source->dictionary, row_count, out);
    }
    if (is_zero_copy) {
        tn_array chunk = source->column.chunks[locations->chunk];
        if (source->dictionary) chunk.dictionary = source->dictionary;
        return tn_share_array(builder, &chunk, (tn_span){tn_get_row_index(locations, 0), row_count},
                              out);
    }
    return (type.index_bytes || tn_validate_locations(builder->job, source, locations)) &&
           tn_init_array(builder, row_count, tn_count_buffers(type), out) &&
           gather_validity(builder, source, locations, out) &&
           gather_values(builder, source, locations, slots, out);
}
