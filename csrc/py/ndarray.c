#include "py/ndarray.h"

#include "base/settings.h"
#include "lazy/evaluate.h"

PyTypeObject *ga_ndarray_type;

int ga_array_converter(PyObject *object, void *array) {
    if (ga_resolve(object) < 0) return 0;
    if (!ga_is_ndarray(object)) {
        PyErr_Format(PyExc_TypeError, "expected a gpuarr array, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    *(ga_array **)array = ga_array_of(object);
    return 1;
}

// A free list. A statement drops its temporaries, and the next one takes as many.
static PyObject *spares[64];
static size_t spare_count;

void ga_ndarray_free(PyObject *object) {
    const bool is_kept = Py_IS_TYPE(object, ga_ndarray_type) && GA_KEEPS_SPARES;
    if (is_kept && spare_count < Py_ARRAY_LENGTH(spares)) spares[spare_count++] = object;
    else Py_TYPE(object)->tp_free(object);
}

PyObject *ga_ndarray_new(void) {
    ga_ndarray *self = spare_count
                           ? (ga_ndarray *)PyObject_Init(spares[--spare_count], ga_ndarray_type)
                           : PyObject_New(ga_ndarray, ga_ndarray_type);
    if (!self) return NULL;
    ga_array_init(&self->array, 0);
    self->array.object = (PyObject *)self;
    self->selection = NULL;
    self->base = self->weak_references = NULL;
    return (PyObject *)self;
}

int ga_evaluate_if_eager(ga_array *array) {
    if (!ga_is_pending(array)) return 0;
    int defers = ga_pending_op(array)->exposed ? 0 : ga_setting_get(GA_SETTING_FUSION);
    return defers < 0 ? -1 : defers ? 0 : ga_evaluate(array);
}

PyObject *ga_finish(PyObject *object, int status) {
    if (status < 0 || ga_evaluate_if_eager(ga_array_of(object)) < 0) Py_CLEAR(object);
    return object;
}

PyObject *ga_finish_scalar(PyObject *object, int status) {
    if (status == 0 && ga_array_of(object)->view.ndim == 0)
        ga_array_of(object)->flags |= GA_STANDS_FOR_SCALAR;
    return ga_finish(object, status);
}

PyObject *ga_ndarray_copy(PyObject *source, const ga_view *spec, unsigned flags) {
    ga_array *array = ga_array_of(source);
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    ga_array_of(result)->flags = flags;
    return ga_finish(
        result, ga_record_cast(ga_array_of(result), array->device, spec, ga_array_value(array)));
}

static PyObject *fill_with_view(PyObject *result, PyObject *source, const ga_view *view) {
    PyObject *owner = ((ga_ndarray *)source)->base;
    ((ga_ndarray *)result)->base = Py_NewRef(owner ? owner : source);
    ga_array_of(result)->owner = ga_array_of(((ga_ndarray *)result)->base);
    return ga_finish(result, ga_array_view(ga_array_of(result), ga_array_of(source), view));
}

PyObject *ga_ndarray_view(PyObject *source, ga_view *view, int64_t offset) {
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    view->data = (char *)((int64_t)ga_array_of(source)->view.data + offset);
    return fill_with_view(result, source, view);
}

PyObject *ga_ndarray_view_as(PyObject *source, PyTypeObject *type) {
    PyObject *result = type->tp_alloc(type, 0);
    if (!result) return NULL;
    ga_array_of(result)->object = result;
    return fill_with_view(result, source, &ga_array_of(source)->view);
}
