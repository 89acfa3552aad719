/* Evaluates simple filters directly on Arrow buffers, in half the time of loading a vector. */
#include "expression/evaluate.h"

/* TN_BATCH_ROWS consecutive rows of one chunk. */
typedef struct array_slice {
    const tn_type *type;
    const tn_array *array;
    size_t first;
} array_slice;

static tn_mask load_validity(array_slice slice) {
    tn_mask valid;
    memset(&valid, 0xFF, sizeof valid);
    for (size_t w = 0; slice.array->validity && w < TN_MASK_WORDS; w++)
        valid.words[w] =
            tn_load_bits(slice.array->validity, slice.array->offset + slice.first + 64 * w, 64);
    return valid;
}

static bool compare_numbers(const tn_simd *simd, array_slice slice, const tn_node *column,
                            tn_relation relation, const tn_vector *constant, tn_mask *out) {
    size_t width = slice.type->byte_width;
    bool is_float = column->type.physical_type == TN_FLOAT64;
    bool is_signed = column->type.physical_type == TN_INT64 &&
                     slice.type->kind != TN_KIND_UNSIGNED && column->target_type <= TN_INT64 &&
                     column->factor == 1;
    if (!(is_float || is_signed) || width != tn_get_value_bytes(column->target_type)) return false;
    const void *values =
        tn_offset_pointer(slice.array->values, slice.array->offset + slice.first, width);
    tn_count_read_bytes(TN_BATCH_ROWS * width);
    int64_t codes[TN_BATCH_ROWS];
    if (is_float) simd->condition.encode_float64(values, TN_BATCH_ROWS, codes);
    simd->condition.compare_with(is_float ? codes : values, tn_load_code(constant, 0, width),
                                 TN_BATCH_ROWS, relation, out->words, width);
    return true;
}

TN_INLINE bool look_up_results(array_slice slice, tn_vector *out, size_t index_bytes) {
    const tn_array array = *slice.array;
    size_t entry_count = array.dictionary->length;
    for (size_t w = 0; w < TN_MASK_WORDS; w++) {
        uint8_t flags[64];
#pragma GCC unroll 8
        for (size_t i = 0; i < 64; i++) {
            size_t entry = tn_load_dictionary_index(&array, slice.first + 64 * w + i, index_bytes);
            if (TN_UNLIKELY(entry >= entry_count)) return false;
            flags[i] = out->cache.results[entry];
        }
        out->booleans.words[w] = tn_pack_flags(flags);
    }
    return true;
}

/* Compares each dictionary entry once, and caches the results for the following batches. */
static bool compare_dictionary(array_slice slice, tn_relation relation, tn_string_view constant,
                               tn_vector *out) {
    const tn_array *dictionary = slice.array->dictionary;
    if (dictionary->length > tn_min(TN_MAX_CACHED_ENTRIES, slice.array->length)) return false;
    if (out->cache.dictionary != dictionary) {
        for (size_t i = 0; i < dictionary->length; i++)
            out->cache.results[i] = tn_test_strings(
                tn_get_bytes(dictionary, i, slice.type->layout, slice.type->byte_width), constant,
                relation);
        out->cache.all_false = !memchr(out->cache.results, true, dictionary->length);
        out->cache.dictionary = dictionary;
    }
    out->booleans = (tn_mask){};
    return out->cache.all_false ||
           TN_SPECIALIZE_INDEX(look_up_results, slice.type->index_bytes, slice, out);
}

static bool compare_with_constant(tn_evaluator *self, array_slice slice, uint32_t test,
                                  uint32_t column) {
    const tn_node *node = &self->nodes[test];
    bool swapped = node->operands[1] == column;
    const tn_vector *constant = &self->vectors[node->operands[!swapped]];
    tn_relation relation = swapped ? tn_mirror_relation(node->relation) : node->relation;
    tn_vector *out = &self->vectors[test];
    if (self->nodes[node->operands[!swapped]].sides || !constant->all_valid) return false;
    if (slice.type->index_bytes)
        return self->nodes[column].target_type == TN_STRING &&
               compare_dictionary(slice, relation, constant->strings[0], out);
    return compare_numbers(self->worker->job->simd, slice, &self->nodes[column], relation, constant,
                           &out->booleans);
}

static bool find_slice(const tn_evaluator *self, tn_column_ref column, array_slice *out) {
    const tenon_table *table = self->tables[column.side];
    tn_rows rows = self->rows[column.side];
    if (rows.indices || rows.first + TN_BATCH_ROWS > table->row_count) return false;
    size_t chunk = tn_find_chunk(table, rows.first);
    const tn_column *source = &table->columns[column.index];
    *out = (array_slice){&source->type, &source->chunks[chunk],
                         rows.first - table->chunk_starts[chunk]};
    return out->first + TN_BATCH_ROWS <= out->array->length &&
           !(source->type.index_bytes && out->array->dictionary->validity);
}

bool tn_test_in_place(tn_evaluator *evaluator, uint32_t test, uint32_t column) {
    const tn_node *node = &evaluator->nodes[test];
    tn_vector *out = &evaluator->vectors[test];
    bool is_null_test = node->operation == TN_IS_NULL;
    array_slice slice;
    if (!(is_null_test || node->operation == TN_COMPARE) || node->target_type != TN_BOOLEAN ||
        node->always_null || evaluator->nodes[column].always_null ||
        !find_slice(evaluator, evaluator->nodes[column].column, &slice) ||
        !(is_null_test || compare_with_constant(evaluator, slice, test, column)))
        return false;
    tn_mask valid = load_validity(slice);
    for (size_t w = 0; w < TN_MASK_WORDS; w++)
        out->booleans.words[w] =
            is_null_test ? ~valid.words[w] : out->booleans.words[w] & valid.words[w];
    tn_set_all_valid(out);
    if (!is_null_test && !node->null_safe && slice.array->validity) {
        out->valid = valid;
        out->all_valid = false;
    }
    return true;
}
