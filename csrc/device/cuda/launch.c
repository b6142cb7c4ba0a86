// Launches a task: by its own kernel if that is loaded, or else through the interpreter.
#include "device/cuda/launch.h"

#include "base/counters.h"
#include "base/settings.h"
#include "device/cuda/compile/background.h"
#include "device/cuda/compile/kernels.h"
#include "device/cuda/compile/prebuilt.h"
#include "device/cuda/interpreter/image.h"
#include "device/cuda/plan/parameter.h"
#include "device/cuda/runtime/streams.h"

// Puts the task in order with other streams' work, and finds a reduction its scratch.
static int prepare(ga_gpu *gpu, int stream, const ga_task *task, const int64_t grid[2],
                   ga_launch_header *header) {
    if (grid[0] > INT32_MAX)
        return ga_fail_shapes(PyExc_ValueError, "shape %S has more elements than one launch covers",
                              task->space, task->space);
    if (stream != GA_DEFAULT_STREAM && ga_record_task_access(gpu, stream, task) < 0) return -1;
    if (task->skeleton != GA_SKELETON_REDUCE && task->skeleton != GA_SKELETON_STAGES) return 0;
    CUdeviceptr tickets = gpu->tickets;
    if (stream != GA_DEFAULT_STREAM && ga_stream_scratch(gpu, stream, &tickets) < 0) return -1;
    header->tickets = (unsigned *)tickets;
    header->partials = header->tickets + GA_MAX_TICKETS;
    return 0;
}

// Memory for one launch, which starts with zeros.
typedef struct {
    size_t nbytes, zeroed_bytes;
    char *data;
} scratch;

static int take_scratch(ga_gpu *gpu, CUstream stream, scratch *s) {
    if (s->nbytes == 0) return 0;
    if (ga_gpu_allocate(gpu, s->nbytes, GA_MEMORY_DEVICE, (void **)&s->data) < 0) return -1;
    if (!s->data) return ga_device_out_of_room(&gpu->base, s->nbytes, &(bool){true});
    return s->zeroed_bytes
               ? GA_CU(cuMemsetD32Async, (CUdeviceptr)s->data, 0, s->zeroed_bytes / 4, stream)
               : 0;
}

// Passes `status` on.
static int drop_scratch(ga_gpu *gpu, const scratch *s, int status) {
    return s->data && ga_gpu_release(gpu, s->data, s->nbytes, GA_MEMORY_DEVICE) < 0 ? -1 : status;
}

// See kernels/cuda/parts/launch_order.cuh.
static int launch(const ga_gpu *gpu, CUfunction function, const int64_t grid[2],
                  unsigned shared_bytes, CUstream stream, void *parameter) {
    ga_counters.submissions++;
    CUlaunchAttribute starts_early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                      .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {
        grid[0], grid[1],      1,      GA_THREADS,    1,
        1,       shared_bytes, stream, &starts_early, gpu->architecture >= 90};
    return GA_CU(cuLaunchKernelEx, &config, function, &parameter, NULL);
}

static int run_compiled(ga_gpu *gpu, int stream, CUfunction function, const ga_task *task,
                        ga_plan *plan) {
    if (prepare(gpu, stream, task, plan->grid, &plan->header) < 0) return -1;
    CUstream handle = ga_stream_handle(gpu, stream);
    scratch look_back = {plan->scratch_bytes, plan->scratch_bytes};
    if (take_scratch(gpu, handle, &look_back) < 0) return drop_scratch(gpu, &look_back, -1);
    if (look_back.data) plan->header.partials = look_back.data;
    uint64_t words[GA_MAX_PARAMETER_WORDS];
    ga_pack_parameter(task, plan, words);
    return drop_scratch(gpu, &look_back, launch(gpu, function, plan->grid, 0, handle, words));
}

static size_t aligned(size_t nbytes) { return (nbytes + 15) & ~(size_t)15; }

// The scratch has the look-back's entries, the spill areas' locks, a long image, and the areas.
static int run_image(ga_gpu *gpu, int stream, const ga_task *task, ga_image *image) {
    ga_interpreter_header *header = &image->header;
    if (prepare(gpu, stream, task, image->grid, &header->launch) < 0) return -1;
    CUstream handle = ga_stream_handle(gpu, stream);
    const bool is_inline = image->size <= GA_INLINE_IMAGE_BYTES;
    const size_t zeroed = aligned(image->look_back_bytes + header->spill_count * sizeof(unsigned));
    const size_t before_areas = zeroed + (is_inline ? 0 : image->size);
    scratch s = {before_areas + header->spill_count * header->spill_bytes, zeroed};
    int status = take_scratch(gpu, handle, &s);
    ga_interpreter_parameter parameter;
    parameter.image = NULL;
    parameter.words = image->size / 8;
    if (s.data) {
        if (image->look_back_bytes) header->launch.partials = s.data;
        header->spill_locks = (unsigned *)(s.data + image->look_back_bytes);
        header->spill = s.data + before_areas;
        if (!is_inline) parameter.image = (unsigned long long *)(s.data + zeroed);
    }
    memcpy(parameter.inline_image, image->bytes, is_inline ? image->size : sizeof *header);
    if (!is_inline && status == 0)
        status = GA_CU(cuMemcpyAsync, (CUdeviceptr)parameter.image, (CUdeviceptr)image->bytes,
                       image->size, handle);
    if (status == 0)
        status = launch(gpu, gpu->interpreter[image->kernel], image->grid, image->shared_bytes,
                        handle, &parameter);
    if (status == 0) ga_counters.interpreted++;
    return drop_scratch(gpu, &s, status);
}

