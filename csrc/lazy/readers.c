#include "lazy/readers.h"

#include "base/counters.h"
#include "base/overlap.h"
#include "lazy/evaluate.h"

enum { WIDEST_VECTOR = 16, SPARSE_RATIO = 8 };

// A copy takes the reader's whole extent, and keeps its strides and alignment, so that its users'
// kernels stay the same. But a sparse reader, such as a column of a wide matrix, is packed.
typedef struct {
    bool packs;
    size_t nbytes;
    int64_t start; // of the reader's first element within the copy
} copy_plan;

// The reader without its repetitions along broadcast axes.
static ga_view *distinct_elements(ga_stack_view *storage, const ga_node *reader) {
    ga_view *view = ga_view_copy(storage, &reader->view);
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->strides[axis] == 0) view->shape[axis] = 1;
    return view;
}

static copy_plan plan_copy(const ga_node *reader) {
    const ga_extent extent = ga_extent_of(&reader->view);
    ga_stack_view storage;
    const int64_t packed = ga_nbytes(distinct_elements(&storage, reader));
    if (reader->op == GA_OP_LOAD && packed < (extent.high - extent.low) / SPARSE_RATIO)
        return (copy_plan){true, packed, 0};
    const int64_t lead = (int64_t)((uintptr_t)(reader->view.data + extent.low) % WIDEST_VECTOR);
    return (copy_plan){false, lead + extent.high - extent.low, lead - extent.low};
}

// Exported memory may change before a queued copy has run.
static bool prefers_copy(const ga_node *held, const ga_node *reader) {
    return reader->buffer->exports == 0 && ga_size(&reader->view) > 0 &&
           ga_nbytes(&held->view) / GA_COPIED_RATIO > (int64_t)plan_copy(reader).nbytes;
}

static int copy_extent(ga_node *reader, ga_buffer *copy, int64_t start) {
    ga_device *device = copy->device;
    const ga_extent extent = ga_extent_of(&reader->view);
    const int status =
        device->methods->copy(device, copy->data + start + extent.low,
                              reader->view.data + extent.low, extent.high - extent.low);
    if (status != 0) return status;
    ga_counters.launches++;
    ga_node_move(reader, copy, copy->data + start);
    return 0;
}

static int copy_packed(ga_node *reader, ga_buffer *copy) {
    ga_stack_view storage[2];
    const ga_view *source = distinct_elements(&storage[0], reader);
    ga_view *target = ga_view_copy(&storage[1], source);
    target->data = copy->data;
    ga_pack_like(target, &source, 1);
    const int status = ga_run_copy(copy->device, target, source);
    if (status != 0) return status;
    for (int axis = 0; axis < target->ndim; axis++)
        if (source->strides[axis] != 0) reader->view.strides[axis] = target->strides[axis];
    ga_node_move(reader, copy, copy->data);
    return 0;
}

static int try_to_copy(ga_node *reader, bool *tried) {
    const copy_plan plan = plan_copy(reader);
    ga_buffer *copy;
    int status = ga_buffer_new(&copy, reader->buffer->device, plan.nbytes, GA_MEMORY_DEVICE, tried);
    if (status != 0) return status;
    status = plan.packs ? copy_packed(reader, copy) : copy_extent(reader, copy, plan.start);
    if (status != 0) ga_buffer_drop_array(copy);
    return status;
}

static ga_node *nearest_held(ga_node *user) {
    while (!user->holder && user->op != GA_OP_REDUCE && user->users) user = ga_user_at(user->users);
    return user;
}

bool ga_would_copy_buffer(const ga_node *reader) {
    const int64_t nbytes = (int64_t)reader->buffer->nbytes;
    for (const ga_link *link = reader->users; link; link = link->next)
        if (ga_nbytes(&nearest_held(ga_user_at(link))->view) / GA_COPIED_RATIO > nbytes)
            return (int64_t)plan_copy(reader).nbytes >= nbytes;
    return false;
}

