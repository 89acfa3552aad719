/* An imported table: the caller's Arrow buffers, with types decoded and nested offsets summed.
 * Buffers may be unaligned. */
#pragma once

#include "runtime/bits.h"
#include "runtime/job.h"

typedef enum tn_type_kind {
    TN_KIND_UNSUPPORTED, /* its arrays are never read */
    TN_KIND_NULL,
    TN_KIND_BOOLEAN,
    TN_KIND_SIGNED,
    TN_KIND_UNSIGNED,
    TN_KIND_FLOAT,
    TN_KIND_DECIMAL,
    TN_KIND_DATE,
    TN_KIND_TIMESTAMP,
    TN_KIND_TIME,
    TN_KIND_DURATION,
    TN_KIND_STRING,
    TN_KIND_BINARY,
} tn_type_kind;

typedef enum tn_layout {
    TN_LAYOUT_NONE,
    TN_LAYOUT_BITS,
    TN_LAYOUT_FIXED,   /* `byte_width` bytes per value */
    TN_LAYOUT_OFFSETS, /* offsets of `byte_width` bytes into a data buffer */
    TN_LAYOUT_VIEWS,   /* one tn_arrow_view per value */
} tn_layout;

constexpr int64_t TN_NANOSECONDS_PER_SECOND = 1000000000;
constexpr int64_t TN_NANOSECONDS_PER_DAY = 86400 * TN_NANOSECONDS_PER_SECOND;

/* Arrow's variable-size binary view. A short value is stored inline, starting at `prefix`. */
typedef struct tn_arrow_view {
    uint32_t length, prefix, buffer_index, offset;
} tn_arrow_view;

constexpr size_t TN_VIEW_BYTES = sizeof(tn_arrow_view);
constexpr uint32_t TN_VIEW_INLINE_BYTES = 12;

/* For a dictionary column, all fields but `index_bytes` describe the dictionary's values. */
typedef struct tn_type {
    tn_type_kind kind;
    tn_layout layout;
    size_t byte_width;
    int precision, scale;     /* of a decimal */
    int64_t unit_nanoseconds; /* of a date, timestamp, time or duration */
    size_t index_bytes;       /* per dictionary index; 0 without a dictionary */
} tn_type;

/* A chunk of a column, or a dictionary. Element i is at `offset + i` in `validity` and `values`. */
typedef struct tn_array {
    const void *validity; /* NULL if there are no nulls, and for TN_KIND_NULL */
    const void *values;   /* bits, values, offsets, views or dictionary indices */
    union {
        const char *bytes;          /* the data buffer of offsets; never NULL */
        const void *const *buffers; /* the data buffers of views, then the array of their sizes */
    };
    size_t offset, length;
    const struct tn_array *dictionary; /* adjacent chunks that share one have equal pointers */
    const struct ArrowArray *source;
} tn_array;

/* A property of a column's dictionaries. Testing one reads every entry, so the result is cached. */
typedef enum tn_dictionary_property {
    TN_DICTIONARIES_VALID,  /* they have passed tn_validate_values() */
    TN_DICTIONARIES_NESTED, /* each is a prefix of the longest */
    TN_DICTIONARIES_SORTED,
    TN_DICTIONARY_PROPERTY_COUNT,
} tn_dictionary_property;

typedef enum tn_cached_result { TN_NOT_CACHED, TN_CACHED_FALSE, TN_CACHED_TRUE } tn_cached_result;

/* The only mutable part of a table. Threads that race to fill an entry store equal values. */
typedef struct tn_dictionary_cache {
    const tn_array *chunks; /* a copy of the column with other chunks must not use the cache */
    size_t chunk_count;
    _Atomic(tn_cached_result) results[TN_DICTIONARY_PROPERTY_COUNT];
} tn_dictionary_cache;

typedef struct tn_column_owner tn_column_owner;

typedef struct tn_column {
    const char *name;
    tn_type type;
    bool may_be_null; /* some chunk or dictionary has a validity bitmap */
    const tn_array *chunks;
    const struct ArrowSchema *schema;
    tn_column_owner *owner; /* NULL unless it is an imported column, or a copy of one */
    tn_dictionary_cache *dictionary_cache; /* may be null */
} tn_column;

/* Import has validated the layout. Offsets, views and dictionary indices must pass validate_data.h
 * before they are dereferenced. */
struct tenon_table {
    size_t row_count, column_count, chunk_count; /* no chunk is empty */
    const tn_column *columns;
    const size_t *chunk_starts;      /* each chunk's first row, then `row_count` */
    const uint32_t *chunk_directory; /* entry i is the chunk of row i << directory_shift */
    unsigned directory_shift;
    struct tn_table_owner *owner;
    const uint32_t *name_index; /* see column_names.h */
};

typedef struct tn_string_view {
    const char *bytes;
    size_t length;
} tn_string_view;

/* Increments the reference count; tenon_table_free() decrements it. */
tenon_table *tn_table_retain(const tenon_table *table);

/* Keeps the column's Arrow buffers alive, but not its table or `chunks`. Both accept no owner. */
tn_column_owner *tn_retain_column(const tn_column *column);
void tn_release_column(tn_column_owner *owner);

/* tenon_table_from_stream() within a job. Releases `stream`, and returns NULL on failure. */
tenon_table *tn_import_stream(tn_job *job, struct ArrowArrayStream *stream);