// Roughly: an inline step takes a multiprocessor a twentieth of a nanosecond for each element.
static double estimated_seconds(const ga_gpu *gpu, const ga_image *image) {
    return 5e-6 + 50e-12 * (double)image->header.size * image->work / gpu->multiprocessors;
}

// `key` is NULL if the program is to stay interpreted.
static int interpret(ga_gpu *gpu, int stream, const ga_task *task, const ga_plan *plan,
                     const ga_key *key) {
    if (!gpu->interpreter[GA_INTERPRET_ANY])
        return ga_gpu_load_interpreter(gpu) < 0 ? -1 : GA_RETRY;
    ga_image image;
    ga_encode_task(task, plan, gpu->most_shared_bytes, &image);
    const int status = key ? ga_note_interpreted(gpu, key, estimated_seconds(gpu, &image),
                                                 ga_stream_handle(gpu, stream))
                           : 0;
    return status == 0 ? run_image(gpu, stream, task, &image) : status;
}

// The interpreter has no stages. Until their kernel is there, they run as launches of their own.
static int run_stages(ga_gpu *gpu, int stream, int mode, const ga_task *task) {
    ga_plan plan;
    if (mode == GA_KERNELS_INTERPRETED || !ga_plan_stages(task, gpu->multiprocessors, &plan))
        return GA_DECLINED;
    const ga_key key = ga_kernel_key(&plan.kernel, &task->program);
    CUfunction function = ga_find_kernel(gpu, &key);
    if (function) return run_compiled(gpu, stream, function, task, &plan);
    if (mode == GA_KERNELS_COMPILED) return ga_compile_and_load(gpu, &key);
    // Roughly a launch, and a pass at the speed of memory, for each total.
    const double seconds = (double)ga_max(task->total_count, 1) *
                           (5e-6 + 250e-12 * (double)ga_size(task->space) / gpu->multiprocessors);
    const int status = ga_note_interpreted(gpu, &key, seconds, ga_stream_handle(gpu, stream));
    return status == 0 ? GA_DECLINED : status;
}

int ga_gpu_run(ga_gpu *gpu, const ga_task *task) {
    if (task->sliding) return ga_gpu_window(gpu, task);
    const int mode =
        gpu->lacks_interpreter ? GA_KERNELS_COMPILED : ga_setting_get(GA_SETTING_KERNELS);
    const int stream = ga_current_stream(gpu);
    if (mode < 0 || stream < 0) return -1;
    if (task->skeleton == GA_SKELETON_STAGES) return run_stages(gpu, stream, mode, task);
    ga_plan plan;
    ga_plan_task(task, gpu->multiprocessors, &plan);
    if (mode == GA_KERNELS_INTERPRETED) return interpret(gpu, stream, task, &plan, NULL);
    const ga_key key = ga_kernel_key(&plan.kernel, &task->program);
    CUfunction function = ga_find_kernel(gpu, &key);
    if (function) return run_compiled(gpu, stream, function, task, &plan);
    return mode == GA_KERNELS_COMPILED ? ga_compile_and_load(gpu, &key)
                                       : interpret(gpu, stream, task, &plan, &key);
}

int ga_gpu_load_interpreter(ga_gpu *gpu) {
    static const char *const names[] = {"interpret_map", "interpret_lines", "interpret_any"};
    for (int i = 0; i < GA_INTERPRETER_KERNELS; i++) {
        ga_prebuilt_kernel *kernel;
        if (ga_find_prebuilt(gpu, "cuda/interpreter/interpreter", names[i], &kernel) < 0) {
            // The build left this GPU out. Any other failure will show again in a compiled kernel.
            if (!PyErr_ExceptionMatches(ga_DeviceError)) return -1;
            PyErr_Clear();
            gpu->lacks_interpreter = true;
            return 0;
        }
        if (ga_allow_shared_bytes(kernel, gpu->most_shared_bytes) < 0) return -1;
        gpu->interpreter[i] = kernel->function;
    }
    return 0;
}
