#include "lazy/feed.h"

#include "lazy/budget.h"
#include "lazy/evaluate.h"

void ga_feed_start(ga_feed *feed, ga_device *device, const ga_view *space) {
    feed->device = device;
    ga_view_copy(&feed->space, space);
    feed->count = 0;
    feed->must_wait = false;
}

int ga_feed_add(ga_feed *feed, ga_value value, ga_dtype dtype) {
    ga_array *fed = &feed->values[feed->count++];
    *fed = (ga_array){.flags = GA_TRANSIENT};
    ga_stack_view storage;
    return ga_record_cast(fed, feed->device, ga_spec_like(&storage, &feed->space.view, dtype, 'K'),
                          value);
}

ga_task *ga_feed_start_task(ga_feed *feed, ga_skeleton skeleton, ga_op combine) {
    ga_lowering_start(&feed->lowering, skeleton, &feed->space.view);
    ga_task *task = &feed->lowering.task;
    task->combine = combine;
    task->reducer =
        ga_ops[combine].neutral == GA_NEUTRAL_ORDERED ? GA_REDUCE_ORDERED : GA_REDUCE_OP;
    task->reduced_axes = ga_all_axes(task->space->ndim);
    return task;
}

void ga_feed_lower(ga_feed *feed) {
    ga_lowering *lowering = &feed->lowering;
    for (int i = 0; i < feed->count; i++) {
        ga_array *value = &feed->values[i];
        ga_add_result(lowering, ga_is_pending(value)
                                    ? ga_lower(lowering, value->node)
                                    : ga_emit_input(lowering, GA_OP_LOAD, &value->view));
    }
}

int ga_feed_settle(ga_feed *feed) {
    ga_lowering *lowering = &feed->lowering;
    // Only maps and reductions hold a nested reduction.
    ga_node *nested = ga_nested_node(lowering);
    if (nested) return ga_evaluate_node(nested, feed->device) < 0 ? -1 : GA_RETRY;
    // Storing takes a launch of its own here, which a cheap value does not repay.
    for (int i = lowering->node_count - 1; i >= 0 && !lowering->overflowed; i--) {
        ga_node *node = lowering->nodes[i];
        if (!ga_node_is_cheap(node) && ga_needs_storing(lowering, node))
            return ga_evaluate_node(node, feed->device) < 0 ? -1 : GA_RETRY;
    }
    int whole = ga_runs_whole(lowering);
    if (whole != 0) return whole < 0 ? -1 : 0;
    for (int i = 0; i < feed->count; i++)
        if (ga_is_pending(&feed->values[i]) &&
            ga_evaluate_operands_in_steps(feed->values[i].node, feed->device) < 0)
            return -1;
    return GA_RETRY;
}

int ga_feed_launch(ga_feed *feed, const ga_view *output) {
    ga_task *task = &feed->lowering.task;
    task->operands[task->input_count] = output;
    task->output_count = 1;
    return ga_run_lowered(&feed->lowering, feed->device, &feed->must_wait);
}

int ga_feed_finish(ga_feed *feed, int status) {
    for (int i = 0; i < feed->count; i++) ga_array_clear(&feed->values[i]);
    return status == 0 && feed->must_wait ? feed->device->methods->wait(feed->device) : status;
}
