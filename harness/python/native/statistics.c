/* tenon._statistics: binds harness/common/statistics.h. Samples are bytes of native doubles. */
#define PY_SSIZE_T_CLEAN
#include "objects.h"

#include "harness/common/statistics.h"

static int parse_samples(PyObject *bytes, tenon_samples *samples) {
    const char *data;
    Py_ssize_t size;
    if (!PyArg_Parse(bytes, "y#", &data, &size)) return false;
    *samples = (tenon_samples){(const double *)data, (size_t)size / sizeof(double)};
    if (samples->count >= 1 && samples->count <= TENON_MAX_SAMPLES) return true;
    PyErr_Format(PyExc_ValueError, "a case has %zu samples; expected 1 to %zu", samples->count,
                 TENON_MAX_SAMPLES);
    return false;
}

static PyObject *wrap_estimate(tenon_estimate estimate) {
    return Py_BuildValue("ddd", estimate.value, estimate.lower, estimate.upper);
}

static PyObject *wrap_verdict(tenon_verdict verdict) {
    return Py_BuildValue("Nss", wrap_estimate(verdict.speedup),
                         tenon_get_outcome_name(verdict.outcome), verdict.description);
}

static PyObject *estimate_median(PyObject *, PyObject *bytes) {
    tenon_samples samples;
    return parse_samples(bytes, &samples) ? wrap_estimate(tenon_estimate_median(samples)) : nullptr;
}

static PyObject *compare_rounds(PyObject *, PyObject *arguments) {
    tenon_samples candidate, reference;
    if (!PyArg_ParseTuple(arguments, "O&O&", parse_samples, &candidate, parse_samples, &reference))
        return nullptr;
    return wrap_verdict(tenon_compare_rounds(candidate, reference));
}

/* `pairs` and `verdicts` have capacity for all items of `list`, and for as many series. */
static PyObject *compare_listed_runs(PyObject *list, double margin, tenon_run_pair *pairs,
                                     tenon_verdict *verdicts) {
    size_t pair_count = (size_t)PyList_Size(list), series_count = 0;
    for (size_t i = 0; i < pair_count; i++) {
        tenon_run_pair *pair = &pairs[i];
        int is_same_machine;
        if (!PyArg_Parse(PyList_GetItem(list, (Py_ssize_t)i), "(O&O&kkpdd)", parse_samples,
                         &pair->candidate, parse_samples, &pair->reference, &pair->series,
                         &pair->workload, &is_same_machine, &pair->calibration_speedup,
                         &pair->lost_share))
            return nullptr;
        pair->is_same_machine = is_same_machine;
        if (pair->series > series_count)
            return PyErr_Format(PyExc_ValueError, "series %zu is out of order", pair->series);
        series_count += pair->series == series_count;
    }
    tenon_compare_runs(pairs, pair_count, series_count, margin, verdicts);
    PyObject *wrapped = PyList_New(0);
    for (size_t i = 0; wrapped && i < pair_count + series_count; i++)
        wrapped = append_item(wrapped, wrap_verdict(verdicts[i]));
    return wrapped;
}

static PyObject *compare_runs(PyObject *, PyObject *arguments) {
    PyObject *list;
    double margin;
    if (!PyArg_ParseTuple(arguments, "O!d", &PyList_Type, &list, &margin)) return nullptr;
    const size_t pair_count = (size_t)PyList_Size(list);
    if (pair_count == 0 || pair_count > TENON_MAX_PAIRS)
        return PyErr_Format(PyExc_ValueError, "%zu cases are shared; expected 1 to %zu", pair_count,
                            TENON_MAX_PAIRS);
    tenon_run_pair *pairs = PyMem_Calloc(pair_count, sizeof *pairs);
    tenon_verdict *verdicts = PyMem_Calloc(2 * pair_count, sizeof *verdicts);
    PyObject *wrapped =
        pairs && verdicts ? compare_listed_runs(list, margin, pairs, verdicts) : PyErr_NoMemory();
    PyMem_Free(pairs);
    PyMem_Free(verdicts);
    return wrapped;
}

static PyObject *is_machine_busy(PyObject *, PyObject *arguments) {
    double load, steal_share, core_count;
    if (!PyArg_ParseTuple(arguments, "ddd", &load, &steal_share, &core_count)) return nullptr;
    return PyBool_FromLong(tenon_is_machine_busy(load, steal_share, core_count));
}

static PyObject *get_margin(PyObject *, PyObject *) {
    return PyFloat_FromDouble(TENON_MARGIN);
}

static PyMethodDef functions[] = {
    {"estimate_median", estimate_median, METH_O, nullptr},
    {"compare_rounds", compare_rounds, METH_VARARGS, nullptr},
    {"compare_runs", compare_runs, METH_VARARGS, nullptr},
    {"is_machine_busy", is_machine_busy, METH_VARARGS, nullptr},
    {"get_margin", get_margin, METH_NOARGS, nullptr},
    {},
};

PyMODINIT_FUNC PyInit__statistics(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._statistics",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
