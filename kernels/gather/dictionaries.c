/* Attaches a dictionary to gathered indices, where each input chunk may have its own.
 *
 * If every dictionary is a prefix of the longest, the result uses that one. Otherwise they are
 * unified, unless they are large relative to the result. In that case a result batch shares the
 * dictionary of its input chunk or, if it reads several chunks, unifies the entries it uses. */
#include "arrow/cast.h"
#include "arrow/categories.h"
#include "arrow/validate_data.h"
#include "gather/gather.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Dictionaries with at most this many entries in total are always unified. */
constexpr size_t SMALL_DICTIONARY_ENTRIES = 4096;
/* A sequential gather can share the input dictionaries, so it unifies them only if the result has
 * this many rows per entry. */
constexpr size_t MIN_ROWS_PER_ENTRY = 16;
/* Group prefetching overlaps the cache misses of this many entries. */
constexpr size_t GROUP_SIZE = 64;

/* A linear-probing hash set of dictionary entries, numbered in order of insertion. Concatenating
 * the dictionaries would not do, because pandas rejects duplicate categories. */
typedef struct entry_set {
    tn_job *job;
    const tn_column *entries; /* its chunks are the dictionaries */
    struct bucket {
        uint32_t tag, id_plus_one; /* both 0 if empty */
    } *buckets;
    size_t bucket_mask, size, data_bytes;
    uint32_t *chunks, *indices; /* per id, the location of the entry's first occurrence */
} entry_set;

/* The set is valid until the builder's scratch is reused. */
static bool init_set(tn_builder *builder, const tn_source *entries, size_t capacity,
                     entry_set *set) {
    size_t bucket_count = (size_t)1 << tn_ceil_log2(capacity + capacity / 2 + 1);
    size_t bytes = bucket_count * sizeof(struct bucket) + 2 * capacity * sizeof(uint32_t);
    struct bucket *buckets = tn_buffer_reserve(builder->job, &builder->scratch, bytes);
    if (!buckets) return false;
    memset(buckets, 0, bucket_count * sizeof *buckets);
    *set = (entry_set){builder->job, &entries->column, buckets, .bucket_mask = bucket_count - 1};
    set->chunks = (uint32_t *)(buckets + bucket_count);
    set->indices = set->chunks + capacity;
    return true;
}

TN_INLINE tn_string_view get_entry(const tn_column *entries, size_t chunk, size_t index) {
    return tn_get_category((tn_categories){&entries->chunks[chunk], &entries->type}, index);
}

/* Returns the entry's id. */
static uint32_t insert_entry(entry_set *set, size_t chunk, size_t index, tn_string_view entry,
                             uint64_t hash) {
    const tn_column *column = set->entries;
    size_t bucket = hash & set->bucket_mask;
    for (; set->buckets[bucket].id_plus_one; bucket = (bucket + 1) & set->bucket_mask) {
        if (set->buckets[bucket].tag != hash >> 32) continue;
        uint32_t id = set->buckets[bucket].id_plus_one - 1;
        if (tn_is_same_category(entry, get_entry(column, set->chunks[id], set->indices[id])))
            return id;
    }
    set->chunks[set->size] = chunk;
    set->indices[set->size] = index;
    size_t width = column->type.byte_width;
    if (column->type.layout == TN_LAYOUT_OFFSETS) /* the data of a null entry is gathered too */
        set->data_bytes +=
            tn_get_bytes(&column->chunks[chunk], index, TN_LAYOUT_OFFSETS, width).length;
    set->buckets[bucket] = (struct bucket){hash >> 32, set->size + 1};
    return set->size++;
}

/* Validates and inserts up to GROUP_SIZE entries, and overwrites `indices` with their ids. */
static bool insert_group(entry_set *set, const uint32_t *chunks, uint32_t *indices, size_t count) {
    const tn_column *column = set->entries;
    size_t width = column->type.byte_width;
    tn_string_view entries[GROUP_SIZE];
    uint64_t hashes[GROUP_SIZE], seed = set->job->context->hash_seed;
    for (size_t i = 0; width && i < count; i++)
        __builtin_prefetch(tn_get_element(&column->chunks[chunks[i]], indices[i], width));
    for (size_t i = 0; i < count; i++) {
        const tn_array *array = &column->chunks[chunks[i]];
        if (!tn_validate_span(set->job, column, array, (tn_span){indices[i], 1})) return false;
        entries[i] = get_entry(column, chunks[i], indices[i]);
        __builtin_prefetch(entries[i].bytes);
    }
    for (size_t i = 0; i < count; i++) {
        tn_string_view entry = entries[i];
        hashes[i] = entry.bytes ? XXH3_64bits_withSeed(entry.bytes, entry.length, seed) : 0;
        __builtin_prefetch(&set->buckets[hashes[i] & set->bucket_mask]);
    }
    for (size_t i = 0; i < count; i++)
        indices[i] = insert_entry(set, chunks[i], indices[i], entries[i], hashes[i]);
    return true;
}

