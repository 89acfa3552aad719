/* The command-line options that control how CSV files are read. Every program takes their parsing,
 * help text and result columns from this one table. */
#pragma once

#include "datasets/csv/type_inference.h"

/* All zeros is the default. Strings are borrowed. */
typedef struct tenon_file_options {
    tenon_csv_options csv;
    tenon_type_options types;
} tenon_file_options;

typedef struct tenon_file_option {
    const char *name;       /* such as "--null" */
    const char *column;     /* such as "null_text"; null if the benchmarks lack the option */
    const char *value_name; /* for the help, such as "TEXT"; null for a flag */
    const char *help;
    size_t offset;            /* in tenon_file_options: of a bool, an enum or a string */
    const char *const *names; /* of an enum: indexed by value and null-terminated */
    bool affects_types;       /* it applies only to compared columns, so not to a union */
} tenon_file_option;

constexpr size_t TENON_FILE_OPTION_COUNT = 7;

/* Returns the options in the order of the result columns, and null past the last one. */
TENON_DATASETS_API const tenon_file_option *tenon_get_file_option(size_t index);

/* Parses `value` into `options`. A flag ignores `value`. */
TENON_DATASETS_API bool tenon_set_file_option(tenon_file_options *options,
                                              const tenon_file_option *option, const char *value,
                                              tenon_error *error);

/* Returns the value of the option's result column: "yes" or "no" for a flag, the name of an enum
 * value, or the string, which is "" if unset. */
TENON_DATASETS_API const char *tenon_format_file_option(const tenon_file_options *options,
                                                        const tenon_file_option *option);
