/* A progress line on standard error, shown only if that is a terminal. */
#pragma once

#include <stddef.h>

void cli_progress_start(void);

/* Sets the displayed stage, and resets the row count. */
void cli_progress_set_stage(const char *name);

/* Thread-safe. */
void cli_progress_add_rows(size_t row_count);

/* Erases the line. Does nothing if it was not started. */
void cli_progress_stop(void);
