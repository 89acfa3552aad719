#include "join_stream.h"

#include "arguments.h"
#include "call.h"
#include "objects.h"

static constexpr char JOIN_CAPSULE[] = "tenon_join_stream";
static constexpr char SCHEMA_CAPSULE[] = "arrow_schema";
static constexpr char ARRAY_CAPSULE[] = "arrow_array";

/* Enough to reuse one step's memory in the next. Batches vary in size, so a larger pool would keep
 * collecting blocks of other sizes. */
constexpr size_t POOL_BYTES_PER_THREAD = 32 << 20;

/* The stream uses its context until it is released, so it does not take a pooled one. */
typedef struct open_join {
    tenon_context *context;
    struct ArrowArrayStream stream;
} open_join;

static void free_join(PyObject *capsule) {
    open_join *join = PyCapsule_GetPointer(capsule, JOIN_CAPSULE);
    if (join->stream.release) join->stream.release(&join->stream);
    tenon_context_destroy(join->context);
    PyMem_Free(join);
}

static void free_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE);
    if (schema->release) schema->release(schema);
    PyMem_Free(schema);
}

static void free_array(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    if (array->release) array->release(array);
    PyMem_Free(array);
}

static bool start_join(open_join *join, struct ArrowArrayStream *left, const tenon_table *right,
                       const tenon_query *query, unsigned thread_count) {
    tenon_context_options options = {.threads =
                                         thread_count ? thread_count : tenon_default_threads()};
    options.pool_limit = options.threads * POOL_BYTES_PER_THREAD;
    if (tenon_context_create(&options, &join->context) != TENON_OK) {
        PyErr_SetString(tenon_error, "out of memory");
        return false;
    }
    library_call call;
    begin_call_on_context(&call, join->context);
    return end_call(&call,
                    tenon_open_join_stream(join->context, left, right, query, &join->stream));
}

PyObject *open_join_stream(PyObject *, PyObject *arguments) {
    PyObject *left_capsule, *capsule = nullptr;
    struct ArrowArrayStream *left = nullptr;
    tenon_table *right;
    parsed_query parsed = {};
    unsigned thread_count;
    if (PyArg_ParseTuple(arguments, "OO&O&O&", &left_capsule, parse_table, &right, parse_query,
                         &parsed, parse_thread_count, &thread_count))
        left = PyCapsule_GetPointer(left_capsule, STREAM_CAPSULE);
    if (left) capsule = create_capsule(sizeof(open_join), JOIN_CAPSULE, free_join);
    if (capsule && !start_join(PyCapsule_GetPointer(capsule, JOIN_CAPSULE), left, right,
                               &parsed.query, thread_count))
        Py_CLEAR(capsule);
    free_query(&parsed);
    return capsule;
}

/* Keeps an exception that a signal handler has raised. */
static PyObject *raise_stream_error(open_join *join, PyObject *unused_capsule) {
    Py_DECREF(unused_capsule);
    if (PyErr_Occurred()) return nullptr;
    return PyErr_Format(tenon_error, "%s", join->stream.get_last_error(&join->stream));
}

PyObject *get_join_schema(PyObject *, PyObject *capsule) {
    open_join *join = PyCapsule_GetPointer(capsule, JOIN_CAPSULE);
    PyObject *schema =
        join ? create_capsule(sizeof(struct ArrowSchema), SCHEMA_CAPSULE, free_schema) : nullptr;
    if (schema &&
        join->stream.get_schema(&join->stream, PyCapsule_GetPointer(schema, SCHEMA_CAPSULE)))
        return raise_stream_error(join, schema);
    return schema;
}

PyObject *read_join_batch(PyObject *, PyObject *capsule) {
    open_join *join = PyCapsule_GetPointer(capsule, JOIN_CAPSULE);
    PyObject *batch =
        join ? create_capsule(sizeof(struct ArrowArray), ARRAY_CAPSULE, free_array) : nullptr;
    if (!batch) return nullptr;
    struct ArrowArray *array = PyCapsule_GetPointer(batch, ARRAY_CAPSULE);
    library_call call;
    begin_call_on_context(&call, join->context);
    const int error_code = join->stream.get_next(&join->stream, array);
    end_call(&call, TENON_OK);
    if (error_code) return raise_stream_error(join, batch);
    if (array->release) return batch;
    Py_DECREF(batch);
    Py_RETURN_NONE;
}
