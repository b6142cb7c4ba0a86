#define GA_DEFINES_NUMPY_API
#include "base/numpy.h"

PyObject *ga_numpy;
PyArray_Descr *ga_descrs[GA_DTYPE_COUNT];

static uint8_t promotions[GA_DTYPE_COUNT][GA_DTYPE_COUNT];
static uint8_t strictest_casting[GA_DTYPE_COUNT][GA_DTYPE_COUNT];

static int learn_pair(int a, int b) {
    PyArray_Descr *promoted = PyArray_PromoteTypes(ga_descrs[a], ga_descrs[b]);
    if (!promoted) return -1;
    ga_dtype dtype = GA_BOOL;
    int status = ga_dtype_from_descr(promoted, &dtype);
    Py_DECREF(promoted);
    promotions[a][b] = dtype;
    NPY_CASTING casting = NPY_NO_CASTING;
    while (casting < NPY_UNSAFE_CASTING &&
           !PyArray_CanCastTypeTo(ga_descrs[a], ga_descrs[b], casting))
        casting++;
    strictest_casting[a][b] = casting;
    return status;
}

int ga_numpy_init(void) {
    if (PyArray_ImportNumPyAPI() < 0) return -1;
    ga_numpy = PyImport_ImportModule("numpy");
    if (!ga_numpy) return -1;
#define GA_TYPE_NUMBER(enumerator, type, numpy) NPY_##numpy,
    static const int type_numbers[] = {GA_DTYPES(GA_TYPE_NUMBER)};
    for (int i = 0; i < GA_DTYPE_COUNT; i++) {
        ga_descrs[i] = PyArray_DescrFromType(type_numbers[i]);
        if (!ga_descrs[i]) return -1;
    }
    for (int a = 0; a < GA_DTYPE_COUNT; a++)
        for (int b = 0; b < GA_DTYPE_COUNT; b++)
            if (learn_pair(a, b) < 0) return -1;
    return 0;
}

int ga_dtype_from_descr(PyArray_Descr *descr, ga_dtype *dtype) {
    for (int i = 0; i < GA_DTYPE_COUNT && PyDataType_ISNUMBER(descr); i++) {
        if (descr->kind == ga_descrs[i]->kind && PyDataType_ELSIZE(descr) == ga_itemsize(i)) {
            *dtype = i;
            return 0;
        }
    }
    return ga_fail(PyExc_TypeError,
                   "gpuarr does not support dtype %S. It has bool, the integers, float16, float32, "
                   "float64, complex64 and complex128: convert the data to one of them",
                   descr);
}

int ga_dtype_from_object(PyObject *object, ga_dtype *dtype) {
    PyArray_Descr *descr;
    if (!PyArray_DescrConverter(object, &descr)) return -1;
    int status = ga_dtype_from_descr(descr, dtype);
    if (status == 0 && !PyArray_ISNBO(descr->byteorder))
        status = ga_fail(PyExc_TypeError,
                         "gpuarr's arrays have the machine's byte order: ask for %S, not '%S'. To "
                         "write the other order, use x.to_host().astype('%S') or x.byteswap()",
                         ga_descrs[*dtype], descr, descr);
    Py_DECREF(descr);
    return status;
}

ga_dtype ga_promote(ga_dtype a, ga_dtype b) { return promotions[a][b]; }

bool ga_can_cast(ga_dtype from, ga_dtype to, NPY_CASTING casting) {
    return strictest_casting[from][to] <= casting;
}

PyObject *ga_numpy_view(const ga_view *view) {
    Py_INCREF(ga_descrs[view->dtype]);
    return PyArray_NewFromDescr(&PyArray_Type, ga_descrs[view->dtype], view->ndim, view->shape,
                                view->strides, view->data, NPY_ARRAY_WRITEABLE, NULL);
}
