/* Hashes the rows of Arrow struct arrays, independently of how strings are encoded. */
#include "datasets/oracle/fingerprint.h"

#include "datasets/support/team.h"
#include "datasets/table/key_ids.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { VIEW_BYTES = 16, INLINE_VIEW_BYTES = 12 };

/* With a constant size, each copy is one load. */
static inline int64_t load_integer(const void *values, size_t width, size_t index) {
    const char *address = (const char *)values + index * width;
    int64_t value = 0;
    switch (width) {
    case 1: memcpy(&value, address, 1); break;
    case 2: memcpy(&value, address, 2); break;
    case 4: memcpy(&value, address, 4); break;
    default: memcpy(&value, address, 8);
    }
    return value;
}

/* Supports the formats of frames and all dictionary index types. */
static size_t get_value_width(const char *format) {
    if (strchr("cC", format[0])) return 1;
    if (strchr("sS", format[0])) return 2;
    if (strchr("iI", format[0]) || (format[0] == 't' && format[1] == 'd')) return 4;
    return format[0] == 'd' ? 16 : 8;
}

static tenon_string_view load_string_view(const struct ArrowArray *array, size_t index) {
    const char *view = (const char *)array->buffers[1] + index * VIEW_BYTES;
    const size_t size = (size_t)load_integer(view, 4, 0);
    if (size <= INLINE_VIEW_BYTES) return (tenon_string_view){view + 4, size};
    const char *buffer = array->buffers[2 + load_integer(view, 4, 2)];
    return (tenon_string_view){buffer + load_integer(view, 4, 3), size};
}

static inline tenon_string_view get_value_bytes(const char *format, size_t width,
                                                const struct ArrowArray *array, size_t index) {
    const char *values = array->buffers[1];
    if (format[0] == 'v') return load_string_view(array, index);
    if (format[0] == 'b') return (tenon_string_view){tenon_test_bit(values, index) ? "1" : "0", 1};
    if (format[0] != 'u' && format[0] != 'U')
        return (tenon_string_view){values + index * width, width};
    const size_t offset_width = format[0] == 'u' ? 4 : 8;
    const int64_t start = load_integer(values, offset_width, index);
    const size_t size = (size_t)(load_integer(values, offset_width, index + 1) - start);
    return (tenon_string_view){size ? (const char *)array->buffers[2] + start : "", size};
}

/* The hash depends only on the value, not on its encoding. It is 0 for null. */
static uint32_t hash_value(const struct ArrowSchema *type, size_t width,
                           const struct ArrowArray *array, size_t row, uint64_t seed) {
    const size_t index = row + (size_t)array->offset;
    if (array->buffers[0] && !tenon_test_bit(array->buffers[0], index)) return 0;
    if (type->dictionary)
        return hash_value(type->dictionary, get_value_width(type->dictionary->format),
                          array->dictionary, (size_t)load_integer(array->buffers[1], width, index),
                          seed);
    const tenon_string_view bytes = get_value_bytes(type->format, width, array, index);
    return (uint32_t)XXH3_64bits_withSeed(bytes.bytes, bytes.size, seed);
}

/* Without prefetching, each row of a large dictionary stalls on two dependent cache misses. */
static void prefetch_entries(const struct ArrowSchema *type, size_t width,
                             const struct ArrowArray *array, size_t first_row, size_t row_count) {
    const struct ArrowArray *entries = array->dictionary;
    const size_t entry_width = get_value_width(type->dictionary->format);
    const size_t first = first_row + (size_t)array->offset;
    for (size_t index = first; index < first + row_count; index++) {
        if (array->buffers[0] && !tenon_test_bit(array->buffers[0], index)) continue;
        const size_t entry =
            (size_t)(entries->offset + load_integer(array->buffers[1], width, index));
        if (entries->buffers[0] && !tenon_test_bit(entries->buffers[0], entry)) continue;
        __builtin_prefetch(
            get_value_bytes(type->dictionary->format, entry_width, entries, entry).bytes);
    }
}

