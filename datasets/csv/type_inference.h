/* Infers the type in which CSV columns are compared, from every value of all the columns that are
 * compared with one another. docs/csv.md states the rules. */
#pragma once

#include "datasets/csv/value_statistics.h"

/* How a condition uses a group of columns: a bitwise OR of these flags. */
typedef enum tenon_operator_flags : unsigned {
    TENON_USED_IN_ORDERING = 1,
    TENON_USED_IN_ARITHMETIC = 2,
    TENON_USED_IN_COLUMN_EQUALITY = 4,
    TENON_USED_WITH_NUMBER = 8, /* this and the following flags refer to literals */
    TENON_USED_WITH_STRING = 16,
    TENON_USED_WITH_TIME = 32,
    TENON_USED_WITH_BOOLEAN = 64,
} tenon_operator_flags;

/* Converts the columns to one common type, in place. If the comparison would be ambiguous, fails
 * with the file, line, column and value. */
bool tenon_infer_and_convert(tenon_csv_column *columns, size_t column_count,
                             unsigned operator_flags, tenon_error *error);
