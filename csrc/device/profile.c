#include "base/numpy.h"

#include "device/profile.h"

#include <time.h>

#include "base/counters.h"
#include "device/cuda/cuda.h"
#include "program/stages.h"

typedef struct {
    const char *kind;
    PyObject *name, *shape; // a str, and bytes: making a tuple could start the garbage collector
    ga_dtype dtype;
    ga_device *device;
    int64_t nbytes;
    ga_span parent;
    bool ended, interpreted;
    double began, seconds, seconds_inside;
    void *marks[2]; // a GPU's clock readings, until they are turned into seconds
} entry;

int ga_open_profiles;

static entry *entries;
static int64_t count, capacity, timed;
static ga_span first_span = 1;
static _Thread_local ga_span innermost;
static PyObject *failure[3];

static entry *entry_of(ga_span span) {
    return span >= first_span ? &entries[span - first_span] : NULL;
}

static double host_clock(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Keeps the first exception for ga_profile_close.
static void postpone(int status) {
    if (status >= 0) return;
    if (failure[0]) PyErr_Clear();
    else PyErr_Fetch(&failure[0], &failure[1], &failure[2]);
}

static void charge_parent(const entry *e) {
    if (entry_of(e->parent)) entry_of(e->parent)->seconds_inside += e->seconds;
}

// False if the GPU has yet to reach the span's end, and `wait` is false.
static bool read_marks(entry *e, bool wait) {
    if (!e->marks[1]) return true;
    int status = ga_gpu_seconds_between(e->device, e->marks, wait, &e->seconds);
    if (status == GA_RETRY) return false;
    postpone(status);
    charge_parent(e);
    ga_gpu_drop_marks(e->marks);
    return true;
}

// Takes over the reference to `name`.
static ga_span begin(ga_device *device, const char *kind, PyObject *name, const ga_view *view,
                     ga_dtype dtype, int64_t nbytes) {
    // A long profile would otherwise hold two of the driver's events for each launch.
    while (timed < count - 256 && read_marks(&entries[timed], false)) timed++;
    PyObject *shape =
        name ? PyBytes_FromStringAndSize((char *)view->shape, view->ndim * (Py_ssize_t)8) : NULL;
    if (shape && count == capacity) {
        entry *larger = realloc(entries, (2 * capacity + 64) * sizeof *entries);
        if (larger) {
            entries = larger;
            capacity = 2 * capacity + 64;
        } else {
            Py_SETREF(shape, PyErr_NoMemory());
        }
    }
    if (!shape) {
        postpone(-1);
        Py_XDECREF(name);
        return 0;
    }
    entry *e = &entries[count];
    *e = (entry){kind, name, shape, dtype, device, nbytes, innermost, .began = host_clock()};
    if (ga_is_gpu(device)) postpone(ga_gpu_mark(device, &e->marks[0]));
    innermost = first_span + count++;
    return innermost;
}

void ga_log_end(ga_span span, bool succeeded) {
    entry *e = entry_of(span);
    if (!e) return;
    innermost = e->parent;
    e->ended = succeeded;
    if (!succeeded) return;
    if (e->marks[0]) {
        postpone(ga_gpu_mark(e->device, &e->marks[1]));
    } else {
        e->seconds = host_clock() - e->began;
        charge_parent(e);
    }
}

// An element that is broadcast counts once.
static int64_t distinct_bytes(const ga_view *view) {
    int64_t nbytes = ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->strides[axis] || !view->shape[axis]) nbytes *= view->shape[axis];
    return nbytes;
}

ga_span ga_log_call(ga_device *device, const char *kind, const char *name,
                    const ga_view *const *views) {
    int64_t nbytes = distinct_bytes(views[0]);
    for (int i = 1; views[i]; i++) nbytes += distinct_bytes(views[i]);
    return begin(device, kind, PyUnicode_FromString(name), views[0], views[0]->dtype, nbytes);
}

static int64_t task_bytes(const ga_task *task) {
    const int64_t size = ga_size(task->space);
    int64_t nbytes = 0;
    for (int k = 0; k < task->input_count; k++)
        if (!(task->positions >> k & 1)) nbytes += distinct_bytes(task->operands[k]);
    for (int i = 0; i < task->program.length; i++)
        if (task->program.code[i].op == GA_OP_FETCH)
            nbytes += size * ga_itemsize(task->program.code[i].dtype);
    for (int k = task->input_count; k < task->input_count + task->output_count; k++) {
        const ga_view *output = task->operands[k];
        nbytes += task->skeleton < GA_SKELETON_SELECT    ? distinct_bytes(output)
                  : task->skeleton == GA_SKELETON_SELECT ? task->capacity * distinct_bytes(output)
                                                         : size * distinct_bytes(output);
    }
    return nbytes;
}

