// A task's plan as a dict, for tests.
#include "device/cuda/plan/planning.h"

#include "device/cuda/cuda.h"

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
