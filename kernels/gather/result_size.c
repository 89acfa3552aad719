/* Estimates the size of a selection's columns, before they are gathered. */
#include "gather/row_locations.h"
#include "gather/selection.h"

constexpr size_t MAX_SAMPLED_CHUNKS = 32;
constexpr size_t SAMPLE_STRIDE = 2048;

/* The offsets are not validated yet, so the size is limited to that of the chunk's data. */
static size_t get_string_bytes(const tn_column *column, size_t chunk, tn_span span) {
    const tn_array *array = &column->chunks[chunk];
    size_t width = column->type.byte_width, first = array->offset + span.first;
    size_t data_end = tn_load_code(array->values, array->offset + array->length, width);
    size_t end = tn_min(tn_load_code(array->values, first + span.count, width), data_end);
    return end - tn_min(tn_load_code(array->values, first, width), end);
}

static size_t get_string_length(const tenon_table *table, const tn_column *column, size_t row) {
    size_t chunk = tn_find_chunk(table, row);
    return get_string_bytes(column, chunk, (tn_span){row - table->chunk_starts[chunk], 1});
}

static double measure_column(const tenon_table *table, const tn_selected_column *selected,
                             tn_side side, const tenon_batch *batch, size_t stride) {
    const uint32_t *rows = tn_get_batch_rows(batch, side);
    const tn_column *column = selected->from[side];
    /* Consecutive rows share the input's buffers, and missing rows share one buffer of zeros. */
    bool is_consecutive = true, is_missing = true, has_strings = tn_has_offsets(column->type);
    double string_bytes = 0;
    for (size_t i = 0; i < batch->rows && (is_consecutive || is_missing || has_strings);
         i += stride) {
        is_consecutive &= rows[i] == rows[0] + i;
        is_missing &= rows[i] == TENON_NO_ROW;
        if (has_strings && rows[i] != TENON_NO_ROW)
            string_bytes += (double)get_string_length(table, column, rows[i]) *
                            (double)tn_min(stride, batch->rows - i);
    }
    is_consecutive &= rows[batch->rows - 1] == rows[0] + batch->rows - 1;
    if (is_consecutive || (is_missing && rows[batch->rows - 1] == TENON_NO_ROW)) return 0;
    return string_bytes + (double)(tn_get_element_bytes(selected->column.type) * batch->rows);
}

double tn_measure_gather(const tn_selection *selection, const tenon_batch *batches,
                         size_t batch_count, size_t stride) {
    double bytes = 0;
    for (size_t i = 0; i < selection->column_count; i++) {
        const tn_selected_column *selected = &selection->columns[i];
        tn_side side = selected->from[TN_LEFT] ? TN_LEFT : TN_RIGHT;
        for (const tenon_batch *batch = batches; batch < batches + batch_count; batch++)
            bytes += measure_column(selection->tables[side], selected, side, batch, stride);
    }
    return bytes;
}

/* One long string can skew the sample, so only the exact size rejects a result. */
bool tn_check_gather_fits(tn_job *job, const tn_selection *selection, const tenon_batch *batches,
                          size_t batch_count, double *bytes) {
    *bytes = tn_measure_gather(selection, batches, batch_count, SAMPLE_STRIDE);
    if (tn_memory_has_capacity(job->context->memory, *bytes)) return true;
    *bytes = tn_measure_gather(selection, batches, batch_count, 1);
    return tn_memory_has_capacity(job->context->memory, *bytes);
}

static size_t estimate_string_length(const tenon_table *table, const tn_column *column) {
    if (!tn_has_offsets(column->type)) return 0;
    size_t bytes = 0, row_count = 0;
    for (size_t i = 0; i < table->chunk_count; i += table->chunk_count / MAX_SAMPLED_CHUNKS + 1) {
        bytes += get_string_bytes(column, i, (tn_span){0, column->chunks[i].length});
        row_count += column->chunks[i].length;
    }
    return row_count ? bytes / row_count : 0;
}

size_t tn_estimate_row_bytes(const tn_selection *selection) {
    size_t bytes = 0;
    for (size_t i = 0; i < selection->column_count; i++) {
        const tn_selected_column *selected = &selection->columns[i];
        tn_side side = selected->from[TN_LEFT] ? TN_LEFT : TN_RIGHT;
        bytes += tn_get_element_bytes(selected->column.type) +
                 estimate_string_length(selection->tables[selected->table_indices[side]],
                                        selected->from[side]);
    }
    return bytes;
}
