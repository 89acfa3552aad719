/* Interns keys that are too wide to pack. A key's ID is the index of one build row that has it.
 * Each row's key is hashed and compared once, however many pairs the row produces. */
#include "encoding/encoder.h"
#include "encoding/key_set.h"

/* The average number of rows per key from which the small key set is large enough. */
constexpr size_t MIN_ROWS_PER_KEY = 64;

typedef struct thread_buffers {
    alignas(TN_CACHE_LINE_BYTES) tn_buffer serialized; /* a batch's serialized keys */
    tn_arena long_keys;                                /* those that the key set points to */
} thread_buffers;

typedef struct intern_scan {
    tn_encoder *encoder;
    size_t max_key_count; /* 0 for lookups only */
    thread_buffers *buffers;
    atomic_size_t added_count;
} intern_scan;

/* Appends one key to each lane's bytes, or only adds its length if `write` is false. A varint tag
 * precedes the value: 0 for null, otherwise the length plus 1. */
TN_INLINE void append_tagged_key(const tn_vector *vector, tn_physical_type type, size_t count,
                                 bool write, tn_string_view *keys) {
    size_t width = tn_get_value_bytes(type);
    for (size_t i = 0; i < count; i++) {
        bool valid = tn_test_bit(&vector->valid, i);
        tn_string_view value = type == TN_STRING
                                   ? vector->strings[i]
                                   : (tn_string_view){tn_offset_pointer(vector, i, width), width};
        if (!valid) value.length = 0;
        for (size_t tag = value.length + valid, more = 1; more; tag >>= 7, keys[i].length++) {
            more = tag >> 7;
            if (write)
                ((uint8_t *)keys[i].bytes)[keys[i].length] = (uint8_t)(more ? tag | 0x80 : tag);
        }
        if (write) memcpy((char *)keys[i].bytes + keys[i].length, value.bytes, value.length);
        keys[i].length += value.length;
    }
}

static bool is_tagged(const tn_encoder *encoder, size_t key) {
    return tn_get_key_type(encoder, key) == TN_STRING || tn_get_key_term(encoder, key)->null_safe;
}

TN_INLINE void write_fixed_key_as(const tn_vector *vector, size_t width, size_t count,
                                  const tn_string_view *keys, size_t offset) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)keys[i].bytes + offset, tn_offset_pointer(vector, i, width), width);
}

/* Writes a fixed-width key, which has the same `offset` in every lane's bytes. */
static void write_fixed_key(const tn_vector *vector, size_t width, size_t count,
                            const tn_string_view *keys, size_t offset) {
    switch (width) {
    case 4: write_fixed_key_as(vector, 4, count, keys, offset); break;
    case 8: write_fixed_key_as(vector, 8, count, keys, offset); break;
    default: write_fixed_key_as(vector, 16, count, keys, offset);
    }
}

/* Serializes each row's keys to one byte string: the fixed-width keys, and then the tagged ones. */
static bool serialize_keys(const intern_scan *scan, tn_evaluator *evaluator, tn_span rows,
                           tn_string_view *serialized) {
    const tn_encoder *encoder = scan->encoder;
    size_t key_count = encoder->encoding->keys.count, fixed_bytes = 0, total_bytes = 0;
    memset(serialized, 0, rows.count * sizeof *serialized);
    for (size_t key = 0; key < key_count; key++) {
        const tn_vector *vector = tn_evaluate_key(encoder, evaluator, key, rows);
        if (is_tagged(encoder, key))
            append_tagged_key(vector, tn_get_key_type(encoder, key), rows.count, false, serialized);
        else
            fixed_bytes += tn_get_value_bytes(tn_get_key_type(encoder, key));
    }
    for (size_t i = 0; i < rows.count; i++) total_bytes += fixed_bytes + serialized[i].length;
    char *next = tn_buffer_reserve(
        encoder->job, &scan->buffers[evaluator->worker->index].serialized, total_bytes);
    if (!next) return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t length = fixed_bytes + serialized[i].length;
        serialized[i] = (tn_string_view){next, fixed_bytes};
        next += length;
    }
    for (size_t key = 0, offset = 0; key < key_count; key++) {
        const tn_vector *vector = &evaluator->vectors[tn_get_key_operand(encoder, key)];
        tn_physical_type type = tn_get_key_type(encoder, key);
        if (is_tagged(encoder, key)) {
            append_tagged_key(vector, type, rows.count, true, serialized);
        } else {
            write_fixed_key(vector, tn_get_value_bytes(type), rows.count, serialized, offset);
            offset += tn_get_value_bytes(type);
        }
    }
    return true;
}

/* Copies the long keys out of the batch buffer, because the key set stores pointers to them. */
static bool copy_long_keys(const intern_scan *scan, tn_worker *worker, tn_string_view *keys,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (keys[i].length <= TN_MAX_INLINE_KEY_BYTES) continue;
        void *copy =
            tn_arena_allocate(worker->job, &scan->buffers[worker->index].long_keys, keys[i].length);
        if (!copy) return false;
        keys[i].bytes = memcpy(copy, keys[i].bytes, keys[i].length);
    }
    return true;
}

