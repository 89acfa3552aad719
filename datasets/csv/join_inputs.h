/* Reads the two CSV inputs of a join, converting the columns that its condition compares. */
#pragma once

#include "datasets/csv/type_inference.h"

#include <tenon/table_join.h>

/* Whether either file has a column `name`. */
bool tenon_csv_has_column(const tenon_csv_file files[2], tenon_string_view name);

/* Asks the library whether `on` names a key or is a condition. If the library rejects `on`, as it
 * does a comma-separated list and an invalid condition, returns `default_result`. */
bool tenon_csv_is_key_list(const tenon_csv_file files[2], const char *on, bool default_result);

/* Reads each file once, in parallel; index 0 is the left side. Each table gets the columns that
 * `query` compares, converted, and with `keep_all` the others as strings. A sink with a callback
 * also receives every row. The caller releases the tables, also after a failure. */
bool tenon_csv_read_for_join(const tenon_csv_file files[2], const tenon_query *query, bool keep_all,
                             const tenon_type_options *options, const tenon_csv_sink sinks[2],
                             tenon_frame *tables[2], tenon_error *error);

/* Returns the type of a converted column, such as "integer" or "text". */
const char *tenon_csv_get_type_name(const tenon_column *column);
