/* Converts Python arguments to the library's types. The parse functions are converters for the "O&"
 * format of PyArg_ParseTuple(): on failure they return 0 with an exception set. */
#pragma once

#include <Python.h>
#include <tenon/tenon.h>

static constexpr char TABLE_CAPSULE[] = "tenon_table";
static constexpr char STREAM_CAPSULE[] = "arrow_array_stream";

int parse_table(PyObject *capsule, tenon_table **table);

/* UTF-8 strings, and the tuple that keeps them alive while the GIL is released. */
typedef struct string_list {
    PyObject *owner;
    const char **strings;
    size_t count;
} string_list;

typedef struct parsed_query {
    tenon_query query;
    string_list on, select;
} parsed_query;

/* The output must start zeroed, and the caller frees it even on failure. */
int parse_column_names(PyObject *sequence, string_list *list);
void free_string_list(string_list *list);

/* Parses (on, how, select, strategy, build_side, isa, broadcast_bytes). Ownership is as above. */
int parse_query(PyObject *tuple, parsed_query *parsed);
void free_query(parsed_query *parsed);

/* None becomes 0, which selects the default. */
int parse_thread_count(PyObject *value, unsigned *thread_count);
