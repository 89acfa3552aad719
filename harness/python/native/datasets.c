/* tenon._datasets: binds the generator, CSV reader, digests and machine description for Python. */
#include "objects.h"

#include "datasets/csv/writer.h"
#include "datasets/dataset.h"
#include "datasets/oracle/fingerprint.h"
#include "datasets/support/team.h"
#include "datasets/workload_options.h"
#include "harness/commit.h"
#include "harness/common/machine.h"
#include "harness/common/suite_reader.h"

static PyObject *raise_error(const tenon_error *error) {
    return PyErr_Format(PyExc_ValueError, "%s", error->message);
}

static void free_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (schema->release) schema->release(schema);
    PyMem_Free(schema);
}

static void free_array(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release) array->release(array);
    PyMem_Free(array);
}

/* Returns the (schema, array) capsules of the __arrow_c_array__ protocol. */
static PyObject *export_table(tenon_frame *frame) {
    PyObject *pair =
        Py_BuildValue("NN", create_capsule(sizeof(struct ArrowSchema), "arrow_schema", free_schema),
                      create_capsule(sizeof(struct ArrowArray), "arrow_array", free_array));
    if (!pair || tenon_frame_export(frame, frame->rows,
                                    PyCapsule_GetPointer(PyTuple_GetItem(pair, 0), "arrow_schema"),
                                    PyCapsule_GetPointer(PyTuple_GetItem(pair, 1), "arrow_array")))
        return pair;
    Py_DECREF(pair);
    return PyErr_NoMemory();
}

static PyObject *wrap_digest(tenon_digest digest) {
    return Py_BuildValue("KI", (unsigned long long)digest.rows, digest.checksum);
}

/* Frees the dataset. As in tenon-bench, a cross join has no condition. */
static PyObject *wrap_dataset(tenon_dataset *dataset, int type) {
    const bool cross = type == TENON_JOIN_CROSS;
    PyObject *expected = cross ? wrap_digest(dataset->expected_unconditional[type])
                         : dataset->has_expected_result ? wrap_digest(dataset->expected[type])
                                                        : Py_NewRef(Py_None);
    PyObject *wrapped = Py_BuildValue(
        "NNs(nn)N", export_table(dataset->left_table), export_table(dataset->right_table),
        dataset->on, (Py_ssize_t)dataset->first_omitted, (Py_ssize_t)dataset->omitted, expected);
    tenon_dataset_free(dataset);
    return wrapped;
}

static int parse_join_type(PyObject *name, int *type) {
    const char *text = PyUnicode_AsUTF8AndSize(name, nullptr);
    if (!text) return 0;
    *type = tenon_parse_name(TENON_NAMES_JOIN_TYPE, text);
    if (*type < 0) PyErr_Format(PyExc_ValueError, "%R is not a join type", name);
    return *type >= 0;
}

static PyObject *normalize_join_type(PyObject *, PyObject *alias) {
    int type;
    if (!parse_join_type(alias, &type)) return nullptr;
    return PyUnicode_FromString(tenon_name(TENON_NAMES_JOIN_TYPE, type));
}

/* `strings` maps result columns to option values. `workload` borrows the paths in it.
 * On success the caller frees `histograms`. */
static bool parse_workload(PyObject *strings, tenon_workload *workload,
                           tenon_histograms *histograms) {
    *workload = tenon_get_default_workload();
    tenon_error error;
    const tenon_workload_option *option;
    for (size_t i = 0; (option = tenon_get_workload_option(i)); i++) {
        PyObject *value = PyDict_GetItemString(strings, option->column);
        const char *text;
        if (value && !PyArg_Parse(value, "y", &text)) return false;
        if (value && !tenon_workload_set_value(workload, option, text, &error))
            return raise_error(&error);
    }
    if (workload->shape == TENON_WORKLOAD_STAR) {
        tenon_error_set(&error,
                        "--workload star has more than two tables; run it with tenon-bench");
        return raise_error(&error);
    }
    if (tenon_workload_load_histograms(workload, histograms, &error) &&
        tenon_workload_validate(workload, &error))
        return true;
    tenon_histograms_free(histograms);
    return raise_error(&error);
}

