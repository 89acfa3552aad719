#include "arrow/categories.h"

#include "arrow/validate_data.h"

static bool have_same_encoding(const tn_type *a, const tn_type *b) {
    if (tn_is_string_or_binary(*a)) return tn_is_string_or_binary(*b);
    return a->kind == b->kind && a->scale == b->scale && a->unit_nanoseconds == b->unit_nanoseconds;
}

static bool is_valid_span(tn_categories categories, tn_span span) {
    const tn_column column = {.type = tn_get_value_type(*categories.type)};
    return tn_has_valid_offsets(&column, categories.entries, span);
}

/* The fast path for equal string dictionaries, whose offsets and data are usually identical. */
static bool have_identical_buffers(tn_categories first, tn_categories second, tn_span span) {
    const tn_array *a = first.entries, *b = second.entries;
    size_t width = first.type->byte_width;
    if (first.type->layout != TN_LAYOUT_OFFSETS || second.type->layout != TN_LAYOUT_OFFSETS ||
        width != second.type->byte_width || a->validity || b->validity)
        return false;
    const char *a_offsets = tn_get_element(a, span.first, width);
    const char *b_offsets = tn_get_element(b, span.first, width);
    size_t start = tn_load_code(a_offsets, 0, width);
    size_t end = tn_load_code(a_offsets, span.count, width);
    return memcmp(a_offsets, b_offsets, (span.count + 1) * width) == 0 &&
           memcmp(a->bytes + start, b->bytes + start, end - start) == 0;
}

bool tn_is_same_dictionary(tn_categories a, tn_categories b) {
    if (a.entries == b.entries) return true;
    return have_same_encoding(a.type, b.type) && a.type->layout == b.type->layout &&
           a.type->byte_width == b.type->byte_width &&
           tn_is_same_memory(a.entries, b.entries, a.type->layout);
}

bool tn_has_only_dictionary(const tn_column *column, size_t chunk_count, tn_categories categories) {
    if (!categories.entries || !column->type.index_bytes) return false;
    for (size_t i = 0; i < chunk_count; i++)
        if (tn_has_new_dictionary(column->chunks, i) &&
            !tn_is_same_dictionary((tn_categories){column->chunks[i].dictionary, &column->type},
                                   categories))
            return false;
    return true;
}

bool tn_is_dictionary_prefix(tn_categories prefix, tn_categories categories) {
    size_t length = prefix.entries->length;
    if (tn_is_same_dictionary(prefix, categories)) return true;
    if (length > categories.entries->length || !have_same_encoding(prefix.type, categories.type))
        return false;
    for (size_t first = 0; first < length; first += TN_BATCH_ROWS) {
        tn_span span = {first, tn_min(TN_BATCH_ROWS, length - first)};
        if (!is_valid_span(prefix, span) || !is_valid_span(categories, span)) return false;
        if (have_identical_buffers(prefix, categories, span)) continue;
        for (size_t i = first; i < first + span.count; i++)
            if (!tn_is_same_category(tn_get_category(prefix, i), tn_get_category(categories, i)))
                return false;
    }
    return true;
}

tn_categories tn_find_longest_categories(const tn_column *column, size_t chunk_count,
                                         tn_categories categories) {
    for (size_t i = 0; i < chunk_count; i++) {
        const tn_array *entries = column->chunks[i].dictionary;
        if (!categories.entries || entries->length > categories.entries->length)
            categories = (tn_categories){entries, &column->type};
    }
    return categories;
}

static bool are_prefixes_of(const tn_column *column, size_t chunk_count, tn_categories categories) {
    for (size_t i = 0; i < chunk_count; i++) {
        tn_categories prefix = {column->chunks[i].dictionary, &column->type};
        if (tn_has_new_dictionary(column->chunks, i) &&
            !tn_is_dictionary_prefix(prefix, categories))
            return false;
    }
    return true;
}

bool tn_are_indices_ranks(const tn_column *column, size_t chunk_count, tn_categories categories) {
    if (chunk_count == 0) return true;
    tn_categories longest = tn_find_longest_categories(column, chunk_count, (tn_categories){});
    tn_cached_result cached = tn_get_cached_result(column, chunk_count, TN_DICTIONARIES_NESTED);
    bool are_nested = cached ? cached == TN_CACHED_TRUE
                             : tn_cache_result(column, chunk_count, TN_DICTIONARIES_NESTED,
                                               are_prefixes_of(column, chunk_count, longest));
    return are_nested && tn_is_dictionary_prefix(longest, categories);
}

bool tn_are_used_indices_ranks(const tenon_table *table, const tn_column *column,
                               tn_categories categories) {
    if (!categories.entries || !have_same_encoding(&column->type, categories.type) ||
        !tn_are_used_entries_valid(table, column))
        return false;
    for (const tn_array *chunk = column->chunks; chunk < column->chunks + table->chunk_count;
         chunk++) {
        tn_categories own = {chunk->dictionary, &column->type};
        for (size_t row = 0; row < chunk->length; row++) {
            if (!tn_is_valid(chunk, row)) continue;
            size_t rank = tn_load_dictionary_index(chunk, row, column->type.index_bytes);
            if (rank >= categories.entries->length ||
                !tn_is_same_category(tn_get_category(own, rank), tn_get_category(categories, rank)))
                return false;
        }
    }
    return true;
}

static double load_float(tn_string_view value) {
    return tn_decode_float(tn_load_unsigned(value.bytes, value.length), value.length);
}

static bool is_less_or_equal(const tn_type *type, tn_string_view a, tn_string_view b) {
    if (tn_is_string_or_binary(*type)) return tn_compare_strings(a, b) <= 0;
    if (type->kind == TN_KIND_FLOAT) return load_float(a) <= load_float(b);
    /* Little-endian integers of any width. Flipping the sign bit makes them compare unsigned. */
    uint8_t sign_bit = type->kind == TN_KIND_UNSIGNED ? 0 : 0x80;
    for (size_t i = a.length; i-- > 0; sign_bit = 0)
        if (a.bytes[i] != b.bytes[i])
            return ((uint8_t)a.bytes[i] ^ sign_bit) < ((uint8_t)b.bytes[i] ^ sign_bit);
    return true;
}

static bool are_entries_sorted(const tenon_table *table, const tn_column *column) {
    for (size_t chunk = 0; chunk < table->chunk_count; chunk++) {
        if (!tn_has_new_dictionary(column->chunks, chunk)) continue;
        tn_categories categories = {column->chunks[chunk].dictionary, &column->type};
        tn_string_view previous = {};
        for (size_t rank = 0; rank < categories.entries->length; rank++) {
            tn_string_view entry = tn_get_category(categories, rank);
            if (!entry.bytes) continue;
            if (previous.bytes && !is_less_or_equal(&column->type, previous, entry)) return false;
            previous = entry;
        }
    }
    return true;
}

bool tn_are_categories_sorted(const tenon_table *table, const tn_column *column) {
    tn_cached_result cached =
        tn_get_cached_result(column, table->chunk_count, TN_DICTIONARIES_SORTED);
    if (cached) return cached == TN_CACHED_TRUE;
    return tn_cache_result(column, table->chunk_count, TN_DICTIONARIES_SORTED,
                           are_entries_sorted(table, column));
}

int64_t tn_find_category(tn_categories categories, tn_string_view value) {
    if (!tn_is_string_or_binary(*categories.type)) return -1;
    for (size_t rank = 0; rank < categories.entries->length; rank++)
        if (tn_is_same_category(tn_get_category(categories, rank), value)) return (int64_t)rank;
    return -1;
}
