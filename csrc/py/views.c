// New shapes and strides over the same memory.
#include "py/ndarray.h"

#include "lazy/node.h"

static ga_view *reversed(ga_stack_view *storage, const ga_view *source) {
    ga_view *view = ga_view_init(storage, source->data, source->dtype);
    for (int axis = source->ndim - 1; axis >= 0; axis--)
        ga_append_axis(view, source->shape[axis], source->strides[axis]);
    return view;
}

// A view of a scalar is a copy, which is a scalar too if it has no axis.
static PyObject *reshaped_scalar(PyObject *self, const ga_view *spec) {
    return ga_ndarray_copy(self, spec, spec->ndim ? 0 : GA_STANDS_FOR_SCALAR);
}

PyObject *ga_transposed(PyObject *self, void *unused) {
    if (ga_resolve(self) < 0) return NULL;
    if (ga_is_scalar(self)) return reshaped_scalar(self, &ga_array_of(self)->view);
    ga_stack_view storage;
    return ga_ndarray_view(self, reversed(&storage, &ga_array_of(self)->view), 0);
}

static int parse_listed(PyObject *args, int64_t values[GA_MAX_DIMS]) {
    return ga_parse_integers(PyTuple_GET_SIZE(args) == 1 ? PyTuple_GET_ITEM(args, 0) : args,
                             values);
}

static PyObject *transpose(PyObject *self, PyObject *args) {
    if (ga_resolve(self) < 0) return NULL;
    if (PyTuple_GET_SIZE(args) == 0 ||
        (PyTuple_GET_SIZE(args) == 1 && PyTuple_GET_ITEM(args, 0) == Py_None))
        return ga_transposed(self, NULL);
    const ga_view *source = &ga_array_of(self)->view;
    int64_t axes[GA_MAX_DIMS];
    int count = parse_listed(args, axes);
    if (count < 0) return NULL;
    if (count != source->ndim)
        return PyErr_Format(PyExc_ValueError, "axes don't match array: %d for %d dimensions", count,
                            source->ndim);
    if (count == 0) return ga_transposed(self, NULL);
    ga_stack_view storage;
    ga_view *view = ga_view_init(&storage, NULL, source->dtype);
    uint64_t seen = 0;
    for (int i = 0; i < count; i++) {
        int axis = ga_check_axis(axes[i], source->ndim);
        if (axis < 0) return NULL;
        if (seen & ga_axis_bit(axis))
            return PyErr_Format(PyExc_ValueError, "repeated axis in transpose");
        seen |= ga_axis_bit(axis);
        ga_append_axis(view, source->shape[axis], source->strides[axis]);
    }
    return ga_ndarray_view(self, view, 0);
}

static int complete_shape(ga_view *target, const ga_view *source) {
    int unknown = -1;
    int64_t known = 1, size = ga_size(source);
    bool possible = true;
    for (int axis = 0; axis < target->ndim; axis++) {
        if (target->shape[axis] >= 0)
            possible &= !__builtin_mul_overflow(known, target->shape[axis], &known);
        else if (unknown >= 0)
            return ga_fail(PyExc_ValueError, "can only specify one unknown dimension");
        else unknown = axis;
    }
    if (!possible || (unknown < 0 ? known != size : known == 0 || size % known != 0))
        return ga_fail_shapes(PyExc_ValueError, "cannot reshape array of shape %S into shape %S",
                              source, target);
    if (unknown >= 0) target->shape[unknown] = size / known;
    return ga_check_shape(target);
}

static bool reshape_strides(const ga_view *source, ga_stack_view *target, char order) {
    if (ga_same_shape(source, &target->view)) return ga_view_copy(target, source);
    if (order == 'C') return ga_reshape_strides(source, &target->view);
    ga_stack_view from, to;
    if (!ga_reshape_strides(reversed(&from, source), reversed(&to, &target->view))) return false;
    return reversed(target, &to.view);
}