static PyObject *skeleton_name(const ga_task *task) {
    static const char *const skeletons[] = {"map",    "reduce",  "stages", "scan",
                                            "select", "scatter", "fold"};
    const char *name = skeletons[task->skeleton];
    if (task->skeleton == GA_SKELETON_MAP || task->combine == GA_OP_CAST)
        return PyUnicode_FromString(name);
    return PyUnicode_FromFormat("%s %s", name, ga_reducer_name(task->reducer, task->combine));
}

// Such as "reduce add: exp, subtract, square".
static PyObject *task_name(const ga_task *task) {
    if (task->skeleton == GA_SKELETON_MAP && task->program.length == 1)
        return PyUnicode_FromString(task->input_count && !task->positions ? "copy" : "fill");
    PyObject *name = skeleton_name(task);
    const char *separator = ": ";
    ga_schedule schedule;
    if (task->total_count) ga_schedule_stages(&task->program, 0, &schedule);
    for (int at = 0; name && at < (task->total_count ? schedule.length : task->program.length);
         at++) {
        const ga_instruction *step =
            &task->program.code[task->total_count ? schedule.order[at] : at];
        if (ga_op_is_leaf(step->op)) continue;
        const ga_op op = ga_arithmetic_of(step);
        const ga_reducer reducer = step->op == GA_OP_REDUCE ? ga_reducer_of(step) : GA_REDUCE_OP;
        const char *format = op != step->op && reducer == GA_REDUCE_OP ? "%s%s.reduce" : "%s%s";
        PyUnicode_AppendAndDel(
            &name, PyUnicode_FromFormat(format, separator, ga_reducer_name(reducer, op)));
        separator = ", ";
    }
    return name;
}

int ga_log_task(ga_device *device, const ga_task *task) {
    const ga_dtype dtype = ga_program_result_dtype(&task->program, 0);
    const int64_t compiles = ga_counters.compiles, interpreted = ga_counters.interpreted;
    const ga_span span =
        begin(device, "kernel", task_name(task), task->space, dtype, task_bytes(task));
    const int status = device->methods->run(device, task);
    const bool compiled = status >= 0 && ga_counters.compiles > compiles;
    entry *e = entry_of(span);
    if (!e) return status;
    e->interpreted = status == 0 && ga_counters.interpreted > interpreted;
    if (status == GA_RETRY) {
        // Nothing was launched, and the time was the host's.
        ga_gpu_drop_marks(e->marks);
        e->kind = "compile";
        e->nbytes = 0;
    }
    ga_log_end(span, status == 0 || compiled);
    return status;
}

ga_span ga_profile_open(void) {
    ga_open_profiles++;
    return first_span + count;
}

static PyObject *describe(const entry *e) {
    const double own = e->seconds - e->seconds_inside;
    return Py_BuildValue("(sOsNOLdiN)", e->kind, e->name, e->device->name,
                         ga_integer_tuple((int64_t *)PyBytes_AS_STRING(e->shape),
                                          (int)(PyBytes_GET_SIZE(e->shape) / 8)),
                         ga_descrs[e->dtype], (long long)e->nbytes, own > 0 ? own : 0, 1,
                         PyBool_FromLong(e->interpreted));
}

static void clear_log(void) {
    for (int64_t i = 0; i < count; i++) {
        ga_gpu_drop_marks(entries[i].marks);
        Py_DECREF(entries[i].name);
        Py_DECREF(entries[i].shape);
    }
    free(entries);
    entries = NULL;
    first_span += count;
    count = capacity = timed = 0;
}

PyObject *ga_profile_close(ga_span first) {
    if (!ga_open_profiles || first < first_span)
        return PyErr_Format(PyExc_ValueError, "the profile is not open");
    // A finaliser could add to the log, and so move it.
    const int collecting = PyGC_Disable();
    for (int64_t i = first - first_span; i < count; i++) read_marks(&entries[i], true);
    PyObject *list = failure[0] ? NULL : PyList_New(0);
    for (int64_t i = first - first_span; list && i < count; i++) {
        if (!entries[i].ended) continue;
        PyObject *item = describe(&entries[i]);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    if (--ga_open_profiles == 0) clear_log();
    if (collecting) PyGC_Enable();
    if (failure[0]) PyErr_Restore(failure[0], failure[1], failure[2]);
    failure[0] = NULL;
    return list;
}
