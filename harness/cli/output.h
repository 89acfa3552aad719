/* The destination of a command's result. A file appears under its name only once it is complete. */
#pragma once

#include "datasets/support/error.h"

#include <stddef.h>

typedef struct tenon_output tenon_output;

/* NULL or "-" is standard output. Devices and FIFOs are written directly. Anything else goes to a
 * temporary file beside the path's target, which has the metadata of the file that it replaces.
 * `path` must outlive the output. Only one output may be open at a time. NULL on failure. */
tenon_output *tenon_output_open(const char *path, tenon_error *error);

/* Thread-safe; each call's bytes are contiguous. Nothing is buffered, so pass large
 * blocks. False once any write has failed: tenon_output_close() then gives the reason. */
bool tenon_output_write(tenon_output *output, const char *bytes, size_t size);

/* Frees the output. If it `is_complete` and every write succeeded, gives the file its name and
 * returns true. Otherwise the path is unchanged, and `error` is set only if the output itself
 * failed. */
bool tenon_output_close(tenon_output *output, bool is_complete, tenon_error *error);
