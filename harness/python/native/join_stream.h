/* The binding of tenon_open_join_stream(). */
#pragma once

#include <Python.h>

/* Takes (left stream, right table, query, threads), and returns a capsule of the open join. */
PyObject *open_join_stream(PyObject *module, PyObject *arguments);

/* Returns an "arrow_schema" capsule. */
PyObject *get_join_schema(PyObject *module, PyObject *capsule);

/* Returns an "arrow_array" capsule, or None at the end. Calls on one join must not overlap. */
PyObject *read_join_batch(PyObject *module, PyObject *capsule);
