#include "device/cuda/plan/planning.h"

const char *const ga_kernel_names[GA_KERNEL_KINDS] = {
    "map",     "tile", "reduce", "scan",     "scan_columns", "select",
    "scatter", "fold", "window", "siblings", "rows",         "short_rows"};

// The plan has its layout already.
static void plan_as_laid_out(const ga_task *task, int multiprocessors, ga_plan *plan) {
    ga_kernel_class *kernel = &plan->kernel;
    memset(kernel, 0, sizeof *kernel);
    kernel->wide_index = ga_needs_wide_index(&plan->layout);
    kernel->ndim = plan->layout.ndim;
    kernel->kept_ndim = plan->layout.kept_ndim;
    kernel->input_count = task->input_count;
    kernel->output_count = task->output_count;
    kernel->unroll = kernel->rows = 1;
    kernel->walk_axis = -1;
    kernel->rounds_to_half = ga_rounds_to_half(task);
    plan->header = (ga_launch_header){0};
    plan->grid[0] = plan->grid[1] = 1;
    plan->scratch_bytes = 0;
    plan->multiprocessors = multiprocessors;
    switch (task->skeleton) {
    case GA_SKELETON_MAP: ga_plan_map(task, plan); break;
    // For other stages, ga_plan_stages plans one of their reductions.
    case GA_SKELETON_STAGES: ga_plan_short_rows(task, plan); break;
    case GA_SKELETON_REDUCE: ga_plan_reduce(task, plan); break;
    case GA_SKELETON_SCAN: ga_plan_scan(task, plan); break;
    case GA_SKELETON_SELECT: ga_plan_select(task, plan); break;
    case GA_SKELETON_SCATTER: ga_plan_scatter(task, plan); break;
    case GA_SKELETON_FOLD: ga_plan_fold(task, plan); break;
    }
    if (!kernel->part) kernel->part = kernel->unroll;
}

void ga_plan_order(const ga_task *task, int multiprocessors, ga_plan *plan, ga_layout *fine) {
    ga_task stored;
    ga_view value;
    ga_as_if_stored(task, &stored, &value, fine);
    ga_lay_out(&stored, &plan->layout);
    plan_as_laid_out(&stored, multiprocessors, plan);
}

void ga_plan_task(const ga_task *task, int multiprocessors, ga_plan *plan) {
    ga_lay_out(task, &plan->layout);
    if (ga_order_shows(task, &plan->layout)) {
        ga_layout fine;
        ga_plan_order(task, multiprocessors, plan, &fine);
        ga_fit_to_operands(task, &fine, plan);
    } else {
        plan_as_laid_out(task, multiprocessors, plan);
    }
    if (plan->kernel.kind == GA_KERNEL_REDUCE) ga_choose_loads(task, plan);
}
