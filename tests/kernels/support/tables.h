/* Builds Arrow tables from strings, and formats results as strings. */
#pragma once

#include "support/testing.h"

#include <tenon/tenon.h>

/* Values are separated by `|`, and `null` is null. Dates, times and decimals are written as the
 * integers that Arrow stores, half floats as their bits, booleans as 0 and 1. */
typedef struct column_spec {
    const char *name, *format;
    const char *values;       /* NULL for no rows */
    const char *index_format; /* if set, each chunk has its own dictionary */
} column_spec;

/* For the functions below: COLUMNS({"id", "i", "1|2|null"}, {"name", "u", "ann|bo|"}). */
#define COLUMNS(...) ((const column_spec[]){__VA_ARGS__, {}})

/* All zeros is one aligned chunk without an offset. */
typedef struct batch_layout {
    size_t chunk_rows;
    size_t offset; /* of the struct, and again of each column; it also misaligns every buffer */
} batch_layout;

void create_stream(const column_spec *columns, batch_layout layout,
                   struct ArrowArrayStream *stream);
tenon_table *create_table(tenon_context *context, const column_spec *columns, batch_layout layout);

/* A table of one aligned chunk: CREATE_TABLE(context, {"id", "i", "1|2"}, {"name", "u", "a|b"}). */
#define CREATE_TABLE(context, ...) create_table(context, COLUMNS(__VA_ARGS__), (batch_layout){})

/* One int32 column, `k`, that is 7 in every row. */
tenon_table *create_equal_keys(tenon_context *context, size_t row_count);

/* Imports a result stream, or fails the test. */
tenon_table *import_result(tenon_context *context, struct ArrowArrayStream *stream);

/* The strings below are valid until the next call of a format_*() function. */

/* Such as "id:i name:u", or "name:c>u" for a dictionary. */
const char *format_schema(const tenon_table *table);
const char *format_value_at(const tenon_table *table, size_t column, size_t row);

/* Such as "1,ann|2,bo", in the table's order or sorted lexicographically. */
const char *format_rows(const tenon_table *table);
const char *format_sorted_rows(const tenon_table *table);

/* The number of arrays and schemas created here and not yet released. */
size_t count_live_arrow_structures(void);

#define assert_message_contains(context, substring)                                                \
    assert_contains(tenon_context_message(context), substring)

/* cmocka fixtures: the state is a context with three threads. The teardown fails if any
 * Arrow structure has leaked. */
int set_up_context(void **state);
int tear_down_context(void **state);

#define TABLE_TEST(name) TEST_WITH_FIXTURES(name, set_up_context, tear_down_context)
