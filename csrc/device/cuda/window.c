// Launches the window skeleton.
#include "device/cuda/plan/window.h"

#include "device/cuda/compile/prebuilt.h"
#include "device/cuda/runtime/streams.h"

static const char *reducer_name(const ga_window_rules *rules) {
    if (rules->reducer != GA_WINDOW_SUM) return "extreme";
    return rules->order == GA_ORDER_QUICK ? "sum" : "ordered_sum";
}

static int record_accesses(ga_gpu *gpu, int stream, const ga_window *window) {
    if (window->weights && !window->weights_on_host &&
        ga_record_view_access(gpu, stream, window->weights, false) < 0)
        return -1;
    if (ga_record_view_access(gpu, stream, window->input, false) < 0) return -1;
    return ga_record_view_access(gpu, stream, window->output, true);
}

static int launch(ga_gpu *gpu, const ga_window *window) {
    ga_prebuilt_kernel *kernel;
    const int status = ga_find_typed_prebuilt(gpu, "window/stored", reducer_name(&window->rules),
                                              window->work, &kernel);
    if (status != 0) return status;
    ga_window_plan plan;
    const int stream = ga_current_stream(gpu);
    if (stream < 0 || ga_plan_window(window, gpu->multiprocessors, &plan) < 0 ||
        record_accesses(gpu, stream, window) < 0)
        return -1;
    void *parameter = &plan.job;
    return GA_CU(cuLaunchKernel, kernel->function, plan.blocks, 1, 1, plan.threads, 1, 1,
                 plan.shared_bytes, ga_stream_handle(gpu, stream), &parameter, NULL);
}

int ga_gpu_window(ga_device *device, const ga_window *window) {
    ga_gpu *gpu = (ga_gpu *)device;
    const int entered = ga_gpu_enter(gpu);
    return entered < 0 ? -1 : ga_gpu_leave(entered, launch(gpu, window));
}
