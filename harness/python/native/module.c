/* tenon._native: a one-to-one binding of the table API. Tables, prepared sides and Arrow streams
 * are passed as capsules. */
#include "arguments.h"
#include "call.h"
#include "column_streams.h"
#include "join_stream.h"
#include "objects.h"

#include <stdlib.h>

static constexpr char PREPARED_CAPSULE[] = "tenon_prepared";
/* For a shorter result, a stream per column costs more time than its memory is worth. */
static constexpr uint64_t MIN_SPLIT_ROWS = 1 << 17;

static void free_table(PyObject *capsule) {
    tenon_table_free(PyCapsule_GetPointer(capsule, TABLE_CAPSULE));
}

static void free_prepared(PyObject *capsule) {
    tenon_prepared_free(PyCapsule_GetPointer(capsule, PREPARED_CAPSULE));
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release) stream->release(stream);
    PyMem_Free(stream);
}

static PyObject *wrap_stream(struct ArrowArrayStream stream) {
    PyObject *capsule = create_capsule(sizeof stream, STREAM_CAPSULE, free_stream);
    if (capsule)
        *(struct ArrowArrayStream *)PyCapsule_GetPointer(capsule, STREAM_CAPSULE) = stream;
    else
        stream.release(&stream);
    return capsule;
}

/* Returns a list: the stream, which is left with only its schema, then a stream for each column. */
static PyObject *wrap_column_streams(struct ArrowArrayStream stream) {
    struct ArrowArrayStream *columns;
    size_t column_count;
    if (!split_stream(&stream, &columns, &column_count)) {
        stream.release(&stream);
        return PyErr_NoMemory();
    }
    PyObject *list = PyList_New((Py_ssize_t)column_count + 1);
    for (size_t i = 0; i <= column_count; i++) {
        struct ArrowArrayStream *next = i ? &columns[i - 1] : &stream;
        if (!list) {
            next->release(next);
            continue;
        }
        PyObject *capsule = wrap_stream(*next);
        if (!capsule || PyList_SetItem(list, (Py_ssize_t)i, capsule) < 0) Py_CLEAR(list);
    }
    free(columns);
    return list;
}

static PyObject *wrap_result(const tenon_result *result) {
    switch (result->kind) {
    case TENON_RESULT_COUNT: return PyLong_FromUnsignedLongLong(result->rows);
    case TENON_RESULT_EXPLANATION: return PyUnicode_FromFormat("%s", result->explanation);
    case TENON_RESULT_TABLE:
        return (result->rows < MIN_SPLIT_ROWS ? wrap_stream : wrap_column_streams)(result->stream);
    default: return wrap_stream(result->stream);
    }
}

/* Takes the capsule of a stream, or the (schema, array) capsules of a batch. */
static PyObject *import_table(PyObject *, PyObject *arguments) {
    PyObject *source, *schema_capsule, *array_capsule;
    unsigned thread_count;
    if (!PyArg_ParseTuple(arguments, "OO&", &source, parse_thread_count, &thread_count))
        return nullptr;
    void *stream = nullptr, *schema = nullptr, *array = nullptr;
    if (!PySequence_Check(source))
        stream = PyCapsule_GetPointer(source, STREAM_CAPSULE);
    else if (PyArg_Parse(source, "(OO)", &schema_capsule, &array_capsule) &&
             (schema = PyCapsule_GetPointer(schema_capsule, "arrow_schema")))
        array = PyCapsule_GetPointer(array_capsule, "arrow_array");
    library_call call;
    tenon_table *table;
    if ((!stream && !array) || !begin_call(&call, thread_count) ||
        !end_call(&call, stream ? tenon_table_from_stream(call.context, stream, &table)
                                : tenon_table_from_batch(call.context, schema, array, &table)))
        return nullptr;
    PyObject *capsule = PyCapsule_New(table, TABLE_CAPSULE, free_table);
    if (!capsule) tenon_table_free(table);
    return capsule;
}

static PyObject *join(PyObject *, PyObject *arguments) {
    tenon_result result = {};
    tenon_table *left, *right;
    parsed_query parsed = {};
    unsigned thread_count;
    library_call call;
    bool succeeded =
        PyArg_ParseTuple(arguments, "IO&O&O&O&", &result.kind, parse_table, &left, parse_table,
                         &right, parse_query, &parsed, parse_thread_count, &thread_count) &&
        begin_call(&call, thread_count) &&
        end_call(&call, tenon_join(call.context, left, right, &parsed.query, &result));
    PyObject *wrapped = succeeded ? wrap_result(&result) : nullptr;
    free_query(&parsed);
    return wrapped;
}

