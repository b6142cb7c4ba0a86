#include "lazy/evaluate.h"

#include "lazy/drafts.h"
#include "lazy/pending_reduction.h"
#include "lazy/relocation.h"
#include "lazy/repeats.h"
#include "lazy/row_values.h"
#include "lazy/run.h"
#include "lazy/stages.h"

// Other arrays that the caller wants too, and that may share a launch.
typedef struct {
    ga_array *const *arrays;
    int count;
} siblings;

static int evaluate(ga_node *node, ga_device *device, const siblings *others);

int ga_lower_array(ga_launch *launch, ga_array *array) {
    if (ga_is_pending(array)) return ga_lower(&launch->lowering, array->node);
    launch->must_wait |= array->buffer->exports > 0;
    return ga_emit_input(&launch->lowering, GA_OP_LOAD, &array->view);
}

void ga_lower_whole(ga_launch *launch, ga_node *node) {
    ga_node *stack = ga_find_held(node, GA_OP_STACK);
    if (stack && ga_same_shape(&stack->view, &node->view) &&
        ga_is_elementwise_but_for_stacks(node)) {
        ga_lower_by_parts(&launch->lowering, node, stack);
    } else {
        ga_start_map(launch, &node->view);
        ga_add_result(&launch->lowering, ga_lower(&launch->lowering, node));
    }
}

bool ga_store_too(ga_launch *launch, ga_node *node) {
    for (int i = 0; i < launch->stored_count; i++)
        if (launch->stored[i] == node) return true;
    if (node->op == GA_OP_REDUCE || !ga_try_result(&launch->lowering, node)) return false;
    launch->stored[launch->stored_count++] = node;
    return true;
}

static int evaluate_and_retry(ga_node *node, ga_device *device, const siblings *others) {
    return evaluate(node, device, others) < 0 ? -1 : GA_RETRY;
}

// A map stores a repeated op as one more result. Anywhere else that takes a launch of its own,
// which a cheap op repays only before a reduction, since those are repeated most.
static int store_repeats(ga_launch *launch) {
    const ga_lowering *lowering = &launch->lowering;
    const ga_skeleton skeleton = lowering->task.skeleton;
    for (int i = lowering->node_count - 1; i >= 0; i--) {
        ga_node *node = lowering->nodes[i];
        if (!ga_needs_storing(lowering, node)) continue;
        if (skeleton == GA_SKELETON_MAP && (!lowering->within[i] || lowering->rows.space))
            ga_store_too(launch, node);
        else if (skeleton == GA_SKELETON_REDUCE || !ga_node_is_cheap(node))
            return evaluate_and_retry(node, launch->device,
                                      skeleton == GA_SKELETON_MAP ? NULL : &(siblings){0});
    }
    ga_node *keeper = skeleton == GA_SKELETON_MAP ? NULL : ga_keeper_of_repeats(lowering);
    return keeper ? evaluate_and_retry(keeper, launch->device, &(siblings){0}) : 0;
}

static int store_what_is_not_inlined(ga_launch *launch) {
    const ga_lowering *lowering = &launch->lowering;
    if (lowering->unfit) return evaluate_and_retry(lowering->unfit, launch->device, NULL);
    if (lowering->overflowed)
        return evaluate_and_retry(lowering->largest_operand, launch->device, NULL);
    const ga_skeleton skeleton = lowering->task.skeleton;
    const bool runs_nested = skeleton == GA_SKELETON_MAP || skeleton == GA_SKELETON_REDUCE;
    ga_node *nested = runs_nested ? NULL : ga_nested_node(lowering);
    if (nested) return evaluate_and_retry(nested, launch->device, &(siblings){0});
    return launch->stores_repeats ? store_repeats(launch) : 0;
}

// No device declines a window between two stored arrays.
static int store_window_alone(ga_node *window, ga_device *device) {
    ga_node_retain(window);
    int status = evaluate(window->uses[0].operand, device, NULL);
    if (status == 0) status = evaluate_and_retry(window, device, NULL);
    ga_node_release(window);
    return status;
}

static int meet_postponed(ga_launch *launch) {
    ga_node *first;
    const int status = ga_meet_postponed(launch, &first);
    return first ? evaluate_and_retry(first, launch->device, &(siblings){0}) : status;
}

static int meet_row_value(ga_launch *launch, ga_task_builder build, void *context) {
    ga_node *first;
    const int status = ga_meet_row_value(launch, build, context, &first);
    return first ? evaluate_and_retry(first, launch->device, &(siblings){0}) : status;
}

int ga_run_launch(ga_launch *launch, ga_task_builder build, void *context) {
    int status;
    do {
        status = ga_build_afresh(launch, build, context);
        if (status == 0 && launch->lowering.row_value)
            status = meet_row_value(launch, build, context);
        if (status == 0) status = store_what_is_not_inlined(launch);
        if (status == 0 && launch->lowering.postponed_count) status = meet_postponed(launch);
        if (status == 0) status = ga_run_built(launch);
        if (status == GA_DECLINED)
            status = launch->lowering.rows.space
                         ? ga_give_up_rows(launch)
                         : store_window_alone(launch->lowering.window, launch->device);
    } while (status == GA_RETRY);
    return status;
}

int ga_finish_launch(ga_launch *launch, int status) {
    if (status < 0) return -1;
    return launch->must_wait ? launch->device->methods->wait(launch->device) : 0;
}

