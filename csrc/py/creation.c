// New arrays: uninitialised, filled, or counting.
#include "py/operands.h"

static int parse_spec(PyObject *shape, ga_dtype dtype, char order, ga_stack_view *storage) {
    ga_view *spec = ga_view_init(storage, NULL, dtype);
    if (order != 'C' && order != 'F')
        return ga_fail(PyExc_ValueError, "only 'C' or 'F' order is permitted");
    spec->ndim = ga_parse_integers(shape, spec->shape);
    if (spec->ndim < 0) return -1;
    ga_pack(spec, order);
    return 0;
}

static int fill_new(ga_array *array, ga_device *device, const ga_view *spec, ga_memory memory,
                    PyObject *fill) {
    if (!fill) return ga_array_new(array, device, spec, memory);
    ga_operand operand;
    if (ga_parse_assigned(fill, spec->dtype, device, &operand) < 0) return -1;
    int status;
    const ga_array *source = operand.value.array;
    // Only device memory can wait to be allocated, and a copy of pinned memory starts at once.
    if (memory == GA_MEMORY_DEVICE &&
        !(source && source->buffer && source->buffer->memory == GA_MEMORY_PINNED) &&
        (!source || ga_broadcasts_to(&source->view, spec)))
        status = ga_record_cast(array, device, spec, operand.value);
    else
        status = ga_array_new(array, device, spec, memory) < 0
                     ? -1
                     : ga_assign_object(array, operand.object);
    ga_release_operands(&operand, 1);
    return status;
}

// Shaped by `shape`, or else like `model`.
static PyObject *create(PyObject *shape, const ga_array *model, PyObject *const *options,
                        PyObject *fill) {
    ga_dtype dtype = model ? model->view.dtype : GA_F64;
    char order = model ? 'K' : 'C';
    ga_device *device = model ? model->device : NULL;
    ga_memory memory = GA_MEMORY_DEVICE;
    ga_stack_view storage;
    if (ga_parse_dtype(options[0], &dtype) < 0 || ga_parse_order(options[1], &order) < 0 ||
        ga_parse_device(options[2], &device) < 0 || ga_parse_memory(options[3], &memory) < 0)
        return NULL;
    if (model) ga_spec_like(&storage, &model->view, dtype, order);
    else if (parse_spec(shape, dtype, order, &storage) < 0) return NULL;
    if (!device) device = ga_current_device();
    PyObject *result = device ? ga_ndarray_new() : NULL;
    return result ? ga_finish(result,
                              fill_new(ga_array_of(result), device, &storage.view, memory, fill))
                  : NULL;
}

static PyObject *empty(PyObject *module, GA_FASTCALL) {
    static const ga_signature signature = {
        "empty", 1, 3, {"shape", "dtype", "order", "device", "memory", "like"}};
    PyObject *given[6];
    if (ga_parse_arguments(&signature, args, nargs, kwnames, given) < 0) return NULL;
    if (!ga_given(given[3]) && given[5] && ga_has_ndarray_type(given[5])) given[3] = given[5];
    return create(given[0], NULL, given + 1, NULL);
}

static PyObject *create_function(PyObject *module, PyObject *args) {
    PyObject *shape, *model, *options[4], *fill;
    if (!PyArg_ParseTuple(args, "OOOOOOO", &shape, &model, &options[0], &options[1], &options[2],
                          &options[3], &fill) ||
        ga_resolve(model) < 0)
        return NULL;
    return create(shape, ga_is_ndarray(model) ? ga_array_of(model) : NULL, options,
                  fill == Py_None ? NULL : fill);
}

static PyObject *positions(PyObject *module, PyObject *args) {
    PyObject *shape, *steps, *device_argument = NULL;
    long long start;
    ga_stack_view spec, counted;
    ga_device *device = NULL;
    if (!PyArg_ParseTuple(args, "OLO|O", &shape, &start, &steps, &device_argument) ||
        parse_spec(shape, GA_I64, 'C', &spec) < 0 || ga_parse_device(device_argument, &device) < 0)
        return NULL;
    ga_view_copy(&counted, &spec.view)->data = (char *)start;
    int count = ga_parse_integers(steps, counted.strides);
    if (count < 0) return NULL;
    if (count != spec.view.ndim)
        return PyErr_Format(PyExc_ValueError, "steps must have the length of shape");
    if (!device) device = ga_current_device();
    PyObject *result = device ? ga_ndarray_new() : NULL;
    if (!result) return NULL;
    return ga_finish(result,
                     ga_record_cast(ga_array_of(result), device, &spec.view,
                                    (ga_value){.positions = &counted.view, .dtype = GA_I64}));
}

PyMethodDef ga_creation_functions[] = {
    GA_FAST_METHOD("empty", empty,
                   "empty(shape, dtype=None, order='C', *, device=None, memory='device', "
                   "like=None)\n--\n\nA new array whose elements are not set."),
    {"create", create_function, METH_VARARGS, "A new array by shape or model, filled or not."},
    {"positions", positions, METH_VARARGS, "start + sum(index * steps), as pending int64."},
    {NULL},
};
