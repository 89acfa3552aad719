/* The subcommands of `tenon`, and their help. */
#pragma once

#include "harness/cli/options.h"
#include "harness/cli/printer.h"
#include "harness/cli/tables.h"

/* The state of `join` or `union`, once the input files are open. */
typedef struct cli_job {
    const cli_options *options;
    tenon_csv_file *files; /* one for each path */
    tenon_context *context;
    tenon_output *output;
    tenon_error *error; /* closing a failed output overwrites the message */
} cli_job;

bool cli_run_join(const cli_job *job);
bool cli_run_union(const cli_job *job);

/* --keep-order: prints the rows ordered by left row and then by right row, with unmatched right
 * rows last. Memory is proportional to the inputs. The context or the output holds any error. */
bool cli_join_in_order(cli_join join, cli_printer *printer);

/* argv[0] is "generate". Returns the exit status. */
int cli_generate(int argc, char **argv);

extern const char cli_help[];

/* Writes to standard output; the caller checks the stream for errors. */
void cli_print_command_help(cli_command command);
