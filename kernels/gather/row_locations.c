#include "gather/row_locations.h"

#include "simd/simd.h"

/* An extra result batch costs its consumer about as much as copying this many rows. */
constexpr size_t MIN_BATCH_ROWS = 2048;
/* A column of this many rows fits in L2. */
constexpr size_t CACHED_ROWS = 1 << 16;
constexpr size_t SAMPLE_SIZE = 16;
/* The hardware prefetcher follows ascending rows that are at most this far apart. */
constexpr size_t MAX_DENSE_STRIDE = 16;
/* Strings are copied run by run if the mean run has at least this many rows. */
constexpr size_t MIN_RUN_ROWS = 3;

bool tn_is_sample_ascending(const uint32_t *rows, size_t row_count) {
    size_t stride = row_count / SAMPLE_SIZE + 1;
    for (size_t i = stride; i < row_count; i += stride)
        if (rows[i] < rows[i - stride]) return false;
    return rows[0] <= rows[row_count - 1] && rows[row_count - 1] != TENON_NO_ROW;
}

bool tn_is_sample_scattered(const uint32_t *rows, size_t row_count) {
    uint32_t low = TENON_NO_ROW, high = 0;
    for (size_t i = 0; i < row_count; i += row_count / SAMPLE_SIZE + 1) {
        low = tn_min(low, rows[i]);
        if (rows[i] != TENON_NO_ROW) high = tn_max(high, rows[i]);
    }
    return high > low &&
           high - low > (tn_is_sample_ascending(rows, row_count) ? row_count * MAX_DENSE_STRIDE
                                                                 : 2 * CACHED_ROWS);
}

bool tn_has_long_chunks(const tenon_table *table, size_t result_rows) {
    return table->chunk_count < 2 || result_rows / table->chunk_count >= MIN_BATCH_ROWS;
}

size_t tn_find_chunk_boundary(const tenon_table *table, const uint32_t *rows, size_t row_count) {
    if (table->chunk_count < 2 || !tn_is_sample_ascending(rows, row_count)) return row_count;
    size_t first = tn_find_chunk(table, rows[0]), last = tn_find_chunk(table, rows[row_count - 1]);
    if (first == last || row_count / (last - first) < MIN_BATCH_ROWS) return row_count;
    size_t low = 1, high = row_count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rows[middle] < table->chunk_starts[first + 1])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t tn_count_missing_rows(const uint32_t *rows, size_t row_count) {
    uint32_t missing_count = 0;
    for (size_t i = 0; i < row_count; i++) missing_count += rows[i] == TENON_NO_ROW;
    return missing_count;
}

const uint64_t *tn_build_row_validity(tn_builder *builder, const uint32_t *rows, size_t row_count) {
    uint64_t *words = tn_allocate_bitmap(builder, row_count);
    for (size_t first = 0; words && first < row_count; first += 64)
        words[first / 64] = tn_make_validity_word(rows + first, tn_min(64, row_count - first));
    return words;
}

typedef struct row_range {
    uint64_t low, high; /* inclusive */
    bool is_ascending;  /* not strictly */
} row_range;

static row_range find_row_range(const tn_code_loops *loops, const uint32_t *rows,
                                size_t row_count) {
    row_range range = {rows[0], rows[row_count - 1],
                       loops->find_descent(rows, row_count) == row_count};
    if (!range.is_ascending) loops->extend_range(rows, row_count, &range.low, &range.high);
    return range;
}

static void find_chunks(const tenon_table *table, const uint32_t *rows, size_t row_count,
                        uint32_t *indices, uint32_t *chunks) {
    const tenon_table copy = *table; /* so that the stores cannot alias it */
    for (size_t i = 0; i < row_count; i++) {
        size_t chunk = tn_find_chunk(&copy, rows[i]);
        indices[i] = rows[i] - copy.chunk_starts[chunk];
        chunks[i] = chunk;
    }
}

static bool has_long_runs(const uint32_t *rows, size_t row_count) {
    size_t sample_count = 0, gap_count = 0;
    for (size_t i = 1; i < row_count; i += row_count / (4 * SAMPLE_SIZE) + 1, sample_count++)
        gap_count += rows[i] != rows[i - 1] + 1;
    return gap_count * MIN_RUN_ROWS < sample_count;
}

static size_t list_runs(const uint32_t *rows, size_t row_count, uint32_t *restrict starts) {
    size_t run_count = 1;
    starts[0] = 0;
#pragma GCC unroll 4
    for (uint32_t i = 1; i < row_count; i++) {
        starts[run_count] = i;
        run_count += rows[i] != rows[i - 1] + 1;
    }
    starts[run_count] = row_count;
    return run_count;
}