static void add_or_find_keys(intern_scan *scan, tn_key_batch batch) {
    tn_key_set *set = scan->encoder->encoding->key_set;
    tn_count_random_accesses(batch.count, set->line_count * TN_CACHE_LINE_BYTES, TN_SHARED);
    if (!scan->max_key_count) {
        tn_key_set_find(set, batch);
        return;
    }
    tn_key_set_add(set, batch);
    size_t added_count = 0;
    for (size_t i = 0; i < batch.count; i++) added_count += batch.key_ids[i] == batch.rows[i];
    if (added_count) scan->added_count += added_count;
}

/* Hashes only the selected rows. Null and filtered rows get the key ID TENON_NO_ROW. */
static void intern_selected_rows(intern_scan *scan, const tn_simd *simd, tn_span rows,
                                 const tn_string_view *keys) {
    const tn_mask *selection = tn_get_selection(scan->encoder, rows);
    uint32_t *codes = (uint32_t *)scan->encoder->codes + rows.first;
    uint32_t row_indices[TN_PADDED_BATCH_ROWS], key_ids[TN_BATCH_ROWS];
    if (simd->count_bits(selection, rows.count) == rows.count) {
        simd->fill_sequence((uint32_t)rows.first, rows.count, row_indices);
        add_or_find_keys(scan, (tn_key_batch){keys, row_indices, codes, rows.count});
        return;
    }
    tn_string_view selected_keys[TN_BATCH_ROWS];
    size_t count = 0;
    for (size_t w = 0; w < TN_MASK_WORDS; w++)
        count += tn_list_set_bits(selection->words[w], rows.first + 64 * w, row_indices + count);
    for (size_t i = 0; i < count; i++) selected_keys[i] = keys[row_indices[i] - rows.first];
    add_or_find_keys(scan, (tn_key_batch){selected_keys, row_indices, key_ids, count});
    memset(codes, 0xFF, rows.count * sizeof *codes);
    for (size_t i = 0; i < count; i++) codes[row_indices[i] - rows.first] = key_ids[i];
}

static void intern_batch(void *state, tn_evaluator *evaluator, tn_span rows) {
    intern_scan *scan = state;
    if (scan->added_count > scan->max_key_count) return;
    const tn_encoder *encoder = scan->encoder;
    tn_string_view serialized[TN_BATCH_ROWS];
    const tn_string_view *keys = serialized;
    bool adds_keys = scan->max_key_count > 0;
    if (tn_has_single_string_key(encoder)) {
        keys = tn_evaluate_key(encoder, evaluator, 0, rows)->strings;
    } else {
        if (!serialize_keys(scan, evaluator, rows, serialized)) return;
        if (adds_keys && !copy_long_keys(scan, evaluator->worker, serialized, rows.count)) return;
    }
    intern_selected_rows(scan, encoder->job->simd, rows, keys);
    tn_count_written_bytes(rows.count * sizeof(uint32_t));
    const uint32_t *key_ids = (uint32_t *)encoder->codes + rows.first;
    if (!adds_keys) tn_deselect_missing(tn_get_selection(encoder, rows), key_ids, rows.count);
}

/* Returns false if the job fails, or if the side has more than `max_key_count` distinct keys. */
static bool intern_side(tn_encoder *encoder, size_t max_key_count) {
    tn_job *job = encoder->job;
    intern_scan scan = {encoder, max_key_count,
                        tn_allocate_zeroed(job, job->thread_count * sizeof *scan.buffers), 0};
    if (!encoder->codes)
        encoder->codes = tn_allocate_scratch(job, encoder->table->row_count * sizeof(uint32_t));
    return tn_scan_side(encoder->evaluation, encoder->side, intern_batch, &scan) &&
           scan.added_count <= max_key_count;
}

/* The set has extra capacity, because each thread may add one batch beyond `max_key_count`. */
static bool fill_set(tn_encoder *build, size_t max_key_count, size_t row_count) {
    tn_key_set *set = build->encoding->key_set;
    /* The probe table of a prepared join may have no rows, or one that shows its dictionaries. */
    size_t lookup_count = build->evaluation->tables[tn_get_opposite_side(build->side)]->row_count;
    tn_free(set->slots);
    size_t capacity = tn_min(max_key_count + build->job->thread_count * TN_BATCH_ROWS, row_count);
    return tn_key_set_create(build->job, capacity, lookup_count > 1 ? lookup_count : SIZE_MAX,
                             set) &&
           intern_side(build, max_key_count);
}

/* A large build side first tries a small set, so that duplicates do not cost a cache line each. */
bool tn_intern_rows(tn_encoder *encoder) {
    if (!encoder->is_build) return intern_side(encoder, 0);
    tn_job *job = encoder->job;
    size_t row_count = tn_count_valid(job, encoder->selection, encoder->table->row_count);
    encoder->encoding->kind = TN_KEYS_INTERNED;
    encoder->encoding->code_bytes = sizeof(uint32_t);
    encoder->encoding->key_set = tn_allocate_zeroed(job, sizeof(tn_key_set));
    if (!encoder->encoding->key_set) return false;
    if (row_count >= 2 * TN_MORSEL_ROWS &&
        fill_set(encoder, row_count / MIN_ROWS_PER_KEY, row_count))
        return true;
    return tn_is_job_ok(job) && fill_set(encoder, row_count + 1, row_count);
}
