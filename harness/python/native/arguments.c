#include "arguments.h"

#include "call.h"
#include "text/string_writer.h"

#include <string.h>

/* Returns NULL, as PyErr_Format() does. */
static void *raise_wrong_type(const char *parameter, const char *expected_type, PyObject *value) {
    PyObject *name = PyType_GetName(Py_TYPE(value));
    if (name)
        PyErr_Format(argument_error, "`%s` must be %s, not %S", parameter, expected_type, name);
    Py_XDECREF(name);
    return nullptr;
}

int parse_table(PyObject *capsule, tenon_table **table) {
    *table = PyCapsule_GetPointer(capsule, TABLE_CAPSULE);
    return *table != nullptr;
}

static const char *parse_string(PyObject *value, const char *parameter, const char *expected_type) {
    if (!PyUnicode_Check(value)) return raise_wrong_type(parameter, expected_type, value);
    Py_ssize_t length;
    const char *string = PyUnicode_AsUTF8AndSize(value, &length);
    if (!string || strlen(string) == (size_t)length) return string;
    PyErr_Format(tenon_error, "`%s` contains a NUL character: %R", parameter, value);
    return nullptr;
}

/* Accepts a list or tuple of strings, or a single string. */
static bool parse_string_list(PyObject *value, const char *parameter, string_list *list) {
    const bool is_sequence = PyList_Check(value) || PyTuple_Check(value);
    list->owner = is_sequence ? PySequence_Tuple(value) : PyTuple_Pack(1, value);
    if (!list->owner) return false;
    list->count = (size_t)PyTuple_Size(list->owner);
    list->strings = PyMem_Calloc(list->count, sizeof *list->strings);
    if (!list->strings) return PyErr_NoMemory();
    for (size_t i = 0; i < list->count; i++) {
        PyObject *item = PyTuple_GetItem(list->owner, (Py_ssize_t)i);
        list->strings[i] = parse_string(item, parameter, "a str or a list of str");
        if (!list->strings[i]) return false;
    }
    return true;
}

int parse_column_names(PyObject *sequence, string_list *list) {
    return parse_string_list(sequence, "column_names", list);
}

void free_string_list(string_list *list) {
    Py_XDECREF(list->owner);
    PyMem_Free(list->strings);
}

/* Only None selects the default. An empty list is probably a bug, and for `on` an expensive one. */
static bool parse_optional_list(PyObject *value, const char *parameter, const char *default_meaning,
                                string_list *list) {
    if (value == Py_None) return true;
    if (!parse_string_list(value, parameter, list)) return false;
    if (list->count > 0) return true;
    PyErr_Format(tenon_error, "`%s` is an empty list; for %s, pass None", parameter,
                 default_meaning);
    return false;
}

static bool parse_enum(PyObject *value, const char *parameter, tenon_vocabulary vocabulary,
                       int *result) {
    const char *name = parse_string(value, parameter, "a str");
    if (!name) return false;
    *result = tenon_parse_name(vocabulary, name);
    if (*result >= 0) return true;

    char choices[256] = "";
    tn_string_writer writer = {choices, sizeof choices};
    for (int i = 0; (name = tenon_name(vocabulary, i)); i++)
        tn_append_format(&writer, "%s%s", i ? ", " : "", name);
    PyErr_Format(tenon_error, "`%s` is %R, but must be one of: %s", parameter, value, choices);
    return false;
}

/* None becomes 0, which selects the library's default. */
static bool parse_count(PyObject *value, const char *parameter, Py_ssize_t max_count,
                        size_t *count) {
    *count = 0;
    if (value == Py_None) return true;
    if (!PyIndex_Check(value)) return raise_wrong_type(parameter, "an int or None", value);
    const Py_ssize_t number = PyNumber_AsSsize_t(value, nullptr);
    if (!PyErr_Occurred() && (number < 1 || number > max_count))
        PyErr_Format(tenon_error, "`%s` is %S, but must be from 1 to %zd", parameter, value,
                     max_count);
    *count = (size_t)number;
    return !PyErr_Occurred();
}

int parse_query(PyObject *tuple, parsed_query *parsed) {
    PyObject *on, *how, *select, *strategy_name, *build_side_name, *isa_name, *threshold;
    if (!PyArg_UnpackTuple(tuple, "query", 7, 7, &on, &how, &select, &strategy_name,
                           &build_side_name, &isa_name, &threshold))
        return 0;
    if (!parse_optional_list(on, "on", "a cross product", &parsed->on)) return 0;
    if (!parse_optional_list(select, "select", "every column", &parsed->select)) return 0;
    int type, strategy, side, isa;
    size_t broadcast_bytes;
    if (!parse_enum(how, "how", TENON_NAMES_JOIN_TYPE, &type)) return 0;
    if (!parse_enum(strategy_name, "strategy", TENON_NAMES_STRATEGY, &strategy)) return 0;
    if (!parse_enum(build_side_name, "build_side", TENON_NAMES_BUILD_SIDE, &side)) return 0;
    if (!parse_enum(isa_name, "isa", TENON_NAMES_ISA, &isa)) return 0;
    if (!parse_count(threshold, "broadcast_bytes", PY_SSIZE_T_MAX, &broadcast_bytes)) return 0;
    parsed->query = (tenon_query){
        .on = parsed->on.strings,
        .on_count = parsed->on.count,
        .select = parsed->select.strings,
        .select_count = parsed->select.count,
        .options = {.type = type,
                    .strategy = strategy,
                    .build_side = side,
                    .isa = isa,
                    .broadcast_bytes = broadcast_bytes},
    };
    return 1;
}

void free_query(parsed_query *parsed) {
    free_string_list(&parsed->on);
    free_string_list(&parsed->select);
}

int parse_thread_count(PyObject *value, unsigned *thread_count) {
    size_t count;
    if (!parse_count(value, "threads", TENON_MAX_THREADS, &count)) return 0;
    *thread_count = (unsigned)count;
    return 1;
}
