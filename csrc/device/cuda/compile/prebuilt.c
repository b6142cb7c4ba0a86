// Loading may wait for the GPU, and on a GPU newer than the build it compiles PTX for seconds, so
// it runs without the GIL. Two threads may thus load the same thing; the first to finish is kept.
#include "device/cuda/compile/prebuilt.h"

enum { NAME_BYTES = 64 };

// Padded with zeros. A module's own entry has no kernel's name.
typedef struct {
    const ga_gpu *gpu;
    char module[NAME_BYTES], kernel[NAME_BYTES];
} full_name;

static ga_table loaded;

static ga_key key_of(const full_name *name) { return (ga_key){name, name, sizeof *name, 0}; }

static void *find(const full_name *name) {
    const ga_key key = key_of(name);
    return ga_table_find(&loaded, &key);
}

static void *insert(const full_name *name, const void *record, size_t size) {
    const ga_key key = key_of(name);
    void *kept = ga_table_insert(&loaded, &key, size);
    return kept ? memcpy(kept, record, size) : NULL;
}

static CUresult load_image(const char *module, CUmodule *handle) {
    for (const ga_prebuilt_image *image = ga_prebuilt_images; image->module; image++)
        if (strcmp(image->module, module) == 0)
            return ga_driver.cuModuleLoadData(handle, image->fatbin);
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult unload(void *handle) { return ga_driver.cuModuleUnload(handle); }

static CUmodule *load_module(ga_gpu *gpu, full_name name) {
    memset(name.kernel, 0, sizeof name.kernel);
    CUmodule handle, *kept = find(&name);
    if (kept) return kept;
    PyThreadState *thread = PyEval_SaveThread();
    const CUresult result = load_image(name.module, &handle);
    PyEval_RestoreThread(thread);
    if (result == CUDA_ERROR_NOT_FOUND)
        return (void *)PyErr_Format(PyExc_ValueError, "there is no module %s", name.module);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        return (void *)PyErr_Format(
            ga_DeviceError,
            "this build has no kernels for %s. Build gpuarr with %d in GPUARR_CUDA_ARCHS",
            gpu->base.name, gpu->architecture);
    if (ga_driver_check(result, "cuModuleLoadData") < 0) return NULL;
    kept = find(&name);
    if (!kept) return insert(&name, (void *)&handle, sizeof(CUmodule));
    ga_gpu_defer(gpu, unload, handle);
    return kept;
}

static int read_parameter_sizes(ga_prebuilt_kernel *kernel) {
    for (; kernel->parameter_count <= GA_MAX_PREBUILT_PARAMETERS; kernel->parameter_count++) {
        const int index = kernel->parameter_count;
        size_t offset;
        const CUresult result = ga_driver.cuFuncGetParamInfo(kernel->function, index, &offset,
                                                             &kernel->parameter_sizes[index]);
        if (result == CUDA_ERROR_INVALID_VALUE) return 0; // past the last
        if (ga_driver_check(result, "cuFuncGetParamInfo") < 0) return -1;
    }
    return 0;
}

static ga_prebuilt_kernel *load_kernel(ga_gpu *gpu, const full_name *name) {
    const CUmodule *module = load_module(gpu, *name);
    if (!module) return NULL;
    ga_prebuilt_kernel kernel = {0};
    PyThreadState *thread = PyEval_SaveThread();
    const CUresult result = ga_driver.cuModuleGetFunction(&kernel.function, *module, name->kernel);
    PyEval_RestoreThread(thread);
    if (result == CUDA_ERROR_NOT_FOUND)
        return (void *)PyErr_Format(PyExc_ValueError, "the module %s has no kernel %s",
                                    name->module, name->kernel);
    if (ga_driver_check(result, "cuModuleGetFunction") < 0 || read_parameter_sizes(&kernel) < 0)
        return NULL;
    ga_prebuilt_kernel *kept = find(name);
    return kept ? kept : insert(name, &kernel, sizeof kernel);
}

int ga_find_prebuilt(ga_gpu *gpu, const char *module, const char *name,
                     ga_prebuilt_kernel **kernel) {
    const size_t module_length = strlen(module), name_length = strlen(name);
    if (module_length >= NAME_BYTES || name_length >= NAME_BYTES || name_length == 0)
        return ga_fail(PyExc_ValueError, "names of modules and kernels have 1 to %d characters",
                       NAME_BYTES - 1);
    full_name wanted = {gpu};
    memcpy(wanted.module, module, module_length + 1);
    memcpy(wanted.kernel, name, name_length + 1);
    *kernel = find(&wanted);
    if (*kernel) return 0;
    // The code needs memory too, which caches must not deny it.
    for (bool reclaimed = false;;) {
        *kernel = load_kernel(gpu, &wanted);
        if (*kernel) return GA_RETRY;
        if (reclaimed || !PyErr_ExceptionMatches(ga_OutOfMemoryError)) return -1;
        PyErr_Clear();
        if (ga_device_out_of_room(&gpu->base, 0, &reclaimed) < 0) return -1;
    }
}

int ga_find_typed_prebuilt(ga_gpu *gpu, const char *module, const char *stem, ga_dtype dtype,
                           ga_prebuilt_kernel **kernel) {
#define TYPE_NAME(enumerator, type, numpy) #type,
    static const char *const type_names[] = {GA_DTYPES(TYPE_NAME)};
    char name[NAME_BYTES];
    PyOS_snprintf(name, sizeof name, "%s_%s", stem, type_names[dtype]);
    return ga_find_prebuilt(gpu, module, name, kernel);
}

int ga_allow_shared_bytes(ga_prebuilt_kernel *kernel, int nbytes) {
    if (nbytes <= kernel->shared_bytes_allowed) return 0;
    if (GA_CU(cuFuncSetAttribute, kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              nbytes) < 0)
        return -1;
    kernel->shared_bytes_allowed = nbytes;
    return 0;
}
