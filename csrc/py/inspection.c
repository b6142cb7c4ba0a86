// What explain() and profile() see of the core.
#include "py/selection.h"

#include "device/cuda/cuda.h"
#include "device/profile.h"
#include "lazy/pending_reduction.h"
#include "lazy/row_values.h"
#include "lazy/stages.h"
#include "program/stages.h"

// A scalar's value, an operand's shape, the steps that an op reads, a nested reduction's
// (op, step, iterations), or a total's (reducer, step, a bit for each axis, whether it is divided).
static PyObject *step_detail(const ga_task *task, const ga_instruction *step) {
    if (step->op == GA_OP_SCALAR)
        return PyArray_Scalar((void *)&task->scalars[step->args[0]], ga_descrs[step->dtype], NULL);
    if (step->op == GA_OP_NESTED)
        return Py_BuildValue("(sii)", ga_ops[step->combine].name, step->args[0], step->args[2]);
    if (step->op == GA_OP_REDUCE)
        return Py_BuildValue("(siKi)", ga_reducer_name(ga_reducer_of(step), step->combine),
                             step->args[0], (unsigned long long)task->reduced_axes,
                             ga_total_is_divided(step));
    if (step->op == GA_OP_WINDOW) return Py_BuildValue("(i)", step->args[0]);
    if (ga_op_is_leaf(step->op)) {
        const ga_view *operand = task->operands[step->args[0]];
        return ga_integer_tuple(operand->shape, operand->ndim);
    }
    int64_t operands[GA_MAX_ARITY];
    for (int k = 0; k < GA_MAX_ARITY; k++) operands[k] = step->args[k];
    return ga_integer_tuple(operands, step->op == GA_OP_STACK ? task->program.result_count
                                                              : ga_ops[step->op].arity);
}

static PyObject *list_steps(const ga_task *task) {
    PyObject *steps = PyList_New(task->program.length);
    for (int i = 0; steps && i < task->program.length; i++) {
        const ga_instruction *step = &task->program.code[i];
        PyObject *item = Py_BuildValue("(sON)", ga_ops[step->op].name, ga_descrs[step->dtype],
                                       step_detail(task, step));
        if (item) PyList_SET_ITEM(steps, i, item);
        else Py_CLEAR(steps);
    }
    return steps;
}

static PyObject *source_with_output(ga_launch *launch, const ga_view *output) {
    ga_task *task = &launch->lowering.task;
    ga_nested_view rooms[GA_MAX_RESULTS];
    task->operands[task->input_count] = output;
    task->output_count = 1;
    if (launch->lowering.stack) ga_bind_parts(&launch->lowering, rooms);
    if (task->total_count) ga_bind_totals(launch, rooms);
    if (launch->lowering.rows.space) ga_bind_rows(&launch->lowering, rooms);
    return ga_kernel_source_for(task);
}

// The source of the last kernel that would compute the node. None if no kernel holds the launch's
// task, or if it has overflowed.
static PyObject *lower_last_kernel(ga_launch *launch, ga_node *node) {
    ga_lowering *lowering = &launch->lowering;
    ga_lower_whole(launch, node);
    if (lowering->row_value && ga_rows_for(lowering, &launch->rows)) ga_lower_whole(launch, node);
    if (!lowering->overflowed && ga_try_stages(launch)) {
        PyObject *source = source_with_output(launch, &node->view);
        if (source != Py_None) return source;
        Py_DECREF(source);
    }
    if (node->op == GA_OP_REDUCE) ga_lower_reduction(lowering, node);
    else ga_lower_whole(launch, node);
    if (lowering->overflowed) Py_RETURN_NONE;
    return source_with_output(launch,
                              node->op == GA_OP_REDUCE ? &node->pending->kept.view : &node->view);
}

static PyObject *describe_node(ga_node *node, ga_device *device) {
    ga_launch launch;
    ga_start_launch(&launch, device);
    launch.stores_repeats = false;
    launch.target_count = 0;
    PyObject *source = lower_last_kernel(&launch, node);
    ga_lowering *lowering = &launch.lowering;
    ga_task *task = &lowering->task;
    int result = task->program.results[0];
    if (task->skeleton == GA_SKELETON_REDUCE) {
        const ga_instruction total = {GA_OP_REDUCE,
                                      node->view.dtype,
                                      0,
                                      task->combine,
                                      {result, 0, task->divides, task->reducer}};
        result = ga_emit_placeholder(lowering);
        task->program.code[result] = total;
    }
    if (lowering->stack) {
        result = ga_emit_placeholder(lowering);
        ga_instruction *whole = &task->program.code[result];
        *whole = (ga_instruction){GA_OP_STACK, node->view.dtype};
        memcpy(whole->args, task->program.results, task->program.result_count);
    }
    if (!source || lowering->overflowed) {
        Py_XSETREF(source, source ? PyTuple_New(0) : NULL);
        return source;
    }
    return Py_BuildValue("(NiNN)", list_steps(task), result, source,
                         PyBool_FromLong(lowering->postponed_count && !task->total_count));
}

static PyObject *pending_program(PyObject *module, PyObject *argument) {
    ga_array *array;
    if (ga_is_selection(argument)) argument = ((ga_ndarray *)argument)->selection->values;
    if (!ga_array_converter(argument, (void *)&array)) return NULL;
    if (!ga_is_pending(array)) Py_RETURN_NONE;
    // A finaliser could evaluate the nodes that the task borrows.
    const int collecting = PyGC_Disable();
    PyObject *description = describe_node(ga_pending_op(array), array->device);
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
     "(steps, the result's step, GPU source, whether reductions run first); "
     "() if no one kernel holds it; None if evaluated."},
    {"is_selection", is_selection, METH_O, "Whether it is an x[mask] of a length not yet known."},
    {"open_profile", open_profile, METH_NOARGS,
     "Start logging, and give close_profile's argument."},
    {"close_profile", close_profile, METH_VARARGS, "What was logged since open_profile."},
    {NULL},
};
