// What explain() and profile() see of the core.
#include "py/selection.h"

#include "device/cuda/cuda.h"
#include "device/profile.h"
#include "lazy/lower.h"

// A scalar's value, an operand's shape, the steps that an op reads, or a nested reduction's
// (op, step, iterations).
static PyObject *step_detail(const ga_task *task, const ga_instruction *step) {
    if (step->op == GA_OP_SCALAR)
        return PyArray_Scalar((void *)&task->scalars[step->args[0]], ga_descrs[step->dtype], NULL);
    if (step->op == GA_OP_NESTED)
        return Py_BuildValue("(sii)", ga_ops[step->combine].name, step->args[0], step->args[2]);
    if (step->op == GA_OP_WINDOW) return Py_BuildValue("(i)", step->args[0]);
    if (ga_op_is_leaf(step->op)) {
        const ga_view *operand = task->operands[step->args[0]];
        return ga_integer_tuple(operand->shape, operand->ndim);
    }
    int64_t operands[GA_MAX_ARITY];
    for (int k = 0; k < GA_MAX_ARITY; k++) operands[k] = step->args[k];
    return ga_integer_tuple(operands, ga_ops[step->op].arity);
}

static PyObject *describe_task(const ga_task *task) {
    PyObject *steps = PyList_New(task->program.length);
    for (int i = 0; steps && i < task->program.length; i++) {
        const ga_instruction *step = &task->program.code[i];
        PyObject *item = Py_BuildValue("(sON)", ga_ops[step->op].name, ga_descrs[step->dtype],
                                       step_detail(task, step));
        if (item) PyList_SET_ITEM(steps, i, item);
        else Py_CLEAR(steps);
    }
    if (!steps) return NULL;
    return Py_BuildValue("(NiN)", steps, task->program.results[0], ga_kernel_source_for(task));
}

static PyObject *pending_program(PyObject *module, PyObject *argument) {
    ga_array *array;
    if (ga_is_selection(argument)) argument = ((ga_ndarray *)argument)->selection->values;
    if (!ga_array_converter(argument, (void *)&array)) return NULL;
    if (!ga_is_pending(array)) Py_RETURN_NONE;
    ga_node *node = ga_pending_op(array);
    ga_lowering lowering;
    ga_lowering_start(&lowering, GA_SKELETON_MAP, &node->view);
    if (!ga_try_result(&lowering, node)) return PyTuple_New(0);
    lowering.task.operands[lowering.task.input_count] = &node->view;
    lowering.task.output_count = 1;
    // A finaliser could evaluate the nodes that the task borrows.
    const int collecting = PyGC_Disable();
    PyObject *description = describe_task(&lowering.task);
    if (collecting) PyGC_Enable();
    return description;
}

static PyObject *is_selection(PyObject *module, PyObject *argument) {
    return PyBool_FromLong(ga_is_selection(argument));
}

static PyObject *open_profile(PyObject *module, PyObject *unused) {
    return PyLong_FromLongLong(ga_profile_open());
}

static PyObject *close_profile(PyObject *module, PyObject *args) {
    long long first;
    return PyArg_ParseTuple(args, "L", &first) ? ga_profile_close(first) : NULL;
}

PyMethodDef ga_inspection_functions[] = {
    {"pending_program", pending_program, METH_O,
     "(steps, the result's step, GPU source); () if no one kernel holds it; None if evaluated."},
    {"is_selection", is_selection, METH_O, "Whether it is an x[mask] of a length not yet known."},
    {"open_profile", open_profile, METH_NOARGS,
     "Start logging, and give close_profile's argument."},
    {"close_profile", close_profile, METH_VARARGS, "What was logged since open_profile."},
    {NULL},
};
