#include "lazy/scan.h"

#include "lazy/feed.h"
#include "lazy/reduce.h"
#include "lazy/value_cache.h"

static int try_scan(ga_feed *feed, const ga_view *output, ga_op op, int axis) {
    ga_task *task = ga_feed_start_task(feed, GA_SKELETON_SCAN, op);
    if (axis != GA_ALL_IN_C_ORDER) task->reduced_axes = ga_axis_bit(axis);
    ga_feed_lower(feed);
    int status = ga_feed_settle(feed);
    return status != 0 ? status : ga_feed_launch(feed, output);
}

int ga_scan(ga_array *result, ga_array *source, ga_op op, int axis, ga_array *restarts) {
    ga_stack_view storage;
    const ga_view *spec = ga_spec_like(&storage, &source->view, source->view.dtype,
                                       axis == GA_ALL_IN_C_ORDER ? 'C' : 'K');
    if (ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE) < 0) return -1;
    if (ga_size(spec) == 0) return 0;
    ga_feed feed;
    ga_feed_start(&feed, source->device, spec);
    // As in a sum, float16 runs in float32.
    const bool widens = spec->dtype == GA_F16 && ga_ops[op].neutral != GA_NEUTRAL_ORDERED;
    int status = ga_feed_add(&feed, ga_array_value(source), widens ? GA_F32 : spec->dtype);
    if (status == 0 && restarts) status = ga_feed_add(&feed, ga_array_value(restarts), GA_BOOL);
    if (status == 0) {
        do status = try_scan(&feed, &result->view, op, axis);
        while (status == GA_RETRY);
    }
    return ga_feed_finish(&feed, status);
}

static int try_select(ga_feed *feed, const ga_view *output) {
    ga_feed_start_task(feed, GA_SKELETON_SELECT, GA_OP_CAST)->capacity = output->shape[0];
    ga_feed_lower(feed);
    int status = ga_feed_settle(feed);
    return status != 0 ? status : ga_feed_launch(feed, &(ga_view){output->data, output->dtype});
}

int64_t ga_count_true(ga_array *mask) {
    if (ga_has_cached_value(mask)) return mask->cache.true_count;
    const uint64_t version = ga_version(mask);
    ga_scalar count;
    if (ga_reduce_to_host(&count, mask, GA_OP_add, GA_I64) < 0) return -1;
    ga_cache_value(mask, version, count.integer);
    return count.integer;
}

int ga_select(ga_array *result, ga_array *mask, ga_array *values, int64_t count) {
    ga_stack_view storage;
    ga_view *vector = ga_view_init(&storage, NULL, values->view.dtype);
    ga_append_axis(vector, count, ga_itemsize(vector->dtype));
    if (ga_array_new(result, mask->device, vector, GA_MEMORY_DEVICE) < 0) return -1;
    if (count == 0 || ga_size(&mask->view) == 0) return 0;
    ga_feed feed;
    ga_feed_start(&feed, mask->device, ga_spec_like(&storage, &mask->view, GA_BOOL, 'C'));
    int status = ga_feed_add(&feed, ga_array_value(values), values->view.dtype);
    if (status == 0) status = ga_feed_add(&feed, ga_array_value(mask), GA_BOOL);
    if (status == 0) {
        do status = try_select(&feed, &result->view);
        while (status == GA_RETRY);
    }
    return ga_feed_finish(&feed, status);
}