static PyObject *wrap_value(const tenon_workload *workload, const tenon_workload_option *option) {
    const tenon_option_value value = tenon_workload_get_value(workload, option);
    if (option->kind == TENON_OPTION_UINT64) return PyLong_FromUnsignedLongLong(value.count);
    if (option->kind == TENON_OPTION_FLOAT64) return PyFloat_FromDouble(value.float64);
    return PyUnicode_DecodeFSDefault(value.text);
}

static PyObject *resolve_workload(PyObject *, PyObject *arguments) {
    PyObject *strings;
    tenon_workload workload;
    tenon_histograms histograms;
    if (!PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &strings) ||
        !parse_workload(strings, &workload, &histograms))
        return nullptr;
    tenon_histograms_free(&histograms);
    workload.right_rows = tenon_workload_get_right_row_count(&workload);
    PyObject *values = PyList_New(0);
    for (size_t i = 0; values && i < TENON_WORKLOAD_OPTION_COUNT; i++)
        if (tenon_get_workload_option(i)->scope != TENON_SCOPE_STAR)
            values = append_item(values, wrap_value(&workload, tenon_get_workload_option(i)));
    return values;
}

static PyObject *parse_option(PyObject *, PyObject *arguments) {
    Py_ssize_t index;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "ny", &index, &text)) return nullptr;
    const tenon_workload_option *option = tenon_get_workload_option((size_t)index);
    if (!option) return PyErr_Format(PyExc_IndexError, "option index %zd is out of range", index);
    tenon_workload workload = tenon_get_default_workload();
    tenon_error error;
    return tenon_workload_set_value(&workload, option, text, &error) ? wrap_value(&workload, option)
                                                                     : Py_NewRef(Py_None);
}

static PyObject *parse_count(PyObject *, PyObject *arguments) {
    const char *text;
    uint64_t count;
    if (!PyArg_ParseTuple(arguments, "y", &text)) return nullptr;
    return tenon_parse_count(text, &count) ? PyLong_FromUnsignedLongLong(count)
                                           : Py_NewRef(Py_None);
}

/* Returns each line's comment and tokens, with the defaults first. Overwrites the bytearray. */
static PyObject *read_suite(PyObject *, PyObject *source) {
    tenon_suite_reader reader = {.cursor = PyByteArray_AsString(source)};
    PyObject *lines = PyList_New(0);
    for (tenon_error error; lines && reader.cursor;) {
        PyObject *tokens =
            tenon_read_suite_line(&reader, &error) ? PyList_New(0) : raise_error(&error);
        for (size_t i = 0; tokens && i < reader.token_count; i++)
            tokens = append_item(tokens, PyUnicode_FromString(reader.tokens[i]));
        if (tokens && reader.token_count == reader.default_count)
            Py_DECREF(tokens);
        else
            lines = append_item(lines, Py_BuildValue("sN", reader.comment, tokens));
    }
    return lines;
}

static PyObject *list_generator_options(PyObject *, PyObject *) {
    PyObject *options = PyList_New(0);
    for (size_t i = 0; options && i < TENON_WORKLOAD_OPTION_COUNT; i++) {
        const tenon_workload_option *option = tenon_get_workload_option(i);
        if (option->scope == TENON_SCOPE_STAR) continue;
        const bool is_equi_only =
            option->scope == TENON_SCOPE_KEYS || option->scope == TENON_SCOPE_FOREIGN_KEYS;
        options =
            append_item(options, Py_BuildValue("isssNN", (int)i, option->column, option->help,
                                               tenon_describe_valid_values(option).text,
                                               PyBool_FromLong(option->kind == TENON_OPTION_PATH),
                                               PyBool_FromLong(is_equi_only)));
    }
    return options;
}

