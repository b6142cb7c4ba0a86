// Joins and shifts, for gpuarr's Python functions to build on. join and roll take their arguments
// as users give them, and return None unless those are plain, so that loops skip Python's checks.
#include "py/operands.h"

#include "lazy/join.h"
#include "lazy/shift.h"
#include "lazy/stack.h"
#include "vendor/join_prebuilt.h"

// False for anything but a Python int in range.
static bool read_axis(PyObject *argument, int ndim, int *axis) {
    int overflow = 0;
    const long given =
        PyLong_CheckExact(argument) ? PyLong_AsLongAndOverflow(argument, &overflow) : ndim;
    *axis = (int)(given < 0 ? given + ndim : given);
    return !overflow && given >= -ndim && given < ndim;
}

static bool is_plain_array(PyObject *object) {
    return ga_is_ndarray(object) && !(ga_array_of(object)->flags & GA_STANDS_FOR_NUMBER);
}

// Whether the part has the first one's shape, except along `free_axis`.
static bool matches(PyObject *part, const ga_array *first, int free_axis) {
    if (!is_plain_array(part)) return false;
    const ga_array *array = ga_array_of(part);
    if (array->device != first->device || array->view.ndim != first->view.ndim) return false;
    for (int axis = 0; axis < first->view.ndim; axis++)
        if (axis != free_axis && array->view.shape[axis] != first->view.shape[axis]) return false;
    return true;
}

static bool has_axis_order(const ga_view *view, const int *axes) {
    for (int i = 0; i < view->ndim; i++)
        if (view->shape[i] == 1 || view->strides[i] == 0 ||
            (i > 0 && llabs(view->strides[axes[i - 1]]) < llabs(view->strides[axes[i]])))
            return false;
    return true;
}

// In the parts' layout if they have one in common, so that none need be transposed.
static void pack_like_parts(ga_view *spec, PyObject *const *parts, Py_ssize_t count) {
    int axes[GA_MAX_DIMS];
    ga_sort_axes(&ga_array_of(parts[0])->view, axes);
    bool c_order = true, f_order = true, common = true;
    for (Py_ssize_t i = 0; i < count && spec->ndim > 1; i++) {
        const ga_view *view = &ga_array_of(parts[i])->view;
        c_order = c_order && ga_is_contiguous(view, 'C');
        f_order = f_order && ga_is_contiguous(view, 'F');
        common = common && has_axis_order(view, axes);
    }
    if (!c_order && !f_order && common) ga_pack_axes(spec, axes);
    else ga_pack(spec, !c_order && f_order ? 'F' : 'C');
}

static ga_view *with_new_axis(ga_stack_view *storage, const ga_view *view, int axis) {
    ga_view *longer = ga_view_init(storage, view->data, view->dtype);
    for (int k = 0; k <= view->ndim; k++) {
        if (k == axis) ga_append_axis(longer, 1, 0);
        if (k < view->ndim) ga_append_axis(longer, view->shape[k], view->strides[k]);
    }
    return longer;
}

// A pending value broadcasts to a new first axis as it is, where a view would copy its graph.
static int add_axis(ga_array *longer, ga_array *part, int axis) {
    ga_stack_view storage;
    const ga_view *view = with_new_axis(&storage, &part->view, axis);
    if (axis > 0 || !ga_is_pending(part) || part->base) return ga_array_view(longer, part, view);
    longer->flags = GA_TRANSIENT;
    return ga_record_cast(longer, part->device, view, ga_array_value(part));
}

// The parts that have elements are joined. A stack joins views that have the new axis.
static int join_into(ga_array *result, const ga_view *spec, PyObject *const *objects,
                     Py_ssize_t count, int axis, bool stacks) {
    if (ga_size(spec) == 0)
        return ga_array_new(result, ga_array_of(objects[0])->device, spec, GA_MEMORY_DEVICE);
    if (stacks && count <= GA_MAX_ARITY) {
        ga_array *few[GA_MAX_ARITY];
        for (Py_ssize_t i = 0; i < count; i++) few[i] = ga_array_of(objects[i]);
        const int recorded = ga_record_stack(result, spec, few, (int)count, axis);
        if (recorded != 0) return recorded < 0 ? -1 : 0;
    }
    ga_array **parts = PyMem_Malloc(count * sizeof(ga_array *));
    ga_array *views = PyMem_Calloc(stacks ? count : 0, sizeof *views);
    int status = parts && views ? 0 : ga_fail_host_memory();
    Py_ssize_t used = 0;
    for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
        ga_array *part = ga_array_of(objects[i]);
        if (ga_size(&part->view) == 0) continue;
        if (stacks) status = add_axis(&views[i], part, axis);
        parts[used++] = stacks ? &views[i] : part;
    }
    if (status == 0) status = ga_join_packed(result, spec, parts, used, axis);
    if (status == 0) status = ga_join(result, spec, parts, used, axis);
    while (stacks && used > 0) ga_array_clear(&views[--used]);
    PyMem_Free(views);
    PyMem_Free(parts);
    return status < 0 ? -1 : 0;
}

