// The Python type itself: its attributes, and its slots gathered from the other files.
#include "py/selection.h"

#include <structmember.h>

#include "base/hooks.h"
#include "base/overlap.h"
#include "lazy/evaluate.h"
#include "lazy/value_cache.h"

static void dealloc(PyObject *object) {
    ga_ndarray *self = (ga_ndarray *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->selection) ga_forget_selection(object);
    if (self->weak_references) PyObject_ClearWeakRefs(object);
    // Other drafts may stay as they are, since they keep their own buffers alive.
    if (self->array.flags & GA_DRAFT) ga_drop_draft(&self->array);
    else ga_array_clear(&self->array);
    Py_XDECREF(self->base);
    ga_ndarray_free(object);
    Py_DECREF(type);
}

#define GETTER_AFTER(status, name, expression)                                                     \
    static PyObject *get_##name(PyObject *self, void *unused) {                                    \
        const ga_array *array = ga_array_of(self);                                                 \
        return (status) < 0 ? NULL : (expression);                                                 \
    }
#define GETTER(name, expression) GETTER_AFTER(ga_resolve(self), name, expression)
// What a selection knows too.
#define KNOWN_GETTER(name, expression) GETTER_AFTER(0, name, expression)
GETTER(shape, ga_integer_tuple(array->view.shape, array->view.ndim))
GETTER(strides, ga_integer_tuple(array->view.strides, array->view.ndim))
KNOWN_GETTER(ndim, PyLong_FromLong(array->view.ndim))
GETTER(size, PyLong_FromLongLong(ga_size(&array->view)))
GETTER(nbytes, PyLong_FromLongLong(ga_nbytes(&array->view)))
KNOWN_GETTER(itemsize, PyLong_FromLong(ga_itemsize(array->view.dtype)))
KNOWN_GETTER(dtype, Py_NewRef(ga_descrs[array->view.dtype]))
GETTER(memory, PyUnicode_FromString(
                   ga_memory_names[array->buffer ? array->buffer->memory : GA_MEMORY_DEVICE]))
KNOWN_GETTER(device_number, PyLong_FromLong(array->device->number))
GETTER(pending, PyBool_FromLong(ga_is_pending(array)))
GETTER(version,
       PyLong_FromUnsignedLongLong(array->buffer && array->buffer->exports > 0 ? 0
                                                                               : ga_version(array)))
GETTER(c_contiguous, PyBool_FromLong(ga_is_contiguous(&array->view, 'C')))
GETTER(f_contiguous, PyBool_FromLong(ga_is_contiguous(&array->view, 'F')))
GETTER(aligned,
       PyBool_FromLong(ga_is_aligned(&array->view, ga_itemsize(ga_real_dtype(array->view.dtype)))))
GETTER(may_overlap_itself, PyBool_FromLong(ga_may_overlap_itself(&array->view)))
// Kernels load an element whole, which is more than NumPy asks of complex numbers.
GETTER(items_aligned, PyBool_FromLong(ga_is_aligned(&array->view, ga_itemsize(array->view.dtype))))

static PyObject *get_address(PyObject *self, void *unused) {
    ga_array *array = ga_array_of(self);
    return ga_resolve(self) < 0 || ga_evaluate(array) < 0 ? NULL
                                                          : PyLong_FromVoidPtr(array->view.data);
}

static PyObject *get_flag(PyObject *self, void *flag) {
    return PyBool_FromLong((ga_array_of(self)->flags & (uintptr_t)flag) != 0);
}

static int set_flag(PyObject *self, PyObject *value, void *flag) {
    if (ga_resolve(self) < 0) return -1;
    if (value == Py_True) ga_array_of(self)->flags |= (uintptr_t)flag;
    else ga_array_of(self)->flags &= ~(uintptr_t)flag;
    return 0;
}