/* Wraps all of a validated array. The caller sets `dictionary`. */
tn_array tn_wrap_array(const struct ArrowArray *source, tn_type type);

/* Whether two arrays of one type view the same elements of the same buffers. */
bool tn_is_same_memory(const tn_array *a, const tn_array *b, tn_layout layout);

tn_cached_result tn_get_cached_result(const tn_column *column, size_t chunk_count,
                                      tn_dictionary_property property);

/* Returns `result`. */
bool tn_cache_result(const tn_column *column, size_t chunk_count, tn_dictionary_property property,
                     bool result);

size_t tn_count_nulls(const void *validity, tn_span span);

unsigned tn_get_directory_shift(size_t row_count, size_t chunk_count);

/* Fills (row_count >> directory_shift) + 1 entries from `chunk_starts`, and attaches them. */
void tn_fill_chunk_directory(tenon_table *table, uint32_t *directory);

static inline size_t tn_find_chunk(const tenon_table *table, size_t row) {
    assert(row < table->row_count);
    size_t chunk = table->chunk_directory[row >> table->directory_shift];
    while (table->chunk_starts[chunk + 1] <= row) chunk++;
    return chunk;
}

/* The table rows [row, end) that lie in `chunk`, relative to the chunk. `row` must lie in it. */
static inline tn_span tn_get_span_in_chunk(const tenon_table *table, size_t chunk, size_t row,
                                           size_t end) {
    return (tn_span){row - table->chunk_starts[chunk],
                     tn_min(end, table->chunk_starts[chunk + 1]) - row};
}

static inline bool tn_has_new_dictionary(const tn_array *chunks, size_t chunk) {
    return chunk == 0 || chunks[chunk].dictionary != chunks[chunk - 1].dictionary;
}

/* The address of an element of `values`, whose elements have `width` bytes. */
TN_INLINE const char *tn_get_element(const tn_array *array, size_t index, size_t width) {
    return tn_offset_pointer(array->values, array->offset + index, width);
}

/* For an array of views. */
static inline size_t tn_count_data_buffers(const tn_array *array) {
    return (size_t)array->source->n_buffers - 3;
}

/* For an array of offsets: the end of the readable part of its data buffer. */
TN_INLINE const char *tn_get_data_end(const tn_array *array, size_t offset_bytes) {
    return array->bytes + tn_load_code(array->values, array->offset + array->length, offset_bytes);
}

/* Packs 64 bytes of 0 or 1 into a word, eight per multiplication. Byte loops vectorise. */
TN_INLINE uint64_t tn_pack_flags(const uint8_t *flags) {
    uint64_t word = 0;
    for (size_t i = 0; i < 8; i++)
        word |= tn_load_code(flags, i, 8) * 0x0102040810204080 >> 56 << 8 * i;
    return word;
}

/* Sets bit i unless rows[i] is TENON_NO_ROW. `row_count` is at most 64. */
TN_INLINE uint64_t tn_make_validity_word(const uint32_t *rows, size_t row_count) {
    uint8_t flags[64] = {};
    for (size_t i = 0; i < row_count; i++) flags[i] = rows[i] != TENON_NO_ROW;
    return tn_pack_flags(flags);
}

static inline bool tn_is_valid(const tn_array *array, size_t index) {
    return !array->validity || tn_test_bit(array->validity, array->offset + index);
}

/* Loads an unaligned integer of 1, 2, 4 or 8 bytes, zero-extended. */
TN_INLINE uint64_t tn_load_unsigned(const char *bytes, size_t byte_width) {
    uint16_t u16;
    switch (byte_width) {
    case 1: return (uint8_t)*bytes;
    case 2: memcpy(&u16, bytes, 2); return u16;
    default: return tn_load_code(bytes, 0, byte_width);
    }
}

/* The result is arbitrary for a null element. */
TN_INLINE size_t tn_load_dictionary_index(const tn_array *array, size_t index, size_t index_bytes) {
    return tn_load_unsigned(tn_get_element(array, index, index_bytes), index_bytes);
}

/* Decodes an IEEE 754 float of 2, 4 or 8 bytes from the low end of `bits`. */
static inline double tn_decode_float(uint64_t bits, size_t byte_width) {
    union {
        uint64_t bits;
        _Float16 float16;
        float float32;
        double float64;
    } value = {bits};
    if (byte_width == 8) return value.float64;
    return byte_width == 4 ? (double)value.float32 : (double)value.float16;
}

/* The bytes of a non-null element, in any layout but TN_LAYOUT_BITS. */
TN_INLINE tn_string_view tn_get_bytes(const tn_array *array, size_t index, tn_layout layout,
                                      size_t byte_width) {
    index += array->offset;
    if (layout == TN_LAYOUT_FIXED)
        return (tn_string_view){tn_offset_pointer(array->values, index, byte_width), byte_width};
    if (layout == TN_LAYOUT_OFFSETS) {
        size_t start = tn_load_code(array->values, index, byte_width);
        return (tn_string_view){array->bytes + start,
                                tn_load_code(array->values, index + 1, byte_width) - start};
    }
    const char *view = tn_offset_pointer(array->values, index, TN_VIEW_BYTES);
    size_t length = tn_load_code(view, 0, 4);
    if (length <= TN_VIEW_INLINE_BYTES) return (tn_string_view){view + 4, length};
    const char *buffer = array->buffers[tn_load_code(view, 2, 4)];
    return (tn_string_view){buffer + tn_load_code(view, 3, 4), length};
}
