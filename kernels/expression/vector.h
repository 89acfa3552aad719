/* Vectors: one node's values for a batch of rows, and the operations on them. */
#pragma once

#include "expression/expression.h"

constexpr size_t TN_MASK_WORDS = TN_BATCH_ROWS / 64;
constexpr size_t TN_MAX_CACHED_ENTRIES = 8000;

/* TN_SPECIALIZE for the width of a dictionary index: 1, 2, 4 or 8 bytes. */
#define TN_SPECIALIZE_INDEX(function, index_bytes, ...)                                            \
    ((index_bytes) == 1   ? function(__VA_ARGS__, 1)                                               \
     : (index_bytes) == 2 ? function(__VA_ARGS__, 2)                                               \
                          : TN_SPECIALIZE(function, index_bytes, __VA_ARGS__))

/* One bit for each lane. Bits beyond the batch's row count are undefined. */
typedef struct tn_mask {
    uint64_t words[TN_MASK_WORDS];
} tn_mask;

/* A lane that overflowed is neither valid nor null. That is an error only if the condition's result
 * depends on the lane, so the order of evaluation does not matter. */
typedef struct tn_vector {
    union {
        alignas(TN_CACHE_LINE_BYTES) tn_mask booleans; /* set only in valid lanes */
        int32_t int32s[TN_BATCH_ROWS];
        int64_t int64s[TN_BATCH_ROWS];
        tn_int128 int128s[TN_BATCH_ROWS];
        double float64s[TN_BATCH_ROWS];
        tn_string_view strings[TN_BATCH_ROWS];
        /* A comparison of a dictionary column caches its result for each entry. */
        struct {
            tn_mask booleans;
            const tn_array *dictionary;
            bool all_false;
            uint8_t results[TN_MAX_CACHED_ENTRIES];
        } cache;
    };
    tn_mask valid, overflowed;
    bool all_valid; /* if set, `valid` and `overflowed` need not be read */
} tn_vector;

static inline void tn_set_all_valid(tn_vector *vector) {
    if (vector->all_valid) return;
    memset(&vector->valid, 0xFF, sizeof vector->valid);
    vector->overflowed = (tn_mask){};
    vector->all_valid = true;
}

static inline void tn_set_null(tn_vector *vector, size_t lane) {
    vector->valid.words[lane / 64] &= ~((uint64_t)1 << lane % 64);
    vector->all_valid = false;
}

static inline void tn_set_overflowed(tn_vector *vector, size_t lane) {
    if (tn_test_bit(&vector->valid, lane)) tn_set_bit(vector->overflowed.words, lane);
    tn_set_null(vector, lane);
}

static inline uint64_t tn_get_null_lanes(const tn_vector *vector, size_t word) {
    return ~(vector->valid.words[word] | vector->overflowed.words[word]);
}

/* Returns the bytes per lane of any type but TN_BOOLEAN. */
static inline size_t tn_get_value_bytes(tn_physical_type type) {
    return type == TN_INT32 ? 4 : type == TN_INT128 || type == TN_STRING ? 16 : 8;
}

/* Whether values of this type compare as signed integers. */
static inline bool tn_is_code(tn_physical_type type) {
    return type == TN_INT32 || type == TN_INT64 || type == TN_FLOAT64_CODE;
}

static inline bool tn_test_order(int order, tn_relation relation) {
    return relation == TN_EQUAL ? order == 0 : relation == TN_LESS ? order < 0 : order > 0;
}

/* Unequal strings of equal length mostly differ in their last 8 bytes, which avoids memcmp(). */
TN_INLINE bool tn_test_strings(tn_string_view a, tn_string_view b, tn_relation relation) {
    if (relation == TN_EQUAL &&
        (a.length != b.length || (a.length >= 8 && tn_load_code(a.bytes + a.length - 8, 0, 8) !=
                                                       tn_load_code(b.bytes + a.length - 8, 0, 8))))
        return false;
    return tn_test_order(tn_compare_strings(a, b), relation);
}

/* Row indices: those in `indices`, or consecutive ones from `first` if it is nullptr. */
typedef struct tn_rows {
    const uint32_t *indices;
    size_t first;
} tn_rows;

/* Loads the values of a column node, as node->type.physical_type. */
void tn_load_column(tn_job *job, const tenon_table *table, const tn_node *node, tn_rows rows,
                    size_t row_count, tn_vector *out);

/* Clears the lanes that are null in the column's validity bitmap, ignoring dictionary entries. */
void tn_clear_null_rows(const tenon_table *table, const tn_node *node, tn_span rows,
                        tn_mask *lanes);

/* Converts from node->type to node->target_type, and multiplies by node->factor. */
void tn_convert_vector(const tn_simd *simd, const tn_node *node, const tn_vector *input,
                       size_t row_count, tn_vector *out);

/* Computes a sum, difference or product. The caller has set the validity of `out`. */
void tn_compute_arithmetic(const tn_simd *simd, const tn_node *node, const tn_vector *a,
                           const tn_vector *b, size_t row_count, tn_vector *out);
