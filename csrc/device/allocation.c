// What all devices share in allocating: the count of bytes, the limit, and the retry when memory
// is short.
#include "device/device.h"

#include "base/counters.h"
#include "base/hooks.h"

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
