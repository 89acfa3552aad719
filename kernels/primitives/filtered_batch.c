#include "primitives/filtered_batch.h"

static tn_batch gather_selected_codes(const tn_batch *batch, size_t count, size_t code_bytes,
                                      tn_filtered_batch *out) {
    for (size_t i = 0; i < count; i++)
        tn_store_code(out->passed.codes, i, code_bytes,
                      tn_load_code(batch->codes, out->indices[i], code_bytes));
    return (tn_batch){out->passed.codes, out->passed.rows, count, out->passed.codes,
                      out->passed.rows};
}

tn_batch tn_probe_bloom_filter(const tn_bloom_filter *filter, const tn_simd *simd,
                               const tn_batch *batch, const uint32_t *partitions, size_t code_bytes,
                               tn_filtered_batch *out) {
    tn_get_loops(simd, code_bytes)->probe_filter(filter, batch, partitions, out->match_positions);
    tn_count_random_accesses(batch->row_count, filter->bytes, TN_SHARED);
    size_t count = simd->select_hits(batch->rows, out->match_positions, batch->row_count,
                                     out->passed.rows, out->indices);
    return gather_selected_codes(batch, count, code_bytes, out);
}

tn_batch tn_filter_partition_range(tn_span range, const tn_simd *simd, const tn_batch *batch,
                                   uint32_t *partitions, size_t code_bytes,
                                   tn_filtered_batch *out) {
    uint32_t first = (uint32_t)range.first, range_size = (uint32_t)range.count;
    uint32_t *restrict positions = out->match_positions;
    for (uint32_t i = 0; i < TN_BATCH_ROWS; i++)
        positions[i] = partitions[i] - first < range_size ? i : TENON_NO_ROW;
    size_t count =
        simd->select_hits(batch->rows, positions, batch->row_count, out->passed.rows, out->indices);
    for (size_t i = 0; i < count; i++) partitions[i] = partitions[out->indices[i]];
    return gather_selected_codes(batch, count, code_bytes, out);
}

bool tn_is_mostly_null(const tn_key_column *column, const tn_batch *batch) {
    if (!column->validity) return false;
    size_t sample_size = tn_min(batch->row_count, 64);
    uint64_t valid = tn_load_validity(column, batch->rows[0], sample_size);
    return 2 * (size_t)__builtin_popcountll(valid) < sample_size;
}

tn_batch tn_filter_null_rows(const tn_key_column *column, const tn_batch *batch, size_t code_bytes,
                             tn_filtered_batch *out) {
    size_t count = 0;
    for (size_t first = 0; first < batch->row_count; first += 64)
        count += tn_list_set_bits(
            tn_load_validity(column, batch->rows[first], tn_min(64, batch->row_count - first)),
            first, out->indices + count);
    memset(out->match_positions, 0xFF, batch->row_count * sizeof(uint32_t)); /* TENON_NO_ROW */
    return gather_selected_codes(batch, count, code_bytes, out);
}
