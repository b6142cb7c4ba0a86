// The context manager that overrides a setting. It is C because Ctrl-C can land between any two
// steps of Python code: inside an __enter__ or __exit__, that would leave the override in force.
#include "py/ndarray.h"

#include <structmember.h>

#include "base/hooks.h"
#include "base/settings.h"
#include "py/selection.h"

typedef struct {
    PyObject ob_base;
    int setting, value;
} ga_scope;

// A context variable, so that threads can share a scope. It holds a tuple of the open scopes,
// oldest first, each as (scope, the token that undoes it).
static PyObject *open_scopes;

static ga_scope *scope_at(PyObject *entries, Py_ssize_t index) {
    return (ga_scope *)PyTuple_GET_ITEM(PySequence_Fast_GET_ITEM(entries, index), 0);
}

static PyObject *token_at(PyObject *entries, Py_ssize_t index) {
    return PyTuple_GET_ITEM(PySequence_Fast_GET_ITEM(entries, index), 1);
}

// A new list of the open scopes.
static PyObject *read_entries(void) {
    PyObject *entries;
    if (PyContextVar_Get(open_scopes, NULL, &entries) < 0) return NULL;
    Py_SETREF(entries, PySequence_List(entries));
    return entries;
}

static int write_entries(PyObject *list) {
    PyObject *entries = PyList_AsTuple(list);
    const int status = entries ? ga_discard(PyContextVar_Set(open_scopes, entries)) : -1;
    Py_XDECREF(entries);
    return status;
}

static int scope_init(PyObject *self, PyObject *args, PyObject *kwargs) {
    int setting, value;
    if (!PyArg_ParseTuple(args, "ii", &setting, &value)) return -1;
    if (setting < 0 || setting >= GA_SETTING_COUNT || value < 0)
        return ga_fail(PyExc_ValueError, "there is no setting %d with value %d", setting, value);
    ((ga_scope *)self)->setting = setting;
    ((ga_scope *)self)->value = value;
    return 0;
}

static PyObject *scope_enter(PyObject *self, PyObject *unused) {
    const ga_scope *scope = (ga_scope *)self;
    PyObject *variable = ga_setting_variable(scope->setting);
    PyObject *entries = read_entries();
    PyObject *value = entries ? PyLong_FromLong(scope->value) : NULL;
    PyObject *token = value ? PyContextVar_Set(variable, value) : NULL;
    PyObject *entry = token ? PyTuple_Pack(2, self, token) : NULL;
    const bool entered = entry && PyList_Append(entries, entry) == 0 && write_entries(entries) == 0;
    if (token && !entered && PyContextVar_Reset(variable, token) == 0) PyErr_NoMemory();
    Py_XDECREF(entry);
    Py_XDECREF(token);
    Py_XDECREF(value);
    Py_XDECREF(entries);
    return entered ? Py_NewRef(self) : NULL;
}

// A generator's scope can end before a later one of the same setting, which then inherits its
// token.
static int undo(PyObject *entries, Py_ssize_t own) {
    const int setting = scope_at(entries, own)->setting;
    for (Py_ssize_t later = own + 1; later < PyList_GET_SIZE(entries); later++) {
        if (scope_at(entries, later)->setting != setting) continue;
        PyObject *heir = PyTuple_Pack(2, scope_at(entries, later), token_at(entries, own));
        return heir ? PyList_SetItem(entries, later, heir) : -1;
    }
    return PyContextVar_Reset(ga_setting_variable(setting), token_at(entries, own));
}

static int leave(const ga_scope *scope) {
    PyObject *entries = read_entries();
    if (!entries) return -1;
    Py_ssize_t own = PyList_GET_SIZE(entries) - 1;
    while (own >= 0 && scope_at(entries, own) != scope) own--;
    // A generator can end in another thread, where its scope was never open.
    const bool failed =
        own >= 0 && (undo(entries, own) < 0 || PyList_SetSlice(entries, own, own + 1, NULL) < 0 ||
                     write_entries(entries) < 0);
    Py_DECREF(entries);
    return failed ? -1 : 0;
}

static PyObject *scope_exit(PyObject *self, PyObject *const *args, Py_ssize_t nargs) {
    const ga_scope *scope = (ga_scope *)self;
    // A stream's deferred work would otherwise go to whichever stream needs it first.
    const bool launches = scope->setting == GA_SETTING_STREAM && nargs > 0 && args[0] == Py_None;
    if (!launches || ga_launch_everything() == 0)
        return leave(scope) < 0 ? NULL : Py_NewRef(Py_None);
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (leave(scope) < 0) PyErr_WriteUnraisable(self);
    PyErr_Restore(type, error, traceback);
    return NULL;
}

int ga_scopes_init(PyObject *module) {
    static PyMethodDef methods[] = {
        {"__enter__", scope_enter, METH_NOARGS, NULL},
        {"__exit__", (PyCFunction)(void (*)(void))scope_exit, METH_FASTCALL, NULL},
        {NULL},
    };
    static PyMemberDef members[] = {
        {"_value", T_INT, offsetof(ga_scope, value), READONLY, NULL},
        {NULL},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Scope(setting, value): overrides a setting for the current thread or task."},
        {Py_tp_init, scope_init},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {0},
    };
    static PyType_Spec spec = {"gpuarr._core.Scope", sizeof(ga_scope), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    PyObject *none_open = PyTuple_New(0);
    open_scopes = none_open ? PyContextVar_New("gpuarr.open_scopes", none_open) : NULL;
    Py_XDECREF(none_open);
    PyObject *type = open_scopes ? PyType_FromSpec(&spec) : NULL;
    const int status = type ? PyModule_AddObjectRef(module, "Scope", type) : -1;
    Py_XDECREF(type);
    return status;
}
