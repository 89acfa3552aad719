/* Loads Arrow columns into vectors. The inner loops are specialized for each access pattern. */
#include "arrow/validate_data.h"
#include "expression/logical_types.h"
#include "expression/vector.h"

typedef enum access_pattern {
    CONTIGUOUS, /* consecutive elements of arrays[0], from indices[0] */
    INDEXED,    /* any elements of arrays[0] */
    SCATTERED,  /* each lane has its own array */
} access_pattern;

/* The array and the element index of each lane. */
typedef struct lane_map {
    const tn_array *arrays[TN_BATCH_ROWS];
    size_t indices[TN_BATCH_ROWS];
    size_t count;
} lane_map;

/* Null lanes read this array, because their dictionary indices and views are undefined. */
static const uint64_t zeros[4];
static const tn_array null_array = {.values = zeros, .bytes = ""};

static void locate_rows(const tenon_table *table, const tn_column *column, tn_rows rows,
                        lane_map *out) {
    for (size_t i = 0; i < out->count; i++) {
        size_t row = rows.indices ? rows.indices[i] : rows.first + i;
        size_t chunk = table->chunk_count > 1 ? tn_find_chunk(table, row) : 0;
        out->arrays[i] = &column->chunks[chunk];
        out->indices[i] = row - table->chunk_starts[chunk];
    }
}

static void redirect_null_lanes(lane_map *lanes, tn_vector *out) {
    for (size_t i = 0; i < lanes->count; i++) {
        if (tn_is_valid(lanes->arrays[i], lanes->indices[i])) continue;
        tn_set_null(out, i);
        lanes->arrays[i] = &null_array;
        lanes->indices[i] = 0;
    }
}

static void resolve_dictionaries(tn_job *job, const tn_column *column, lane_map *lanes) {
    for (size_t i = 0; i < lanes->count; i++) {
        const tn_array *array = lanes->arrays[i];
        if (array == &null_array) continue;
        size_t index = tn_load_dictionary_index(array, lanes->indices[i], column->type.index_bytes);
        bool is_invalid = index >= array->dictionary->length;
        if (TN_UNLIKELY(is_invalid)) tn_fail_dictionary_index(job, column->name);
        lanes->arrays[i] = is_invalid ? &null_array : array->dictionary;
        lanes->indices[i] = is_invalid ? 0 : index;
    }
}

TN_INLINE tn_string_view get_lane_bytes(const lane_map *lanes, size_t i, access_pattern pattern,
                                        tn_layout layout, size_t width) {
    size_t index = pattern == CONTIGUOUS ? lanes->indices[0] + i : lanes->indices[i];
    return tn_get_bytes(lanes->arrays[pattern == SCATTERED ? i : 0], index, layout, width);
}

/* Loads the low `size` bytes of each value, and extends them to 64 bits. */
TN_INLINE void load_integers_as(const lane_map *lanes, access_pattern pattern, size_t width,
                                size_t size, bool is_signed, int64_t *restrict out) {
    for (size_t i = 0; i < lanes->count; i++) {
        union {
            uint64_t u64;
            int32_t i32;
            int16_t i16;
            int8_t i8;
        } value = {};
        memcpy(&value, get_lane_bytes(lanes, i, pattern, TN_LAYOUT_FIXED, width).bytes, size);
        out[i] = !is_signed || size == 8 ? (int64_t)value.u64
                 : size == 4             ? value.i32
                 : size == 2             ? value.i16
                                         : value.i8;
    }
}

TN_INLINE void load_integers(const lane_map *lanes, access_pattern pattern, size_t width,
                             bool is_signed, int64_t *out) {
    switch (width) {
    case 1: load_integers_as(lanes, pattern, 1, 1, is_signed, out); break;
    case 2: load_integers_as(lanes, pattern, 2, 2, is_signed, out); break;
    case 4: load_integers_as(lanes, pattern, 4, 4, is_signed, out); break;
    case 8: load_integers_as(lanes, pattern, 8, 8, is_signed, out); break;
    default: load_integers_as(lanes, pattern, width, 8, is_signed, out);
    }
}