static PyObject *reshape(PyObject *self, PyObject *args, PyObject *keywords) {
    if (ga_resolve(self) < 0) return NULL;
    ga_array *array = ga_array_of(self);
    PyObject *order_argument = NULL, *copy_argument = NULL;
    if (keywords) {
        static char *names[] = {"order", "copy", NULL};
        PyObject *none = PyTuple_New(0);
        int parsed = none && PyArg_ParseTupleAndKeywords(none, keywords, "|$OO:reshape", names,
                                                         &order_argument, &copy_argument);
        Py_XDECREF(none);
        if (!parsed) return NULL;
    }
    if (PyTuple_GET_SIZE(args) == 0)
        return PyErr_Format(PyExc_TypeError, "reshape() needs a shape");
    char order = 'C';
    bool must_copy = false;
    ga_stack_view storage;
    ga_view *target = ga_view_init(&storage, NULL, array->view.dtype);
    target->ndim = parse_listed(args, target->shape);
    if (target->ndim < 0 || ga_parse_order(order_argument, &order) < 0 ||
        ga_parse_flag(copy_argument, &must_copy) < 0 || complete_shape(target, &array->view) < 0)
        return NULL;
    if (order == 'K')
        return PyErr_Format(PyExc_ValueError, "order 'K' is not permitted for reshaping");
    if (order == 'A')
        order =
            ga_is_contiguous(&array->view, 'F') && !ga_is_contiguous(&array->view, 'C') ? 'F' : 'C';
    ga_pack(target, order);
    if (ga_is_scalar(self)) return reshaped_scalar(self, target);
    if (!must_copy && reshape_strides(&array->view, &storage, order))
        return ga_ndarray_view(self, target, 0);
    if (ga_given(copy_argument) && !must_copy)
        return PyErr_Format(PyExc_ValueError, "Unable to avoid creating a copy while reshaping.");

    PyObject *copy = PyObject_CallMethod(self, "copy", "C", order);
    ga_pack(target, order);
    if (copy) Py_SETREF(copy, ga_ndarray_view(copy, target, 0));
    return copy;
}

PyMethodDef ga_view_methods[] = {
    {"transpose", transpose, METH_VARARGS,
     "transpose($self, /, *axes)\n--\n\nA view with the axes in another order."},
    {"reshape", (PyCFunction)(void (*)(void))reshape, METH_VARARGS | METH_KEYWORDS,
     "reshape($self, /, *shape, order='C', copy=None)\n--\n\nThe same elements in another shape: a "
     "view where possible."},
    {NULL},
};

static bool lies_within(const ga_view *view, int64_t start, int64_t limit) {
    __int128 low = start, high = (__int128)start + ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        __int128 reach = (__int128)(view->shape[axis] - 1) * view->strides[axis];
        *(reach < 0 ? &low : &high) += reach;
    }
    return ga_size(view) == 0 || (low >= 0 && high <= limit);
}

static PyObject *strided(PyObject *module, PyObject *args) {
    PyObject *source, *shape, *strides, *dtype = NULL;
    long long offset = 0;
    if (!PyArg_ParseTuple(args, "O!OO|LO", ga_ndarray_type, &source, &shape, &strides, &offset,
                          &dtype) ||
        ga_resolve(source) < 0)
        return NULL;
    ga_array *array = ga_array_of(source);
    ga_stack_view storage;
    ga_view *view = ga_view_init(&storage, NULL, array->view.dtype);
    view->ndim = ga_parse_integers(shape, view->shape);
    int count = view->ndim < 0 ? -1 : ga_parse_integers(strides, view->strides);
    if (count < 0 || ga_parse_dtype(dtype, &view->dtype) < 0 || ga_check_shape(view) < 0)
        return NULL;
    if (count != view->ndim)
        return PyErr_Format(PyExc_ValueError, "strides must have the length of shape");
    const ga_buffer *buffer = array->buffer;
    if (!lies_within(view,
                     (int64_t)array->view.data - (buffer ? (int64_t)buffer->data : 0) + offset,
                     buffer ? (int64_t)buffer->nbytes : ga_nbytes(&ga_pending_op(array)->view)))
        return PyErr_Format(PyExc_ValueError,
                            "shape %R with strides %R reaches outside the array's memory", shape,
                            strides);
    return ga_ndarray_view(source, view, offset);
}

static PyObject *view_as(PyObject *module, PyObject *args) {
    PyObject *source;
    PyTypeObject *type;
    if (!PyArg_ParseTuple(args, "O!O!", ga_ndarray_type, &source, &PyType_Type, &type) ||
        ga_resolve(source) < 0)
        return NULL;
    if (!PyType_IsSubtype(type, ga_ndarray_type))
        return PyErr_Format(PyExc_TypeError, "%s is not a subclass of ndarray", type->tp_name);
    return ga_ndarray_view_as(source, type);
}

static PyObject *may_overlap(PyObject *module, PyObject *args) {
    ga_array *a, *b;
    if (!PyArg_ParseTuple(args, "O&O&", ga_array_converter, &a, ga_array_converter, &b))
        return NULL;
    return PyBool_FromLong(ga_arrays_may_overlap(a, b));
}

PyMethodDef ga_view_functions[] = {
    {"strided", strided, METH_VARARGS, "Any view that lies within an array's memory."},
    {"view_as", view_as, METH_VARARGS, "A view of an array as an instance of a subclass."},
    {"may_overlap", may_overlap, METH_VARARGS, "False only if two arrays share no byte."},
    {NULL},
};
