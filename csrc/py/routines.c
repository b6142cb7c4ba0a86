// Makes and calls the routines that gpuarr/_vectorize/ translates.
#include "py/operands.h"

#include "device/interrupt.h"
#include "lazy/evaluate.h"
#include "program/routine.h"

static int find_op(const char *name, ga_dtype loop) {
    for (int op = 0; op < GA_OP_COUNT; op++)
        if (strcmp(ga_ops[op].name, name) == 0 && ga_dtype_in(loop, ga_ops[op].types)) return op;
    return ga_fail(PyExc_TypeError, "there is no op %s for %S", name, ga_descrs[loop]);
}

static PyObject *op_signature(PyObject *module, PyObject *args) {
    const char *name;
    PyObject *object;
    ga_dtype loop;
    if (!PyArg_ParseTuple(args, "sO", &name, &object) || ga_dtype_from_object(object, &loop) < 0)
        return NULL;
    const int op = find_op(name, loop);
    PyObject *dtypes = op < 0 ? NULL : PyTuple_New(ga_ops[op].arity + 1);
    for (int k = 0; dtypes && k <= ga_ops[op].arity; k++)
        PyTuple_SET_ITEM(dtypes, k,
                         Py_NewRef(ga_descrs[k < ga_ops[op].arity ? ga_operand_dtype(op, loop, k)
                                                                  : ga_result_dtype(op, loop)]));
    return dtypes;
}

static int parse_instruction(PyObject *item, ga_instruction *step) {
    const char *name, *args;
    Py_ssize_t count;
    PyObject *dtypes[2];
    ga_dtype dtype, loop;
    if (!PyArg_ParseTuple(item, "sOOy#", &name, &dtypes[0], &dtypes[1], &args, &count) ||
        ga_dtype_from_object(dtypes[0], &dtype) < 0 || ga_dtype_from_object(dtypes[1], &loop) < 0)
        return -1;
    const int op = find_op(name, loop);
    if (op < 0) return -1;
    *step = (ga_instruction){op, dtype, loop};
    memcpy(step->args, args, ga_min(count, GA_MAX_ARITY));
    return 0;
}

// Masks fold away only if true and false are known, and a division by 2 is then a shift.
static void mark_if_literal(const ga_routine *routine, ga_instruction *step) {
    if (step->op != GA_OP_SCALAR || (step->dtype != GA_BOOL && step->dtype != GA_I64)) return;
    const uint64_t value = routine->scalars[step->args[0]].integer;
    if (value < UINT8_MAX) step->args[2] = value + 1;
}

static void free_routine(PyObject *capsule) { PyMem_Free(PyCapsule_GetPointer(capsule, NULL)); }

static PyObject *make_routine(PyObject *module, PyObject *args) {
    PyObject *code;
    const char *scalars;
    Py_ssize_t nbytes;
    unsigned char result;
    if (!PyArg_ParseTuple(args, "O!y#b", &PyTuple_Type, &code, &scalars, &nbytes, &result))
        return NULL;
    ga_routine *routine = PyMem_Calloc(1, sizeof *routine);
    if (!routine) return PyErr_NoMemory();
    ga_program *program = &routine->program;
    int status = 0;
    if (PyTuple_GET_SIZE(code) > GA_MAX_ROUTINE_LENGTH || (size_t)nbytes > sizeof routine->scalars)
        status = ga_fail(PyExc_ValueError, "the routine is too long");
    else memcpy(routine->scalars, scalars, nbytes);
    for (; status == 0 && program->length < PyTuple_GET_SIZE(code); program->length++)
        status = parse_instruction(PyTuple_GET_ITEM(code, program->length),
                                   &program->code[program->length]);
    for (int i = 0; status == 0 && i < program->length; i++)
        mark_if_literal(routine, &program->code[i]);
    program->results[program->result_count++] = result;
    PyObject *capsule = status < 0 ? NULL : PyCapsule_New(routine, NULL, free_routine);
    if (!capsule) PyMem_Free(routine);
    return capsule;
}

// The work of a routine that may never end is done here, where Ctrl-C can stop it. The flag's
// address is its last operand.
static int record_and_finish(ga_array *result, ga_device *device, const ga_view *spec,
                             PyObject *routine, ga_value *values, int count) {
    const volatile int *flag = ga_watch_for_interrupt(device);
    if (!flag) return -1;
    values[count] = ga_scalar_value((ga_scalar){.integer = (int64_t)flag}, GA_I64);
    int status = ga_record_routine(result, device, spec, routine, values, count + 1);
    if (status == 0) status = ga_evaluate(result);
    if (status == 0) status = device->methods->wait(device);
    if (!ga_stop_watching() || status < 0) return status;
    if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
    return -1;
}

static PyObject *call_routine(PyObject *module, PyObject *args) {
    PyObject *capsule, *given;
    int may_not_end;
    if (!PyArg_ParseTuple(args, "O!O!p", &PyCapsule_Type, &capsule, &PyTuple_Type, &given,
                          &may_not_end))
        return NULL;
    const ga_routine *routine = PyCapsule_GetPointer(capsule, NULL);
    if (!routine) return NULL;
    const int count = (int)PyTuple_GET_SIZE(given);
    if (count >= GA_MAX_PARAMETERS)
        return PyErr_Format(PyExc_TypeError,
                            "vectorize takes at most %d operands. Name the others in excluded=",
                            GA_MAX_PARAMETERS - 1);
    ga_operand operands[GA_MAX_PARAMETERS];
    ga_device *device = NULL;
    if (ga_parse_operands("vectorize", &PyTuple_GET_ITEM(given, 0), count, operands, &device) < 0)
        return NULL;
    ga_value values[GA_MAX_PARAMETERS];
    const ga_view *views[GA_MAX_PARAMETERS];
    int status = 0, arrays = 0;
    for (int k = 0; k < count && status == 0; k++) {
        status = ga_bind_scalar(&operands[k], ga_common_dtype(&operands[k], 1));
        values[k] = operands[k].value;
        if (values[k].array) views[arrays++] = &values[k].array->view;
    }
    ga_stack_view storage;
    const ga_view *spec = status < 0
                              ? NULL
                              : ga_common_spec(&storage, views, arrays,
                                               ga_program_result_dtype(&routine->program, 0), 'K');
    PyObject *result = spec ? ga_ndarray_new() : NULL;
    if (result) {
        ga_array *array = ga_array_of(result);
        result = ga_finish(
            result, may_not_end ? record_and_finish(array, device, spec, capsule, values, count)
                                : ga_record_routine(array, device, spec, capsule, values, count));
    }
    ga_release_operands(operands, count);
    return result;
}

static PyObject *routine_limits(PyObject *module, PyObject *unused) {
    return Py_BuildValue("(ii)", GA_MAX_ROUTINE_LENGTH, GA_MAX_ROUTINE_SCALARS);
}

PyMethodDef ga_routine_functions[] = {
    {"op_signature", op_signature, METH_VARARGS,
     "op_signature(name, loop): the dtypes of its operands, and of its result."},
    {"make_routine", make_routine, METH_VARARGS,
     "make_routine(((op, dtype, loop, args), ...), scalars of 16 bytes each, result)"},
    {"call_routine", call_routine, METH_VARARGS, "call_routine(routine, operands, may_not_end)"},
    {"routine_limits", routine_limits, METH_NOARGS, "The most instructions, and scalars."},
    {NULL},
};
