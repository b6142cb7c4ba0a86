#include "device/cpu/cpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include "device/cpu/gil.h"
#include "device/cpu/threads.h"
#include "device/cpu/work.h"

enum { COPIED_PART = 256 << 10 };

int ga_cpu_threads = 1;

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

static int run_skeleton(const ga_task *task, int threads) {
    if (task->sliding) return ga_cpu_window(task, threads);
    switch (task->skeleton) {
    case GA_SKELETON_REDUCE: return ga_cpu_reduce(task, threads);
    case GA_SKELETON_STAGES: return ga_cpu_stages(task, threads);
    case GA_SKELETON_SCAN: return ga_cpu_scan(task, threads);
    case GA_SKELETON_SELECT:
    case GA_SKELETON_SCATTER: return ga_cpu_place(task, threads);
    case GA_SKELETON_FOLD: return ga_cpu_fold(task);
    default: return ga_cpu_map(task, threads);
    }
}

static int cpu_run(ga_device *device, const ga_task *task) {
    const double work = ga_work_of(task);
    const bool locks =
        task->may_release_gil && (work >= GA_WORK_WITHOUT_GIL || ga_has_loop(&task->program));
    int status = ga_cpu_wait_for_lock(locks);
    if (status != 0) return status;
    const int threads = ga_threads_for(work, ga_cpu_threads);
    PyThreadState *thread = locks ? ga_cpu_lock(task) : NULL;
    status = run_skeleton(task, threads);
    ga_cpu_unlock(thread);
    // A handler of Ctrl-C may run any code. If it raises nothing, the task is made anew.
    if (status == GA_RETRY && PyErr_CheckSignals() < 0) return -1;
    return status < 0 ? ga_fail_host_memory() : status;
}

typedef struct {
    char *target;
    const char *source;
    size_t nbytes;
} transfer;

static int copy_parts(void *context, ga_worker *worker) {
    const transfer *t = context;
    while (ga_next_part(worker)) {
        const size_t first = worker->part * COPIED_PART;
        memcpy(t->target + first, t->source + first, ga_min(COPIED_PART, t->nbytes - first));
    }
    return 0;
}

static int copy_on_threads(transfer t, int threads) {
    if (threads > 1)
        return ga_share_parts(threads, ga_ceil_divide(t.nbytes, COPIED_PART), GA_BY_STRETCHES,
                              copy_parts, &t);
    memcpy(t.target, t.source, t.nbytes);
    return 0;
}

static int cpu_copy(ga_device *device, void *target, const void *source, size_t nbytes) {
    const int status = ga_cpu_wait_for_lock(false);
    if (status != 0) return status;
    return copy_on_threads((transfer){target, source, nbytes},
                           ga_threads_for(ga_work_of_copy(nbytes), ga_cpu_threads));
}

static int wait_until_unlocked(bool will_lock) {
    int status;
    do status = ga_cpu_wait_for_lock(will_lock);
    while (status == GA_RETRY);
    return status;
}

static int cpu_transfer(ga_device *device, void *target, const void *source, size_t nbytes) {
    const double work = ga_work_of_copy(nbytes);
    const bool locks = work >= GA_WORK_WITHOUT_GIL;
    if (wait_until_unlocked(locks) < 0) return -1;
    const int threads = ga_threads_for(work, ga_cpu_threads);
    PyThreadState *thread = locks ? ga_cpu_lock(NULL) : NULL;
    const int status = copy_on_threads((transfer){target, source, nbytes}, threads);
    ga_cpu_unlock(thread);
    return status;
}

static int cpu_wait(ga_device *device) { return wait_until_unlocked(false); }

static int cpu_wait_for(ga_device *device, const ga_view *view) { return cpu_wait(device); }

static int nothing_to_do(ga_device *device) { return 0; }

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
    .upload = cpu_transfer,
    .download = cpu_transfer,
    .wait = cpu_wait,
    .wait_for = cpu_wait_for,
    .free_cached = nothing_to_do,
    .memory_info = cpu_memory_info,
};

ga_device ga_cpu = {.methods = &methods, .number = GA_CPU_NUMBER, .name = "cpu"};