static int set_shape(PyObject *self, PyObject *shape, void *closure) {
    if (!shape) return ga_fail(PyExc_AttributeError, "an array's shape cannot be deleted");
    return ga_discard(ga_call_hook("set_shape", "(OO)", self, shape));
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, set_shape, "The length of each axis."},
    {"strides", get_strides, NULL, "The bytes between neighbours along each axis."},
    {"ndim", get_ndim, NULL, "The number of axes."},
    {"size", get_size, NULL, "The number of elements."},
    {"nbytes", get_nbytes, NULL, "The bytes that the elements take."},
    {"itemsize", get_itemsize, NULL, "The bytes of one element."},
    {"dtype", get_dtype, NULL, "The elements' numpy.dtype."},
    {"memory", get_memory, NULL, "The kind of memory: 'device', 'pinned' or 'unified'."},
    {"T", ga_transposed, NULL, "A view with the axes reversed."},
    {"_device_number", get_device_number},
    {"_pending", get_pending},
    {"_version", get_version, NULL, "Grows with each write. 0 while outside code may write."},
    {"_address", get_address},
    {"_c_contiguous", get_c_contiguous},
    {"_f_contiguous", get_f_contiguous},
    {"_aligned", get_aligned},
    {"_items_aligned", get_items_aligned},
    {"_may_overlap_itself", get_may_overlap_itself},
    {"_read_only", get_flag, set_flag, NULL, (void *)GA_READ_ONLY},
    {"_sealed", get_flag, set_flag, NULL, (void *)GA_SEALED},
    {"_stands_for_scalar", get_flag, set_flag, NULL, (void *)GA_STANDS_FOR_SCALAR},
    {"_stands_for_number", get_flag, set_flag, NULL, (void *)GA_STANDS_FOR_NUMBER},
    {NULL},
};

static PyMemberDef members[] = {
    {"base", T_OBJECT, offsetof(ga_ndarray, base), READONLY,
     "The array that owns a view's memory."},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ga_ndarray, weak_references), READONLY},
    {NULL},
};

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *plain = ga_call_hook("construct", "(OO)", args, keywords ? keywords : Py_None);
    if (!plain || type == ga_ndarray_type) return plain;
    return ga_call_hook("construct_subclass", "(ON)", type, plain);
}

// A subclass may pass on the arguments of `construct`, which object's __init__ would refuse.
static int initialize(PyObject *self, PyObject *args, PyObject *keywords) { return 0; }

static PyType_Slot own_slots[] = {
    {Py_tp_doc,
     "ndarray(shape, dtype=None, buffer=None, offset=0, strides=None, order=None)\n--\n\n"
     "An n-dimensional array on a device, which behaves as NumPy's does.\n\n"
     "Make one with to_device(), asarray(), zeros() and the like. to_host() gives NumPy's."},
    {Py_tp_new, construct},
    {Py_tp_init, initialize},
    {Py_tp_dealloc, dealloc},
    {Py_tp_getset, attributes},
    {Py_tp_members, members},
    {Py_tp_methods, ga_view_methods},
    {0},
};

static PyObject *as_method(PyObject *module, PyObject *function) {
    return PyInstanceMethod_New(function);
}

int ga_ndarray_init(PyObject *module) {
    PyType_Slot slots[96] = {{0}}, *end = slots;
    const PyType_Slot *shares[] = {own_slots, ga_operator_slots, ga_indexing_slots,
                                   ga_transfer_slots};
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        for (const PyType_Slot *slot = shares[i]; slot->slot; slot++) *end++ = *slot;
    PyType_Spec spec = {"gpuarr.ndarray", sizeof(ga_ndarray), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    ga_ndarray_type = (PyTypeObject *)PyType_FromSpec(&spec);
    static PyMethodDef functions[] = {
        {"as_method", as_method, METH_O, "Lets a C function bind as a method."}, {NULL}};
    if (!ga_ndarray_type || PyModule_AddFunctions(module, functions) < 0) return -1;
    return PyModule_AddType(module, ga_ndarray_type);
}
