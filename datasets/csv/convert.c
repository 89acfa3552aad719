#include "datasets/csv/convert.h"

#include "datasets/csv/column_reader.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"

#include <ctype.h>
#include <stdio.h>

constexpr size_t MIN_PARALLEL_ROWS = 1 << 12;

static tenon_string_view format_trimmed(const void *column, size_t row, char *) {
    return tenon_get_compared_field(column, row);
}

static tenon_string_view format_canonical(const void *state, size_t row, char *) {
    const tenon_csv_column *column = state;
    const tenon_string_view field = tenon_get_compared_field(column, row);
    tenon_number number;
    return tenon_parse_number(field, tenon_get_decimal_mark(column->options), &number)
               ? number.canonical
               : field;
}

typedef enum bitmap_kind { VALIDITY, BOOLEAN_VALUES } bitmap_kind;

typedef struct bitmap {
    uint8_t *bits; /* null if out of memory */
    size_t set_count;
    size_t field_bytes; /* the total size of the trimmed, non-null fields */
} bitmap;

static inline bool compute_bit(const tenon_csv_column *column, size_t row, bitmap_kind kind,
                               size_t *field_bytes) {
    if (!column->data->offsets)
        return ((const int64_t *)column->data->values)[row] != TENON_CSV_EMPTY;
    const tenon_string_view field = tenon_get_compared_field(column, row);
    *field_bytes += field.size;
    return field.size > 0 && (kind == VALIDITY || tolower(field.bytes[0]) == 't');
}

static bitmap build_bitmap(const tenon_csv_column *column, bitmap_kind kind) {
    const size_t row_count = column->data->rows;
    uint8_t *bits = malloc(row_count / 8 + 1);
    if (!bits) return (bitmap){};
    size_t set_count = 0, field_bytes = 0;
#pragma omp parallel for num_threads(tenon_reserve_team())                                         \
    reduction(+ : set_count, field_bytes) if (row_count > MIN_PARALLEL_ROWS)
    for (size_t first = 0; first <= row_count; first += 8) {
        unsigned byte = 0;
        for (size_t row = first; row < first + 8 && row < row_count; row++) {
            const bool bit = compute_bit(column, row, kind, &field_bytes);
            byte |= (unsigned)bit << row % 8;
            set_count += bit;
        }
        bits[first / 8] = (uint8_t)byte;
    }
    return (bitmap){bits, set_count, field_bytes};
}

static __int128 convert_time(tenon_string_view field, bool is_month_first,
                             const tenon_csv_type *type) {
    tenon_time time;
    tenon_parse_time(field, is_month_first, &time);
    if (type->conversion == TENON_TO_DATE) return time.seconds / 86400;
    const int64_t unit_nanoseconds = type->scale == 9 ? 1 : 1000;
    return time.seconds * (1'000'000'000 / unit_nanoseconds) + time.nanoseconds / unit_nanoseconds;
}

/* Returns the value in the low `type->width` bytes. */
static __int128 convert_value(const tenon_csv_column *column, size_t row,
                              const tenon_csv_type *type) {
    if (!column->data->offsets) {
        const int64_t integer = ((const int64_t *)column->data->values)[row];
        return integer == TENON_CSV_EMPTY ? 0 : integer;
    }
    const tenon_string_view field = tenon_get_compared_field(column, row);
    if (field.size == 0) return 0;
    if (type->conversion == TENON_TO_DATE || type->conversion == TENON_TO_TIME)
        return convert_time(field, column->is_month_first, type);
    const bool is_exact = type->conversion == TENON_TO_DECIMAL;
    int64_t integer;
    if (is_exact && type->scale == 0 && tenon_parse_canonical_integer(field, &integer))
        return integer;
    tenon_number number;
    tenon_parse_number(field, tenon_get_decimal_mark(column->options), &number);
    if (is_exact) return tn_rescale_decimal(&number.decimal, type->scale);
    char digits[48]; /* without a decimal mark, so that strtod() is independent of the locale */
    (void)snprintf(digits, sizeof digits, "%llde%d", (long long)number.decimal.significand,
                   -number.decimal.scale);
    const double value = strtod(digits, nullptr);
    __int128 bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

tenon_string_view tenon_convert_field(const tenon_csv_column *column, size_t row,
                                      const tenon_csv_type *type, __int128 *buffer) {
    if (type->conversion == TENON_TO_CANONICAL) return format_canonical(column, row, nullptr);
    *buffer = convert_value(column, row, type);
    return (tenon_string_view){(const char *)buffer, sizeof *buffer};
}

static bool fill_values(const tenon_csv_column *column, const tenon_csv_type *type,
                        tenon_column *output) {
    if (type->conversion == TENON_TO_STRING)
        return tenon_column_fill_strings(output, format_trimmed, column);
    if (type->conversion == TENON_TO_CANONICAL)
        return tenon_column_fill_strings(output, format_canonical, column);
    if (type->conversion == TENON_TO_BOOLEAN) {
        memcpy(output->format, type->format, sizeof output->format);
        return (output->values = build_bitmap(column, BOOLEAN_VALUES).bits);
    }
    char *values = tenon_column_allocate(output, type->format, type->width);
    if (!values) return false;
#pragma omp parallel for num_threads(tenon_reserve_team()) if (output->rows > MIN_PARALLEL_ROWS)
    for (size_t row = 0; row < output->rows; row++) {
        const __int128 value = convert_value(column, row, type);
        /* With a constant size, each copy is one store. */
        switch (type->width) {
        case 4: memcpy(values + row * 4, &value, 4); break;
        case 8: memcpy(values + row * 8, &value, 8); break;
        default: memcpy(values + row * 16, &value, 16);
        }
    }
    return true;
}

bool tenon_convert_column(const tenon_csv_column *column, const tenon_csv_type *type) {
    tenon_column *data = column->data;
    const bitmap validity = build_bitmap(column, VALIDITY);
    if (!validity.bits) return false;
    if (validity.set_count < data->rows)
        data->validity = validity.bits;
    else
        free(validity.bits);
    if (type->conversion == TENON_TO_STRING &&
        validity.field_bytes == (size_t)data->offsets[data->rows])
        return true; /* there is nothing to trim */

    tenon_column output = {.name = data->name, .rows = data->rows, .validity = data->validity};
    const bool ok = fill_values(column, type, &output);
    free(data->values);
    free(data->offsets);
    *data = output;
    return ok;
}

bool tenon_convert_to_strings(tenon_column *column) {
    if (column->offsets) return true;
    void *integers = column->values;
    *column = (tenon_column){.name = column->name, .rows = column->rows};
    const bool ok = tenon_column_fill_strings(column, tenon_csv_format_integer, integers);
    free(integers);
    return ok;
}