static const int8_t *build_length_masks(const uint32_t *rows, size_t row_count,
                                        int8_t *restrict masks) {
    for (size_t i = 0; i < row_count; i++) masks[i] = rows[i] == TENON_NO_ROW ? 0 : -1;
    return masks;
}

/* Scratch layout: | indices or run starts | chunks | length masks | */
bool tn_locate_rows(tn_builder *builder, tn_buffer *scratch, const tenon_table *table,
                    const uint32_t *rows, size_t row_count, bool has_strings,
                    tn_row_locations *locations) {
    const tn_code_loops *loops = &builder->job->simd->u32;
    row_range range = find_row_range(loops, rows, row_count);
    *locations = (tn_row_locations){.row_count = row_count};
    if (range.low == TENON_NO_ROW) {
        locations->missing_count = row_count;
        return true;
    }
    bool has_missing_rows = range.high == TENON_NO_ROW;
    uint32_t *indices =
        tn_buffer_reserve(builder->job, scratch, 2 * row_count * sizeof *indices + row_count);
    if (!indices) return false;
    uint32_t *chunks = indices + row_count;
    if (has_missing_rows) {
        if (has_strings)
            locations->length_masks =
                build_length_masks(rows, row_count, (int8_t *)(chunks + row_count));
        uint64_t *validity = tn_allocate_bitmap(builder, row_count);
        if (!validity) return false;
        locations->validity = validity;
        locations->missing_count =
            builder->job->simd->replace_missing_rows(rows, row_count, range.low, indices, validity);
        rows = indices;
        range = find_row_range(loops, rows, row_count);
    }
    locations->is_scattered = tn_is_sample_scattered(rows, row_count);
    locations->chunk = tn_find_chunk(table, range.low);
    if (range.high >= table->chunk_starts[locations->chunk + 1]) {
        find_chunks(table, rows, row_count, indices, chunks);
        locations->indices = indices;
        locations->chunks = chunks;
        return true;
    }
    locations->indices = rows;
    locations->base = table->chunk_starts[locations->chunk];
    size_t span = range.high - range.low + 1;
    locations->is_dense = range.is_ascending && span <= row_count + row_count / 2;
    locations->is_consecutive = range.is_ascending && !has_missing_rows && span == row_count &&
                                loops->find_duplicate(rows, row_count) == row_count;
    if (span <= row_count * MAX_DENSE_STRIDE)
        locations->extent = (tn_span){range.low - locations->base, span};
    if (has_strings && !has_missing_rows && !locations->is_consecutive &&
        has_long_runs(rows, row_count)) {
        locations->run_starts = indices;
        locations->run_count = list_runs(rows, row_count, indices);
    }
    return true;
}

static bool is_row_present(const tn_row_locations *locations, size_t i) {
    return locations->validity ? tn_test_bit(locations->validity, i) : !locations->missing_count;
}

/* Marks the rows that both `left` and `right` miss. `flags` is scratch for one entry per row. */
static bool coalesce_validity(tn_builder *builder, const tn_row_locations *left,
                              const tn_row_locations *right, uint32_t *flags, int8_t *masks,
                              tn_row_locations *locations) {
    size_t row_count = locations->row_count;
    for (size_t i = 0; i < row_count; i++)
        flags[i] = is_row_present(left, i) || is_row_present(right, i) ? 0 : TENON_NO_ROW;
    locations->missing_count = tn_count_missing_rows(flags, row_count);
    if (!locations->missing_count) return true;
    locations->length_masks = build_length_masks(flags, row_count, masks);
    locations->validity = tn_build_row_validity(builder, flags, row_count);
    return locations->validity;
}

bool tn_coalesce_locations(tn_builder *builder, tn_buffer *scratch, const tn_row_locations *left,
                           const tn_row_locations *right, size_t left_chunk_count,
                           tn_row_locations *locations) {
    size_t row_count = left->row_count;
    *locations = *left;
    if (!left->missing_count || right->missing_count == row_count) return true;
    uint32_t *indices =
        tn_buffer_reserve(builder->job, scratch, 2 * row_count * sizeof *indices + row_count);
    if (!indices) return false;
    uint32_t *chunks = indices + row_count;
    *locations = (tn_row_locations){row_count, .indices = indices, .chunks = chunks,
                                    .is_scattered = left->is_scattered || right->is_scattered};
    if (right->missing_count && !coalesce_validity(builder, left, right, indices,
                                                   (int8_t *)(chunks + row_count), locations))
        return false;
    for (size_t i = 0; i < row_count; i++) {
        bool is_left = is_row_present(left, i);
        indices[i] = tn_get_row_index(is_left ? left : right, i);
        chunks[i] =
            is_left ? tn_get_row_chunk(left, i) : left_chunk_count + tn_get_row_chunk(right, i);
    }
    return true;
}
