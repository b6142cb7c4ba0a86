#include "lazy/recent_views.h"

#include "device/cpu/gil.h"

enum { RECENT_VIEWS = 8 };

static struct {
    const ga_node *base; // or NULL
    ga_node *pushed;
    ga_view view;
    int64_t shape[GA_NESTED_DIMS], strides[GA_NESTED_DIMS];
} recent[RECENT_VIEWS];
static unsigned remembered_count;

ga_node *ga_recall_view(const ga_node *base, const ga_view *view) {
    // Another thread's store may be overwriting what the node reads.
    if (!base->is_remembered || ga_cpu_is_locked()) return NULL;
    for (int i = 0; i < RECENT_VIEWS; i++)
        if (recent[i].base == base && ga_same_elements(&recent[i].view, view))
            return ga_node_retain(recent[i].pushed);
    return NULL;
}

void ga_remember_view(ga_node *base, const ga_view *view, ga_node *pushed) {
    if (view->ndim > GA_NESTED_DIMS) return;
    __auto_type entry = &recent[remembered_count++ % RECENT_VIEWS];
    entry->base = base;
    entry->pushed = pushed;
    entry->view = (ga_view){view->data, view->dtype, 0, entry->shape, entry->strides};
    for (int axis = 0; axis < view->ndim; axis++)
        ga_append_axis(&entry->view, view->shape[axis], view->strides[axis]);
    base->is_remembered = pushed->is_remembered = true;
}

void ga_forget_views(const ga_node *node) {
    for (int i = 0; i < RECENT_VIEWS; i++)
        if (recent[i].base == node || recent[i].pushed == node) recent[i].base = NULL;
}
