// The one seam between arrays and hardware: memory, copies, waiting, and running a skeleton.
#ifndef GA_DEVICE_DEVICE_H
#define GA_DEVICE_DEVICE_H
#include "base/view.h"
#include "program/formula.h"
#include "program/program.h"

enum { GA_MAX_INPUTS = 32, GA_MAX_OPERANDS = GA_MAX_INPUTS + GA_MAX_RESULTS, GA_MAX_SCALARS = 128 };
enum { GA_MAX_TOTALS = 6 };

// An answer is one element that a call makes only to download it. No user's array is one.
typedef enum { GA_MEMORY_DEVICE, GA_MEMORY_PINNED, GA_MEMORY_UNIFIED, GA_MEMORY_ANSWER } ga_memory;

// The last three have one output, of rank 0, which is where their target starts. They walk the
// space in C order.
typedef enum {
    GA_SKELETON_MAP,
    GA_SKELETON_REDUCE,
    // A map whose program holds reductions along the reduced axes (device/stages.h). Its last
    // results are their totals. An output has an element for each index, or one for each row.
    // With GA_REDUCE_ORDERED, the rows are short, and total_count is 0: no total need be stored.
    GA_SKELETON_STAGES,
    // The running combination, along the reduced axes, of (value) or (value, whether it restarts).
    GA_SKELETON_SCAN,
    // Packs the values of (value, whether it is selected), up to `capacity` of them.
    GA_SKELETON_SELECT,
    // Writes (value, byte offset, whether it is selected), in any order. `combine` is GA_OP_CAST to
    // overwrite, or else an op for which ga_scatters_atomically holds.
    GA_SKELETON_SCATTER,
    // Replaces elements by (value), in order. Input 0 stands for the element's present value, and
    // input 1 is its byte offset. The space is a vector, in which equal offsets are neighbours.
    GA_SKELETON_FOLD,
} ga_skeleton;

// A program, bound to its arguments, over a space of at least one element.
typedef struct {
    ga_skeleton skeleton;
    // All that it points into outlives it, whatever other threads do; see device/cpu/gil.h.
    bool may_release_gil;
    // Its shape is the space. Its strides say in which order of the axes to walk.
    const ga_view *space;
    // Inputs, then outputs, all broadcast to the space. A map has an output for each result, and
    // only the first may share memory with an input. A reduction has one, which has the space's
    // rank and length 1 along the reduced axes.
    const ga_view *operands[GA_MAX_OPERANDS];
    int input_count, output_count, scalar_count;
    uint64_t positions; // a bit for each input that is counted, not read (GA_OP_POSITION)
    // A bit for each input whose last axis is none of the space's, but a nested reduction's.
    uint64_t nested;
    // For a map that holds a window (device/window.h), and otherwise NULL. The inputs of its body
    // are broadcast to its own input's shape.
    const struct ga_sliding *sliding;
    const ga_view *weights; // if it has any on the device

    ga_reducer reducer;
    ga_op combine;
    uint64_t reduced_axes;
    // The neutral element. An ordered reduction starts from it if `seeded`.
    ga_scalar start;
    bool seeded;
    // If it `divides`, a reduction stores each total over `divisor`.
    bool divides;
    double divisor;
    int64_t capacity;
    // Of stages: for each total, the space of the plain reduction whose bits it must have.
    int total_count;
    const ga_view *total_spaces[GA_MAX_TOTALS];

    ga_scalar scalars[GA_MAX_SCALARS];
    ga_program program;
} ga_task;

static inline bool ga_is_nested(const ga_task *task, int k) { return task->nested >> k & 1; }

// The elements that the operand has for each index of the space, and the bytes between them.
static inline int ga_nested_length(const ga_task *task, int k) {
    const ga_view *view = task->operands[k];
    return ga_is_nested(task, k) ? (int)view->shape[view->ndim - 1] : 1;
}
static inline int64_t ga_nested_stride(const ga_task *task, int k) {
    const ga_view *view = task->operands[k];
    return ga_is_nested(task, k) ? view->strides[view->ndim - 1] : 0;
}

// A reduction or a scan of float16 runs in float32, and rounds each result as it stores it.
static inline bool ga_rounds_to_half(const ga_task *task) {
    return task->operands[task->input_count]->dtype == GA_F16 &&
           ga_program_result_dtype(&task->program, 0) == GA_F32;
}

// Of what a reduction finds, before any division.
static inline ga_dtype ga_total_dtype(const ga_task *task) {
    return ga_reduced_dtype(task->reducer, ga_program_result_dtype(&task->program, 0));
}

static inline bool ga_scales_products(const ga_task *task) {
    return ga_is_scaled_product(task->reducer, task->combine,
                                ga_program_result_dtype(&task->program, 0));
}

// NumPy divides a total in double precision. float32 gives the same if it holds the divisor.
static inline ga_dtype ga_dividing_dtype(ga_dtype total, double divisor) {
    if (total == GA_F32 && divisor <= 0x1p24 && (float)divisor == divisor) return GA_F32;
    return ga_dtype_in(total, GA_COMPLEXES) ? GA_C128 : GA_F64;
}

