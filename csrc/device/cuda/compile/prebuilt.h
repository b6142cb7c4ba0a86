// The kernels that nvcc built ahead of time. kernels/NAME.cu is the module NAME.
#ifndef GA_DEVICE_CUDA_COMPILE_PREBUILT_H
#define GA_DEVICE_CUDA_COMPILE_PREBUILT_H
#include "device/cuda/runtime/driver.h"

// The build writes this table, which ends with NULL.
typedef struct {
    const char *module;
    const void *fatbin;
} ga_prebuilt_image;
extern const ga_prebuilt_image ga_prebuilt_images[];

enum { GA_MAX_PREBUILT_PARAMETERS = 48 };

// It lasts as long as the process.
typedef struct {
    CUfunction function;
    int parameter_count; // one more than the most, if it has too many
    size_t parameter_sizes[GA_MAX_PREBUILT_PARAMETERS + 1];
    int shared_bytes_allowed;
} ga_prebuilt_kernel;

// These expect the context to be current.

// The first time, it loads the kernel without the GIL and gives GA_RETRY. *kernel is set even then.
int ga_find_prebuilt(ga_gpu *gpu, const char *module, const char *name,
                     ga_prebuilt_kernel **kernel);
// The same for the kernel <stem>_<dtype>, such as scan_f32.
int ga_find_typed_prebuilt(ga_gpu *gpu, const char *module, const char *stem, ga_dtype dtype,
                           ga_prebuilt_kernel **kernel);

// Comes before a launch with dynamic shared memory, since more than 48 KiB must be asked for.
int ga_allow_shared_bytes(ga_prebuilt_kernel *kernel, int nbytes);

#endif
