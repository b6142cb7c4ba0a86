// Finds or builds a task's kernel, packs its parameter and launches it.
#include "device/cuda/runtime/streams.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "device/cuda/plan/plan.h"

enum { MAX_LOADED_KERNELS = 4096, MAX_PARAMETER_WORDS = 4000 };

_Static_assert(sizeof(ga_launch_header) / 8 + (size_t)2 * GA_MAX_OPERANDS +
                       (size_t)(GA_MAX_DIMS + 2) * (3 + GA_MAX_OPERANDS) +
                       (size_t)2 * GA_MAX_SCALARS <
                   MAX_PARAMETER_WORDS,
               "a kernel's parameter may have 32764 bytes");

typedef struct {
    CUmodule module;
    CUfunction function;
    int resident_blocks;
} loaded_kernel;

static int make_room(ga_gpu *gpu) {
    if (gpu->kernels.count < MAX_LOADED_KERNELS) return 0;
    loaded_kernel *oldest = ga_table_least_recent(&gpu->kernels);
    CUmodule module = oldest->module;
    ga_table_remove(&gpu->kernels, oldest);
    return GA_CU(cuStreamSynchronize, CU_STREAM_LEGACY) < 0 ? -1 : GA_CU(cuModuleUnload, module);
}

static int load_kernel(ga_gpu *gpu, const ga_key *key, const char *kind, const char *cubin) {
    loaded_kernel kernel;
    char name[32];
    PyOS_snprintf(name, sizeof name, "gpuarr_%s", kind);
    if (make_room(gpu) < 0 || GA_CU(cuModuleLoadData, &kernel.module, cubin) < 0) return -1;
    loaded_kernel *kept = NULL;
    if (GA_CU(cuModuleGetFunction, &kernel.function, kernel.module, name) == 0 &&
        GA_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &kernel.resident_blocks, kernel.function,
              GA_THREADS, 0) == 0)
        kept = ga_table_insert(&gpu->kernels, key, sizeof kernel);
    if (!kept) {
        (void)GA_CU(cuModuleUnload, kernel.module);
        return -1;
    }
    kernel.resident_blocks *= gpu->multiprocessors;
    *kept = kernel;
    ga_counters.compiles++;
    return 0;
}

// Other threads run meanwhile, so the task's operands may be gone afterwards; its program is not.
// Takes over `source`.
static int build_kernel(ga_gpu *gpu, const ga_key *key, const char *kind, PyObject *source) {
    PyObject *cubin = ga_call_hook("compile_kernel", "(Ni)", source, gpu->architecture);
    if (!cubin) return -1;
    const char *bytes = PyBytes_AsString(cubin);
    int status = !bytes                              ? -1
                 : ga_table_find(&gpu->kernels, key) ? 0
                                                     : load_kernel(gpu, key, kind, bytes);
    Py_DECREF(cubin);
    return status < 0 ? -1 : GA_RETRY;
}

// After Granlund and Montgomery. For n below 2^31, n / d is (n * magic) >> shift. For a wide n it
// is (the high half of n * magic, plus n) >> shift.
static uint64_t *pack_divisor(uint64_t *words, uint64_t divisor, bool wide) {
    const int bits = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    const uint64_t excess = ((uint64_t)1 << bits) - divisor;
    *words++ = divisor;
    *words++ = excess == 0 ? (wide ? 1 : (uint64_t)1 << 31)
               : wide      ? (uint64_t)(((unsigned __int128)excess << 64) / divisor) + 1
                           : ((uint64_t)1 << (31 + bits)) / divisor + 1;
    *words++ = wide ? bits : 31 + bits;
    return words;
}

// Joined axes, and those of a tile's side, have for their strides what they add to the next one's.
static bool counts_with_the_next(const ga_plan *plan, int axis) {
    const ga_kernel_class *kernel = &plan->kernel;
    if (axis == plan->layout.ndim - 1) return false;
    if (kernel->form != GA_FORM_TILE) return axis >= kernel->ndim;
    return axis >= kernel->kept_ndim && axis != kernel->chunk_axis - 1;
}

