// How many elements each thread of a scan or a selection takes.
#include "device/cuda/plan/planning.h"

// What a thread holds while its block waits for the blocks before it. The more, the longer that
// wait may be without leaving memory idle.
enum { HELD_BYTES = 128 };

int ga_items_that_fit(const ga_task *task, const ga_plan *plan, int bytes, int most) {
    if (plan->layout.kept_size * plan->layout.reduced_size < GA_SMALL_SIZE) return 1;
    const bool holds_products = plan->kernel.scaled && plan->kernel.kind == GA_KERNEL_SCAN_COLUMNS;
    bytes = (int)ga_max(bytes, holds_products ? ga_state_size(task, plan) : ga_value_size(task));
    if (ga_ops[task->combine].flags & GA_COSTLY) most = (int)ga_min(most, 4);
    int items = 1;
    while (items * 2 <= most && items * 2 * bytes <= HELD_BYTES) items *= 2;
    return items;
}

int ga_items_per_thread(const ga_task *task, const ga_plan *plan, int most) {
    int bytes = 0;
    for (int k = 0; k < task->input_count; k++)
        if (!ga_is_counted(task, k)) bytes += ga_operand_size(task, k);
    return ga_items_that_fit(task, plan, bytes, (int)ga_min(most, ga_copies_allowed(task)));
}