static PyObject *generate_dataset(PyObject *, PyObject *arguments) {
    PyObject *options;
    int type, whole_rows;
    tenon_workload workload;
    tenon_histograms histograms;
    if (!PyArg_ParseTuple(arguments, "O!O&p", &PyDict_Type, &options, parse_join_type, &type,
                          &whole_rows) ||
        !parse_workload(options, &workload, &histograms))
        return nullptr;
    workload.whole_rows = whole_rows;
    tenon_dataset dataset;
    tenon_error error;
    const bool is_generated = tenon_dataset_check_memory(&workload, &error) &&
                              tenon_dataset_generate(&workload, &dataset, &error);
    tenon_histograms_free(&histograms);
    return is_generated ? wrap_dataset(&dataset, type)
                        : PyErr_Format(PyExc_MemoryError, "%s", error.message);
}

static PyObject *list_file_options(PyObject *, PyObject *) {
    PyObject *options = PyList_New(0);
    for (size_t i = 0; options && i < TENON_FILE_OPTION_COUNT; i++) {
        const tenon_file_option *option = tenon_get_file_option(i);
        PyObject *names = PyList_New(0);
        for (const char *const *name = option->names; names && name && *name; name++)
            names = append_item(names, PyUnicode_FromString(*name));
        const char *default_value = tenon_format_file_option(&(tenon_file_options){}, option);
        options = append_item(options, Py_BuildValue("zzssN", option->column, option->value_name,
                                                     option->help, default_value, names));
    }
    return options;
}

static PyObject *load_csv(PyObject *, PyObject *arguments) {
    tenon_file_join files = {};
    PyObject *strings;
    int type, whole_rows;
    if (!PyArg_ParseTuple(arguments, "(sssz)O!O&p", &files.left, &files.right, &files.on,
                          &files.right_on, &PyDict_Type, &strings, parse_join_type, &type,
                          &whole_rows))
        return nullptr;
    files.whole_rows = whole_rows;
    tenon_error error;
    const tenon_file_option *option;
    for (size_t i = 0; (option = tenon_get_file_option(i)); i++) {
        PyObject *value = option->column ? PyDict_GetItemString(strings, option->column) : nullptr;
        const char *text;
        if (value && !PyArg_Parse(value, "y", &text)) return nullptr;
        if (value && !tenon_set_file_option(&files.options, option, text, &error))
            return raise_error(&error);
    }
    tenon_dataset dataset;
    return tenon_dataset_load(&files, &dataset, &error) ? wrap_dataset(&dataset, type)
                                                        : raise_error(&error);
}

/* Takes the addresses of two uint32 arrays; the right one may be 0. */
static PyObject *digest_pairs(PyObject *, PyObject *arguments) {
    PyObject *left, *right;
    Py_ssize_t row_count;
    if (!PyArg_ParseTuple(arguments, "nO!O!", &row_count, &PyLong_Type, &left, &PyLong_Type,
                          &right))
        return nullptr;
    const tenon_batch batch = {PyLong_AsVoidPtr(left), PyLong_AsVoidPtr(right), (size_t)row_count};
    return PyErr_Occurred() ? nullptr : wrap_digest(tenon_digest_batch(&batch));
}

static PyObject *digest_rows(PyObject *, PyObject *arguments) {
    PyObject *capsule;
    Py_ssize_t left_column_count;
    if (!PyArg_ParseTuple(arguments, "On", &capsule, &left_column_count)) return nullptr;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return nullptr;
    tenon_digest digest;
    if (tenon_digest_sampled_stream(stream, (size_t)left_column_count, &digest,
                                    &(tenon_sample_digest){}))
        return wrap_digest(digest);
    return PyErr_Format(PyExc_ValueError, "the result could not be read");
}

