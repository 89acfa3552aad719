/* Converts a column of CSV fields to a type that all of its values are known to fit. */
#pragma once

#include "datasets/csv/value_statistics.h"

typedef enum tenon_conversion {
    TENON_TO_STRING,
    TENON_TO_CANONICAL, /* a string, with each number in canonical form */
    TENON_TO_BOOLEAN,
    TENON_TO_DECIMAL, /* with `scale` fractional digits; an integer if that is 0 */
    TENON_TO_FLOAT64,
    TENON_TO_DATE,
    TENON_TO_TIME, /* a timestamp or time of day, in units of 10^-scale seconds */
} tenon_conversion;

typedef struct tenon_csv_type {
    tenon_conversion conversion;
    char format[16]; /* the Arrow format string */
    size_t width;
    int scale;
} tenon_csv_type;

/* Both convert in place, and return false if out of memory. For a column that was read as integers,
 * `type` must be an integer type. */
bool tenon_convert_column(const tenon_csv_column *column, const tenon_csv_type *type);
bool tenon_convert_to_strings(tenon_column *column);

/* Returns the bytes by which a non-null number or date is compared as `type`. They point into the
 * column or into `buffer`. */
tenon_string_view tenon_convert_field(const tenon_csv_column *column, size_t row,
                                      const tenon_csv_type *type, __int128 *buffer);

/* Fails at the first number, or date such as 2024.1.1, that differs from an earlier field but
 * converts to the same value, as 1.1 and 1.10 do. They may be distinct codes, which an equality
 * would wrongly match. The syntax of other values shows that they are not codes. */
bool tenon_check_collisions(const tenon_csv_column *column, const tenon_csv_type *type,
                            tenon_error *error);
