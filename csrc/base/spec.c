#include "base/spec.h"

static void *fail_to_broadcast(const ga_view *const *views, int last) {
    for (int i = 0; i < last; i++) {
        ga_stack_view storage;
        if (ga_broadcast_with(ga_view_copy(&storage, views[i]), views[last])) continue;
        ga_fail_shapes(PyExc_ValueError,
                       "operands could not be broadcast together with shapes %S %S", views[i],
                       views[last]);
        break;
    }
    return NULL;
}

static char order_for_any(const ga_view *const *views, int count) {
    for (int i = 0; i < count; i++)
        if (!ga_is_contiguous(views[i], 'F')) return 'C';
    return 'F';
}

// Whether the views are vectors of one length, or have no axis.
static bool take_common_vector(ga_view *spec, const ga_view *const *views, int count) {
    int64_t length = -1;
    for (int i = 0; i < count; i++) {
        if (views[i]->ndim == 0) continue;
        if (views[i]->ndim > 1 || (length >= 0 && views[i]->shape[0] != length)) return false;
        length = views[i]->shape[0];
    }
    if (length >= 0) ga_append_axis(spec, length, length ? ga_itemsize(spec->dtype) : 0);
    return true;
}

ga_view *ga_common_spec(ga_stack_view *storage, const ga_view *const *views, int count,
                        ga_dtype dtype, char order) {
    ga_view *spec = ga_view_init(storage, NULL, dtype);
    if (take_common_vector(spec, views, count)) return spec;
    for (int i = 0; i < count; i++)
        if (!ga_broadcast_with(spec, views[i])) return fail_to_broadcast(views, i);
    if (order == 'K' && spec->ndim > 1) ga_pack_like(spec, views, count);
    else ga_pack(spec, order == 'A' ? order_for_any(views, count) : order);
    return spec;
}

void ga_pack_in_order_of(ga_view *spec, const ga_view *model, char order) {
    if (spec->ndim < 2) {
        order = 'C';
    } else if (order == 'K' || order == 'A') {
        if (ga_is_contiguous(model, 'C')) order = 'C';
        else if (ga_is_contiguous(model, 'F')) order = 'F';
    }
    if (order == 'K') {
        int axes[GA_MAX_DIMS];
        ga_sort_axes(model, axes);
        ga_pack_axes(spec, axes);
    } else {
        ga_pack(spec, order == 'F' ? 'F' : 'C');
    }
}

ga_view *ga_spec_like(ga_stack_view *storage, const ga_view *model, ga_dtype dtype, char order) {
    ga_view *spec = ga_view_copy(storage, model);
    spec->dtype = dtype;
    ga_pack_in_order_of(spec, model, order);
    return spec;
}