static bool gather_entries(tn_builder *builder, tn_source *entries, const entry_set *set,
                           struct ArrowArray *out) {
    tn_row_locations locations = {set->size, .indices = set->indices, .chunks = set->chunks};
    return tn_gather(builder, entries, &locations, nullptr, out);
}

/* The state of a column whose dictionaries differ. */
typedef struct unifier {
    tn_source entries; /* its chunks are the dictionaries; insert_group() validates them */
    struct ArrowSchema index_schema, value_schema;
    struct ArrowArray unified_array;
    tn_array unified, dictionaries[];
} unifier;

static unifier *create_unifier(tn_builder *builder, const tn_source *source) {
    const tn_column *column = &source->column;
    unifier *self =
        tn_builder_allocate(builder, sizeof *self + source->chunk_count * sizeof(tn_array));
    if (!self) return nullptr;
    for (size_t i = 0; i < source->chunk_count; i++)
        self->dictionaries[i] = *column->chunks[i].dictionary;
    tn_column entries = {column->name, tn_get_value_type(column->type), .may_be_null = true,
                         self->dictionaries};
    self->entries = (tn_source){entries, .chunk_count = source->chunk_count};
    self->index_schema = *column->schema;
    self->value_schema = *column->schema->dictionary;
    self->index_schema.dictionary = &self->value_schema;
    self->index_schema.flags &= ~ARROW_FLAG_DICTIONARY_ORDERED; /* the orders conflict */
    return tn_prepare_source(builder, &self->entries, (tn_result_rows){}) ? self : nullptr;
}

/* Inserts the entries of every dictionary, and sets `source->transpose_maps`. */
static bool insert_all_entries(entry_set *set, size_t entry_count, tn_source *source) {
    const tn_array *chunks = source->column.chunks;
    const uint32_t **maps = tn_allocate_scratch(set->job, source->chunk_count * sizeof *maps +
                                                              entry_count * sizeof **maps);
    if (!maps) return false;
    uint32_t *ids = (uint32_t *)(maps + source->chunk_count), group_chunks[GROUP_SIZE];
    for (size_t chunk = 0; chunk < source->chunk_count; chunk++) {
        bool is_new = tn_has_new_dictionary(chunks, chunk);
        size_t length = is_new ? chunks[chunk].dictionary->length : 0;
        maps[chunk] = is_new ? ids : maps[chunk - 1];
        for (size_t first = 0; first < length; first += GROUP_SIZE) {
            size_t count = tn_min(GROUP_SIZE, length - first);
            for (size_t i = 0; i < count; i++) group_chunks[i] = chunk;
            for (size_t i = 0; i < count; i++) ids[i] = first + i;
            if (first % TN_MORSEL_ROWS == 0 && !tn_poll_job(set->job)) return false;
            if (!insert_group(set, group_chunks, ids, count)) return false;
            ids += count;
        }
    }
    source->transpose_maps = maps;
    return true;
}

/* Builds one dictionary for the whole result, widening its offsets and indices if necessary. */
static bool unify_all(tn_builder *builder, unifier *self, size_t entry_count, tn_source *source) {
    if (entry_count > INT32_MAX)
        return tn_fail(builder->job, TENON_ERROR_UNSUPPORTED,
                       "the dictionaries of column `%s` have %zu entries; at most %d can be merged",
                       source->column.name, entry_count, INT32_MAX);
    entry_set set;
    if (!init_set(builder, &self->entries, entry_count, &set)) return false;
    if (!insert_all_entries(&set, entry_count, source)) return false;
    tn_type type = self->entries.column.type;
    if (type.byte_width == 4 && set.data_bytes > INT32_MAX) {
        type.byte_width = self->entries.result_width = 8;
        self->value_schema.format = tn_get_format(type);
    }
    if (source->result_width < 4 && set.size > (size_t)1 << (8 * source->result_width - 1)) {
        source->result_width = set.size > (size_t)INT16_MAX + 1 ? 4 : 2;
        self->index_schema.format = source->result_width == 4 ? "i" : "s";
    }
    if (!gather_entries(builder, &self->entries, &set, &self->unified_array)) return false;
    self->unified = tn_wrap_array(&self->unified_array, type);
    source->dictionary = &self->unified;
    return true;
}

bool tn_has_many_dictionary_entries(const tn_column *column, size_t chunk_count) {
    size_t entry_count = 0;
    for (size_t i = 1; column->type.index_bytes && i < chunk_count; i++)
        if (tn_has_new_dictionary(column->chunks, i))
            entry_count += column->chunks[i].dictionary->length;
    return entry_count > SMALL_DICTIONARY_ENTRIES;
}

