#include "lazy/views.h"

#include "base/restride.h"
#include "base/spec.h"
#include "lazy/evaluate.h"
#include "lazy/recent_views.h"
#include "lazy/rewrite.h"

typedef struct {
    ga_rewrite rewrite;
    const ga_view *base;
    ga_view view; // of whole elements of the base
} view_rewrite;

static bool reads_alike(const ga_view *leaf, const ga_view *view) {
    if (leaf->data != view->data || !ga_broadcasts_to(leaf, view)) return false;
    for (int axis = 0; axis < view->ndim; axis++)
        if (ga_broadcast_stride(leaf, view->ndim, axis) != view->strides[axis]) return false;
    return true;
}

static ga_node *restrided_leaf(ga_rewrite *rewrite, ga_node *leaf) {
    const view_rewrite *self = (view_rewrite *)rewrite;
    ga_stack_view storage;
    const ga_view *view = ga_restride(&storage, &leaf->view, self->base, &self->view);
    if (!view) return NULL;
    return reads_alike(&leaf->view, view) ? ga_node_retain(leaf) : ga_node_like_leaf(leaf, view);
}

// Part of a costly value is computed apart only if nothing else can ask for that value. Otherwise
// more slices of it are likely to follow, as in a stencil.
static bool is_worth_pushing_down(const ga_view *view, const ga_array *base) {
    if (ga_node_is_cheap(base->node)) return true;
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] == 0) return false;
    const bool is_temporary = !base->object || Py_REFCNT(base->object) == 1;
    return ga_size(view) == ga_size(&base->view) ||
           (ga_size(view) < ga_size(&base->view) && is_temporary);
}

static bool steps_by(const ga_view *view, int itemsize) {
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] % itemsize != 0) return false;
    return true;
}

// NULL, with no exception, if the base has to be stored.
static ga_node *pushed_down(const ga_view *view, const ga_array *base) {
    const ga_dtype whole = base->view.dtype;
    const int64_t within = (int64_t)view->data % ga_itemsize(whole);
    const bool is_part = view->dtype != whole;
    if ((is_part && view->dtype != ga_real_dtype(whole)) ||
        within % ga_itemsize(view->dtype) != 0 || !steps_by(view, ga_itemsize(whole)) ||
        ga_size(view) == 0 || !is_worth_pushing_down(view, base))
        return NULL;
    view_rewrite self;
    self.rewrite.result = view;
    self.rewrite.leaf = restrided_leaf;
    self.rewrite.leaves_may_be_invalid = false;
    self.base = &base->view;
    self.view = *view;
    self.view.data -= within;
    ga_node *node = ga_rewrite_graph(&self.rewrite, base->node);
    return is_part ? ga_uncounted_op(within ? GA_OP_imag_part : GA_OP_real_part, whole, &node)
                   : node;
}

int ga_push_down_view(ga_array **array, ga_array *pushed) {
    ga_array *view = *array;
    if (!view || !view->base) return 0;
    // A row value cannot be reindexed, and is better stored than a broadcast that holds it.
    if (ga_size(&view->base->view) > view->base->node->largest_input &&
        ga_evaluate_held(view, GA_OP_ROW_VALUE) < 0)
        return -1;
    // A stack that has a name is likely to be needed again, unlike a cheap value made from it.
    for (ga_node *stack; view->base && ga_node_is_cheap(view->base->node) &&
                         (stack = ga_find_held(view->base->node, GA_OP_STACK)) &&
                         ga_node_is_held(stack);)
        if (ga_evaluate_node(stack, view->device) < 0) return -1;
    if (!view->base) return 0;
    ga_node *node = ga_recall_view(view->base->node, &view->view);
    if (!node) {
        node = pushed_down(&view->view, view->base);
        if (node) ga_remember_view(view->base->node, &view->view, node);
    }
    if (!node) return PyErr_Occurred() ? -1 : ga_evaluate(view);
    *array = pushed;
    pushed->flags = GA_TRANSIENT;
    ga_stack_view storage;
    const ga_view *spec = ga_spec_like(&storage, &view->view, view->view.dtype, 'K');
    return ga_hold_rewritten(pushed, view->device, spec, node);
}
