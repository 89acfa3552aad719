/* Formats pairs of row indices as CSV lines. */
#pragma once

#include "harness/cli/layout.h"
#include "harness/cli/output.h"

typedef struct cli_printer cli_printer;

/* Prints the layout's columns from one or two files, on at most `thread_count` threads. Layout,
 * files and output must outlive it. NULL if memory runs out. */
cli_printer *cli_printer_create(const cli_layout *layout, const tenon_csv_file *files,
                                int file_count, char delimiter, unsigned thread_count,
                                tenon_output *output);

/* NULL is ignored. */
void cli_printer_free(cli_printer *printer);

/* Returns the sink for one file's rows. After reading, call cli_printer_finish_reading(). */
tenon_csv_sink cli_printer_get_sink(cli_printer *printer, int side);

/* The functions below return false if memory runs out or the output fails. */

bool cli_printer_finish_reading(cli_printer *printer);

/* The header is deferred until the first write, so a join that is rejected prints nothing. */
bool cli_printer_add_header(cli_printer *printer);

/* A tenon_batch_callback, whose state is the printer. */
bool cli_print_batch(void *printer, unsigned thread, const tenon_batch *batch);

/* Prints a batch in its order, on all threads. */
bool cli_print_in_order(cli_printer *printer, const tenon_batch *batch);

/* Prints every row of the first file, in its order. */
bool cli_print_file(cli_printer *printer);

/* Writes the buffered rows. Call it after the last batch. */
bool cli_printer_flush(cli_printer *printer);
