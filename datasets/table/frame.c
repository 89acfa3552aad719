#include "datasets/table/frame.h"

#include "datasets/support/array.h"
#include "datasets/support/team.h"

#include <stdio.h>
#include <string.h>

tenon_frame *tenon_frame_create(size_t row_count, size_t capacity) {
    tenon_frame *frame = calloc(1, sizeof *frame + capacity * sizeof(tenon_column));
    if (frame)
        *frame = (tenon_frame){
            .rows = row_count, .columns = (tenon_column *)(frame + 1), .reference_count = 1};
    return frame;
}

static void free_column(tenon_column *column) {
    if (column->dictionary) free_column(column->dictionary);
    free(column->dictionary);
    free(column->name);
    free(column->values);
    free(column->offsets);
    free(column->validity);
}

tenon_frame *tenon_frame_retain(tenon_frame *frame) {
    __atomic_add_fetch(&frame->reference_count, 1, __ATOMIC_RELAXED);
    return frame;
}

void tenon_frame_release(tenon_frame *frame) {
    if (!frame || __atomic_sub_fetch(&frame->reference_count, 1, __ATOMIC_ACQ_REL) > 0) return;
    for (size_t i = 0; i < frame->column_count; i++) free_column(&frame->columns[i]);
    free(frame);
}

tenon_column *tenon_frame_add_column(tenon_frame *frame, const char *name) {
    tenon_column *column = &frame->columns[frame->column_count++];
    *column = (tenon_column){.name = strdup(name), .rows = frame->rows};
    return column->name ? column : nullptr;
}

void *tenon_column_allocate(tenon_column *column, const char *format, size_t width) {
    if (!column) return nullptr;
    (void)snprintf(column->format, sizeof column->format, "%s", format);
    column->width = width;
    return column->values = tenon_allocate_array(column->rows, width);
}

bool tenon_column_fill_strings(tenon_column *column, tenon_row_formatter formatter,
                               const void *state) {
    if (!column) return false;
    (void)snprintf(column->format, sizeof column->format, "U");
    int64_t *offsets = column->offsets = tenon_allocate_array(column->rows + 1, sizeof *offsets);
    if (!offsets) return false;
    char buffer[TENON_FORMAT_BUFFER_BYTES];
#pragma omp parallel for num_threads(tenon_reserve_team()) private(buffer)
    for (size_t row = 0; row < column->rows; row++)
        offsets[row + 1] = (int64_t)formatter(state, row, buffer).size;
    offsets[0] = 0;
    for (size_t row = 0; row < column->rows; row++) offsets[row + 1] += offsets[row];

    char *bytes = column->values = tenon_allocate_array((size_t)offsets[column->rows], 1);
    if (!bytes) return false;
#pragma omp parallel for num_threads(tenon_reserve_team()) private(buffer)
    for (size_t row = 0; row < column->rows; row++) {
        const tenon_string_view value = formatter(state, row, buffer);
        memcpy(bytes + offsets[row], value.bytes, value.size);
    }
    return true;
}
