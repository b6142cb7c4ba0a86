// Devices, evaluation, counters and settings, for gpuarr's Python modules.
#include "py/selection.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "base/settings.h"
#include "device/cpu/cpu.h"
#include "device/cpu/gil.h"
#include "device/cpu/numpy_loops.h"
#include "device/cpu/threads.h"
#include "device/cuda/cuda.h"
#include "lazy/claims.h"
#include "lazy/evaluate.h"
#include "lazy/nested.h"
#include "lazy/readers.h"
#include "lazy/store.h"

static PyObject *none_unless(int status) { return status < 0 ? NULL : Py_NewRef(Py_None); }

static PyObject *evaluate(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    enum { AT_ONCE = 32 };
    ga_array *arrays[AT_ONCE];
    for (Py_ssize_t done = 0; done < nargs;) {
        int count = 0;
        for (; count < AT_ONCE && done < nargs; count++)
            if (!ga_array_converter(args[done++], (void *)&arrays[count])) return NULL;
        if (ga_evaluate_together(arrays, count) < 0) return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *module, PyObject *unused) {
    if (ga_launch_everything() < 0) return NULL;
    ga_counters.waits++;
    for (int number = GA_FIRST_GPU_NUMBER; number < GA_FIRST_GPU_NUMBER + GA_MAX_GPUS; number++) {
        ga_device *device = ga_started_device(number);
        if (device && device->methods->wait(device) < 0) return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *update(PyObject *module, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames) {
    if (nargs < 2) return PyErr_Format(PyExc_TypeError, "update(target, function, *arguments)");
    if (ga_resolve(args[0]) < 0) return NULL;
    ga_array *target = ga_is_ndarray(args[0]) ? ga_array_of(args[0]) : NULL;
    ga_claim *claim = NULL;
    if (target && ga_claim_begin(&claim, &target, 1, 1) < 0) return NULL;
    PyObject *result = PyObject_Vectorcall(args[1], args + 2, nargs - 2, kwnames);
    ga_claim_end(claim);
    return result;
}

static PyObject *release_orphans(PyObject *module, PyObject *unused) {
    return none_unless(ga_resolve_selections() < 0 ? -1 : ga_release_orphans());
}

static PyObject *counters(PyObject *module, PyObject *unused) {
#define COUNTER(name) #name, (long long)ga_counters.name
    return Py_BuildValue("{sLsLsLsLsLsLsLsLsLsLsLsL}", COUNTER(launches), COUNTER(queued),
                         COUNTER(submissions), COUNTER(interpreted), COUNTER(compiles),
                         COUNTER(compile_waits), COUNTER(uploads), COUNTER(downloads),
                         COUNTER(waits), COUNTER(element_accesses), COUNTER(bytes_in_use),
                         COUNTER(peak_bytes));
}

static PyObject *reset_counters(PyObject *module, PyObject *unused) {
    ga_counters = (ga_counter_set){.bytes_in_use = ga_counters.bytes_in_use,
                                   .peak_bytes = ga_counters.bytes_in_use};
    Py_RETURN_NONE;
}

static ga_device *device_or_current(PyObject *argument) {
    ga_device *device = NULL;
    if (ga_parse_device(argument, &device) < 0) return NULL;
    return device ? device : ga_current_device();
}

static PyObject *start_device(PyObject *module, PyObject *argument) {
    ga_device *device = device_or_current(argument);
    return device ? PyLong_FromLong(device->number) : NULL;
}

static PyObject *memory_info(PyObject *module, PyObject *argument) {
    ga_device *device = device_or_current(argument);
    size_t available, total, reserved;
    if (!device || device->methods->memory_info(device, &available, &total, &reserved) < 0)
        return NULL;
    return Py_BuildValue("(LnnnL)", (long long)device->bytes_in_use, reserved, available, total,
                         (long long)device->memory_limit);
}

static PyObject *free_cached_memory(PyObject *module, PyObject *argument) {
    ga_device *device = device_or_current(argument);
    return none_unless(device ? device->methods->free_cached(device) : -1);
}

static PyObject *set_memory_limit(PyObject *module, PyObject *args) {
    PyObject *argument;
    long long limit;
    ga_device *device =
        PyArg_ParseTuple(args, "OL", &argument, &limit) ? device_or_current(argument) : NULL;
    if (device) device->memory_limit = limit;
    return none_unless(device ? 0 : -1);
}

static PyObject *feign_shortage(PyObject *module, PyObject *args) {
    ga_shortage next;
    if (!PyArg_ParseTuple(args, "LL", &next.granted, &next.refused)) return NULL;
    const long long unused = ga_feigned_shortage.refused;
    ga_feigned_shortage = next;
    return PyLong_FromLongLong(unused);
}

static PyObject *note_write(PyObject *module, PyObject *object) {
    ga_array *array;
    return ga_array_converter(object, (void *)&array) ? none_unless(ga_write_barrier(array)) : NULL;
}

static PyObject *nest_from(PyObject *module, PyObject *args) {
    const long long before = ga_smallest_nested;
    return PyArg_ParseTuple(args, "L", &ga_smallest_nested) ? PyLong_FromLongLong(before) : NULL;
}

static PyObject *gpu_count(PyObject *module, PyObject *unused) {
    const char *why_none;
    int count = ga_gpu_count(&why_none);
    return count < 0 ? NULL : Py_BuildValue("(is)", count, why_none);
}

static PyObject *describe_gpu(PyObject *module, PyObject *argument) {
    PyObject *found = argument == Py_None ? start_device(module, argument)
                                          : ga_call_hook("device_number", "(O)", argument);
    const long number = found ? PyLong_AsLong(found) : -1;
    Py_XDECREF(found);
    if (number < 0) return NULL;
    if (number == GA_CPU_NUMBER) return PyErr_Format(PyExc_ValueError, "cpu is not a GPU");
    return ga_describe_gpu((int)number - GA_FIRST_GPU_NUMBER);
}

static int check_setting(int setting) {
    return setting >= 0 && setting < GA_SETTING_COUNT
               ? 0
               : ga_fail(PyExc_ValueError, "no such setting");
}

static PyObject *get_setting(PyObject *module, PyObject *args) {
    int setting;
    int value = PyArg_ParseTuple(args, "i", &setting) && check_setting(setting) == 0
                    ? ga_setting_get(setting)
                    : -1;
    return value < 0 ? NULL : PyLong_FromLong(value);
}

static PyObject *set_default(PyObject *module, PyObject *args) {
    int setting, value;
    if (!PyArg_ParseTuple(args, "ii", &setting, &value) || check_setting(setting) < 0) return NULL;
    ga_setting_defaults[setting] = value;
    Py_RETURN_NONE;
}

static PyObject *set_cpu_threads(PyObject *module, PyObject *args) {
    long long count;
    if (!PyArg_ParseTuple(args, "L", &count)) return NULL;
    const int before = ga_cpu_threads;
    ga_cpu_threads = (int)ga_max(ga_min(count, GA_MAX_CPU_THREADS), 1);
    return PyLong_FromLong(before);
}

static PyObject *use_numpy_loops(PyObject *module, PyObject *enabled) {
    ga_uses_numpy_loops = enabled == Py_True;
    Py_RETURN_NONE;
}

static PyObject *pin_gil(PyObject *module, PyObject *unused) {
    ga_cpu_pin_gil();
    Py_RETURN_NONE;
}

static PyObject *unpin_gil(PyObject *module, PyObject *in_child) {
    ga_cpu_unpin_gil(in_child == Py_True);
    Py_RETURN_NONE;
}

PyMethodDef ga_runtime_functions[] = {
    {"evaluate", (PyCFunction)(void (*)(void))evaluate, METH_FASTCALL,
     "evaluate(*arrays)\n--\n\nLaunch the arrays' pending work, without waiting for it."},
    {"synchronize", synchronize, METH_NOARGS,
     "synchronize()\n--\n\nLaunch all pending work, and wait for every device."},
    {"update", (PyCFunction)(void (*)(void))update, METH_FASTCALL | METH_KEYWORDS,
     "update(target, function, *arguments): calls it while no other thread may write the target."},
    {"release_orphans", release_orphans, METH_NOARGS,
     "Free memory that only pending arrays keep alive, where that gains room."},
    {"counters", counters, METH_NOARGS,
     "counters()\n--\n\nCounts of launches, compiles and transfers, and of bytes in use."},
    {"reset_counters", reset_counters, METH_NOARGS,
     "reset_counters()\n--\n\nZero the counts, and restart the peak from the bytes now in use."},
    {"start_device", start_device, METH_O,
     "Start a device, or the current one, and give its number."},
    {"memory_info", memory_info, METH_O, "(in use, reserved, free, total, limit)"},
    {"free_cached_memory", free_cached_memory, METH_O, NULL},
    {"set_memory_limit", set_memory_limit, METH_VARARGS, NULL},
    {"feign_shortage", feign_shortage, METH_VARARGS,
     "feign_shortage(granted, refused): for tests. Gives the refusals left from the last call."},
    {"note_write", note_write, METH_O,
     "For benchmarks: forgets what is known of an array's values."},
    {"nest_from", nest_from, METH_VARARGS,
     "nest_from(size): for tests, nests smaller reductions. Gives the size before."},
    {"gpu_count", gpu_count, METH_NOARGS, "The number of GPUs, and the cause if it is 0."},
    {"describe_gpu", describe_gpu, METH_O, NULL},
    {"get_setting", get_setting, METH_VARARGS, NULL},
    {"set_cpu_threads", set_cpu_threads, METH_VARARGS, "Gives the number before."},
    {"use_numpy_loops", use_numpy_loops, METH_O,
     "For tests: with False, the cpu device runs the GPU's scalar functions."},
    {"pin_gil", pin_gil, METH_NOARGS,
     "Wait for the cpu device's task, and have later ones keep the GIL."},
    {"unpin_gil", unpin_gil, METH_O, "unpin_gil(in_child): undo that, after a fork."},
    {"set_default", set_default, METH_VARARGS, NULL},
    {NULL},
};