static PyObject *join_tuple(PyObject *tuple, PyObject *axis_argument, bool stacks,
                            PyObject *dtype) {
    PyObject *const *parts = &PyTuple_GET_ITEM(tuple, 0);
    const Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    for (Py_ssize_t i = 0; i < count; i++)
        if (ga_resolve(parts[i]) < 0) return NULL;
    if (count == 0 || !is_plain_array(parts[0])) Py_RETURN_NONE;
    const ga_array *first = ga_array_of(parts[0]);
    const int ndim = first->view.ndim + stacks;
    int axis;
    if (ndim > GA_MAX_DIMS || !read_axis(axis_argument, ndim, &axis)) Py_RETURN_NONE;
    ga_stack_view storage;
    ga_view *spec =
        stacks ? with_new_axis(&storage, &first->view, axis) : ga_view_copy(&storage, &first->view);
    spec->shape[axis] = 0;
    unsigned dtypes = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!matches(parts[i], first, stacks ? -1 : axis)) Py_RETURN_NONE;
        const ga_view *part = &ga_array_of(parts[i])->view;
        dtypes |= GA_ONLY(part->dtype);
        if (__builtin_add_overflow(spec->shape[axis], stacks ? 1 : part->shape[axis],
                                   &spec->shape[axis]))
            return PyErr_Format(PyExc_ValueError, "the joined array is too big");
    }
    // Promotion of several dtypes is not pairwise, so it is left to NumPy.
    if (dtype == Py_None && dtypes != GA_ONLY(spec->dtype)) Py_RETURN_NONE;
    if (ga_parse_dtype(dtype, &spec->dtype) < 0) return NULL;
    if (stacks) ga_pack(spec, 'C');
    else pack_like_parts(spec, parts, count);
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    return ga_finish(result, join_into(ga_array_of(result), spec, parts, count, axis, stacks));
}

static PyObject *join(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 4) return PyErr_Format(PyExc_TypeError, "join(arrays, axis, stacks, dtype)");
    if (!PyList_Check(args[0]) && !PyTuple_Check(args[0])) Py_RETURN_NONE;
    // Another thread could change a list.
    PyObject *tuple = PySequence_Tuple(args[0]);
    PyObject *result = tuple ? join_tuple(tuple, args[1], args[2] == Py_True, args[3]) : NULL;
    Py_XDECREF(tuple);
    return result;
}

// Reads a block, and gives the offset of its corner.
static int read_block(PyObject *pair, const ga_view *spec, ga_array **block, int64_t *offset) {
    PyObject *corner;
    int64_t indices[GA_MAX_DIMS];
    if (!PyArg_ParseTuple(pair, "O&O", ga_array_converter, block, &corner)) return -1;
    const ga_view *view = &(*block)->view;
    const int count = ga_parse_integers(corner, indices);
    if (count < 0) return -1;
    bool fits = count == spec->ndim && count == view->ndim && ga_size(view) > 0;
    *offset = 0;
    for (int axis = 0; fits && axis < count; axis++) {
        fits = indices[axis] >= 0 && indices[axis] <= spec->shape[axis] - view->shape[axis];
        if (fits) *offset += indices[axis] * spec->strides[axis];
    }
    return fits ? 0 : ga_fail(PyExc_ValueError, "a block is empty, or lies outside the whole");
}

static PyObject *assemble(PyObject *module, PyObject *args) {
    PyObject *shape, *dtype, *pairs;
    if (!PyArg_ParseTuple(args, "OOO!", &shape, &dtype, &PyTuple_Type, &pairs)) return NULL;
    ga_stack_view storage;
    ga_view *spec = ga_view_init(&storage, NULL, GA_F64);
    spec->ndim = ga_parse_integers(shape, spec->shape);
    if (spec->ndim < 0 || ga_parse_dtype(dtype, &spec->dtype) < 0 || ga_check_shape(spec) < 0)
        return NULL;
    ga_pack(spec, 'C');
    const Py_ssize_t count = PyTuple_GET_SIZE(pairs);
    if (count == 0) return PyErr_Format(PyExc_ValueError, "there are no blocks");
    ga_array **blocks = PyMem_Malloc(count * sizeof(ga_array *));
    int64_t *offsets = PyMem_Malloc(count * sizeof *offsets);
    int status = blocks && offsets ? 0 : ga_fail_host_memory();
    for (Py_ssize_t i = 0; status == 0 && i < count; i++)
        status = read_block(PyTuple_GET_ITEM(pairs, i), spec, &blocks[i], &offsets[i]);
    PyObject *result = status == 0 ? ga_ndarray_new() : NULL;
    if (result)
        result = ga_finish(result, ga_assemble(ga_array_of(result), spec, blocks, offsets, count));
    PyMem_Free(offsets);
    PyMem_Free(blocks);
    return result;
}