/* Loads uint64 values and decimals. A decimal256 that does not fit in 128 bits overflows. */
static void load_int128s(const lane_map *lanes, access_pattern pattern, size_t width,
                         tn_vector *out) {
    for (size_t i = 0; i < lanes->count; i++) {
        const char *bytes = get_lane_bytes(lanes, i, pattern, TN_LAYOUT_FIXED, width).bytes;
        tn_int128 halves[2] = {};
        memcpy(halves, bytes, width);
        out->int128s[i] = halves[0];
        if (width == 32 && halves[1] != -(halves[0] < 0)) tn_set_overflowed(out, i);
    }
}

/* Converts lanes that hold the bits of float16 or float32 values to float64. */
TN_INLINE void widen_floats(tn_vector *vector, size_t row_count, size_t width) {
    for (size_t i = 0; i < row_count; i++)
        vector->float64s[i] = tn_decode_float((uint64_t)vector->int64s[i], width);
}

/* Null lanes are loaded as false. */
TN_INLINE void load_booleans(const lane_map *lanes, access_pattern pattern, tn_vector *out) {
    for (size_t lane = 0; lane < lanes->count; lane += 64) {
        size_t end = tn_min(lane + 64, lanes->count);
        uint64_t word = 0;
        if (pattern == CONTIGUOUS)
            word = tn_load_bits(lanes->arrays[0]->values,
                                lanes->arrays[0]->offset + lanes->indices[0] + lane, end - lane);
        for (size_t i = end; pattern != CONTIGUOUS && i-- > lane;) {
            const tn_array *array = lanes->arrays[pattern == SCATTERED ? i : 0];
            word += word + tn_test_bit(array->values, array->offset + lanes->indices[i]);
        }
        out->booleans.words[lane / 64] = word & out->valid.words[lane / 64];
    }
}

/* In arrow.bool8, every byte but 0 is true. */
static void load_byte_booleans(const lane_map *lanes, access_pattern pattern, tn_vector *out) {
    out->booleans = (tn_mask){};
    for (size_t i = 0; i < lanes->count; i++)
        if (tn_test_bit(&out->valid, i) &&
            *get_lane_bytes(lanes, i, pattern, TN_LAYOUT_FIXED, 1).bytes)
            tn_set_bit(out->booleans.words, i);
}

TN_INLINE void load_strings_as(const lane_map *lanes, access_pattern pattern, tn_layout layout,
                               size_t width, tn_string_view *restrict out) {
    for (size_t i = 0; i < lanes->count; i++)
        out[i] = get_lane_bytes(lanes, i, pattern, layout, width);
}

TN_INLINE void load_strings(const lane_map *lanes, access_pattern pattern, const tn_type *type,
                            tn_string_view *out) {
    if (type->layout == TN_LAYOUT_VIEWS)
        load_strings_as(lanes, pattern, TN_LAYOUT_VIEWS, TN_VIEW_BYTES, out);
    else if (type->layout == TN_LAYOUT_FIXED)
        load_strings_as(lanes, pattern, TN_LAYOUT_FIXED, type->byte_width, out);
    else if (type->byte_width == 4)
        load_strings_as(lanes, pattern, TN_LAYOUT_OFFSETS, 4, out);
    else
        load_strings_as(lanes, pattern, TN_LAYOUT_OFFSETS, 8, out);
}

