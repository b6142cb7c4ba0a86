// Memory that is shared with other libraries.
#include "device/cuda/runtime/driver.h"

typedef struct {
    unsigned type, managed;
    int ordinal;
    CUdeviceptr start;
    size_t size;
} mapping;

// An address that the driver does not know has type 0.
static int mapping_at(uintptr_t address, mapping *found) {
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    *found = (mapping){0};
    void *answers[] = {&found->type, &found->managed, &found->ordinal, &found->start, &found->size};
    CUresult result = ga_driver.cuPointerGetAttributes(5, questions, answers, address);
    if (result != CUDA_ERROR_INVALID_VALUE)
        return ga_driver_check(result, "cuPointerGetAttributes");
    found->type = 0;
    return 0;
}

ga_device *ga_gpu_holding(uintptr_t address, size_t nbytes, ga_memory *memory) {
    const char *why_none;
    const int count = ga_gpu_count(&why_none);
    if (count == 0)
        PyErr_Format(PyExc_BufferError, "cannot use an array in GPU memory: %s", why_none);
    const uintptr_t last = address + nbytes - 1;
    mapping first, part;
    if (count <= 0 || mapping_at(address, &first) < 0 || mapping_at(last, &part) < 0) return NULL;
    bool known = address <= last && first.type && part.type;
    // An allocator may have joined neighbouring mappings.
    for (part = first; known && part.size && part.start + part.size <= last; known = part.type)
        if (mapping_at(part.start + part.size, &part) < 0) return NULL;
    if (!known)
        return (ga_device *)PyErr_Format(
            PyExc_BufferError,
            "the %zu bytes at %p are not all memory that a GPU can address: the array's pointer, "
            "shape or strides are wrong, or its memory has been freed",
            nbytes, (void *)address);
    *memory = first.managed                      ? GA_MEMORY_UNIFIED
              : first.type == CU_MEMORYTYPE_HOST ? GA_MEMORY_PINNED
                                                 : GA_MEMORY_DEVICE;
    return ga_device_by_number(GA_FIRST_GPU_NUMBER + (int)ga_max(first.ordinal, 0));
}
