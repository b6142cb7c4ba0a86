#include "base/overlap.h"

ga_extent ga_extent_of(const ga_view *view) {
    ga_extent extent = {0, ga_itemsize(view->dtype)};
    for (int axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 0) return (ga_extent){0, 0};
        int64_t reach = (view->shape[axis] - 1) * view->strides[axis];
        if (reach < 0) extent.low += reach;
        else extent.high += reach;
    }
    return extent;
}

// The span of a view's bytes, leaving out the axes that step by whole periods.
static int64_t width_within(const ga_view *view, int64_t period) {
    int64_t width = ga_itemsize(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->strides[axis] % period != 0)
            width += (view->shape[axis] - 1) * llabs(view->strides[axis]);
    return width;
}

// `gap` runs from the lowest byte of a to the lowest byte of b.
static bool apart_within_period(const ga_view *a, const ga_view *b, int64_t gap) {
    for (int axis = 0; axis < a->ndim; axis++) {
        int64_t period = llabs(a->strides[axis]);
        if (period == 0 || a->shape[axis] == 1) continue;
        int64_t phase = (gap % period + period) % period;
        if (phase >= width_within(a, period) && phase + width_within(b, period) <= period)
            return true;
    }
    return false;
}

bool ga_may_overlap(const ga_view *a, const ga_view *b) {
    if (a->data == b->data) return ga_size(a) > 0 && ga_size(b) > 0;
    ga_extent in_a = ga_extent_of(a), in_b = ga_extent_of(b);
    int64_t gap = ((int64_t)b->data + in_b.low) - ((int64_t)a->data + in_a.low);
    int64_t span_a = in_a.high - in_a.low, span_b = in_b.high - in_b.low;
    if (span_a == 0 || span_b == 0 || gap >= span_a || -gap >= span_b) return false;
    return gap == 0 || !(apart_within_period(a, b, gap) || apart_within_period(b, a, -gap));
}

bool ga_may_overlap_itself(const ga_view *view) {
    if (view->ndim < 2)
        return view->ndim == 1 && view->shape[0] > 1 &&
               llabs(view->strides[0]) < ga_itemsize(view->dtype);
    int axes[GA_MAX_DIMS];
    ga_sort_axes(view, axes);
    int64_t span = ga_itemsize(view->dtype);
    for (int i = view->ndim - 1; i >= 0; i--) {
        int64_t length = view->shape[axes[i]], stride = llabs(view->strides[axes[i]]);
        if (length > 1 && stride < span) return ga_size(view) != 0;
        span += (length - 1) * stride;
    }
    return false;
}

bool ga_same_addresses(const ga_view *source, const ga_view *target) {
    if (source->data != target->data || ga_itemsize(source->dtype) != ga_itemsize(target->dtype))
        return false;
    for (int axis = 0; axis < target->ndim; axis++)
        if (target->shape[axis] != 1 &&
            ga_broadcast_stride(source, target->ndim, axis) != target->strides[axis])
            return false;
    return true;
}