// The layout is that of Args in kernels/cuda/chunks.cuh.
static void pack_parameter(const ga_task *task, const ga_plan *plan, uint64_t *words) {
    const ga_layout *layout = &plan->layout;
    memcpy(words, &plan->header, sizeof plan->header);
    words += sizeof plan->header / sizeof *words;
    for (int k = 0; k < layout->operand_count; k++) *words++ = (uint64_t)layout->data[k];
    for (int axis = 0; axis < layout->ndim; axis++) {
        words = pack_divisor(words, plan->extents[axis], plan->kernel.wide_index);
        const ga_axis *own = &layout->axes[axis];
        const bool carries = counts_with_the_next(plan, axis);
        for (int k = 0; k < layout->operand_count; k++)
            *words++ = own->strides[k] - (carries ? own[1].length * own[1].strides[k] : 0);
    }
    uint16_t starts[GA_MAX_SCALARS];
    uint64_t *rest = words + ga_scalar_words(&task->program, starts);
    *rest = 0;
    // Each scalar's spare word is overwritten by the next.
    for (int i = 0; i < task->scalar_count; i++)
        memcpy(words + starts[i], &task->scalars[i], sizeof(ga_scalar));
    for (int k = 0; task->nested && k < layout->operand_count; k++)
        rest[k] = ga_nested_stride(task, k);
}

static int launch(const loaded_kernel *kernel, const ga_task *task, const ga_plan *plan,
                  CUstream stream) {
    uint64_t words[MAX_PARAMETER_WORDS];
    void *parameter = words;
    pack_parameter(task, plan, words);
    return GA_CU(cuLaunchKernel, kernel->function, plan->grid[0], plan->grid[1], 1, GA_THREADS, 1,
                 1, 0, stream, &parameter, NULL);
}

static int launch_with_scratch(ga_gpu *gpu, const loaded_kernel *kernel, const ga_task *task,
                               ga_plan *plan, CUstream stream) {
    const size_t nbytes = plan->scratch_bytes;
    if (ga_gpu_allocate(gpu, nbytes, GA_MEMORY_DEVICE, &plan->header.partials) < 0) return -1;
    void *scratch = plan->header.partials;
    if (!scratch) return ga_device_out_of_room(&gpu->base, nbytes, &(bool){true});
    int status = GA_CU(cuMemsetD32Async, (CUdeviceptr)scratch, 0, nbytes / 4, stream);
    if (status == 0) status = launch(kernel, task, plan, stream);
    return ga_gpu_release(gpu, scratch, nbytes, GA_MEMORY_DEVICE) < 0 ? -1 : status;
}

int ga_gpu_run(ga_gpu *gpu, const ga_task *task) {
    ga_plan plan;
    ga_plan_task(task, &plan);
    ga_key key = {&plan.kernel, &task->program, sizeof plan.kernel,
                  ga_program_bytes(&task->program)};
    const loaded_kernel *kernel = ga_table_find(&gpu->kernels, &key);
    if (!kernel)
        return build_kernel(gpu, &key, ga_form_names[plan.kernel.form],
                            ga_kernel_source(&task->program, &plan.kernel));
    const int stream = ga_current_stream(gpu);
    if (stream < 0 || (stream != GA_DEFAULT_STREAM && ga_record_task_access(gpu, stream, task) < 0))
        return -1;
    if (plan.kernel.form == GA_FORM_REDUCE) {
        CUdeviceptr tickets = gpu->tickets;
        if (stream != GA_DEFAULT_STREAM && ga_stream_scratch(gpu, stream, &tickets) < 0) return -1;
        ga_split_reduction(task, &plan, kernel->resident_blocks);
        plan.header.tickets = (unsigned *)tickets;
        plan.header.partials = plan.header.tickets + GA_MAX_TICKETS;
    }
    if (plan.kernel.form == GA_FORM_SCAN_COLUMNS)
        ga_split_columns(task, &plan, kernel->resident_blocks);
    if (plan.grid[0] > INT32_MAX)
        return ga_fail_shapes(PyExc_ValueError, "shape %S has more elements than one launch covers",
                              task->space, task->space);
    CUstream handle = ga_stream_handle(gpu, stream);
    return plan.scratch_bytes ? launch_with_scratch(gpu, kernel, task, &plan, handle)
                              : launch(kernel, task, &plan, handle);
}