static PyObject *new_shifted(ga_array *source, const ga_view *spec, const ga_shift *shift) {
    PyObject *result = ga_ndarray_new();
    if (!result) return NULL;
    return ga_finish(result, ga_record_shift(ga_array_of(result), spec, source, shift));
}

static PyObject *roll(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 3) return PyErr_Format(PyExc_TypeError, "roll(a, shift, axis)");
    if (!is_plain_array(args[0]) ||
        !(PyLong_CheckExact(args[1]) || PyArray_IsScalar(args[1], SignedInteger)))
        Py_RETURN_NONE;
    ga_array *source = ga_array_of(args[0]);
    const ga_view *view = &source->view;
    int axis = 0, overflow;
    const int64_t distance = PyLong_AsLongLongAndOverflow(args[1], &overflow);
    if (distance == -1 && PyErr_Occurred()) return NULL;
    if (overflow || ga_size(view) == 0 ||
        (args[2] == Py_None ? view->ndim != 1 : !read_axis(args[2], view->ndim, &axis)))
        Py_RETURN_NONE;
    int64_t distances[GA_MAX_DIMS];
    memset(distances, 0, view->ndim * sizeof *distances);
    distances[axis] = distance % view->shape[axis];
    ga_stack_view storage;
    return new_shifted(source, ga_spec_like(&storage, view, view->dtype, 'K'),
                       &(ga_shift){distances, GA_EDGE_WRAP});
}

static int parse_edge(const char *mode, ga_edge *edge) {
    static const char *const modes[] = {"constant", "edge", "wrap", "reflect", "symmetric"};
    for (*edge = 0; *edge < Py_ARRAY_LENGTH(modes); ++*edge)
        if (strcmp(mode, modes[*edge]) == 0) return 0;
    return ga_fail(PyExc_ValueError, "no such mode: %s", mode);
}

static PyObject *shifted(PyObject *module, PyObject *args) {
    ga_array *source;
    PyObject *shape, *distances, *order_argument, *fill = Py_False;
    const char *mode;
    if (!PyArg_ParseTuple(args, "O&OOsO|O", ga_array_converter, &source, &shape, &distances, &mode,
                          &order_argument, &fill))
        return NULL;
    int64_t moves[GA_MAX_DIMS];
    ga_shift shift = {moves};
    char order = 'K';
    ga_stack_view storage;
    ga_view *spec = ga_view_init(&storage, NULL, source->view.dtype);
    spec->ndim = ga_parse_integers(shape, spec->shape);
    const int count = spec->ndim < 0 ? -1 : ga_parse_integers(distances, moves);
    ga_operand constant;
    if (count < 0 || parse_edge(mode, &shift.edge) < 0 ||
        ga_parse_order(order_argument, &order) < 0 ||
        ga_parse_assigned(fill, spec->dtype, source->device, &constant) < 0)
        return NULL;
    shift.fill = constant.value;
    PyObject *result = NULL;
    if (count != spec->ndim || count != source->view.ndim || ga_size(&source->view) == 0 ||
        (shift.fill.array && !ga_broadcasts_to(&shift.fill.array->view, spec))) {
        PyErr_SetString(PyExc_ValueError, "the shapes of a shift do not agree");
    } else {
        ga_pack_in_order_of(spec, &source->view, order);
        result = new_shifted(source, spec, &shift);
    }
    ga_release_operands(&constant, 1);
    return result;
}

PyMethodDef ga_joining_functions[] = {
    {"join", (PyCFunction)(void (*)(void))join, METH_FASTCALL,
     "join(arrays, axis, stacks, dtype): concatenate or stack, or None."},
    {"assemble", assemble, METH_VARARGS,
     "assemble(shape, dtype, pairs): from (block, its first index), all on one device."},
    {"roll", (PyCFunction)(void (*)(void))roll, METH_FASTCALL, "roll(a, shift, axis), or None."},
    {"shifted", shifted, METH_VARARGS,
     "shifted(x, shape, distances, mode, order[, fill]): x moved within a shape, as pad does."},
    {NULL},
};
