#include "device/cuda/compile/kernels.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "device/cuda/compile/source.h"

enum { MAX_LOADED_KERNELS = 4096 };

typedef struct {
    CUmodule module;
    CUfunction function;
} loaded_kernel;

CUfunction ga_find_kernel(ga_gpu *gpu, const ga_key *key) {
    const loaded_kernel *kernel = ga_table_find(&gpu->kernels, key);
    return kernel ? kernel->function : NULL;
}

static CUresult unload(void *module) { return ga_driver.cuModuleUnload(module); }

// The driver may wait for the GPU meanwhile.
static CUresult load_without_gil(const char *cubin, const char *name, loaded_kernel *kernel) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = ga_driver.cuModuleLoadData(&kernel->module, cubin);
    if (result == CUDA_SUCCESS) {
        result = ga_driver.cuModuleGetFunction(&kernel->function, kernel->module, name);
        if (result != CUDA_SUCCESS) (void)unload(kernel->module);
    }
    PyEval_RestoreThread(thread);
    return result;
}

// Unloading waits for the GPU, so it takes many kernels at once.
static int make_room(ga_gpu *gpu) {
    if (gpu->kernels.count < MAX_LOADED_KERNELS) return 0;
    while (gpu->kernels.count > MAX_LOADED_KERNELS - 64) {
        loaded_kernel *oldest = ga_table_least_recent(&gpu->kernels);
        ga_gpu_defer(gpu, unload, oldest->module);
        ga_table_remove(&gpu->kernels, oldest);
    }
    return ga_gpu_destroy_deferred(gpu);
}

int ga_load_kernel(ga_gpu *gpu, const ga_key *key, PyObject *cubin) {
    const ga_kernel_class *class = key->head;
    const char *bytes = PyBytes_AsString(cubin);
    char name[32];
    PyOS_snprintf(name, sizeof name, "gpuarr_%s", ga_kernel_names[class->kind]);
    loaded_kernel kernel;
    if (!bytes || make_room(gpu) < 0 ||
        ga_driver_check(load_without_gil(bytes, name, &kernel), "cuModuleLoadData") < 0)
        return -1;
    const bool lost_race = ga_table_find(&gpu->kernels, key);
    loaded_kernel *kept = lost_race ? NULL : ga_table_insert(&gpu->kernels, key, sizeof kernel);
    if (!kept) {
        ga_gpu_defer(gpu, unload, kernel.module);
        return lost_race ? GA_RETRY : -1;
    }
    *kept = kernel;
    ga_counters.compiles++;
    return GA_RETRY;
}

int ga_compile_and_load(ga_gpu *gpu, const ga_key *key) {
    ga_counters.compile_waits++;
    PyObject *cubin = ga_call_hook("compile_kernel", "(Ni)", ga_kernel_source(key->tail, key->head),
                                   gpu->architecture);
    const int status = cubin ? ga_load_kernel(gpu, key, cubin) : -1;
    Py_XDECREF(cubin);
    return status;
}
