#include "lazy/relocation.h"

#include "base/overlap.h"
#include "device/cpu/gil.h"
#include "lazy/lower.h"
#include "lazy/value_cache.h"

// The target's axes from the slowest to the fastest. NULL unless each steps forwards by whole
// elements, and past all of the faster ones.
static ga_view *nested_axes(ga_stack_view *storage, const ga_view *target) {
    int axes[GA_MAX_DIMS];
    ga_sort_axes(target, axes);
    ga_view *view = ga_view_init(storage, target->data, target->dtype);
    for (int i = 0; i < target->ndim; i++)
        if (target->shape[axes[i]] > 1)
            ga_append_axis(view, target->shape[axes[i]], target->strides[axes[i]]);
    const int itemsize = ga_itemsize(view->dtype);
    int64_t extent = itemsize;
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        if (view->strides[axis] < extent || view->strides[axis] % itemsize != 0) return NULL;
        extent += (view->shape[axis] - 1) * view->strides[axis];
    }
    return view;
}

static ga_array *owner_in_same_buffer(const ga_array *target) {
    return target->owner && target->owner->buffer == target->buffer ? target->owner : NULL;
}

bool ga_may_relocate(const ga_array *target) {
    const ga_view *view = &target->view;
    const int64_t whole = (int64_t)target->buffer->nbytes;
    ga_stack_view storage;
    return ga_nbytes(view) > whole / 2 &&
           target->buffer->arrays == (owner_in_same_buffer(target) ? 2 : 1) &&
           ga_buffer_is_private(target->buffer) && nested_axes(&storage, view) &&
           ((view->data - target->buffer->data) | whole) % ga_itemsize(view->dtype) == 0;
}

// From each element of `runs`, `count` runs of so many bytes, `stride` apart.
static int copy_runs(const ga_view *runs, int64_t count, int64_t stride, int64_t nbytes,
                     const ga_buffer *from, const ga_buffer *to) {
    ga_stack_view storage;
    ga_view *source = ga_view_copy(&storage, runs);
    ga_append_axis(source, count, stride);
    ga_append_axis(source, nbytes / ga_itemsize(runs->dtype), ga_itemsize(runs->dtype));
    ga_view copy = *source;
    copy.data = to->data + (source->data - from->data);
    return ga_size(source) > 0 ? ga_run_copy(to->device, &copy, source) : 0;
}

// The margins are the gaps between the steps along each axis, and the buffer's two ends.
static int copy_margins(const ga_view *target, const ga_buffer *from, const ga_buffer *to) {
    if (from->nbytes < GA_MARGINS_APART_BYTES)
        return copy_runs(&(ga_view){from->data, target->dtype}, 1, 0, (int64_t)from->nbytes, from,
                         to);
    ga_stack_view storage;
    ga_view runs = *nested_axes(&storage, target);
    int64_t extent = ga_itemsize(target->dtype);
    while (runs.ndim > 0) {
        const int64_t steps = runs.shape[--runs.ndim] - 1, stride = runs.strides[runs.ndim];
        runs.data = target->data + extent;
        const int status = copy_runs(&runs, steps, stride, stride - extent, from, to);
        if (status != 0) return status;
        extent += steps * stride;
    }
    const int64_t head = target->data - from->data, tail = (int64_t)from->nbytes - head - extent;
    runs.data = from->data;
    if (head == tail) return copy_runs(&runs, 2, head + extent, head, from, to);
    const int status = copy_runs(&runs, 1, 0, head, from, to);
    runs.data = target->data + extent;
    return status != 0 ? status : copy_runs(&runs, 1, 0, tail, from, to);
}

int ga_prepare_relocation(ga_relocation *relocation, const ga_array *target, bool *tried) {
    const ga_buffer *old = target->buffer;
    ga_buffer *buffer;
    const int status = ga_buffer_new(&buffer, old->device, old->nbytes, GA_MEMORY_DEVICE, tried);
    if (status != 0) return status;
    *relocation = (ga_relocation){buffer, target->view};
    relocation->target.data = buffer->data + (target->view.data - old->data);
    return (int64_t)old->nbytes > ga_nbytes(&target->view)
               ? copy_margins(&target->view, old, buffer)
               : 0;
}

static void move_array(ga_array *array, ga_buffer *buffer) {
    ga_buffer *old = array->buffer;
    ga_note_replacement(array);
    if (array->node) ga_node_let_go(array);
    array->buffer = buffer;
    buffer->arrays++;
    array->view.data = buffer->data + (array->view.data - old->data);
    ga_buffer_drop_array(old);
}

void ga_relocate(const ga_relocation *relocation, ga_array *target) {
    ga_array *owner = owner_in_same_buffer(target);
    if (owner) move_array(owner, relocation->buffer);
    move_array(target, relocation->buffer);
}

void ga_end_relocation(ga_relocation *relocation) {
    if (relocation->buffer) ga_buffer_drop_array(relocation->buffer);
    relocation->buffer = NULL;
}

bool ga_take_over_orphan(ga_node *node) {
    const ga_node *load = ga_copied_load(node);
    if (!load || load->buffer->arrays > 0 || !ga_buffer_is_private(load->buffer)) return false;
    ga_buffer *orphan = load->buffer;
    // Another thread's task may be computing the node.
    if (!ga_is_gpu(orphan->device) && ga_cpu_is_locked()) return false;
    ga_view stored = node->view;
    stored.data = orphan->data;
    if (ga_nbytes(&stored) != (int64_t)orphan->nbytes || !ga_same_addresses(&load->view, &stored))
        return false;
    ga_buffer_adopt(orphan);
    // A library may overwrite its own copy without a barrier.
    orphan->writes++;
    ga_node_become_load(node, orphan);
    return true;
}
