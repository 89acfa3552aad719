/* Encodes a key that is one dictionary column: its entries are interned once, as a table of their
 * own, and each row then gets the key ID of its entry. */
#include "arrow/cast.h"
#include "arrow/types.h"
#include "encoding/encoder.h"

/* A prepared join interns no larger probe dictionary in advance, as few entries may be used. */
constexpr size_t MAX_PREPARED_ENTRIES = 1 << 20;

typedef struct dictionary_encoder {
    const tn_encoder *rows;
    const uint32_t *key_ids; /* by entry */
    tenon_table table;       /* of the entries */
    size_t *entry_offsets; /* by chunk: the index of its dictionary's first entry; null for all 0 */
} dictionary_encoder;

/* Only strings qualify, because converting a number could overflow on an entry that no row uses. */
bool tn_has_dictionary_key(const tn_encoder *encoder, tn_side side) {
    const tn_column *column = tn_get_key_column(encoder, side);
    return tn_has_single_string_key(encoder) && column && column->type.index_bytes;
}

static bool has_small_dictionary(const tn_encoder *encoder) {
    if (!tn_has_dictionary_key(encoder, encoder->side)) return false;
    const tn_array *chunks = tn_get_key_column(encoder, encoder->side)->chunks;
    size_t entry_count = 0;
    for (size_t i = 0; i < encoder->table->chunk_count; i++) {
        if (chunks[i].dictionary->length == 0) return false;
        if (tn_has_new_dictionary(chunks, i)) entry_count += chunks[i].dictionary->length;
    }
    return entry_count > 0 && entry_count <= encoder->table->row_count;
}

/* Makes a table whose key column has one chunk for each distinct dictionary. The columns before the
 * key column are uninitialized. */
static bool make_entry_table(const tn_encoder *encoder, size_t chunk_count,
                             dictionary_encoder *self) {
    const tn_column *column = tn_get_key_column(encoder, encoder->side);
    size_t index = column - encoder->table->columns;
    size_t chunk_bytes = (chunk_count + 1) * (sizeof(tn_array) + 2 * sizeof(size_t));
    tn_column *columns =
        tn_allocate_scratch(encoder->job, (index + 1) * sizeof *columns + chunk_bytes);
    if (!columns) return false;
    tn_array *dictionaries = (tn_array *)(columns + index + 1);
    size_t *starts = (size_t *)(dictionaries + chunk_count), dictionary_count = 0, entry_count = 0;
    self->entry_offsets = starts + chunk_count + 1;
    for (size_t i = 0; i < chunk_count; i++) {
        if (tn_has_new_dictionary(column->chunks, i)) {
            dictionaries[dictionary_count] = *column->chunks[i].dictionary;
            starts[dictionary_count++] = entry_count;
            entry_count += column->chunks[i].dictionary->length;
        }
        self->entry_offsets[i] = starts[dictionary_count - 1];
    }
    starts[dictionary_count] = entry_count;
    columns[index] = (tn_column){column->name, tn_get_value_type(column->type), column->may_be_null,
                                 .chunks = dictionaries};
    auto shift = tn_get_directory_shift(entry_count, dictionary_count);
    self->table = (tenon_table){entry_count, index + 1, dictionary_count,
                                columns,     starts,    .directory_shift = shift};
    uint32_t *directory =
        tn_allocate_scratch(encoder->job, ((entry_count >> shift) + 1) * sizeof *directory);
    if (directory) tn_fill_chunk_directory(&self->table, directory);
    return directory;
}

/* Returns false if a non-null row's index is outside the dictionary. */
TN_INLINE bool expand_ids(tn_array array, tn_span span, const uint32_t *key_ids,
                          uint32_t *restrict out, size_t index_bytes) {
    size_t entry_count = array.dictionary->length;
#pragma GCC unroll 4
    for (size_t i = 0; i < span.count; i++) {
        size_t entry = tn_load_dictionary_index(&array, span.first + i, index_bytes);
        if (TN_UNLIKELY(entry >= entry_count)) {
            if (tn_is_valid(&array, span.first + i)) return false;
            entry = 0;
        }
        out[i] = key_ids[entry];
    }
    for (size_t i = 0; array.validity && i < span.count; i++)
        out[i] |= tn_is_valid(&array, span.first + i) - 1U;
    return true;
}