TN_INLINE void load_values(const lane_map *lanes, access_pattern pattern, const tn_type *type,
                           tn_physical_type target, tn_vector *out) {
    if (target == TN_BOOLEAN && type->layout == TN_LAYOUT_FIXED)
        load_byte_booleans(lanes, pattern, out);
    else if (target == TN_BOOLEAN)
        load_booleans(lanes, pattern, out);
    else if (target == TN_STRING)
        load_strings(lanes, pattern, type, out->strings);
    else if (target == TN_INT128)
        load_int128s(lanes, pattern, type->byte_width, out);
    else if (type->kind == TN_KIND_UNSIGNED || target == TN_FLOAT64)
        load_integers(lanes, pattern, type->byte_width, false, out->int64s);
    else
        load_integers(lanes, pattern, type->byte_width, true, out->int64s);
    if (target == TN_FLOAT64 && type->byte_width == 4) widen_floats(out, lanes->count, 4);
    if (target == TN_FLOAT64 && type->byte_width == 2) widen_floats(out, lanes->count, 2);
}

/* Whether the values can be read without a dictionary lookup, even in null lanes. */
static bool is_directly_readable(const tn_column *column, const tn_array *array) {
    return !column->type.index_bytes &&
           !(array->validity && column->type.layout == TN_LAYOUT_VIEWS);
}

/* A batch spans about one page, and hardware prefetchers stop at page boundaries. */
static void prefetch_values(const tn_array *array, tn_span next, size_t width) {
    const char *values = tn_offset_pointer(array->values, array->offset + next.first, width);
    for (size_t offset = 0; offset < next.count * width; offset += TN_CACHE_LINE_BYTES)
        __builtin_prefetch(values + offset, 0, 2);
}

/* The fast path for scans: consecutive rows of one chunk. Returns false if it does not apply. */
static bool load_contiguous(const tenon_table *table, const tn_column *column,
                            tn_physical_type target, size_t first, lane_map *lanes,
                            tn_vector *out) {
    size_t chunk = tn_find_chunk(table, first);
    const tn_array *array = lanes->arrays[0] = &column->chunks[chunk];
    if (!is_directly_readable(column, array) ||
        first + lanes->count > table->chunk_starts[chunk + 1])
        return false;
    lanes->indices[0] = first - table->chunk_starts[chunk];
    for (size_t lane = 0; array->validity && lane < lanes->count; lane += 64) {
        out->valid.words[lane / 64] =
            tn_load_bits(array->validity, array->offset + lanes->indices[0] + lane,
                         tn_min(64, lanes->count - lane));
        out->all_valid = false;
    }
    load_values(lanes, CONTIGUOUS, &column->type, target, out);
    if (first + 2 * lanes->count <= table->chunk_starts[chunk + 1])
        prefetch_values(array, (tn_span){lanes->indices[0] + lanes->count, lanes->count},
                        column->type.byte_width);
    return true;
}

/* The fast path for candidate pairs: any rows of one chunk. Returns false if it does not apply. */
static bool load_indexed(const tenon_table *table, const tn_column *column, tn_physical_type target,
                         const uint32_t *rows, lane_map *lanes, tn_vector *out) {
    size_t chunk = tn_find_chunk(table, rows[0]), count = lanes->count;
    const tn_array *array = lanes->arrays[0] = &column->chunks[chunk];
    uint32_t start = (uint32_t)table->chunk_starts[chunk];
    uint32_t length = (uint32_t)table->chunk_starts[chunk + 1] - start, is_outside = 0;
    for (size_t i = 0; table->chunk_count > 1 && i < count; i++)
        is_outside |= rows[i] - start >= length;
    if (is_outside || !is_directly_readable(column, array)) return false;
    size_t width = column->type.byte_width;
    const void *values = tn_offset_pointer(array->values, array->offset, width);
    for (size_t i = 0; i < count; i++) {
        lanes->indices[i] = rows[i] - start;
        __builtin_prefetch(tn_offset_pointer(values, rows[i] - start, width));
    }
    for (size_t lane = 0; array->validity && lane < count; lane += 64) {
        uint64_t word = 0;
        for (size_t i = tn_min(lane + 64, count); i-- > lane;)
            word += word + tn_test_bit(array->validity, array->offset + lanes->indices[i]);
        out->valid.words[lane / 64] = word;
        out->all_valid = false;
    }
    load_values(lanes, INDEXED, &column->type, target, out);
    return true;
}

