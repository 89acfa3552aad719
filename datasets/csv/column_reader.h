/* Reads a CSV file into string columns. A compared column of canonical integers, the most common
 * key, is stored as int64 instead; its strings can be restored exactly. */
#pragma once

#include "datasets/csv/reader.h"
#include "datasets/table/frame.h"

constexpr int64_t TENON_CSV_EMPTY = INT64_MIN; /* an empty field in an int64 column */

/* Reads the columns for which `is_compared` is set, or all columns if `keep_all`, in file order. A
 * row must not end before a compared column. A `sink` with a callback also receives every row. The
 * caller releases `*table`, also after a failure. */
bool tenon_csv_read_columns(const tenon_csv_file *file, const bool *is_compared, bool keep_all,
                            tenon_csv_sink sink, tenon_frame **table, tenon_error *error);

/* A tenon_row_formatter for the values of an int64 column. */
tenon_string_view tenon_csv_format_integer(const void *integers, size_t row, char *buffer);
