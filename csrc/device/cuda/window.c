// Launches a map that holds a window. Between stored arrays it has a prebuilt kernel. With steps
// before or after the window it needs one of its own, and is declined until that is compiled.
#include "device/cuda/launch.h"

#include "base/settings.h"
#include "device/cuda/compile/background.h"
#include "device/cuda/compile/kernels.h"
#include "device/cuda/compile/prebuilt.h"
#include "device/cuda/plan/parameter.h"
#include "device/cuda/plan/window.h"
#include "device/cuda/runtime/streams.h"

// The kernels' launch bounds leave room for so many full blocks.
static int plan_launch(const ga_gpu *gpu, const ga_window *window, int blocks,
                       ga_window_plan *plan) {
    const ga_window_limits limits = {gpu->multiprocessors, gpu->most_shared_bytes,
                                     blocks * GA_WINDOW_THREADS};
    return ga_plan_window(window, &limits, plan);
}

static int launch(ga_gpu *gpu, int stream, CUfunction function, const ga_task *task,
                  const ga_window_plan *plan, void *parameter) {
    if (stream != GA_DEFAULT_STREAM && ga_record_task_access(gpu, stream, task) < 0) return -1;
    if (plan->job.lead &&
        GA_CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              gpu->most_shared_bytes - GA_STAGE_RING_BYTES) < 0)
        return -1;
    return GA_CU(cuLaunchKernel, function, plan->blocks, 1, 1, plan->threads, 1, 1,
                 plan->shared_bytes, ga_stream_handle(gpu, stream), &parameter, NULL);
}

static int run_prebuilt(ga_gpu *gpu, int stream, const ga_task *task, ga_window *window) {
    ga_prebuilt_kernel *kernel;
    const char *reducer = ga_window_reducer_names[ga_window_reducer_for(&window->rules)];
    const int status = ga_find_typed_prebuilt(gpu, "window/stored", reducer, window->work, &kernel);
    if (status != 0) return status;
    ga_window_reads(window, ga_plain_window_input(task));
    ga_window_writes(window, ga_plain_window_output(task));
    ga_window_plan plan;
    if (plan_launch(gpu, window, window->rules.order == GA_ORDER_QUICK ? 4 : 3, &plan) < 0)
        return -1;
    return launch(gpu, stream, kernel->function, task, &plan, &plan.job);
}

// Roughly what a launch costs that the fused kernel would save.
static double unfused_seconds(const ga_gpu *gpu, const ga_task *task) {
    return 5e-6 + 500e-12 * (double)ga_size(task->space) / gpu->multiprocessors;
}

static int run_fused(ga_gpu *gpu, int stream, const ga_task *task, ga_window *window) {
    const int mode = ga_setting_get(GA_SETTING_KERNELS);
    if (mode < 0) return -1;
    ga_fused_window header;
    if (mode == GA_KERNELS_INTERPRETED || !ga_pack_window_indices(task, window, &header))
        return GA_DECLINED;
    const ga_kernel_class class = ga_window_kernel_class(task, window);
    const ga_key key = ga_kernel_key(&class, &task->program);
    CUfunction function = ga_find_kernel(gpu, &key);
    if (!function && mode == GA_KERNELS_COMPILED) return ga_compile_and_load(gpu, &key);
    if (!function) {
        const int status = ga_note_interpreted(gpu, &key, unfused_seconds(gpu, task),
                                               ga_stream_handle(gpu, stream));
        return status == 0 ? GA_DECLINED : status;
    }
    ga_window_plan plan;
    if (plan_launch(gpu, window, 3, &plan) < 0) return -1;
    header.job = plan.job;
    uint64_t words[GA_MAX_PARAMETER_WORDS];
    ga_pack_window_parameter(task, window, &header, words);
    return launch(gpu, stream, function, task, &plan, words);
}

int ga_gpu_window(ga_gpu *gpu, const ga_task *task) {
    const int stream = ga_current_stream(gpu);
    if (stream < 0) return -1;
    ga_window window;
    if (!ga_bind_window(task, &window)) return GA_DECLINED;
    return ga_plain_window_input(task) && ga_plain_window_output(task)
               ? run_prebuilt(gpu, stream, task, &window)
               : run_fused(gpu, stream, task, &window);
}
