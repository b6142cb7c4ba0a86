#include "device/device.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "base/settings.h"
#include "device/cpu/cpu.h"
#include "device/cuda/cuda.h"
#include "device/profile.h"

ga_device *ga_started_device(int number) {
    return number == GA_CPU_NUMBER ? &ga_cpu : ga_started_gpu(number - GA_FIRST_GPU_NUMBER);
}

ga_device *ga_device_by_number(int number) {
    ga_device *device = ga_started_device(number);
    return device ? device : ga_start_gpu(number - GA_FIRST_GPU_NUMBER);
}

ga_device *ga_current_device(void) {
    int number = ga_setting_get(GA_SETTING_DEVICE);
    if (number == GA_DEVICE_UNCHOSEN) {
        if (ga_discard(ga_call_hook("choose_default_device", "()")) < 0) return NULL;
        number = ga_setting_get(GA_SETTING_DEVICE);
    }
    return number < 0 ? NULL : ga_device_by_number(number);
}

PyObject *ga_kernel_sources;

int ga_device_run(ga_device *device, const ga_task *task) {
    if (ga_kernel_sources) {
        PyObject *source = ga_kernel_source_for(task);
        int status = source ? PyList_Append(ga_kernel_sources, source) : -1;
        Py_XDECREF(source);
        if (status < 0) return -1;
    }
    int status = ga_open_profiles ? ga_log_task(device, task) : device->methods->run(device, task);
    if (status == 0) ga_counters.launches++;
    return status;
}

ga_shortage ga_feigned_shortage;

int ga_device_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data) {
    *data = NULL;
    if (ga_feigned_shortage.refused > 0 && ga_feigned_shortage.granted-- <= 0) {
        ga_feigned_shortage.refused--;
        return 0;
    }
    if (device->memory_limit && nbytes &&
        (int64_t)nbytes > device->memory_limit - device->bytes_in_use)
        return 0;
    if (device->methods->allocate(device, nbytes, memory, data) < 0) return -1;
    if (*data) {
        device->bytes_in_use += (int64_t)nbytes;
        ga_counters.bytes_in_use += (int64_t)nbytes;
        ga_counters.peak_bytes = ga_max(ga_counters.peak_bytes, ga_counters.bytes_in_use);
    }
    return 0;
}

void ga_device_release(ga_device *device, void *data, size_t nbytes, ga_memory memory) {
    device->bytes_in_use -= (int64_t)nbytes;
    ga_counters.bytes_in_use -= (int64_t)nbytes;
    device->methods->release(device, data, nbytes, memory);
}

int ga_device_out_of_room(ga_device *device, size_t nbytes, bool *tried) {
    if (!*tried) {
        *tried = true;
        if (ga_discard(ga_call_hook("reclaim_memory", "()")) < 0) return -1;
        return device->methods->free_cached(device) < 0 ? -1 : GA_RETRY;
    }
    // A refused allocation leaves in the pool all that it had gathered, which may be the whole GPU.
    if (device->methods->free_cached(device) < 0) return -1;
    size_t available, total, reserved;
    if (device->methods->memory_info(device, &available, &total, &reserved) < 0) return -1;
    if (device->memory_limit)
        return ga_fail(ga_OutOfMemoryError,
                       "cannot allocate %zu bytes on %s: arrays hold %lld of the %lld bytes that "
                       "set_memory_limit() allows. Delete arrays, or raise the limit",
                       nbytes, device->name, (long long)device->bytes_in_use,
                       (long long)device->memory_limit);
    return ga_fail(ga_OutOfMemoryError,
                   "cannot allocate %zu bytes on %s: gpuarr's arrays hold %lld, and %zu of %zu are "
                   "free. Delete arrays, or work in smaller pieces",
                   nbytes, device->name, (long long)device->bytes_in_use, available, total);
}
