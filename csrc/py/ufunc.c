#include "py/ufunc.h"

#include <structmember.h>

PyTypeObject *ga_ufunc_type;
ga_ufunc *ga_ufuncs[GA_OP_COUNT], *ga_divmod;

static int unpack_out(const ga_ufunc *ufunc, PyObject *out, ga_call_options *options) {
    if (options->out[0] || options->out[1])
        return ga_fail(PyExc_TypeError, "%s: 'out' was given both by position and by keyword",
                       ufunc->name);
    if (!PyTuple_Check(out)) {
        options->out[0] = out == Py_Ellipsis ? NULL : out;
        return ufunc->nout == 1 || out == Py_None || out == Py_Ellipsis
                   ? 0
                   : ga_fail(PyExc_TypeError, "%s: 'out' must be a tuple of arrays", ufunc->name);
    }
    if (PyTuple_GET_SIZE(out) != ufunc->nout)
        return ga_fail(PyExc_ValueError, "%s: the 'out' tuple must have one entry for each output",
                       ufunc->name);
    for (int i = 0; i < ufunc->nout; i++) options->out[i] = PyTuple_GET_ITEM(out, i);
    return 0;
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *kwnames) {
    ga_ufunc *ufunc = (ga_ufunc *)self;
    const Py_ssize_t nargs = PyVectorcall_NARGS(nargsf);
    if (nargs < ufunc->nin || nargs > ufunc->nin + ufunc->nout)
        return PyErr_Format(PyExc_TypeError,
                            "%s() takes from %d to %d positional arguments but %zd were given",
                            ufunc->name, ufunc->nin, ufunc->nin + ufunc->nout, nargs);
    // A sparse array applies a function of one operand to its own values.
    if (nargs == 1 && !kwnames && !ga_is_known_operand(args[0]) &&
        PyObject_HasAttrString((PyObject *)Py_TYPE(args[0]), "_apply_gpuarr_ufunc"))
        return PyObject_CallMethod(args[0], "_apply_gpuarr_ufunc", "O", self);
    ga_call_options options = {0};
    for (int i = ufunc->nin; i < nargs; i++) options.out[i - ufunc->nin] = args[i];
    if (kwnames) {
        // Without subclasses, subok has nothing to change.
        ga_signature signature = {
            ufunc->name, 0, 0, {"out", "where", "dtype", "signature", "casting", "order", "subok"}};
        PyObject *given[7];
        if (ga_parse_arguments(&signature, args + nargs, 0, kwnames, given) < 0 ||
            (given[0] && unpack_out(ufunc, given[0], &options) < 0))
            return NULL;
        options.where = given[1];
        options.dtype = given[2];
        options.signature = given[3];
        options.casting = given[4];
        options.order = given[5];
    }
    for (int i = 0; i < ufunc->nout; i++)
        if (options.out[i] == Py_None) options.out[i] = NULL;
    return ga_ufunc_call(ufunc, args, &options);
}

static PyObject *represent(PyObject *self) {
    return PyUnicode_FromFormat("<gpuarr.ufunc '%s'>", ((ga_ufunc *)self)->name);
}

static PyObject *get_reorderable(PyObject *self, void *unused) {
    return PyBool_FromLong(ga_ops[((ga_ufunc *)self)->ops[0]].neutral != GA_NEUTRAL_ORDERED);
}

static PyMemberDef members[] = {
    {"__name__", T_STRING, offsetof(ga_ufunc, name), READONLY},
    {"nin", T_INT, offsetof(ga_ufunc, nin), READONLY, "The number of inputs."},
    {"nout", T_INT, offsetof(ga_ufunc, nout), READONLY, "The number of outputs."},
    {"_numpy", T_OBJECT, offsetof(ga_ufunc, numpy), READONLY},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(ga_ufunc, call), READONLY},
    {NULL},
};

static PyMethodDef methods[] = {
    GA_FAST_METHOD("reduce", ga_ufunc_reduce,
                   "reduce($self, array, axis=0, dtype=None, out=None, keepdims=False, "
                   "initial=None, where=True)\n--\n\n"
                   "Combine the elements along the axes with this ufunc."),
    {NULL},
};

static ga_ufunc *add_ufunc(PyObject *registry, const char *name, ga_op first, ga_op second) {
    ga_ufunc *ufunc = (ga_ufunc *)PyType_GenericAlloc(ga_ufunc_type, 0);
    if (!ufunc) return NULL;
    ufunc->call = call;
    ufunc->name = name;
    ufunc->nin = ga_ops[first].arity;
    ufunc->nout = second ? 2 : 1;
    ufunc->ops[0] = first;
    ufunc->ops[1] = second;
    const bool from_scipy = strncmp(ga_ops[first].file, "special", strlen("special")) == 0;
    if (!from_scipy) ufunc->numpy = PyObject_GetAttrString(ga_numpy, name);
    if ((!from_scipy && !ufunc->numpy) ||
        PyDict_SetItemString(registry, name, (PyObject *)ufunc) < 0)
        Py_CLEAR(ufunc);
    return ufunc;
}

static int add_ufuncs(PyObject *registry) {
    for (int op = GA_FIRST_TABLE_OP; op < GA_OP_COUNT; op++) {
        if (ga_ops[op].flags & GA_INTERNAL) continue;
        ga_ufuncs[op] = add_ufunc(registry, ga_ops[op].name, op, 0);
        if (!ga_ufuncs[op]) return -1;
    }
    ga_divmod = add_ufunc(registry, "divmod", GA_OP_floor_divide, GA_OP_remainder);
    return ga_divmod && add_ufunc(registry, "modf", GA_OP_fractional_part, GA_OP_trunc) &&
                   add_ufunc(registry, "frexp", GA_OP_mantissa, GA_OP_exponent)
               ? 0
               : -1;
}

int ga_ufunc_init(PyObject *module) {
    static PyGetSetDef attributes[] = {{"_reorderable", get_reorderable}, {NULL}};
    PyType_Slot slots[] = {
        {Py_tp_doc, "An elementwise function, with the arguments of NumPy's of the same name."},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_repr, represent},
        {Py_tp_members, members},
        {Py_tp_getset, attributes},
        {Py_tp_methods, methods},
        {0},
    };
    PyType_Spec spec = {
        "gpuarr.ufunc", sizeof(ga_ufunc), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    ga_ufunc_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (!ga_ufunc_type || PyModule_AddType(module, ga_ufunc_type) < 0) return -1;
    PyObject *registry = PyDict_New();
    int status = !registry || add_ufuncs(registry) < 0
                     ? -1
                     : PyModule_AddObjectRef(module, "ufuncs", registry);
    Py_XDECREF(registry);
    return status;
}
