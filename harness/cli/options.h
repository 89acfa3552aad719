/* The command lines of `tenon join` and `tenon union`. */
#pragma once

#include "datasets/file_options.h"

#include <tenon/tenon.h>

typedef enum cli_command { CLI_JOIN, CLI_UNION } cli_command;

typedef struct cli_list {
    char **items; /* NULL-terminated */
    size_t count;
} cli_list;

typedef struct cli_options {
    bool help;
    char *const *paths;
    size_t path_count;
    tenon_file_options file_options;
    const char *output;    /* NULL is standard output */
    char output_delimiter; /* 0 if not specified */
    unsigned thread_count;

    cli_list on, key_names; /* --on as one item, and split at commas; the headers decide which */
    cli_list select;
    tenon_join_options join;
    bool count, explain, keep_order;

    tenon_union_mode union_mode;
    bool by_position; /* given explicitly */
} cli_options;

/* argv[0] is the command's name. Free the options even after a failure. */
bool cli_parse_options(cli_command command, int argc, char **argv, cli_options *options,
                       tenon_error *error);

void cli_free_options(cli_options *options);

/* Returns --output-delimiter, or the one that the output's extension implies, or `first`'s. */
char cli_choose_output_delimiter(const cli_options *options, const tenon_csv_file *first);
