#include "device/cpu/cpu.h"

#include "device/cpu/gil.h"
#include "device/cpu/memory.h"
#include "device/cpu/threads.h"
#include "device/cpu/work.h"

enum { COPIED_PART = 256 << 10 };

int ga_cpu_threads = 1;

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

static const ga_device_methods methods = {
    .allocate = ga_cpu_allocate,
    .release = ga_cpu_release,
    .run = cpu_run,
    .takes_formulas = ga_cpu_takes_formulas,
    .run_formula = ga_cpu_run_formula,
    .copy = cpu_copy,
    .upload = cpu_transfer,
    .download = cpu_transfer,
    .wait = cpu_wait,
    .wait_for = cpu_wait_for,
    .free_cached = ga_cpu_free_cached,
    .memory_info = ga_cpu_memory_info,
};

ga_device ga_cpu = {.methods = &methods, .number = GA_CPU_NUMBER, .name = "cpu"};
