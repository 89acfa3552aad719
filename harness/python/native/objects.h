/* Constructors of lists and capsules that both extension modules use. */
#pragma once

#include <Python.h>

/* Steals `item`. Returns `list`, or NULL if either is NULL or the append fails. */
static inline PyObject *append_item(PyObject *list, PyObject *item) {
    if (!item || (list && PyList_Append(list, item) < 0)) Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

/* Returns a capsule of `bytes` zeroed bytes, which `destroy` must free with PyMem_Free(). */
static inline PyObject *create_capsule(size_t bytes, const char *name,
                                       PyCapsule_Destructor destroy) {
    void *memory = PyMem_Calloc(1, bytes);
    PyObject *capsule = memory ? PyCapsule_New(memory, name, destroy) : PyErr_NoMemory();
    if (!capsule) PyMem_Free(memory);
    return capsule;
}
