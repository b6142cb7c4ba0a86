#include "lazy/scatter.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "lazy/evaluate.h"
#include "lazy/feed.h"
#include "lazy/store.h"

static int launch_into(ga_feed *feed, const ga_array *target) {
    feed->must_wait |= target->buffer->exports > 0;
    if (ga_device_record_access(target->device, &target->view, true) < 0) return -1;
    return ga_feed_launch(feed, &(ga_view){target->view.data, target->view.dtype});
}

// The barrier knows the target's buffer alone, and borrowed memory may have several.
static bool reads_an_alias(const ga_lowering *lowering, const ga_array *target) {
    for (int i = 0; i < lowering->node_count; i++) {
        const ga_node *node = lowering->nodes[i];
        if (ga_buffers_may_alias(node->buffer, target->buffer) &&
            ga_may_overlap(&node->view, &target->view))
            return true;
    }
    return false;
}

static int evaluate_and_retry(ga_feed *feed) {
    for (int i = 0; i < feed->count; i++)
        if (ga_evaluate(&feed->values[i]) < 0) return -1;
    return GA_RETRY;
}

// The barrier also evaluates those of the fed values that read the target.
static int try_scatter(ga_feed *feed, ga_array *target, ga_op combine) {
    if (ga_write_barrier(target) < 0) return -1;
    ga_feed_start_task(feed, GA_SKELETON_SCATTER, combine);
    ga_feed_lower(feed);
    int status =
        reads_an_alias(&feed->lowering, target) ? evaluate_and_retry(feed) : ga_feed_settle(feed);
    return status != 0 ? status : launch_into(feed, target);
}

int ga_scatter(ga_array *target, ga_array *offsets, ga_array *values, ga_array *mask,
               ga_op combine) {
    const ga_view *views[] = {&offsets->view, &values->view, mask ? &mask->view : NULL};
    ga_stack_view storage;
    const ga_view *space = ga_common_spec(&storage, views, mask ? 3 : 2, GA_BOOL, 'C');
    if (!space) return -1;
    if (ga_size(space) == 0) return 0;
    const ga_value counts =
        mask ? ga_array_value(mask) : ga_scalar_value((ga_scalar){.integer = 1}, GA_BOOL);
    ga_feed feed;
    ga_feed_start(&feed, target->device, space);
    int status = ga_feed_add(&feed, ga_array_value(values), target->view.dtype);
    if (status == 0) status = ga_feed_add(&feed, ga_array_value(offsets), GA_I64);
    if (status == 0) status = ga_feed_add(&feed, counts, GA_BOOL);
    if (status == 0) {
        do status = try_scatter(&feed, target, combine);
        while (status == GA_RETRY);
    }
    return ga_feed_finish(&feed, status);
}

int ga_fold(ga_array *target, ga_array *offsets, ga_array *values, ga_array *old,
            int64_t launches) {
    ga_stack_view storage;
    ga_feed feed;
    ga_feed_start(&feed, target->device, ga_spec_like(&storage, &offsets->view, GA_BOOL, 'C'));
    int status = ga_feed_add(&feed, ga_array_value(values), target->view.dtype) < 0 ? -1 : GA_RETRY;
    while (status == GA_RETRY) {
        if (ga_write_barrier(target) < 0) return ga_feed_finish(&feed, -1);
        ga_feed_start_task(&feed, GA_SKELETON_FOLD, GA_OP_CAST);
        ga_emit_input(&feed.lowering, GA_OP_LOAD, &old->view);
        ga_emit_input(&feed.lowering, GA_OP_LOAD, &offsets->view);
        ga_feed_lower(&feed);
        if (feed.lowering.overflowed || ga_nested_node(&feed.lowering) ||
            ga_counters.launches != launches)
            return ga_feed_finish(&feed, 0);
        status = launch_into(&feed, target);
    }
    return ga_feed_finish(&feed, status) < 0 ? -1 : 1;
}