static void expand_batch(void *state, tn_evaluator *, tn_span rows) {
    const dictionary_encoder *self = state;
    const tenon_table *table = self->rows->table;
    const tn_column *column = tn_get_key_column(self->rows, self->rows->side);
    uint32_t *codes = self->rows->codes;
    for (size_t row = rows.first, end = row + rows.count; row < end;) {
        size_t chunk = tn_find_chunk(table, row);
        tn_span span = tn_get_span_in_chunk(table, chunk, row, end);
        const uint32_t *key_ids =
            self->key_ids + (self->entry_offsets ? self->entry_offsets[chunk] : 0);
        if (!TN_SPECIALIZE_INDEX(expand_ids, column->type.index_bytes, column->chunks[chunk], span,
                                 key_ids, codes + row)) {
            tn_fail_dictionary_index(self->rows->job, column->name);
            return;
        }
        row += span.count;
    }
    tn_deselect_missing(tn_get_selection(self->rows, rows), codes + rows.first, rows.count);
}

/* Interns the entries of the first `chunk_count` chunks' dictionaries. */
static bool intern_entries(dictionary_encoder *self, size_t chunk_count) {
    const tn_encoder *encoder = self->rows;
    if (!make_entry_table(encoder, chunk_count, self)) return false;
    tn_evaluation evaluation = *encoder->evaluation;
    tn_encoder entries = *encoder;
    entries.evaluation = &evaluation;
    entries.table = evaluation.tables[encoder->side] = &self->table;
    size_t entry_count = self->table.row_count;
    entries.selection =
        tn_allocate_zeroed(encoder->job, tn_round_up(entry_count, TN_BATCH_ROWS) / 8);
    if (!entries.selection) return false;
    tn_set_bits((uint64_t *)entries.selection, 0, entry_count);
    if (!tn_intern_rows(&entries)) return false;
    self->key_ids = entries.codes;
    return true;
}

static void record_first_dictionary(const dictionary_encoder *self) {
    tn_side side = self->rows->side;
    const tn_column *column = tn_get_key_column(self->rows, side);
    self->rows->encoding->dictionaries[side] =
        (tn_interned_dictionary){{column->chunks[0].dictionary, &column->type}, self->key_ids};
}

/* The key IDs of the entries, if every chunk has one and the same interned dictionary; else null.
 */
static const uint32_t *find_interned_dictionary(const tn_encoder *encoder) {
    if (!tn_has_dictionary_key(encoder, encoder->side)) return nullptr;
    const tn_column *column = tn_get_key_column(encoder, encoder->side);
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tn_interned_dictionary *interned = &encoder->encoding->dictionaries[side];
        if (tn_has_only_dictionary(column, encoder->table->chunk_count, interned->categories))
            return interned->key_ids;
    }
    return nullptr;
}

bool tn_intern_first_dictionary(const tn_encoder *encoder) {
    if (encoder->table->chunk_count == 0 || !tn_has_dictionary_key(encoder, encoder->side) ||
        find_interned_dictionary(encoder))
        return true;
    size_t entry_count = tn_get_key_column(encoder, encoder->side)->chunks[0].dictionary->length;
    if (entry_count == 0 || entry_count > MAX_PREPARED_ENTRIES) return true;
    dictionary_encoder self = {.rows = encoder};
    if (!intern_entries(&self, 1)) return false;
    record_first_dictionary(&self);
    tn_free((void *)self.table.columns);
    return true;
}

bool tn_intern_keys(tn_encoder *encoder) {
    dictionary_encoder self = {encoder, .key_ids = find_interned_dictionary(encoder)};
    if (!self.key_ids && !has_small_dictionary(encoder)) return tn_intern_rows(encoder);
    tn_job *job = encoder->job;
    tn_record_fast_path(job, "dictionary_keys");
    if (!self.key_ids && !intern_entries(&self, encoder->table->chunk_count)) return false;
    if (encoder->is_build) record_first_dictionary(&self);
    encoder->codes = tn_allocate_scratch(job, encoder->table->row_count * sizeof(uint32_t));
    if (!encoder->codes) return false;
    tn_scan_side(encoder->evaluation, encoder->side, expand_batch, &self);
    tn_free((void *)self.table.columns); /* O(column count) bytes for each key */
    return tn_is_job_ok(job);
}
