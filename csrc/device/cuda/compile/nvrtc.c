#include "device/cuda/cuda.h"

#include <nvrtc.h>
#include <pthread.h>

#include "base/counters.h"
#include "device/cuda/runtime/library.h"

// clang-format off
#define GA_NVRTC_SYMBOLS(X)                                                                        \
    X(nvrtcVersion) X(nvrtcGetErrorString)                                                         \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram)                            \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)     \
    X(nvrtcAddNameExpression) X(nvrtcGetLoweredName)
// clang-format on

static struct {
    GA_NVRTC_SYMBOLS(GA_SYMBOL_MEMBER)
} nvrtc;

static ga_library library = {"nvrtc", (const char *const[]){GA_NVRTC_SYMBOLS(GA_SYMBOL_NAME) NULL},
                             &nvrtc, false};

// The files of kernels/scalar/ and kernels/cuda/, which the build embeds.
extern const int ga_embedded_count;
extern const char *const ga_embedded_names[], *const ga_embedded_texts[];

// --fmad=false keeps each step's rounding. --no-cache keeps NVRTC from starting the driver, which
// would spoil a later fork. -Ofc would compile 17% sooner, but its kernels are 3 to 13 times
// slower.
#define OPTIONS                                                                                    \
    "--std=c++17", "--fmad=false", "--minimal", "--no-cache", "-default-device",                   \
        "--modify-stack-limit=false", "--disable-warnings"

static int check(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return 0;
    return ga_fail(ga_CompileError, "NVRTC failed with %s", nvrtc.nvrtcGetErrorString(result));
}

// Each compile holds this for reading. A fork and the exit take it for writing, since NVRTC's
// destructors would crash on the state of a compile that is under way.
#define IDLE PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
static pthread_rwlock_t compiling = IDLE;

static void stop_compiles(void) { (void)pthread_rwlock_wrlock(&compiling); }
static void resume_compiles(void) { (void)pthread_rwlock_unlock(&compiling); }
static void forget_compiles(void) { compiling = (pthread_rwlock_t)IDLE; }

static int load_nvrtc(void) {
    static bool is_guarded;
    if (ga_library_load(&library) < 0) return -1;
    if (is_guarded) return 0;
    is_guarded = true;
    if (pthread_atfork(stop_compiles, resume_compiles, forget_compiles) != 0 ||
        Py_AtExit(stop_compiles) < 0)
        return ga_fail_host_memory();
    return 0;
}

static nvrtcResult compile_without_gil(nvrtcProgram program, int count,
                                       const char *const *options) {
    PyThreadState *thread = PyEval_SaveThread();
    nvrtcResult result = NVRTC_ERROR_INTERNAL_ERROR;
    if (pthread_rwlock_rdlock(&compiling) == 0) {
        result = nvrtc.nvrtcCompileProgram(program, count, options);
        resume_compiles();
    }
    PyEval_RestoreThread(thread);
    return result;
}

static PyObject *read_out(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                          nvrtcResult (*get)(nvrtcProgram, char *)) {
    size_t size;
    if (check(get_size(program, &size)) < 0) return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes && check(get(program, PyBytes_AS_STRING(bytes))) < 0) Py_CLEAR(bytes);
    return bytes;
}

PyObject *ga_nvrtc_compile(const char *source, int architecture) {
    nvrtcProgram program;
    if (load_nvrtc() < 0 ||
        check(nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", ga_embedded_count,
                                       ga_embedded_texts, ga_embedded_names)) < 0)
        return NULL;
    char target[32];
    PyOS_snprintf(target, sizeof target, "-arch=sm_%d", architecture);
    const char *options[] = {OPTIONS, target};
    const nvrtcResult result =
        compile_without_gil(program, sizeof options / sizeof *options, options);

    PyObject *cubin = NULL;
    if (result == NVRTC_SUCCESS) {
        cubin = read_out(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
    } else {
        PyObject *log = read_out(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
        if (log)
            PyErr_Format(ga_CompileError,
                         "NVRTC could not compile a kernel for sm_%d (%s): %.1000s", architecture,
                         nvrtc.nvrtcGetErrorString(result), PyBytes_AS_STRING(log));
        Py_XDECREF(log);
    }
    if (check(nvrtc.nvrtcDestroyProgram(&program)) < 0) Py_CLEAR(cubin);
    return cubin;
}

static PyObject *string_tuple(const char *const *strings, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyUnicode_FromString(strings[i]);
        if (item) PyTuple_SET_ITEM(tuple, i, item);
        else Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *lowered_names(nvrtcProgram program, const char *const *names) {
    PyObject *lowered = PyList_New(0);
    for (; lowered && *names; names++) {
        const char *text;
        PyObject *name = check(nvrtc.nvrtcGetLoweredName(program, *names, &text)) < 0
                             ? NULL
                             : PyUnicode_FromString(text);
        if (!name || PyList_Append(lowered, name) < 0) Py_CLEAR(lowered);
        Py_XDECREF(name);
    }
    return lowered;
}

static PyObject *build(nvrtcProgram program, const char *const *options, const char *const *names) {
    for (const char *const *name = names; *name; name++)
        if (check(nvrtc.nvrtcAddNameExpression(program, *name)) < 0) return NULL;
    int count = 0;
    while (options[count]) count++;
    const nvrtcResult result = compile_without_gil(program, count, options);
    PyObject *log = read_out(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    if (!log) return NULL;
    if (result != NVRTC_SUCCESS) return Py_BuildValue("(NO[])", log, Py_None);
    PyObject *cubin = read_out(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
    return Py_BuildValue("(NNN)", log, cubin, cubin ? lowered_names(program, names) : NULL);
}

PyObject *ga_nvrtc_build(const char *source, const char *filename, const char *const *options,
                         const char *const *names) {
    nvrtcProgram program;
    if (load_nvrtc() < 0 ||
        check(nvrtc.nvrtcCreateProgram(&program, source, filename, ga_embedded_count,
                                       ga_embedded_texts, ga_embedded_names)) < 0)
        return NULL;
    ga_counters.compile_waits++;
    PyObject *outcome = build(program, options, names);
    if (check(nvrtc.nvrtcDestroyProgram(&program)) < 0) Py_CLEAR(outcome);
    return outcome;
}

PyObject *ga_nvrtc_version(void) {
    int major, minor;
    if (load_nvrtc() < 0 || check(nvrtc.nvrtcVersion(&major, &minor)) < 0) return NULL;
    return Py_BuildValue("(ii)", major, minor);
}

PyObject *ga_nvrtc_inputs(void) {
    static const char *const options[] = {OPTIONS};
    return Py_BuildValue("(NN)", string_tuple(options, sizeof options / sizeof *options),
                         string_tuple(ga_embedded_texts, ga_embedded_count));
}
