// The cuda device, as the rest of gpuarr sees it. Needs no CUDA header.
#ifndef GA_DEVICE_CUDA_CUDA_H
#define GA_DEVICE_CUDA_CUDA_H
#include "device/device.h"

// Starts the driver. 0 where there is no driver or no GPU, with the cause in *why_none.
int ga_gpu_count(const char **why_none);
ga_device *ga_started_gpu(int ordinal);
ga_device *ga_start_gpu(int ordinal);
// A dict of the GPU's name, architecture and size, and the driver's version. Does not start it.
PyObject *ga_describe_gpu(int ordinal);

// A mark is a reading of the GPU's clock, taken when the work queued so far has ended.
int ga_gpu_mark(ga_device *device, void **mark);
// Keeps the GIL. Without `wait`, gives GA_RETRY if the GPU has not reached both marks.
int ga_gpu_seconds_between(ga_device *device, void *const marks[2], bool wait, double *seconds);
// Either may be NULL, and both are afterwards.
void ga_gpu_drop_marks(void *marks[2]);
// The GPU that holds all of these bytes, and their kind. A BufferError if none does.
ga_device *ga_gpu_holding(uintptr_t address, size_t nbytes, ga_memory *memory);

// Of the interpreted programs that want a kernel, and have cost so much, claims the costliest.
// Gives (source, architecture, a list to which to append the cubin or None), or None.
PyObject *ga_claim_hottest_program(double least_seconds);
// Has every interpreted program want its kernel. Gives how many are unclaimed.
int ga_want_every_kernel(void);
// Loads the cubins that have been appended. Releases the GIL.
int ga_load_compiled_kernels(void);

// These need NVRTC but no driver. `architecture` is 90 for sm_90.
PyObject *ga_nvrtc_compile(const char *source, int architecture);
// For a user's source: (log, cubin or None, the lowered names). Both lists end with NULL.
PyObject *ga_nvrtc_build(const char *source, const char *filename, const char *const *options,
                         const char *const *names);
// (major, minor)
PyObject *ga_nvrtc_version(void);
// (options, headers' texts), which needs no NVRTC.
PyObject *ga_nvrtc_inputs(void);
// The source of the kernel that a GPU would compile for the task, or None if it would decline it.
// Needs nothing.
PyObject *ga_kernel_source_for(const ga_task *task);
// For tests: a dict of the task's plan on a GPU of 132 multiprocessors. Needs nothing.
PyObject *ga_describe_plan(const ga_task *task);

#endif