/* The columns [first, end) of a struct array, except for a gap. */
typedef struct column_range {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    size_t first, end, gap_start, gap_size;
    size_t first_position; /* of column `first` in the hashed row */
} column_range;

static void fingerprint_block(const column_range *range, size_t first_row, size_t row_count,
                              uint32_t *fingerprints) {
    for (size_t i = 0; i < row_count; i++) fingerprints[i] = TENON_NO_ROW;
    first_row += (size_t)range->array->offset;
    uint64_t position = range->first_position;
    for (size_t column = range->first; column < range->end; column++) {
        if (column >= range->gap_start && column < range->gap_start + range->gap_size) continue;
        const struct ArrowSchema *type = range->schema->children[column];
        const size_t width = get_value_width(type->format);
        if (type->dictionary)
            prefetch_entries(type, width, range->array->children[column], first_row, row_count);
        for (size_t i = 0; i < row_count; i++)
            fingerprints[i] +=
                hash_value(type, width, range->array->children[column], first_row + i, position);
        position++;
    }
}

static uint32_t *fingerprint_frame(tenon_frame *frame, column_range kept) {
    const size_t row_count = frame->rows;
    struct ArrowSchema schema;
    struct ArrowArray array;
    if (!tenon_frame_export(frame, row_count, &schema, &array)) return nullptr;
    kept.schema = &schema;
    kept.array = &array;
    kept.end = frame->column_count;
    uint32_t *fingerprints = tenon_allocate_array(row_count, sizeof *fingerprints);
    if (fingerprints) {
#pragma omp parallel for num_threads(tenon_reserve_team())
        for (size_t first = 0; first < row_count; first += TENON_BLOCK_ROWS)
            fingerprint_block(&kept, first, tenon_get_block_row_count(first, row_count),
                              fingerprints + first);
    }
    schema.release(&schema);
    array.release(&array);
    return fingerprints;
}

uint32_t *tenon_fingerprint_rows(tenon_frame *frame, size_t first_omitted, size_t omitted) {
    return fingerprint_frame(frame,
                             (column_range){.gap_start = first_omitted, .gap_size = omitted});
}

uint32_t *tenon_fingerprint_trailing_columns(tenon_frame *frame, size_t first_column,
                                             size_t first_position) {
    return fingerprint_frame(
        frame, (column_range){.first = first_column, .first_position = first_position});
}

static tenon_digest digest_array(const struct ArrowSchema *schema, const struct ArrowArray *array,
                                 size_t left_column_count, tenon_sample_digest *sample_digest) {
    const size_t column_count = (size_t)schema->n_children;
    const size_t split = tenon_min(left_column_count, column_count);
    const column_range left = {schema, array, .end = split};
    const column_range right = {schema, array, .first = split, .end = column_count};
    const size_t row_count = (size_t)array->length;
    uint32_t checksum = 0;
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(+ : checksum)
    for (size_t first = 0; first < row_count; first += TENON_BLOCK_ROWS) {
        uint32_t left_fingerprints[TENON_BLOCK_ROWS], right_fingerprints[TENON_BLOCK_ROWS];
        const tenon_batch batch = {left_fingerprints, right_fingerprints,
                                   tenon_get_block_row_count(first, row_count)};
        fingerprint_block(&left, first, batch.rows, left_fingerprints);
        fingerprint_block(&right, first, batch.rows, right_fingerprints);
        checksum += tenon_digest_batch(&batch).checksum;
        tenon_add_sampled_rows(sample_digest, &batch);
    }
    return (tenon_digest){row_count, checksum};
}

bool tenon_digest_sampled_stream(struct ArrowArrayStream *stream, size_t left_column_count,
                                 tenon_digest *digest, tenon_sample_digest *sample_digest) {
    *digest = (tenon_digest){};
    struct ArrowSchema schema;
    if (stream->get_schema(stream, &schema) != 0) return false;
    struct ArrowArray array;
    int status;
    while ((status = stream->get_next(stream, &array)) == 0 && array.release) {
        *digest = tenon_digest_add(*digest,
                                   digest_array(&schema, &array, left_column_count, sample_digest));
        array.release(&array);
    }
    schema.release(&schema);
    return status == 0;
}