/* Each step is a (table, query) tuple, and the last query has the chain's `select` and options. */
static bool parse_steps(PyObject *tuple, parsed_query *parsed, tenon_join_step *steps,
                        tenon_many_query *query) {
    const Py_ssize_t step_count = PyTuple_Size(tuple);
    if (step_count < 1 || step_count > TENON_MAX_JOIN_STEPS)
        return PyErr_Format(tenon_error, "`steps` has %zd items, but must have 1 to %d", step_count,
                            TENON_MAX_JOIN_STEPS);
    for (Py_ssize_t i = 0; i < step_count; i++) {
        tenon_table *table;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "O&O&", parse_table, &table, parse_query,
                              &parsed[i]))
            return false;
        const tenon_query *step = &parsed[i].query;
        steps[i] = (tenon_join_step){table, step->on, step->on_count, step->options.type};
        *query = (tenon_many_query){steps, (size_t)step_count, step->select, step->select_count,
                                    step->options};
    }
    return true;
}

static PyObject *join_many(PyObject *, PyObject *arguments) {
    tenon_result result = {};
    tenon_table *left;
    PyObject *tuple;
    parsed_query parsed[TENON_MAX_JOIN_STEPS] = {};
    tenon_join_step steps[TENON_MAX_JOIN_STEPS];
    tenon_many_query query;
    unsigned thread_count;
    library_call call;
    bool succeeded = PyArg_ParseTuple(arguments, "IO&O!O&", &result.kind, parse_table, &left,
                                      &PyTuple_Type, &tuple, parse_thread_count, &thread_count) &&
                     parse_steps(tuple, parsed, steps, &query) && begin_call(&call, thread_count) &&
                     end_call(&call, tenon_join_many(call.context, left, &query, &result));
    PyObject *wrapped = succeeded ? wrap_result(&result) : nullptr;
    for (size_t i = 0; i < TENON_MAX_JOIN_STEPS; i++) free_query(&parsed[i]);
    return wrapped;
}

static PyObject *prepare(PyObject *, PyObject *arguments) {
    tenon_table *left, *right;
    parsed_query parsed = {};
    unsigned thread_count;
    library_call call;
    tenon_prepared *prepared;
    bool succeeded =
        PyArg_ParseTuple(arguments, "O&O&O&O&", parse_table, &left, parse_table, &right,
                         parse_query, &parsed, parse_thread_count, &thread_count) &&
        begin_call(&call, thread_count) &&
        end_call(&call, tenon_prepare(call.context, left, right, &parsed.query, &prepared));
    free_query(&parsed);
    if (!succeeded) return nullptr;
    PyObject *capsule = PyCapsule_New(prepared, PREPARED_CAPSULE, free_prepared);
    if (!capsule) tenon_prepared_free(prepared);
    return capsule;
}

static PyObject *probe(PyObject *, PyObject *arguments) {
    tenon_result result = {};
    PyObject *capsule;
    tenon_table *table;
    unsigned thread_count;
    if (!PyArg_ParseTuple(arguments, "IOO&O&", &result.kind, &capsule, parse_table, &table,
                          parse_thread_count, &thread_count))
        return nullptr;
    const tenon_prepared *prepared = PyCapsule_GetPointer(capsule, PREPARED_CAPSULE);
    library_call call;
    if (!prepared || !begin_call(&call, thread_count)) return nullptr;
    if (!end_call(&call, tenon_probe(call.context, prepared, table, &result))) return nullptr;
    return wrap_result(&result);
}

static PyObject *get_column_names(PyObject *, PyObject *capsule) {
    tenon_table *table;
    PyObject *names = parse_table(capsule, &table) ? PyList_New(0) : nullptr;
    for (size_t i = 0; names && tenon_table_get_column_name(table, i); i++)
        names =
            append_item(names, PyUnicode_FromFormat("%s", tenon_table_get_column_name(table, i)));
    return names;
}

typedef struct description_request {
    int includes_result_columns;
    PyObject *result;
} description_request;

