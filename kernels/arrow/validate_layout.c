/* Each find_*_error() function returns the end of an error message, or NULL if there is none. */
#include "arrow/validate_layout.h"

/* Bounds offsets and lengths, so that their sum times an element size cannot overflow. */
constexpr int64_t MAX_EXTENT = (int64_t)1 << 48;

static bool reject_table(tn_job *job, const char *error) {
    return tn_fail(job, TENON_ERROR_INVALID, "the Arrow table %s", error);
}

static const char *find_field_error(const struct ArrowSchema *field) {
    if (!field || !field->release || !field->format) return "is missing or was released";
    if (field->n_children != 0 && field->format[0] != '+')
        return "has children, which its type cannot have";
    bool is_malformed = tn_get_metadata_bytes(field->metadata) == SIZE_MAX;
    return is_malformed ? "has metadata with a negative length" : nullptr;
}

bool tn_validate_schema(tn_job *job, const struct ArrowSchema *schema) {
    if (!schema->release) return reject_table(job, "has no schema, or one that was released");
    if (!schema->format || strcmp(schema->format, "+s") != 0)
        return reject_table(job, "must be a struct of columns, not a single column");
    if (schema->n_children < 0 || (schema->n_children > 0 && !schema->children))
        return reject_table(job, "has a schema with a negative `n_children` or NULL `children`");
    if (schema->n_children > INT32_MAX)
        return reject_table(job, "has `n_children` above INT32_MAX");
    for (int64_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *field = schema->children[i];
        const char *error = find_field_error(field);
        if (!error && field->dictionary) error = find_field_error(field->dictionary);
        if (error)
            return tn_fail(job, TENON_ERROR_INVALID,
                           "in column %lld of the Arrow table, the schema %s", (long long)i + 1,
                           error);
    }
    return true;
}

static const char *find_header_error(const struct ArrowArray *array, int64_t min_buffers,
                                     int64_t max_buffers) {
    if (!array || !array->release) return "is missing or was released";
    if (array->length < 0 || array->length > MAX_EXTENT || array->offset < 0 ||
        array->offset > MAX_EXTENT)
        return "has a `length` or `offset` outside [0, 2^48]";
    if (array->null_count < -1) return "has a `null_count` below -1";
    if (array->n_buffers < min_buffers || array->n_buffers > max_buffers)
        return "has the wrong number of buffers for its type";
    if (array->n_buffers > 0 && !array->buffers) return "has NULL `buffers`";
    bool needs_bitmap = min_buffers > 0 && array->length > 0 && array->null_count > 0;
    return needs_bitmap && !array->buffers[0] ? "has nulls but no validity bitmap" : nullptr;
}

/* `used_length` is the number of the array's rows that the batch covers. */
static const char *find_offsets_error(const struct ArrowArray *array, size_t width,
                                      int64_t used_length) {
    uint64_t first = tn_load_code(array->buffers[1], array->offset, width);
    uint64_t end = tn_load_code(array->buffers[1], array->offset + used_length, width);
    uint64_t last = tn_load_code(array->buffers[1], array->offset + array->length, width);
    if (first > end || end > last || last >> (8 * width - 1))
        return "has negative or decreasing offsets";
    return last > 0 && !array->buffers[2] ? "has offsets but no data buffer" : nullptr;
}

static const char *find_data_buffers_error(const struct ArrowArray *array) {
    const void *sizes = array->buffers[array->n_buffers - 1];
    for (int64_t i = 0; i < array->n_buffers - 3; i++) {
        if (!sizes) return "has data buffers but not their sizes";
        uint64_t size = tn_load_code(sizes, i, 8);
        if (size > MAX_EXTENT) return "has a data buffer size outside [0, 2^48]";
        if (size > 0 && !array->buffers[2 + i]) return "lacks one of its data buffers";
    }
    return nullptr;
}

/* `batch` is NULL for a dictionary. */
static const char *find_array_error(const struct ArrowArray *array, tn_type type,
                                    const struct ArrowArray *batch) {
    tn_layout layout = tn_get_chunk_layout(type);
    int64_t min_buffers = (int64_t)tn_count_buffers(type);
    /* Some producers give the null type a validity buffer. */
    int64_t max_buffers = layout == TN_LAYOUT_VIEWS ? INT32_MAX : min_buffers ? min_buffers : 1;
    const char *error = find_header_error(array, min_buffers, max_buffers);
    if (!error && layout == TN_LAYOUT_VIEWS) error = find_data_buffers_error(array);
    if (error) return error;
    if (array->null_count > array->length) return "has more nulls than rows";
    if (array->n_children != 0) return "has children, which its type cannot have";
    if (array->dictionary && !type.index_bytes) return "has a dictionary, but its schema has none";
    int64_t used_length = batch ? batch->offset + batch->length : array->length;
    if (array->length < used_length) return "is shorter than its batch";
    if (array->length == 0 || layout == TN_LAYOUT_NONE) return nullptr;
    if (!array->buffers[1]) return "has rows but no values buffer";
    return layout == TN_LAYOUT_OFFSETS ? find_offsets_error(array, type.byte_width, used_length)
                                       : nullptr;
}

bool tn_validate_batch(tn_job *job, const struct ArrowArray *batch, int64_t column_count) {
    const char *error = find_header_error(batch, 1, 1);
    if (error) return tn_fail(job, TENON_ERROR_INVALID, "a batch of the Arrow table %s", error);
    if (batch->n_children != column_count || (column_count > 0 && !batch->children))
        return reject_table(job, "has a batch whose `children` do not match its schema");
    const void *validity = batch->null_count ? batch->buffers[0] : nullptr;
    size_t row_count = (size_t)batch->length;
    if (validity && tn_count_nulls(validity, (tn_span){(size_t)batch->offset, row_count}))
        return reject_table(job, "has null rows in its struct array; only columns may have nulls");
    return true;
}

bool tn_validate_child(tn_job *job, const struct ArrowArray *batch, const struct ArrowArray *child,
                       const tn_column *column) {
    const char *error = find_array_error(child, column->type, batch), *prefix = "";
    if (!error && column->type.index_bytes) {
        error = find_array_error(child->dictionary, tn_get_value_type(column->type), nullptr);
        prefix = "the dictionary of ";
    }
    return !error || tn_fail(job, TENON_ERROR_INVALID, "%sArrow column `%.200s` %s", prefix,
                             column->name, error);
}
