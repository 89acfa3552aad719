/* The command-line options that describe a workload. Every program takes their parsing, help text
 * and result columns from this one table. */
#pragma once

#include "datasets/workload/workload.h"

typedef enum tenon_option_kind {
    TENON_OPTION_UINT64,  /* uint64_t */
    TENON_OPTION_FLOAT64, /* double */
    TENON_OPTION_ENUM,    /* an enum */
    TENON_OPTION_PATH,    /* const char *, or null */
    TENON_OPTION_LIST,    /* const char *, for tenon_parse_number_list() */
} tenon_option_kind;

typedef enum tenon_option_scope {
    TENON_SCOPE_KEYS,         /* only --workload equi has it */
    TENON_SCOPE_FOREIGN_KEYS, /* equi and star */
    TENON_SCOPE_STAR,         /* only star */
    TENON_SCOPE_TABLES,       /* every workload */
    TENON_SCOPE_LAYOUT,       /* every workload, but it changes no row */
} tenon_option_scope;

typedef struct tenon_workload_option {
    const char *name, *column; /* "--left-rows" and "left_rows" */
    const char *help;
    size_t offset; /* in tenon_workload */
    tenon_option_kind kind;
    tenon_option_scope scope;
    uint64_t min_value, max_value; /* for a float64 or a list, a maximum of 0 means unbounded */
    const char *const *names;      /* indexed by value and null-terminated */
} tenon_workload_option;

/* A uint64 is in `count` and a float64 in `float64`. An enum's name, a path or a list is in `text`,
 * which is never null. */
typedef struct tenon_option_value {
    uint64_t count;
    double float64;
    const char *text;
} tenon_option_value;

constexpr size_t TENON_WORKLOAD_OPTION_COUNT = 24;

/* Returns the options in the order of the result columns, and null past the last one. */
TENON_DATASETS_API const tenon_workload_option *tenon_get_workload_option(size_t index);

TENON_DATASETS_API bool tenon_is_in_scope(tenon_option_scope scope, tenon_workload_kind shape);

TENON_DATASETS_API tenon_option_value tenon_workload_get_value(const tenon_workload *workload,
                                                               const tenon_workload_option *option);

/* Parses `text`; a path or a list is borrowed. After a failure the option's value is unspecified.
 */
TENON_DATASETS_API bool tenon_workload_set_value(tenon_workload *workload,
                                                 const tenon_workload_option *option,
                                                 const char *text, tenon_error *error);

typedef struct tenon_option_description {
    char text[256];
} tenon_option_description;

/* The valid values, such as "a number from 0 to 1". */
TENON_DATASETS_API tenon_option_description
tenon_describe_valid_values(const tenon_workload_option *option);

/* Validates each option and their combination. The error names the option and its valid values. */
TENON_DATASETS_API bool tenon_workload_validate(const tenon_workload *workload, tenon_error *error);

/* Parses an integer such as 500 or 1.5M. The suffixes K, M and G are powers of 1000. */
TENON_DATASETS_API bool tenon_parse_count(const char *text, uint64_t *count);

/* Parses all of `text` as a finite decimal number. */
TENON_DATASETS_API bool tenon_parse_float64(const char *text, double *number);