/* A tenon_describe_query() visitor, called without the GIL. On failure it sets an exception. */
static void wrap_description(void *state, const tenon_query_description *description) {
    description_request *request = state;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *nodes = PyList_New(0), *columns = PyList_New(0);
    for (size_t i = 0; nodes && i < description->node_count; i++) {
        const tenon_condition_node *node = &description->nodes[i];
        nodes = append_item(nodes, Py_BuildValue("iii(nn)(in)(nn)", node->kind, node->is_negated,
                                                 node->is_key, node->operands[0], node->operands[1],
                                                 node->column.right, node->column.index,
                                                 node->source_offset, node->source_length));
    }
    const size_t column_count =
        request->includes_result_columns ? description->result_column_count : 0;
    for (size_t i = 0; nodes && columns && i < column_count; i++) {
        const tenon_result_column *column = &description->result_columns[i];
        const size_t *sources = column->source_indices;
        columns =
            append_item(columns, Py_BuildValue("s(nn)", column->name, sources[0], sources[1]));
    }
    request->result = Py_BuildValue("NiN", nodes, description->is_by_name, columns);
    PyGILState_Release(gil);
}

static PyObject *describe_query(PyObject *, PyObject *arguments) {
    string_list left = {}, right = {};
    parsed_query parsed = {};
    library_call call;
    description_request request = {};
    if (PyArg_ParseTuple(arguments, "O&O&O&p", parse_column_names, &left, parse_column_names,
                         &right, parse_query, &parsed, &request.includes_result_columns) &&
        begin_call(&call, ANY_THREAD_COUNT)) {
        const tenon_column_names names[] = {{left.strings, left.count},
                                            {right.strings, right.count}};
        if (!end_call(&call, tenon_describe_query(call.context, names[0], names[1], &parsed.query,
                                                  wrap_description, &request)))
            Py_CLEAR(request.result);
    }
    free_string_list(&left);
    free_string_list(&right);
    free_query(&parsed);
    return request.result;
}

static PyObject *union_tables(PyObject *, PyObject *arguments) {
    tenon_union_mode mode;
    tenon_table *first, *second;
    unsigned thread_count;
    library_call call;
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(arguments, "IO&O&O&", &mode, parse_table, &first, parse_table, &second,
                          parse_thread_count, &thread_count) ||
        !begin_call(&call, thread_count) ||
        !end_call(&call, tenon_union(call.context, first, second, mode, &stream)))
        return nullptr;
    return wrap_stream(stream);
}

static PyObject *release_memory(PyObject *, PyObject *) {
    destroy_idle_contexts();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"import_table", import_table, METH_VARARGS, nullptr},
    {"join", join, METH_VARARGS, nullptr},
    {"join_many", join_many, METH_VARARGS, nullptr},
    {"prepare", prepare, METH_VARARGS, nullptr},
    {"probe", probe, METH_VARARGS, nullptr},
    {"open_join_stream", open_join_stream, METH_VARARGS, nullptr},
    {"get_join_schema", get_join_schema, METH_O, nullptr},
    {"read_join_batch", read_join_batch, METH_O, nullptr},
    {"get_column_names", get_column_names, METH_O, nullptr},
    {"describe_query", describe_query, METH_VARARGS, nullptr},
    {"union", union_tables, METH_VARARGS, nullptr},
    {"release_memory", release_memory, METH_NOARGS,
     "Free the memory that is pooled for later joins. Results stay valid."},
    {},
};

static PyObject *add_error(PyObject *module, const char *name, const char *doc, PyObject *bases) {
    PyObject *error = PyErr_NewExceptionWithDoc(name, doc, bases, nullptr);
    if (error && PyModule_AddType(module, (PyTypeObject *)error) < 0) Py_CLEAR(error);
    return error;
}

static bool add_errors(PyObject *module) {
    tenon_error = add_error(module, "tenon.Error", "A join or a union failed.", nullptr);
    PyObject *bases = tenon_error ? PyTuple_Pack(2, tenon_error, PyExc_TypeError) : nullptr;
    if (!bases) return false;
    argument_error =
        add_error(module, "tenon.ArgumentError", "An argument has the wrong type.", bases);
    Py_DECREF(bases);
    return argument_error;
}

static bool add_constants(PyObject *module) {
    return PyModule_AddIntMacro(module, TENON_RESULT_TABLE) == 0 &&
           PyModule_AddIntMacro(module, TENON_RESULT_INDICES) == 0 &&
           PyModule_AddIntMacro(module, TENON_RESULT_COUNT) == 0 &&
           PyModule_AddIntMacro(module, TENON_RESULT_EXPLANATION) == 0 &&
           PyModule_AddIntMacro(module, TENON_UNION_BY_POSITION) == 0 &&
           PyModule_AddIntMacro(module, TENON_UNION_BY_NAME) == 0 &&
           PyModule_AddIntMacro(module, TENON_UNION_BY_NAME_ALLOW_MISSING) == 0 &&
           PyModule_AddStringConstant(module, "__version__", tenon_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._native", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_errors(module) && add_constants(module) && initialize_calls()))
        Py_CLEAR(module);
    return module;
}
