/* Internal state and helpers for encoding the keys of one side. */
#pragma once

#include "encoding/encoding.h"

typedef struct tn_encoder {
    const tn_evaluation *evaluation;
    tn_encoding *encoding;
    tn_job *job;
    const tn_node *nodes;
    const tenon_table *table;
    tn_side side;
    bool is_build;      /* the build side completes `encoding`, and the probe side only reads it */
    tn_mask *selection; /* by batch: the rows that can still match */
    void *codes;
    uint32_t **key_ids; /* by key and row, for interned components */
} tn_encoder;

/* Evaluates key number `key` for `rows`. Deselects null rows, unless the key is null-safe. */
const tn_vector *tn_evaluate_key(const tn_encoder *encoder, tn_evaluator *evaluator, size_t key,
                                 tn_span rows);

static inline tn_mask *tn_get_selection(const tn_encoder *encoder, tn_span rows) {
    return &encoder->selection[rows.first / TN_BATCH_ROWS];
}

/* Deselects the lanes whose key ID is TENON_NO_ROW. */
static inline void tn_deselect_missing(tn_mask *selection, const uint32_t *key_ids,
                                       size_t row_count) {
    for (size_t first = 0; first < row_count; first += 64)
        selection->words[first / 64] &=
            tn_make_validity_word(key_ids + first, tn_min(64, row_count - first));
}

/* Returns the node index of the key's operand on the encoder's side. */
static inline uint32_t tn_get_key_operand(const tn_encoder *encoder, size_t key) {
    return tn_get_side_operand(encoder->nodes, encoder->encoding->keys.roots[key], encoder->side);
}

static inline const tn_node *tn_get_key_term(const tn_encoder *encoder, size_t key) {
    return &encoder->nodes[encoder->encoding->keys.roots[key]];
}

/* Returns the column that the first key reads on `side`, or nullptr if it is not a column. */
static inline const tn_column *tn_get_key_column(const tn_encoder *encoder, tn_side side) {
    uint32_t operand = tn_get_side_operand(encoder->nodes, encoder->encoding->keys.roots[0], side);
    return tn_get_node_column(encoder->evaluation->tables, &encoder->nodes[operand]);
}

static inline bool tn_is_interned_component(const tn_encoding *encoding, size_t key) {
    return encoding->components && encoding->components[key].key_set;
}

static inline tn_physical_type tn_get_key_type(const tn_encoder *encoder, size_t key) {
    if (tn_is_interned_component(encoder->encoding, key)) return TN_INT32;
    return encoder->nodes[tn_get_key_operand(encoder, key)].target_type;
}

static inline bool tn_has_single_string_key(const tn_encoder *encoder) {
    return encoder->encoding->keys.count == 1 && tn_get_key_type(encoder, 0) == TN_STRING &&
           !tn_get_key_term(encoder, 0)->null_safe;
}

constexpr size_t TN_MAX_PACKED_STRING_BYTES = 7;

/* Packs a short string, big-endian, below a sentinel bit that distinguishes "a" from "a\0".
 * Overlapping loads avoid reading past its end. */
TN_INLINE uint64_t tn_pack_string(tn_string_view string) {
    const uint8_t *bytes = (const uint8_t *)string.bytes;
    size_t length = string.length;
    uint64_t value = (uint64_t)1 << 8 * length;
    if (length >= 4)
        return value | (uint64_t)__builtin_bswap32(tn_load_code(bytes, 0, 4)) << 8 * (length - 4) |
               __builtin_bswap32(tn_load_code(bytes + length - 4, 0, 4));
    if (length == 0) return value;
    return value | (uint64_t)bytes[0] << 8 * (length - 1) |
           (uint64_t)bytes[length / 2] << 8 * ((length - 1) / 2) | bytes[length - 1];
}

/* Sets `encoding->ranges` and `encoding->code_bytes`, unless the keys need more than 64 bits. */
bool tn_plan_packing(const tn_encoder *build);
bool tn_pack_keys(tn_encoder *encoder);

/* Both write key IDs as codes. tn_intern_keys() interns a small dictionary's entries instead. */
bool tn_intern_rows(tn_encoder *encoder);
bool tn_intern_keys(tn_encoder *encoder);

/* tn_intern_probe_dictionaries() for an encoding of one key. */
bool tn_intern_first_dictionary(const tn_encoder *encoder);

/* Whether the only key is a dictionary column of strings on `side`. */
bool tn_has_dictionary_key(const tn_encoder *encoder, tn_side side);
