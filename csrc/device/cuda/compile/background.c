#include "device/cuda/compile/background.h"

#include <unistd.h>

#include "base/hooks.h"
#include "device/cuda/compile/kernels.h"
#include "device/cuda/compile/source.h"

enum { MAX_CANDIDATES = 1024, NAP_MICROSECONDS = 200 };

// A program is hot once its launches have cost this much, or ten times that for a single one.
static const double HOT_SECONDS = 1e-4;
// How much interpreted work of hot programs may be queued. More would only forgo their kernels.
static const double BACKLOG_SECONDS = 0.01;

// A program that has been interpreted.
typedef struct {
    double seconds; // that it has cost
    double wake_at; // the cost at which a compiler is next woken for it
    bool wanted;
    PyObject *outcome; // a list, once a compiler has claimed it. That appends the cubin, or None
} candidate;

static PyObject *result_of(const candidate *c) {
    return c->outcome && PyList_GET_SIZE(c->outcome) > 0 ? PyList_GET_ITEM(c->outcome, 0) : NULL;
}

static bool has_cubin(const candidate *c) { return result_of(c) && result_of(c) != Py_None; }

static void forget(ga_gpu *gpu, candidate *c) {
    Py_XDECREF(c->outcome);
    ga_table_remove(&gpu->candidates, c);
}

static candidate *find_or_add(ga_gpu *gpu, const ga_key *key) {
    candidate *c = ga_table_find(&gpu->candidates, key);
    if (c) return c;
    if (gpu->candidates.count == MAX_CANDIDATES)
        forget(gpu, ga_table_least_recent(&gpu->candidates));
    c = ga_table_insert(&gpu->candidates, key, sizeof *c);
    if (c) c->wake_at = HOT_SECONDS;
    return c;
}

// A kernel that will not load leaves its program interpreted.
static int load_cubin(ga_gpu *gpu, const ga_key *key, candidate *c) {
    PyObject *cubin = result_of(c);
    PyList_SET_ITEM(c->outcome, 0, Py_NewRef(Py_None));
    const int status = ga_load_kernel(gpu, key, cubin);
    Py_DECREF(cubin);
    if (status == GA_RETRY) {
        c = ga_table_find(&gpu->candidates, key);
        if (c) forget(gpu, c);
        return GA_RETRY;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return ga_discard(ga_call_hook("warn_of_no_kernel", "(N)", error)) < 0 ? -1 : GA_RETRY;
}

// Keeps the host from running far ahead of the GPU while a kernel is on its way. The GPU always has
// work meanwhile, and the host goes on as soon as either of the two catches up.
static int limit_backlog(ga_gpu *gpu, double seconds, CUstream stream) {
    if (gpu->backlog_seconds >= BACKLOG_SECONDS) {
        if (!gpu->backlog_mark &&
            GA_CU(cuEventCreate, &gpu->backlog_mark, CU_EVENT_DISABLE_TIMING) < 0)
            return -1;
        if (ga_driver.cuEventQuery(gpu->backlog_mark) == CUDA_ERROR_NOT_READY) {
            PyThreadState *thread = PyEval_SaveThread();
            (void)usleep(NAP_MICROSECONDS);
            PyEval_RestoreThread(thread);
            return PyErr_CheckSignals() < 0 ? -1 : GA_RETRY;
        }
        if (GA_CU(cuEventRecord, gpu->backlog_mark, stream) < 0) return -1;
        gpu->backlog_seconds = 0;
    }
    gpu->backlog_seconds += seconds;
    return 0;
}

int ga_note_interpreted(ga_gpu *gpu, const ga_key *key, double seconds, CUstream stream) {
    candidate *c = find_or_add(gpu, key);
    if (!c) return -1;
    if (has_cubin(c)) return load_cubin(gpu, key, c);
    const double cost = c->seconds > 0 ? c->seconds + seconds : seconds / 10;
    if (!c->outcome && cost >= c->wake_at) {
        c->wanted = true;
        // Waking again makes up for a compiler that was just ending, or was interrupted.
        c->wake_at = 2 * cost;
        return ga_discard(ga_call_hook("wake_compiler", "()")) < 0 ? -1 : GA_RETRY;
    }
    const int status = c->wanted && !result_of(c) ? limit_backlog(gpu, seconds, stream) : 0;
    if (status == 0) c->seconds += seconds;
    return status;
}

typedef struct {
    ga_gpu *gpu;
    candidate *at;
} cursor;

// Steps through the candidates of all GPUs, from a zeroed cursor.
static bool advance(cursor *c) {
    for (int ordinal = c->gpu ? c->gpu->base.number - GA_FIRST_GPU_NUMBER : 0;
         ordinal < GA_MAX_GPUS; ordinal++) {
        c->gpu = ga_gpus[ordinal];
        c->at = c->gpu ? ga_table_next(&c->gpu->candidates, c->at) : NULL;
        if (c->at) return true;
    }
    return false;
}

// A candidate's key, which outlasts it.
typedef struct {
    ga_kernel_class kernel;
    ga_program program;
} key_copy;

static void copy_key(const candidate *c, key_copy *copy) {
    size_t size;
    const char *key = ga_table_key(c, &size);
    memcpy(&copy->kernel, key, sizeof copy->kernel);
    memcpy(&copy->program, key + sizeof copy->kernel, size - sizeof copy->kernel);
}

PyObject *ga_claim_hottest_program(double least_seconds) {
    // Making the list could run a finaliser, which must not see a cursor.
    PyObject *outcome = PyList_New(0);
    if (!outcome) return NULL;
    cursor hottest = {0};
    for (cursor c = {0}; advance(&c);)
        if (c.at->wanted && !c.at->outcome && c.at->seconds >= least_seconds &&
            (!hottest.at || c.at->seconds > hottest.at->seconds))
            hottest = c;
    if (!hottest.at) {
        Py_DECREF(outcome);
        Py_RETURN_NONE;
    }
    key_copy key;
    copy_key(hottest.at, &key);
    hottest.at->outcome = Py_NewRef(outcome);
    return Py_BuildValue("(NiN)", ga_kernel_source(&key.program, &key.kernel),
                         hottest.gpu->architecture, outcome);
}

int ga_want_every_kernel(void) {
    int unclaimed = 0;
    for (cursor c = {0}; advance(&c);) {
        c.at->wanted = true;
        unclaimed += !c.at->outcome;
    }
    return unclaimed;
}

int ga_load_compiled_kernels(void) {
    for (cursor c = {0}; advance(&c);) {
        if (!has_cubin(c.at)) continue;
        key_copy copy;
        copy_key(c.at, &copy);
        const ga_key key = ga_kernel_key(&copy.kernel, &copy.program);
        const int entered = ga_gpu_enter(c.gpu);
        if (entered < 0 || ga_gpu_leave(entered, load_cubin(c.gpu, &key, c.at)) < 0) return -1;
        // Other threads have run.
        c = (cursor){0};
    }
    return 0;
}