static inline ga_dtype ga_quotient_dtype(const ga_task *task) {
    return ga_dividing_dtype(ga_total_dtype(task), task->divisor);
}

// A device may answer a formula, or a task that has stages or a window, with this. Nothing was
// done.
enum { GA_DECLINED = GA_RETRY + 2 };

typedef struct ga_device ga_device;

typedef struct {
    // Sets *data to NULL, with no exception, when there is no room. Keeps the GIL, except for
    // pinned and unified memory.
    int (*allocate)(ga_device *, size_t nbytes, ga_memory memory, void **data);
    // Work already queued may still use the memory. Never waits.
    void (*release)(ga_device *, void *data, size_t nbytes, ga_memory memory);
    // Keeps the GIL, unless it gives GA_RETRY or the task `may_release_gil`.
    int (*run)(ga_device *, const ga_task *task);
    // A formula is worth making only if the first says so. Both keep the GIL.
    bool (*takes_formulas)(const ga_device *);
    int (*run_formula)(ga_device *, const ga_formula *formula);
    // Queues a copy between blocks that do not overlap. Keeps the GIL, unless it gives GA_RETRY,
    // which a GPU does not.
    int (*copy)(ga_device *, void *target, const void *source, size_t nbytes);
    int (*record_access)(ga_device *, const ga_view *view, bool writes);
    // These may release the GIL. A copy is done with the host's memory when it returns.
    int (*upload)(ga_device *, void *target, const void *host, size_t nbytes);
    int (*download)(ga_device *, void *host, const void *source, size_t nbytes);
    int (*wait)(ga_device *); // for every stream
    int (*wait_for)(ga_device *, const ga_view *view);
    int (*free_cached)(ga_device *);
    int (*memory_info)(ga_device *, size_t *available, size_t *total, size_t *reserved);

    // Only a GPU has these, for memory that other libraries' streams use.
    // Comes before its memory is handed out. Keeps the GIL.
    int (*prepare_export)(ga_device *);
    // Later work will come after all that other libraries have put in the default stream by now.
    void (*follow_default_stream)(ga_device *);
    // A consumer has let go, but may have left work queued. All later work and reuse of memory
    // will come after that. Never waits.
    void (*follow_consumers)(ga_device *);
    // Waits without the GIL for gpuarr's work, and for that of `consumers` too if asked. It fails
    // only once the context is gone, which the next call reports.
    void (*wait_in_destructor)(ga_device *, bool consumers);
} ga_device_methods;

struct ga_device {
    const ga_device_methods *methods;
    int number; // GA_CPU_NUMBER, or GA_FIRST_GPU_NUMBER plus the GPU's ordinal
    char name[16];
    int64_t bytes_in_use, memory_limit; // a limit of 0 is none
    bool has_streams;
};

enum { GA_CPU_NUMBER = 1, GA_FIRST_GPU_NUMBER = 2, GA_MAX_GPUS = 64 };

static inline bool ga_is_gpu(const ga_device *device) { return device->number != GA_CPU_NUMBER; }

// These start the device at its first use, and may then release the GIL.
ga_device *ga_device_by_number(int number);
ga_device *ga_current_device(void);
// NULL, with no exception, for a device that has not been started.
ga_device *ga_started_device(int number);

// Counts the launch. Treats the GIL as the device's `run` does.
int ga_device_run(ga_device *device, const ga_task *task);
// False while launches are logged or collected, which needs their tasks.
bool ga_device_takes_formulas(const ga_device *device);
// Counts it as a launch.
int ga_device_run_formula(ga_device *device, const ga_formula *formula);
// Names memory that the next task reaches through addresses, so that streams stay in order.
static inline int ga_device_record_access(ga_device *device, const ga_view *view, bool writes) {
    return device->has_streams ? device->methods->record_access(device, view, writes) : 0;
}
// Comes before work on memory that outside code can reach.
static inline void ga_device_follow_default_stream(ga_device *device) {
    if (ga_is_gpu(device)) device->methods->follow_default_stream(device);
}
// While these are lists, each launch on any device appends its GPU kernel's source, and its plan.
extern PyObject *ga_kernel_sources, *ga_kernel_plans;

// For tests: after `granted` more allocations on any device, the next `refused` find no room.
typedef struct {
    long long granted, refused;
} ga_shortage;
extern ga_shortage ga_feigned_shortage;

// Counts the bytes, and obeys the limit. Sets *data to NULL, with no exception, if out of room.
int ga_device_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data);
void ga_device_release(ga_device *device, void *data, size_t nbytes, ga_memory memory);
// The ladder for a failed allocation. The first time (*tried is false) it drops caches, collects
// garbage, releases orphans and gives GA_RETRY. The second time it raises OutOfMemoryError. Both
// may run other threads.
int ga_device_out_of_room(ga_device *device, size_t nbytes, bool *tried);

#endif