static void load_uuids(tn_job *job, const tn_column *column, const lane_map *lanes,
                       tn_vector *out) {
    for (size_t i = 0; i < lanes->count; i++) {
        out->int128s[i] = 0;
        if (lanes->arrays[i] == &null_array) continue;
        tn_string_view value =
            get_lane_bytes(lanes, i, SCATTERED, column->type.layout, column->type.byte_width);
        if (column->type.kind == TN_KIND_BINARY && value.length == sizeof(tn_int128))
            out->int128s[i] = tn_decode_uuid(value.bytes);
        else if (!tn_parse_uuid(value, &out->int128s[i]))
            tn_fail(job, TENON_ERROR_INVALID,
                    "column `%.200s` is compared with a UUID, but has a value that is not one; "
                    "replace such values with null, or cast the UUID column to a string",
                    column->name);
    }
}

/* Counts the values, offsets or dictionary indices, but not the data that they refer to. */
static void count_column_traffic(const tenon_table *table, const tn_column *column, tn_rows rows,
                                 size_t count) {
    size_t bytes = tn_get_element_bytes(column->type);
    if (rows.indices)
        tn_count_indexed_accesses(rows.indices, count, 8 * bytes, table->row_count, TN_SHARED);
    else
        tn_count_read_bytes(count * bytes);
}

void tn_load_column(tn_job *job, const tenon_table *table, const tn_node *node, tn_rows rows,
                    size_t count, tn_vector *out) {
    const tn_column *column = &table->columns[node->column.index];
    lane_map lanes;
    lanes.count = count;
    tn_set_all_valid(out);
    if (count == 0) return;
    count_column_traffic(table, column, rows, count);
    tn_physical_type target = node->type.physical_type;
    if (node->decoding == TN_DECODE_VALUE &&
        (rows.indices ? load_indexed(table, column, target, rows.indices, &lanes, out)
                      : load_contiguous(table, column, target, rows.first, &lanes, out)))
        return;
    locate_rows(table, column, rows, &lanes);
    if (column->may_be_null) redirect_null_lanes(&lanes, out);
    if (column->type.index_bytes) resolve_dictionaries(job, column, &lanes);
    if (column->type.index_bytes && column->may_be_null) redirect_null_lanes(&lanes, out);
    switch (node->decoding) {
    case TN_DECODE_UUID: load_uuids(job, column, &lanes, out); break;
    case TN_DECODE_RANK:
        for (size_t i = 0; i < count; i++) out->int64s[i] = (int64_t)lanes.indices[i];
        break;
    default: load_values(&lanes, SCATTERED, &column->type, target, out);
    }
    /* A null fixed-size binary value could extend past `zeros`. */
    for (size_t i = 0; target == TN_STRING && !out->all_valid && i < count; i++)
        if (lanes.arrays[i] == &null_array) out->strings[i].length = 0;
}

void tn_clear_null_rows(const tenon_table *table, const tn_node *node, tn_span rows,
                        tn_mask *lanes) {
    const tn_array *chunks = table->columns[node->column.index].chunks;
    for (size_t chunk = tn_find_chunk(table, rows.first), lane = 0; lane < rows.count;) {
        size_t row = rows.first + lane;
        chunk += row == table->chunk_starts[chunk + 1];
        size_t step = tn_min(64 - lane % 64, table->chunk_starts[chunk + 1] - row);
        const tn_array *array = &chunks[chunk];
        if (array->validity) {
            uint64_t valid = tn_load_bits(array->validity,
                                          array->offset + row - table->chunk_starts[chunk], step);
            lanes->words[lane / 64] &= ~((valid ^ tn_make_low_mask(step)) << lane % 64);
        }
        lane += step;
    }
}
