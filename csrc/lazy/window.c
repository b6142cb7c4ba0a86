#include "lazy/window.h"

#include "lazy/evaluate.h"

// Neighbouring tiles of outputs share inputs, which each of them computes. This estimates that for
// tiles of 4,096 outputs, with sides of one length along the axes that have several taps.
static bool repeats_inputs_often(const ga_sliding *sliding, int ndim) {
    int long_axes = 0;
    for (int axis = 0; axis < ndim; axis++) long_axes += sliding->axes[axis].taps > 1;
    const double side = long_axes <= 1 ? 256 : long_axes == 2 ? 64 : long_axes == 3 ? 16 : 1;
    double repeats = 1;
    for (int axis = 0; axis < ndim; axis++)
        repeats *= 1 + (double)(sliding->axes[axis].taps - 1) / side;
    return repeats > 1.5;
}

// Makes *array one that suits a window once it is stored: itself, or else `copy`.
static int prepare(ga_array **array, ga_array *copy, bool may_stay_pending) {
    const ga_view *view = &(*array)->view;
    const bool may_not_merge = view->ndim > GA_WINDOW_DIMS && !ga_is_contiguous(view, 'C');
    if (!ga_suits_window(view) || may_not_merge || (may_stay_pending && (*array)->base)) {
        ga_stack_view storage;
        const ga_view *spec = ga_spec_like(&storage, view, view->dtype, 'C');
        if (ga_record_cast(copy, (*array)->device, spec, ga_array_value(*array)) < 0) return -1;
        *array = copy;
    }
    return may_stay_pending && !ga_window_of(*array) ? 0 : ga_evaluate(*array);
}

static int record(ga_array *result, const ga_view *spec, ga_array *source, ga_array *weights,
                  const ga_sliding *sliding) {
    const size_t nbytes = offsetof(ga_sliding, host_weights) + sliding->host_weight_bytes;
    ga_sliding *kept = PyMem_Malloc(nbytes);
    if (!kept) return ga_fail_host_memory();
    const ga_value operands[] = {ga_array_value(source),
                                 weights ? ga_array_value(weights) : (ga_value){.dtype = GA_I64}};
    if (ga_record(result, source->device, spec, GA_OP_WINDOW, spec->dtype, operands) < 0) {
        PyMem_Free(kept);
        return -1;
    }
    result->node->sliding = memcpy(kept, sliding, nbytes);
    // Any op may be computed a second time before it is stored. A large window is too dear for
    // that.
    int64_t taps = 1;
    for (int axis = 0; axis < spec->ndim; axis++) taps *= sliding->axes[axis].taps;
    result->node->computed = taps > GA_REPEATED_TAPS;
    return 0;
}

int ga_record_window(ga_array *result, const ga_view *spec, ga_array *source, ga_array *weights,
                     const ga_sliding *sliding) {
    if (ga_size(spec) == 0) return ga_array_new(result, source->device, spec, GA_MEMORY_DEVICE);
    if (!ga_sliding_fits(sliding, spec->ndim))
        return ga_fail(PyExc_ValueError,
                       "a window can slide over at most %d axes. Neighbouring axes that it does "
                       "not extend along count as one",
                       GA_WINDOW_DIMS);
    ga_array copies[2] = {{.flags = GA_TRANSIENT}, {.flags = GA_TRANSIENT}};
    int status = weights ? prepare(&weights, &copies[0], false) : 0;
    if (status == 0)
        status = prepare(&source, &copies[1], !repeats_inputs_often(sliding, spec->ndim));
    if (status == 0) status = record(result, spec, source, weights, sliding);
    for (int i = 0; i < 2; i++) ga_array_clear(&copies[i]);
    return status;
}
