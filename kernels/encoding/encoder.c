#include "encoding/encoder.h"

static tn_encoder make_encoder(const tn_evaluation *evaluation, tn_encoding *encoding,
                               tn_side side) {
    return (tn_encoder){evaluation,
                        encoding,
                        evaluation->job,
                        evaluation->expression->nodes,
                        evaluation->tables[side],
                        .side = side};
}

static void deselect_nulls(const tn_vector *values, tn_mask *selection) {
    for (size_t w = 0; !values->all_valid && w < TN_MASK_WORDS; w++)
        selection->words[w] &= ~tn_get_null_lanes(values, w);
}

const tn_vector *tn_evaluate_key(const tn_encoder *encoder, tn_evaluator *evaluator, size_t key,
                                 tn_span rows) {
    uint32_t operand = tn_get_key_operand(encoder, key);
    if (tn_is_interned_component(encoder->encoding, key)) {
        tn_vector *key_ids = &evaluator->vectors[operand];
        memcpy(key_ids->int32s, encoder->key_ids[key] + rows.first, rows.count * sizeof(uint32_t));
        tn_set_all_valid(key_ids);
        return key_ids;
    }
    const tn_vector *values = tn_evaluate(evaluator, operand, rows.count);
    tn_mask *selection = tn_get_selection(encoder, rows);
    tn_check_overflow(evaluator, operand, selection);
    if (!tn_get_key_term(encoder, key)->null_safe) deselect_nulls(values, selection);
    return values;
}

/* Deselects null rows from the validity bitmap, without loading values. Returns false if `operand`
 * may have other nulls: it is not a column, or is a dictionary. */
static bool deselect_by_bitmap(const tn_encoder *encoder, uint32_t operand, tn_span rows) {
    const tn_node *node = &encoder->nodes[operand];
    if (node->operation != TN_COLUMN || node->always_null) return false;
    const tn_column *column = tn_get_node_column(encoder->evaluation->tables, node);
    if (column->may_be_null)
        tn_clear_null_rows(encoder->table, node, rows, tn_get_selection(encoder, rows));
    return !column->type.index_bytes;
}

/* Applies the filters, and deselects null operands of inequalities unless tn_accepts_nulls().
 * tn_evaluate_key() later deselects the null keys that no bitmap shows. */
static void filter_rows(void *state, tn_evaluator *evaluator, tn_span rows) {
    const tn_encoder *encoder = state;
    const tn_split *split = encoder->encoding->split;
    tn_mask *selection = tn_get_selection(encoder, rows);
    tn_test_terms(evaluator, split->filters[encoder->side], split->excluded_rows[encoder->side],
                  rows.count, selection);
    for (size_t i = 0; i < split->inequalities.count; i++) {
        uint32_t term = split->inequalities.roots[i];
        uint32_t operand = tn_get_side_operand(encoder->nodes, term, encoder->side);
        if (tn_accepts_nulls(&encoder->nodes[term]) ||
            !tn_may_be_null(encoder->evaluation, operand))
            continue;
        if (!deselect_by_bitmap(encoder, operand, rows))
            deselect_nulls(tn_evaluate(evaluator, operand, rows.count), selection);
    }
    for (size_t key = 0; key < encoder->encoding->keys.count; key++)
        if (!tn_get_key_term(encoder, key)->null_safe)
            deselect_by_bitmap(encoder, tn_get_key_operand(encoder, key), rows);
}

static bool any_may_be_null(const tn_encoder *encoder, tn_conjunction terms) {
    for (size_t i = 0; i < terms.count; i++)
        if (tn_may_be_null(encoder->evaluation,
                           tn_get_side_operand(encoder->nodes, terms.roots[i], encoder->side)))
            return true;
    return false;
}

static bool needs_selection(const tn_encoder *encoder) {
    const tn_split *split = encoder->encoding->split;
    return split->filters[encoder->side].count || split->excluded_rows[encoder->side].count ||
           encoder->encoding->kind > TN_KEYS_IN_PLACE ||
           any_may_be_null(encoder, split->inequalities) ||
           any_may_be_null(encoder, encoder->encoding->keys);
}

bool tn_filter_side(const tn_evaluation *evaluation, tn_encoding *encoding, tn_side side,
                    tn_key_column *out) {
    tn_encoder encoder = make_encoder(evaluation, encoding, side);
    size_t row_count = encoder.table->row_count;
    if (needs_selection(&encoder)) {
        encoder.selection =
            tn_allocate_scratch(encoder.job, tn_round_up(row_count, TN_BATCH_ROWS) / 8);
        if (!encoder.selection || !tn_scan_side(evaluation, side, filter_rows, &encoder))
            return false;
    }
    tn_key_chunk *chunk = tn_allocate_scratch(evaluation->job, sizeof *chunk);
    if (!chunk) return false;
    *chunk = (tn_key_chunk){nullptr, {0, row_count}};
    *out = (tn_key_column){row_count, 0, encoder.selection, chunk, row_count > 0};
    return true;
}

