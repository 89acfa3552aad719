/* The common type of two columns, and casts to it. The rules are Spark's ANSI coercion rules,
 * extended to Arrow's other types. */
#pragma once

#include "arrow/result_stream.h"
#include "arrow/validate_data.h"

/* Sets `*common` to a column, named as columns[0], whose type can hold the values of both columns,
 * or fails naming them. It has no rows, but if ordered dictionaries must be cast to it,
 * `chunks->dictionary` holds its categories. */
bool tn_find_common_type(tn_job *job, tn_arena *arena, const tenon_table *const tables[2],
                         const tn_column *const columns[2], tn_column *common);

/* Casts `span` of one chunk of `from`; `out` may share its buffers. Fails, naming the column, on a
 * value that does not fit. Unless the types are equal, `from` must pass tn_validate_values(). */
bool tn_cast_array(tn_builder *builder, const tn_column *from, size_t chunk, tn_span span,
                   const tn_column *to, struct ArrowArray *out);

/* Stores the low 1, 2, 4 or 8 bytes of `value` as element `index` of an aligned array. */
TN_INLINE void tn_store_integer(void *values, size_t index, size_t byte_width, uint64_t value) {
    switch (byte_width) {
    case 1: ((uint8_t *)values)[index] = (uint8_t)value; break;
    case 2: ((uint16_t *)values)[index] = (uint16_t)value; break;
    default: tn_store_code(values, index, byte_width, value);
    }
}
