// NVRTC, and the programs that wait for it, for gpuarr's Python modules.
#include "py/ndarray.h"

#include "device/cuda/cuda.h"

static PyObject *nvrtc_compile(PyObject *module, PyObject *args) {
    const char *source;
    int architecture;
    return PyArg_ParseTuple(args, "si", &source, &architecture)
               ? ga_nvrtc_compile(source, architecture)
               : NULL;
}

static PyObject *nvrtc_version(PyObject *module, PyObject *unused) { return ga_nvrtc_version(); }
static PyObject *nvrtc_inputs(PyObject *module, PyObject *unused) { return ga_nvrtc_inputs(); }

static PyObject *claim_hottest_program(PyObject *module, PyObject *args) {
    double least_seconds;
    return PyArg_ParseTuple(args, "d", &least_seconds) ? ga_claim_hottest_program(least_seconds)
                                                       : NULL;
}

static PyObject *want_every_kernel(PyObject *module, PyObject *unused) {
    return PyLong_FromLong(ga_want_every_kernel());
}

static PyObject *load_compiled_kernels(PyObject *module, PyObject *unused) {
    return ga_load_compiled_kernels() < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *collect_kernel_sources(PyObject *module, PyObject *list) {
    Py_XSETREF(ga_kernel_sources, PyList_Check(list) ? Py_NewRef(list) : NULL);
    Py_RETURN_NONE;
}

static PyObject *collect_kernel_plans(PyObject *module, PyObject *list) {
    Py_XSETREF(ga_kernel_plans, PyList_Check(list) ? Py_NewRef(list) : NULL);
    Py_RETURN_NONE;
}

PyMethodDef ga_compiler_functions[] = {
    {"nvrtc_compile", nvrtc_compile, METH_VARARGS, NULL},
    {"nvrtc_version", nvrtc_version, METH_NOARGS, NULL},
    {"nvrtc_inputs", nvrtc_inputs, METH_NOARGS, NULL},
    {"claim_hottest_program", claim_hottest_program, METH_VARARGS, NULL},
    {"want_every_kernel", want_every_kernel, METH_NOARGS, NULL},
    {"load_compiled_kernels", load_compiled_kernels, METH_NOARGS, NULL},
    {"collect_kernel_sources", collect_kernel_sources, METH_O,
     "Append each launch's GPU source to a list, on any device; None stops."},
    {"collect_kernel_plans", collect_kernel_plans, METH_O, "The same for each launch's plan."},
    {NULL},
};