bool tn_plan_dictionaries(tn_builder *builder, tn_source *source, tn_result_rows result_rows) {
    const tn_column *column = &source->column;
    auto longest = tn_find_longest_categories(column, source->chunk_count, (tn_categories){});
    if (tn_are_indices_ranks(column, source->chunk_count, longest)) {
        source->dictionary = longest.entries;
        return true;
    }
    unifier *self = create_unifier(builder, source);
    if (!self) return false;
    source->entries = &self->entries;
    source->result_schema = &self->index_schema;
    tn_type type = column->type;
    size_t entry_count = 0, data_bytes = 0;
    for (size_t i = 0; i < source->chunk_count; i++) {
        const tn_array *dictionary = &self->dictionaries[i];
        if (!tn_has_new_dictionary(column->chunks, i) || dictionary->length == 0) continue;
        entry_count += dictionary->length;
        if (type.layout == TN_LAYOUT_OFFSETS && type.byte_width == 4)
            data_bytes += (size_t)(tn_get_data_end(dictionary, 4) - dictionary->bytes);
    }
    /* Per-batch dictionaries cannot widen their offsets or indices, as the schema is fixed. */
    uint64_t max_index = tn_make_low_mask(8 * type.index_bytes - 1);
    size_t batch_rows =
        result_rows.is_exact ? tn_min(result_rows.count, TN_MORSEL_ROWS) : TN_MORSEL_ROWS;
    bool may_overflow = data_bytes > INT32_MAX || batch_rows > max_index;
    /* unify_all() is single-threaded, whereas unify_used() hashes each row on all threads. */
    size_t rows_per_entry = source->is_sequential ? MIN_ROWS_PER_ENTRY : builder->job->thread_count;
    size_t max_entries = tn_max(SMALL_DICTIONARY_ENTRIES, result_rows.count / rows_per_entry);
    if (entry_count > max_entries && !may_overflow) return true;
    return unify_all(builder, self, entry_count, source);
}

/* Null rows get index 0. `out` may alias `gathered.values`. */
TN_INLINE void transpose_indices(const tn_array gathered, size_t width, const uint32_t *const *maps,
                                 const tn_row_locations locations, size_t result_width, void *out) {
    for (size_t i = 0; i < locations.row_count; i++) {
        const uint32_t *map = maps[tn_get_row_chunk(&locations, i)];
        uint32_t id =
            tn_is_valid(&gathered, i) ? map[tn_load_dictionary_index(&gathered, i, width)] : 0;
        tn_store_integer(out, i, result_width, id);
    }
}

static bool transpose_array(tn_builder *builder, const tn_source *source,
                            const tn_row_locations *locations, struct ArrowArray *out) {
    size_t width = source->column.type.index_bytes, result_width = source->result_width;
    const tn_array gathered = {.validity = out->buffers[0], .values = out->buffers[1]};
    void *ids = (void *)gathered.values;
    if (result_width != width)
        ids = tn_builder_allocate(builder, locations->row_count * result_width);
    if (!ids) return false;
    out->buffers[1] = ids;
    if (width == 4)
        transpose_indices(gathered, 4, source->transpose_maps, *locations, 4, ids);
    else
        transpose_indices(gathered, width, source->transpose_maps, *locations, result_width, ids);
    return true;
}

/* Builds a dictionary of only the entries that `out` uses. Null rows get index 0. */
static bool unify_used(tn_builder *builder, const tn_source *source,
                       const tn_row_locations *locations, struct ArrowArray *out) {
    size_t width = source->column.type.index_bytes;
    void *ids = (void *)out->buffers[1];
    const tn_array gathered = {.validity = out->buffers[0], .values = ids};
    entry_set set;
    if (!init_set(builder, source->entries, locations->row_count, &set)) return false;
    for (size_t row = 0; row < locations->row_count;) {
        uint32_t rows[GROUP_SIZE], chunks[GROUP_SIZE], indices[GROUP_SIZE];
        size_t count = 0;
        for (; count < GROUP_SIZE && row < locations->row_count; row++) {
            rows[count] = row;
            chunks[count] = locations->chunks[row];
            indices[count] = tn_load_dictionary_index(&gathered, row, width);
            count += tn_is_valid(&gathered, row);
            tn_store_integer(ids, row, width, 0);
        }
        if (!insert_group(&set, chunks, indices, count)) return false;
        for (size_t i = 0; i < count; i++) tn_store_integer(ids, rows[i], width, indices[i]);
    }
    if (source->entries->result_width == 4 && set.data_bytes > INT32_MAX)
        return tn_fail(builder->job, TENON_ERROR_INVALID,
                       "Arrow column `%.200s` has a dictionary whose entries overlap",
                       source->column.name);
    out->dictionary = tn_builder_allocate(builder, sizeof *out);
    return out->dictionary && gather_entries(builder, source->entries, &set, out->dictionary);
}

bool tn_attach_dictionary(tn_builder *builder, const tn_source *source,
                          const tn_row_locations *locations, struct ArrowArray *out) {
    if (source->transpose_maps && !transpose_array(builder, source, locations, out)) return false;
    if (source->dictionary) return tn_share_dictionary(builder, source->dictionary, out);
    if (locations->chunks) return unify_used(builder, source, locations, out);
    return tn_share_dictionary(builder, source->column.chunks[locations->chunk].dictionary, out);
}