// Also stores the held ops that are connected to the stored ones, through operands or users.
static void store_linked(ga_launch *launch) {
    ga_node *queue[GA_LINKED_SEARCH];
    int count = 0;
    const uint64_t mark = ga_new_mark();
#define VISIT(next)                                                                                \
    if (count < GA_LINKED_SEARCH && ga_node_is_op(next) && !ga_node_awaits(next) &&                \
        (next)->mark != mark) {                                                                    \
        (next)->mark = mark;                                                                       \
        queue[count++] = (next);                                                                   \
    }
    for (int i = 0; i < launch->stored_count; i++) VISIT(launch->stored[i])
    for (int at = 0; at < count && launch->stored_count < GA_STORED_TOGETHER; at++) {
        ga_node *node = queue[at];
        if (ga_node_is_held(node) && !(node->holder->flags & GA_NOT_A_SIBLING) &&
            ga_node_is_worth_storing(node))
            ga_store_too(launch, node);
        for (int k = 0; k < ga_node_arity(node); k++) VISIT(node->uses[k].operand)
        for (ga_link *link = node->users; link && count < GA_LINKED_SEARCH; link = link->next)
            VISIT(ga_user_at(link))
    }
#undef VISIT
}

typedef struct {
    ga_node *node;
    const siblings *others;
} evaluation;

static int build_evaluation(ga_launch *launch, void *context) {
    const evaluation *wanted = context;
    ga_node *node = wanted->node;
    // Reclaiming memory may have evaluated the node, or ended the need for it.
    if (!ga_node_is_op(node) || node->references == 1) return GA_SKIP_LAUNCH;
    ga_lower_whole(launch, node);
    launch->stored[launch->stored_count++] = node;
    const siblings *others = wanted->others;
    if (!others || launch->lowering.overflowed || launch->lowering.stack) return 0;
    for (int i = 0; i < others->count && launch->stored_count < GA_STORED_TOGETHER; i++) {
        ga_array *other = others->arrays[i];
        if (ga_is_pending(other) && other->device == launch->device)
            ga_store_too(launch, ga_pending_op(other));
    }
    store_linked(launch);
    return 0;
}

static int build_alone(ga_launch *launch, void *context) {
    ga_node *node = context;
    if (node->op != GA_OP_REDUCE) return GA_SKIP_LAUNCH;
    ga_lower_reduction(&launch->lowering, node);
    ga_add_target(launch, &node->pending->kept.view);
    return 0;
}

static int run_reduction_alone(ga_node *node, ga_device *device) {
    ga_launch launch;
    ga_start_launch(&launch, device);
    ga_node_retain(node);
    const int status = ga_run_launch(&launch, build_alone, node);
    if (status == 0) ga_finish_reduction(node);
    ga_node_release(node);
    return ga_finish_launch(&launch, status);
}

// A map that only reads the total, and has no results.
static int build_reading(ga_launch *launch, void *context) {
    ga_node *node = context;
    if (node->op != GA_OP_REDUCE || !ga_may_have_siblings(node)) return GA_SKIP_LAUNCH;
    ga_lowering_start(&launch->lowering, GA_SKELETON_MAP, &node->view);
    ga_lower(&launch->lowering, node);
    return 0;
}

static int run_reduction(ga_node *node, ga_device *device) {
    ga_launch launch;
    ga_start_launch(&launch, device);
    ga_node_retain(node);
    int status = ga_finish_launch(&launch, ga_run_launch(&launch, build_reading, node));
    if (status == 0) status = run_reduction_alone(node, device);
    ga_node_release(node);
    return status;
}

static int run_row_value(ga_node *node, ga_device *device) {
    int status = 0;
    ga_node_retain(node);
    // Another thread may finish it meanwhile.
    while (status == 0 && node->op == GA_OP_ROW_VALUE) {
        ga_node *value = node->uses[0].operand;
        status = ga_node_is_op(value) ? ga_evaluate_node(value, device) : ga_finish_row_value(node);
    }
    ga_node_release(node);
    return status;
}

// With `others` NULL, nothing but the node is stored.
static int evaluate(ga_node *node, ga_device *device, const siblings *others) {
    if (node->op == GA_OP_REDUCE) return run_reduction(node, device);
    if (ga_take_over_orphan(node)) return 0;
    if (node->op == GA_OP_ROW_VALUE) return run_row_value(node, device);
    ga_launch launch;
    ga_start_launch(&launch, device);
    launch.stores_repeats = others;
    ga_node_retain(node);
    const int status = ga_run_launch(&launch, build_evaluation, &(evaluation){node, others});
    ga_node_release(node);
    return ga_finish_launch(&launch, status);
}

int ga_evaluate_node(ga_node *node, ga_device *device) {
    return evaluate(node, device, &(siblings){0});
}

int ga_evaluate_together(ga_array *const *arrays, int count) {
    for (int i = 0; i < count; i++) {
        siblings rest = {arrays + i + 1, (int)ga_min(count - i - 1, GA_LINKED_SEARCH)};
        while (ga_is_pending(arrays[i]))
            if (evaluate(ga_pending_op(arrays[i]), arrays[i]->device, &rest) < 0) return -1;
    }
    return 0;
}

int ga_evaluate_held(ga_array *array, ga_op op) {
    for (ga_node *node; ga_is_pending(array) && (node = ga_find_held(ga_pending_op(array), op));)
        if (ga_evaluate_node(node, array->device) < 0) return -1;
    return 0;
}

int ga_evaluate_everything(void) {
    ga_settle_drafts();
    while (ga_held_ops) {
        ga_node *node = GA_OWNER(ga_held_ops, ga_node, link);
        if (ga_evaluate_node(node, node->holder->device) < 0 || PyErr_CheckSignals() < 0) return -1;
    }
    return 0;
}
