#include "device/cuda/plan/planning.h"

#include "device/cuda/cuda.h"

const char *const ga_kernel_names[GA_KERNEL_KINDS] = {"map",          "tile",     "reduce",  "scan",
                                                      "scan_columns", "select",   "scatter", "fold",
                                                      "window",       "siblings", "rows"};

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
    case GA_SKELETON_STAGES: // ga_plan_stages plans one of their reductions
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
    if (!ga_order_shows(task, &plan->layout)) {
        plan_as_laid_out(task, multiprocessors, plan);
        return;
    }
    ga_layout fine;
    ga_plan_order(task, multiprocessors, plan, &fine);
    ga_fit_to_operands(task, &fine, plan);
}

PyObject *ga_describe_plan(const ga_task *task) {
    if (task->sliding) Py_RETURN_NONE;
    ga_plan plan;
    if (task->skeleton != GA_SKELETON_STAGES) ga_plan_task(task, 132, &plan);
    else if (!ga_plan_stages(task, 132, &plan)) Py_RETURN_NONE;
    const ga_kernel_class *kernel = &plan.kernel;
    const ga_block_shape *block = &plan.header.block;
    // Making tuples could start a finaliser, which could free the task's operands.
    const int collecting = PyGC_Disable();
    PyObject *description = Py_BuildValue(
        "{sss(LL)s(iiii)sisisisisisisLsL}", "kind", ga_kernel_names[kernel->kind], "grid",
        (long long)plan.grid[0], (long long)plan.grid[1], "block", 1 << block->near_lanes_log2,
        block->near_columns, block->far_lanes, block->far_columns, "width", kernel->width, "step",
        kernel->step, "unroll", kernel->unroll, "part", kernel->part, "walk_axis",
        kernel->walk_axis, "index_bits", kernel->wide_index ? 64 : 32, "walk_gap",
        plan.header.walk_gap, "segment", plan.header.cross_length);
    if (collecting) PyGC_Enable();
    return description;
}
