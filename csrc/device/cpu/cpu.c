#include "device/cpu/cpu.h"

#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, LARGE_BLOCK = 128 << 10, HUGE_PAGE = 2 << 20 };

static bool is_large(size_t nbytes) {
#ifdef __SANITIZE_ADDRESS__
    // The spare bytes around a large block would hide an overrun from the sanitizer.
    return false;
#else
    return nbytes >= LARGE_BLOCK;
#endif
}

// posix_memalign asks malloc for more than it keeps, so a large block that is freed is too short
// for the next of its size, whose pages then fault anew. Such a block is aligned here, after a byte
// that says by how much.
static char *allocate_large(size_t nbytes) {
    char *block = malloc(nbytes + CACHE_LINE);
    if (!block) return NULL;
    char *data = block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    data[-1] = (char)(data - block);
    if (nbytes >= (size_t)2 * HUGE_PAGE) {
        // Only a hint, which saves page faults where the kernel takes it.
        size_t lead = -(uintptr_t)data % HUGE_PAGE;
        (void)madvise(data + lead, nbytes - lead, MADV_HUGEPAGE);
    }
    return data;
}

static int cpu_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data) {
    if (is_large(nbytes)) *data = allocate_large(nbytes);
    else if (posix_memalign(data, CACHE_LINE, nbytes ? nbytes : 1) != 0) *data = NULL;
    return 0;
}

static void cpu_release(ga_device *device, void *data, size_t nbytes, ga_memory memory) {
    free((char *)data - (is_large(nbytes) ? ((char *)data)[-1] : 0));
}

static int cpu_run(ga_device *device, const ga_task *task) {
    if (task->sliding) return ga_cpu_window(task);
    switch (task->skeleton) {
    case GA_SKELETON_REDUCE: return ga_cpu_reduce(task);
    case GA_SKELETON_STAGES: return ga_cpu_stages(task);
    case GA_SKELETON_SCAN: return ga_cpu_scan(task);
    case GA_SKELETON_SELECT: return ga_cpu_select(task);
    case GA_SKELETON_SCATTER: return ga_cpu_scatter(task);
    case GA_SKELETON_FOLD: return ga_cpu_fold(task);
    default: return ga_cpu_map(task);
    }
}

static int cpu_copy(ga_device *device, void *target, const void *source, size_t nbytes) {
    memcpy(target, source, nbytes);
    return 0;
}

static int nothing_to_do(ga_device *device) { return 0; }

static int cpu_wait_for(ga_device *device, const ga_view *view) { return 0; }

static int cpu_memory_info(ga_device *device, size_t *available, size_t *total, size_t *reserved) {
    long page = sysconf(_SC_PAGESIZE);
    long free_pages = sysconf(_SC_AVPHYS_PAGES), pages = sysconf(_SC_PHYS_PAGES);
    if (page < 0 || free_pages < 0 || pages < 0)
        return ga_fail(ga_DeviceError, "the system does not report the size of its memory");
    *available = free_pages * page;
    *total = pages * page;
    *reserved = device->bytes_in_use;
    return 0;
}

static const ga_device_methods methods = {
    .allocate = cpu_allocate,
    .release = cpu_release,
    .run = cpu_run,
    .copy = cpu_copy,
    .upload = cpu_copy,
    .download = cpu_copy,
    .wait = nothing_to_do,
    .wait_for = cpu_wait_for,
    .free_cached = nothing_to_do,
    .memory_info = cpu_memory_info,
};

ga_device ga_cpu = {.methods = &methods, .number = GA_CPU_NUMBER, .name = "cpu"};
