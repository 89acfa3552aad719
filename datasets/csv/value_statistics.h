/* Classifies the values of a group of columns. Type inference decides from these statistics. */
#pragma once

#include "datasets/csv/field.h"
#include "datasets/csv/reader.h"
#include "datasets/table/frame.h"

typedef enum tenon_decimal_mark {
    TENON_MARK_AUTO,
    TENON_MARK_POINT,
    TENON_MARK_COMMA
} tenon_decimal_mark;

typedef enum tenon_date_order {
    TENON_DATES_AUTO,
    TENON_DATES_DMY,
    TENON_DATES_MDY
} tenon_date_order;

/* The options that resolve ambiguous values. */
typedef struct tenon_type_options {
    const char *null_text; /* optional: a value that means null, such as \N */
    const char *as_text;   /* optional: comma-separated columns to compare as strings */
    tenon_decimal_mark decimal_mark;
    tenon_date_order date_order;
} tenon_type_options;

static inline char tenon_get_decimal_mark(const tenon_type_options *options) {
    return options->decimal_mark == TENON_MARK_COMMA ? ',' : '.';
}

/* A column from tenon_csv_read_columns(), with what is needed to interpret its fields. */
typedef struct tenon_csv_column {
    tenon_column *data;
    const tenon_csv_file *file;
    const tenon_type_options *options;
    /* Set by tenon_collect_value_statistics(): */
    bool is_month_first;
    bool has_mixed_formats; /* two notations of one number or dotted date are possible */
} tenon_csv_column;

typedef enum tenon_value_class {
    /* The primary classes. Each non-null value has exactly one. */
    TENON_VALUE_NUMBER,
    TENON_VALUE_CODE, /* 007 */
    TENON_VALUE_DATE, /* with or without a time of day */
    TENON_VALUE_TIME, /* a time of day without a date */
    TENON_VALUE_BOOLEAN,
    TENON_VALUE_WORD,
    /* A value may also have any of these. */
    TENON_VALUE_NON_CANONICAL, /* +1 or 1.50 */
    TENON_VALUE_EXPONENT,
    TENON_VALUE_OTHER_MARK,   /* a number with an unexpected decimal mark or thousands separator */
    TENON_VALUE_THOUSANDS,    /* 1.000, if no other value shows that the point is a decimal mark */
    TENON_VALUE_DAY_OR_MONTH, /* 01/02/2024 */
    TENON_VALUE_OTHER_DATE_FORMAT, /* a date whose format differs from the first date's */
    TENON_VALUE_DOTTED_DATE,       /* 2024.1.1, which may be a version number */
    TENON_VALUE_QUANTITY,          /* a word that resembles a number or a date */
    TENON_VALUE_WITH_TIME,
    TENON_VALUE_NANOSECONDS,
    TENON_VALUE_OUT_OF_RANGE, /* a date that overflows 64-bit nanoseconds */
    TENON_VALUE_ZONED,
    TENON_VALUE_UNZONED,
    TENON_VALUE_CLASS_COUNT,
} tenon_value_class;

/* The number of values in a class, and the location of the first. */
typedef struct tenon_occurrences {
    size_t count;
    const tenon_csv_column *column;
    size_t row;
} tenon_occurrences;

/* Initialize it to zero, except for `is_ordered`. */
typedef struct tenon_value_statistics {
    bool is_ordered; /* if false, the search for quantities stops at the first other word */
    tenon_occurrences classes[TENON_VALUE_CLASS_COUNT];
    size_t value_count; /* without nulls */
    int max_integer_digits, max_scale;
    int max_precision; /* without canonical integers */
    bool exceeds_int64;
    bool has_parsable_column; /* some column contains only numbers and dates */
    size_t code_width;        /* the length of the first number or code */
    bool has_other_width;     /* some number or code is not `code_width` digits */
} tenon_value_statistics;

/* Adds a column of strings to `statistics`, in parallel, and sets the column's format flags. */
void tenon_collect_value_statistics(tenon_csv_column *column, tenon_value_statistics *statistics);

/* Adds a column that was read as integers, which updates only `max_integer_digits`. */
void tenon_collect_integer_statistics(const tenon_column *column,
                                      tenon_value_statistics *statistics);

/* Returns a trimmed field, which is empty if it is null. */
static inline tenon_string_view tenon_get_compared_field(const tenon_csv_column *column,
                                                         size_t row) {
    tenon_string_view field = tenon_trim_view(tenon_column_get_bytes(column->data, row));
    if (tenon_is_null_field(field, column->options->null_text)) field.size = 0;
    return field;
}