int ga_detach_from_reader(ga_node *user, ga_node *reader) {
    user = nearest_held(user);
    if (!prefers_copy(user, reader)) return ga_evaluate_node(user, reader->buffer->device);
    bool tried = false;
    int status;
    ga_node_retain(reader);
    do status = reader->users ? try_to_copy(reader, &tried) : 0;
    while (status == GA_RETRY);
    ga_node_release(reader);
    return status;
}

static bool reads_orphan(const ga_node *node) { return node->buffer && node->buffer->arrays == 0; }

double ga_pinned_bytes(ga_node *held) {
    ga_lowering lowering;
    ga_lowering_start(&lowering, GA_SKELETON_MAP, &held->view);
    lowering.only_lists_nodes = true;
    ga_lower(&lowering, held);
    double total = 0;
    for (int i = 0; i < lowering.node_count; i++) {
        if (!reads_orphan(lowering.nodes[i])) continue;
        const ga_buffer *buffer = lowering.nodes[i]->buffer;
        int first = 0;
        while (lowering.nodes[first]->buffer != buffer) first++;
        if (first == i) total += (double)buffer->nbytes;
    }
    return total;
}

// The bytes that storing the nearest held values above `node` would take. A value that pins several
// orphans is shared among them by their sizes. Sets *copies if one would rather copy the reader.
static double cost_of_storing(const ga_node *node, const ga_node *reader, uint64_t mark,
                              bool *copies) {
    const double own = (double)reader->buffer->nbytes;
    double cost = 0;
    for (const ga_link *link = node->users; link; link = link->next) {
        ga_node *user = ga_user_at(link);
        // A pending reduction has its memory already.
        if (user->mark == mark || user->op == GA_OP_REDUCE) continue;
        user->mark = mark;
        if (!user->holder) {
            cost += cost_of_storing(user, reader, mark, copies);
        } else {
            *copies |= prefers_copy(user, reader);
            cost += (double)ga_nbytes(&user->view) * (own / fmax(own, ga_pinned_bytes(user)));
        }
    }
    return cost;
}

static bool is_worth_releasing(const ga_buffer *orphan) {
    double left = (double)orphan->nbytes;
    uint64_t mark = ga_new_mark();
    for (const ga_link *link = orphan->readers; link && left > 0; link = link->next) {
        const ga_node *reader = GA_OWNER(link, ga_node, link);
        bool copies = false;
        const double stored = cost_of_storing(reader, reader, mark, &copies);
        left -= copies ? (double)plan_copy(reader).nbytes : stored;
        // A copy frees the values from this reader alone, so the next must see them again.
        if (copies) mark = ga_new_mark();
    }
    return left > 0;
}

// A reader with no user belongs to a call in progress.
static ga_node *first_used_reader(const ga_buffer *buffer) {
    for (const ga_link *link = buffer->readers; link; link = link->next)
        if (GA_OWNER(link, ga_node, link)->users) return GA_OWNER(link, ga_node, link);
    return NULL;
}

// Takes the orphan out of its list. If it survives, it ends up in ga_orphans.
static int visit(ga_buffer *orphan) {
    const bool worthwhile = is_worth_releasing(orphan);
    ga_buffer_adopt(orphan);
    int status = 0;
    for (ga_node *reader; worthwhile && status == 0 && (reader = first_used_reader(orphan));)
        status = ga_detach_from_reader(ga_user_at(reader->users), reader);
    ga_buffer_drop_array(orphan);
    if (status == 0 || !PyErr_ExceptionMatches(ga_OutOfMemoryError)) return status;
    PyErr_Clear();
    return 0;
}

int ga_release_orphans(void) {
    // Any step may free or add orphans, so those to visit wait in a list of their own.
    static ga_link *unvisited;
    if (ga_releasing_orphans) return 0;
    for (ga_link *link; (link = ga_orphans);) {
        ga_list_remove(link);
        ga_list_push(&unvisited, link);
    }
    ga_releasing_orphans = true;
    int status = 0;
    while (status == 0 && unvisited) status = visit(GA_OWNER(unvisited, ga_buffer, orphan));
    ga_releasing_orphans = false;
    ga_spared_orphan_bytes = ga_orphan_bytes;
    return status;
}
