/* The categories of a dictionary column: its entries, which rank the values if it is ordered.
 * Reading or searching entries requires tn_validate_values(); the prefix tests do not. */
#pragma once

#include "arrow/types.h"

typedef struct tn_categories {
    const tn_array *entries; /* NULL if the column has no chunks */
    const tn_type *type;
} tn_categories;

/* The bytes of an entry: NULL for a null, and one byte for a boolean. */
TN_INLINE tn_string_view tn_get_category(tn_categories categories, size_t index) {
    const tn_array *entries = categories.entries;
    const tn_type *type = categories.type;
    if (type->kind == TN_KIND_NULL || !tn_is_valid(entries, index)) return (tn_string_view){};
    if (type->layout == TN_LAYOUT_BITS)
        return (tn_string_view){tn_test_bit(entries->values, entries->offset + index) ? "\1" : "\0",
                                1};
    tn_string_view category = tn_get_bytes(entries, index, type->layout, type->byte_width);
    assert(category.bytes);
    return category;
}

/* A null equals only a null. */
static inline bool tn_is_same_category(tn_string_view a, tn_string_view b) {
    return a.bytes && b.bytes ? tn_are_equal_strings(a, b) : a.bytes == b.bytes;
}

/* Whether both read the same buffers in the same way, and so are equal. Neither may be null. */
bool tn_is_same_dictionary(tn_categories a, tn_categories b);

/* Whether each dictionary of `column` is the same as `categories`, which may be null. */
bool tn_has_only_dictionary(const tn_column *column, size_t chunk_count, tn_categories categories);

/* Whether `categories` starts with the entries of `prefix`. Malformed entries compare unequal. */
bool tn_is_dictionary_prefix(tn_categories prefix, tn_categories categories);

/* The longest of `categories` and the dictionaries of `column`. */
tn_categories tn_find_longest_categories(const tn_column *column, size_t chunk_count,
                                         tn_categories categories);

/* Whether every dictionary of `column` is a prefix of `categories`, so that indices are ranks. */
bool tn_are_indices_ranks(const tn_column *column, size_t chunk_count, tn_categories categories);

/* Whether the index of each non-null row is its value's rank in the validated `categories`. It
 * reads only the entries that rows use. */
bool tn_are_used_indices_ranks(const tenon_table *table, const tn_column *column,
                               tn_categories categories);

/* Whether the categories of `column` ascend by value, so that values compare as ranks do. */
bool tn_are_categories_sorted(const tenon_table *table, const tn_column *column);

/* The rank of the string `value`; -1 if it is not a category. */
int64_t tn_find_category(tn_categories categories, tn_string_view value);
