#include "base/restride.h"

// A run of the base's axes along which the operand too steps evenly, so that it acts as one axis.
typedef struct {
    int64_t length, base_stride, operand_stride;
    int64_t first, lowest, highest; // of the view's indices along it
} run;

// From the slowest run to the fastest. Returns their number.
static int find_runs(run *runs, const ga_view *operand, const ga_view *base) {
    int axes[GA_MAX_DIMS], count = 0;
    ga_sort_axes(base, axes);
    for (int i = 0; i < base->ndim; i++) {
        const int axis = axes[i];
        int64_t length = base->shape[axis];
        if (length == 1) continue;
        const int64_t stride = ga_broadcast_stride(operand, base->ndim, axis);
        if (count > 0 && (uint64_t)runs[count - 1].operand_stride == (uint64_t)stride * length)
            length *= runs[--count].length;
        runs[count++] = (run){length, base->strides[axis], stride};
    }
    return count;
}

// Takes the run's index off the front of a byte offset into the base.
static int64_t take_index(const run *along, int64_t *offset) {
    const int64_t index = *offset / along->base_stride;
    *offset -= index * along->base_stride;
    return index;
}

// The view's first step along an axis tells how each run's index changes. All later steps change it
// alike, unless an index would leave its run and so carry into the next.
ga_view *ga_restride(ga_stack_view *storage, const ga_view *operand, const ga_view *base,
                     const ga_view *view) {
    run runs[GA_MAX_DIMS];
    const int count = find_runs(runs, operand, base);
    // Unsigned, since a counter's steps may wrap round.
    uint64_t data = (uint64_t)operand->data;
    int64_t offset = (int64_t)view->data;
    for (run *along = runs; along < runs + count; along++) {
        along->first = along->lowest = along->highest = take_index(along, &offset);
        data += (uint64_t)along->first * along->operand_stride;
    }
    ga_view *result = ga_view_init(storage, (char *)data, operand->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        uint64_t stride = 0;
        offset = (int64_t)view->data + view->strides[axis];
        for (run *along = runs; along < runs + count && view->shape[axis] > 1; along++) {
            const int64_t step = take_index(along, &offset) - along->first;
            *(step < 0 ? &along->lowest : &along->highest) += step * (view->shape[axis] - 1);
            if (along->lowest < 0 || along->highest >= along->length) return NULL;
            stride += (uint64_t)step * along->operand_stride;
        }
        ga_append_axis(result, stride ? view->shape[axis] : 1, (int64_t)stride);
    }
    return result;
}
