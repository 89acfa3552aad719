/* Finds collisions with a linear-probing hash set of the converted values. */
#include "datasets/csv/convert.h"

#include "datasets/csv/value_statistics.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct slot {
    uint32_t hash;
    uint32_t row_number; /* the row index + 1; 0 in an empty slot */
} slot;

/* Sets `rows` to the first collision, if there is one. `slot_count` must exceed the row count. */
static bool find_collision(const tenon_csv_column *column, const tenon_csv_type *type, slot *slots,
                           size_t slot_count, size_t rows[2]) {
    __int128 buffers[2];
    for (size_t row = 0; row < column->data->rows; row++) {
        const tenon_string_view field = tenon_get_compared_field(column, row);
        if (field.size == 0) continue;
        const tenon_string_view value = tenon_convert_field(column, row, type, &buffers[0]);
        const uint64_t hash = XXH3_64bits(value.bytes, value.size);
        size_t index = (size_t)((unsigned __int128)hash * slot_count >> 64);
        for (; slots[index].row_number; index = index + 1 < slot_count ? index + 1 : 0) {
            if (slots[index].hash != (uint32_t)hash) continue;
            rows[0] = slots[index].row_number - 1;
            rows[1] = row;
            if (tenon_are_views_equal(field, tenon_get_compared_field(column, rows[0]))) break;
            if (tenon_are_views_equal(value,
                                      tenon_convert_field(column, rows[0], type, &buffers[1])))
                return true;
        }
        if (!slots[index].row_number) slots[index] = (slot){(uint32_t)hash, (uint32_t)row + 1};
    }
    return false;
}

static bool report_collision(const tenon_csv_column *column, const size_t rows[2], bool is_date,
                             tenon_error *error) {
    const tenon_string_view first = tenon_get_compared_field(column, rows[0]);
    const tenon_string_view second = tenon_get_compared_field(column, rows[1]);
    return tenon_error_set(
        error,
        "%s, line %zu, column \"%s\": \"%.*s\" and \"%.*s\" on line %zu are equal as %s but "
        "differ as text; give --as-text with the column's name if they are distinct codes, or %s",
        column->file->source.path, tenon_csv_find_row_line(column->file, rows[1]),
        column->data->name, tenon_get_display_length(second), second.bytes,
        tenon_get_display_length(first), first.bytes,
        tenon_csv_find_row_line(column->file, rows[0]), is_date ? "dates" : "numbers",
        is_date ? "--date-order dmy or mdy if they are dates"
                : "--decimal-mark point if they are numbers");
}

/* An explicit --decimal-mark or --date-order declares that the values are not codes. */
static bool may_collide(const tenon_csv_column *column, tenon_conversion conversion) {
    if (conversion == TENON_TO_DATE)
        return column->options->date_order == TENON_DATES_AUTO && column->has_mixed_formats;
    if (column->options->decimal_mark != TENON_MARK_AUTO) return false;
    if (conversion == TENON_TO_FLOAT64) return true; /* by rounding, even in one format */
    return (conversion == TENON_TO_DECIMAL || conversion == TENON_TO_CANONICAL) &&
           column->has_mixed_formats;
}

bool tenon_check_collisions(const tenon_csv_column *column, const tenon_csv_type *type,
                            tenon_error *error) {
    if (!may_collide(column, type->conversion)) return true;
    const size_t slot_count = column->data->rows + column->data->rows / 2 + 1;
    slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots) return tenon_report_out_of_memory(error, column->file->source.path);
    size_t rows[2];
    const bool has_collision = find_collision(column, type, slots, slot_count, rows);
    free(slots);
    return !has_collision ||
           report_collision(column, rows, type->conversion == TENON_TO_DATE, error);
}
