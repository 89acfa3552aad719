/* PyArrow and Polars keep a whole imported batch alive for as long as any of its columns. A large
 * result is therefore imported column by column. */
#pragma once

#include <tenon/tenon.h>

/* Reads `source` to its end, and moves column i of its batches to the stream (*columns)[i], whose
 * schema can be read once. The caller frees *columns. Returns false if allocation fails. */
bool split_stream(struct ArrowArrayStream *source, struct ArrowArrayStream **columns,
                  size_t *column_count);