static bool finish_column(const tn_encoder *encoder, tn_key_column *out) {
    const tenon_table *table = encoder->table;
    const tn_encoding *encoding = encoder->encoding;
    bool in_place = encoding->kind == TN_KEYS_IN_PLACE;
    size_t chunk_count = in_place ? table->chunk_count : table->row_count > 0;
    tn_key_chunk *chunks = tn_allocate_scratch(encoder->job, (chunk_count + 1) * sizeof *chunks);
    if (!chunks) return false;
    chunks[0] = (tn_key_chunk){encoder->codes, {0, table->row_count}};
    for (size_t i = 0; in_place && i < chunk_count; i++) {
        const tn_array *array = &tn_get_key_column(encoder, encoder->side)->chunks[i];
        const void *keys = tn_offset_pointer(array->values, array->offset, encoding->code_bytes);
        chunks[i] = (tn_key_chunk){keys, {table->chunk_starts[i], array->length}};
    }
    /* Strategies are faster without a validity bitmap. */
    bool all_valid =
        tn_count_valid(encoder->job, encoder->selection, table->row_count) == table->row_count;
    *out = (tn_key_column){table->row_count, encoding->code_bytes,
                           all_valid ? nullptr : encoder->selection, chunks, chunk_count};
    return tn_is_job_ok(encoder->job);
}

/* Returns the byte width of a key whose equal values have equal bits on both sides, else 0. */
static size_t get_in_place_bytes(const tn_evaluation *evaluation, tn_conjunction keys) {
    const tn_node *nodes = evaluation->expression->nodes, *term = &nodes[keys.roots[0]];
    if (keys.count != 1 || term->null_safe) return 0;
    const tn_type *types[2];
    for (int i = 0; i < 2; i++) {
        const tn_node *node = &nodes[term->operands[i]];
        if (node->operation != TN_COLUMN || node->factor != 1 || node->target_type > TN_INT128)
            return 0;
        types[i] = &tn_get_node_column(evaluation->tables, node)->type;
        if (types[i]->layout != TN_LAYOUT_FIXED || types[i]->index_bytes) return 0;
    }
    size_t key_bytes = types[0]->byte_width;
    if (types[1]->byte_width != key_bytes || (key_bytes != 4 && key_bytes != 8)) return 0;
    bool is_unsigned = types[0]->kind == TN_KIND_UNSIGNED;
    return is_unsigned == (types[1]->kind == TN_KIND_UNSIGNED) ? key_bytes : 0;
}

/* Interns each dictionary column of a composite key, so that key IDs replace its strings. */
static bool intern_components(tn_encoder *encoder) {
    tn_job *job = encoder->job;
    tn_encoding *encoding = encoder->encoding;
    tn_conjunction keys = encoding->keys;
    if (encoder->is_build)
        encoding->components = tn_allocate_zeroed(job, keys.count * sizeof *encoding);
    encoder->key_ids = tn_allocate_scratch(job, keys.count * sizeof *encoder->key_ids);
    for (size_t key = 0; key < keys.count && tn_is_job_ok(job); key++) {
        tn_encoder single = *encoder;
        single.encoding = &encoding->components[key];
        if (encoder->is_build) single.encoding->keys = (tn_conjunction){keys.roots + key, 1};
        bool is_interned = encoder->is_build ? tn_has_dictionary_key(&single, TN_LEFT) ||
                                                   tn_has_dictionary_key(&single, TN_RIGHT)
                                             : tn_is_interned_component(encoding, key);
        if (!is_interned || tn_get_key_term(&single, 0)->always_null) continue;
        tn_intern_keys(&single);
        encoder->key_ids[key] = single.codes;
    }
    return tn_is_job_ok(job);
}

static bool compute_codes(tn_encoder *encoder) {
    if (encoder->encoding->keys.count > 1 && !intern_components(encoder)) return false;
    /* For a dictionary on the probe side, key IDs are as cheap as packed strings, and denser. */
    if (encoder->is_build && !tn_has_dictionary_key(encoder, tn_get_opposite_side(encoder->side)) &&
        !tn_plan_packing(encoder))
        return false;
    return encoder->encoding->ranges ? tn_pack_keys(encoder) : tn_intern_keys(encoder);
}

tn_encoding tn_begin_encoding(const tn_evaluation *evaluation, const tn_split *split,
                              bool encodes_keys) {
    if (!encodes_keys || split->equalities.count == 0) return (tn_encoding){.split = split};
    size_t key_bytes = get_in_place_bytes(evaluation, split->equalities);
    return (tn_encoding){key_bytes ? TN_KEYS_IN_PLACE : TN_KEYS_PACKED, key_bytes, split,
                         .keys = split->equalities};
}

bool tn_encode_side(const tn_evaluation *evaluation, tn_encoding *encoding, tn_side side,
                    bool is_build, tn_key_column *keys) {
    tn_encoder encoder = make_encoder(evaluation, encoding, side);
    encoder.is_build = is_build;
    encoder.selection = (tn_mask *)keys->validity;
    return (encoding->kind <= TN_KEYS_IN_PLACE || compute_codes(&encoder)) &&
           finish_column(&encoder, keys);
}

bool tn_intern_probe_dictionaries(const tn_evaluation *evaluation, tn_encoding *encoding,
                                  tn_side side) {
    tn_encoder encoder = make_encoder(evaluation, encoding, side);
    if (encoding->keys.count == 1)
        return !encoding->key_set || tn_intern_first_dictionary(&encoder);
    for (size_t key = 0; key < encoding->keys.count; key++) {
        if (!tn_is_interned_component(encoding, key)) continue;
        encoder.encoding = &encoding->components[key];
        if (!tn_intern_first_dictionary(&encoder)) return false;
    }
    return true;
}
