// The cpu device's memory. These are its methods of the same names.
#ifndef GA_DEVICE_CPU_MEMORY_H
#define GA_DEVICE_CPU_MEMORY_H
#include "device/device.h"

int ga_cpu_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data);
void ga_cpu_release(ga_device *device, void *data, size_t nbytes, ga_memory memory);
int ga_cpu_free_cached(ga_device *device);
int ga_cpu_memory_info(ga_device *device, size_t *available, size_t *total, size_t *reserved);

#endif
