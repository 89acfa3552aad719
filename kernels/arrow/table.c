#include "arrow/table.h"

/* With this many, tn_find_chunk() seldom has to search past a directory entry. */
constexpr size_t DIRECTORY_ENTRIES_PER_CHUNK = 16;

tn_array tn_wrap_array(const struct ArrowArray *source, tn_type type) {
    tn_array array = {.bytes = "", .offset = source->offset, source->length, .source = source};
    if (type.layout == TN_LAYOUT_NONE && !type.index_bytes) return array;
    array.validity = source->null_count ? source->buffers[0] : nullptr;
    array.values = source->buffers[1];
    if (type.index_bytes) return array;
    if (type.layout == TN_LAYOUT_VIEWS) array.buffers = source->buffers + 2;
    if (type.layout == TN_LAYOUT_OFFSETS && source->buffers[2]) array.bytes = source->buffers[2];
    return array;
}

bool tn_is_same_memory(const tn_array *a, const tn_array *b, tn_layout layout) {
    if (a->values != b->values || a->validity != b->validity || a->offset != b->offset ||
        a->length != b->length)
        return false;
    if (layout != TN_LAYOUT_VIEWS) return a->bytes == b->bytes;
    return a->source->n_buffers == b->source->n_buffers &&
           memcmp(a->buffers, b->buffers, tn_count_data_buffers(a) * sizeof(void *)) == 0;
}

static bool has_dictionary_cache(const tn_column *column, size_t chunk_count) {
    const tn_dictionary_cache *cache = column->dictionary_cache;
    return cache && column->type.index_bytes && cache->chunks == column->chunks &&
           cache->chunk_count == chunk_count;
}

tn_cached_result tn_get_cached_result(const tn_column *column, size_t chunk_count,
                                      tn_dictionary_property property) {
    if (!has_dictionary_cache(column, chunk_count)) return TN_NOT_CACHED;
    return column->dictionary_cache->results[property];
}

bool tn_cache_result(const tn_column *column, size_t chunk_count, tn_dictionary_property property,
                     bool result) {
    if (has_dictionary_cache(column, chunk_count))
        column->dictionary_cache->results[property] = result ? TN_CACHED_TRUE : TN_CACHED_FALSE;
    return result;
}

size_t tn_count_nulls(const void *validity, tn_span span) {
    size_t null_count = span.count;
    for (size_t i = 0; i < span.count; i += 64)
        null_count -= (size_t)__builtin_popcountll(
            tn_load_bits(validity, span.first + i, tn_min(64, span.count - i)));
    return null_count;
}

unsigned tn_get_directory_shift(size_t row_count, size_t chunk_count) {
    return tn_ceil_log2(row_count / (chunk_count * DIRECTORY_ENTRIES_PER_CHUNK + 1));
}

void tn_fill_chunk_directory(tenon_table *table, uint32_t *directory) {
    directory[0] = 0;
    for (size_t chunk = 0, entry = 0; chunk < table->chunk_count; chunk++)
        while (entry << table->directory_shift < table->chunk_starts[chunk + 1])
            directory[entry++] = (uint32_t)chunk;
    table->chunk_directory = directory;
}
