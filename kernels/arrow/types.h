/* Decoding of Arrow format strings, and queries on the decoded types. */
#pragma once

#include "arrow/table.h"

/* Returns all zeros, which is TN_KIND_UNSUPPORTED, for an unknown format. */
tn_type tn_decode_storage_type(const struct ArrowSchema *schema);

/* The format string of `type`, without a time zone. Not for decimals or fixed-size binary. */
const char *tn_get_format(tn_type type);

/* A short name for error messages, such as "int64" or "list". */
const char *tn_get_type_name(const tn_column *column);

/* Whether both columns have the same storage type. Time zones are ignored. */
bool tn_is_same_type(const tn_column *a, const tn_column *b);

/* The size of serialised ArrowSchema metadata; 0 for NULL; SIZE_MAX if a length is negative. */
size_t tn_get_metadata_bytes(const char *metadata);

/* The type of a dictionary column's values. */
static inline tn_type tn_get_value_type(tn_type type) {
    type.index_bytes = 0;
    return type;
}

static inline const char *tn_get_value_format(const tn_column *column) {
    return (column->schema->dictionary ? column->schema->dictionary : column->schema)->format;
}

/* The layout and element size of a chunk's `values`: for a dictionary column, of its indices. */
static inline tn_layout tn_get_chunk_layout(tn_type type) {
    return type.index_bytes ? TN_LAYOUT_FIXED : type.layout;
}

static inline size_t tn_get_element_bytes(tn_type type) {
    return type.index_bytes ? type.index_bytes : type.byte_width;
}

static inline bool tn_has_offsets(tn_type type) {
    return tn_get_chunk_layout(type) == TN_LAYOUT_OFFSETS;
}

/* The buffers of an Arrow array of `type`, excluding the data buffers of views. */
static inline size_t tn_count_buffers(tn_type type) {
    tn_layout layout = tn_get_chunk_layout(type);
    if (layout == TN_LAYOUT_NONE) return 0;
    return layout == TN_LAYOUT_OFFSETS || layout == TN_LAYOUT_VIEWS ? 3 : 2;
}

static inline bool tn_is_integer_type(tn_type type) {
    return type.kind == TN_KIND_SIGNED || type.kind == TN_KIND_UNSIGNED;
}

static inline bool tn_is_string_or_binary(tn_type type) {
    return type.kind == TN_KIND_STRING || type.kind == TN_KIND_BINARY;
}

static inline bool tn_is_ordered_dictionary(const tn_column *column) {
    return column->type.index_bytes && column->schema->flags & ARROW_FLAG_DICTIONARY_ORDERED;
}

/* The largest value of a dictionary column's index type. */
static inline uint64_t tn_get_max_index(const tn_column *column) {
    bool is_signed = column->schema->format[0] >= 'a';
    return tn_make_low_mask(8 * column->type.index_bytes - is_signed);
}

static inline int tn_compare_strings(tn_string_view a, tn_string_view b) {
    int order = memcmp(a.bytes, b.bytes, tn_min(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static inline bool tn_are_equal_strings(tn_string_view a, tn_string_view b) {
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}