static PyObject *get_available_memory(PyObject *, PyObject *) {
    return PyLong_FromSize_t(tenon_available_memory());
}

static PyObject *get_default_thread_count(PyObject *, PyObject *) {
    return PyLong_FromUnsignedLong(tenon_default_threads());
}

/* Returns a dict by result column. */
static PyObject *describe_machine(PyObject *, PyObject *) {
    const tenon_machine_description machine = tenon_describe_machine();
    return Py_BuildValue("{ss ss ss sI sK ss ss}", "machine", machine.label, "cpu", machine.cpu,
                         "architecture", machine.architecture, "cores", machine.core_count,
                         "memory_bytes", (unsigned long long)machine.memory_bytes, "governor",
                         machine.governor, "huge_pages", machine.huge_pages);
}

static PyObject *list_allowed_cpus(PyObject *, PyObject *) {
    unsigned cpus[TENON_MAX_CPUS];
    const size_t cpu_count = tenon_list_allowed_cpus(cpus, TENON_MAX_CPUS);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < cpu_count; i++)
        list = append_item(list, PyLong_FromLong(cpus[i]));
    return list;
}

static PyObject *count_granted_threads(PyObject *, PyObject *arguments) {
    unsigned thread_count;
    if (!PyArg_ParseTuple(arguments, "I", &thread_count)) return nullptr;
    return PyLong_FromUnsignedLong(tenon_count_granted_threads(thread_count));
}

static PyObject *check_output_path(PyObject *, PyObject *arguments) {
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path)) return nullptr;
    tenon_error error;
    if (!tenon_csv_check_output_path(path, true, &error)) return raise_error(&error);
    Py_RETURN_NONE;
}

static PyObject *list_enum_names(tenon_vocabulary vocabulary) {
    PyObject *names = PyList_New(0);
    for (int value = 0; names && tenon_name(vocabulary, value); value++)
        names = append_item(names, PyUnicode_FromString(tenon_name(vocabulary, value)));
    return names;
}

static PyObject *list_names(PyObject *, PyObject *) {
    return Py_BuildValue("{sN sN}", "join_type", list_enum_names(TENON_NAMES_JOIN_TYPE), "strategy",
                         list_enum_names(TENON_NAMES_STRATEGY));
}

static PyMethodDef functions[] = {
    {"list_names", list_names, METH_NOARGS, nullptr},
    {"normalize_join_type", normalize_join_type, METH_O, nullptr},
    {"list_generator_options", list_generator_options, METH_NOARGS, nullptr},
    {"parse_option", parse_option, METH_VARARGS, nullptr},
    {"read_suite", read_suite, METH_O, nullptr},
    {"parse_count", parse_count, METH_VARARGS, nullptr},
    {"resolve_workload", resolve_workload, METH_VARARGS, nullptr},
    {"generate_dataset", generate_dataset, METH_VARARGS, nullptr},
    {"load_csv", load_csv, METH_VARARGS, nullptr},
    {"digest_pairs", digest_pairs, METH_VARARGS, nullptr},
    {"digest_rows", digest_rows, METH_VARARGS, nullptr},
    {"get_available_memory", get_available_memory, METH_NOARGS, nullptr},
    {"count_granted_threads", count_granted_threads, METH_VARARGS, nullptr},
    {"check_output_path", check_output_path, METH_VARARGS, nullptr},
    {"get_default_thread_count", get_default_thread_count, METH_NOARGS, nullptr},
    {"list_file_options", list_file_options, METH_NOARGS, nullptr},
    {"describe_machine", describe_machine, METH_NOARGS, nullptr},
    {"list_allowed_cpus", list_allowed_cpus, METH_NOARGS, nullptr},
    {},
};

PyMODINIT_FUNC PyInit__datasets(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._datasets",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "COMMIT", TENON_COMMIT) < 0) Py_CLEAR(module);
    return module;
}
