#include "lazy/evaluate.h"

#include "lazy/budget.h"

bool ga_map_store(ga_map *map, ga_node *node) {
    for (int i = 0; i < map->stored_count; i++)
        if (map->stored[i] == node) return true;
    if (!ga_same_shape(&node->view, map->lowering.task.space) ||
        !ga_try_result(&map->lowering, node))
        return false;
    map->stored[map->stored_count++] = node;
    return true;
}

void ga_map_store_repeated(ga_map *map) {
    const ga_lowering *lowering = &map->lowering;
    for (int i = lowering->node_count - 1; i >= 0; i--)
        if (ga_needs_storing(lowering, lowering->nodes[i])) ga_map_store(map, lowering->nodes[i]);
}

// Searches outward from the stored ops, through operands and users alike.
static void store_linked(ga_map *map) {
    ga_node *queue[GA_LINKED_SEARCH];
    int count = 0;
    const uint64_t mark = ga_new_mark();
#define VISIT(next)                                                                                \
    if (count < GA_LINKED_SEARCH && ga_node_is_op(next) && (next)->mark != mark) {                 \
        (next)->mark = mark;                                                                       \
        queue[count++] = (next);                                                                   \
    }
    for (int i = 0; i < map->stored_count; i++) VISIT(map->stored[i])
    for (int at = 0; at < count && map->stored_count < GA_STORED_TOGETHER; at++) {
        ga_node *node = queue[at];
        if (ga_node_is_held(node) && ga_node_is_worth_storing(node)) ga_map_store(map, node);
        for (int k = 0; k < ga_node_arity(node); k++) VISIT(node->uses[k].operand)
        for (ga_link *link = node->users; link && count < GA_LINKED_SEARCH; link = link->next)
            VISIT(ga_user_at(link))
    }
#undef VISIT
}

// The error comes later than the line that made the array, so it says which array that is.
static void name_pending_array(const ga_view *view) {
    if (!PyErr_ExceptionMatches(ga_OutOfMemoryError)) return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyObject *shape = ga_integer_tuple(view->shape, view->ndim);
    if (shape)
        PyErr_Format(
            type, "%S. The bytes are for a pending array of shape %S, which had to be stored now",
            cause, shape);
    Py_XDECREF(shape);
    Py_DECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

int ga_map_launch(ga_map *map) {
    ga_task *task = &map->lowering.task;
    const ga_view **outputs = task->operands + task->input_count;
    if (map->target) *outputs++ = &map->target->view;
    task->output_count = task->program.result_count;

    ga_buffer *buffers[GA_MAX_RESULTS];
    ga_view views[GA_MAX_RESULTS];
    int made = 0, status = 0;
    while (status == 0 && made < map->stored_count) {
        views[made] = map->stored[made]->view;
        // Another thread may evaluate and drop the node while memory is reclaimed.
        ga_node *node = ga_node_retain(map->stored[made]);
        status = ga_buffer_new(&buffers[made], map->device, ga_nbytes(&views[made]),
                               GA_MEMORY_DEVICE, &map->tried_reclaiming);
        if (status < 0) name_pending_array(&node->view);
        ga_node_release(node);
        if (status != 0) break;
        views[made].data = buffers[made]->data;
        outputs[made] = &views[made];
        made++;
    }
    if (status == 0) status = ga_run_lowered(&map->lowering, map->device, &map->must_wait);
    if (status != 0) {
        while (made > 0) ga_buffer_drop_array(buffers[--made]);
        return status;
    }
    // One stored op may have no reference but another's.
    for (int i = 0; i < made; i++) ga_node_retain(map->stored[i]);
    for (int i = 0; i < made; i++) ga_node_become_load(map->stored[i], buffers[i]);
    for (int i = 0; i < made; i++) ga_node_release(map->stored[i]);
    return 0;
}

typedef struct {
    ga_array *const *arrays;
    int count;
} siblings;

// `others` is NULL for a node that is to be evaluated alone.
static int evaluate(ga_node *node, ga_device *device, const siblings *others) {
    ga_map map;
    map.device = device;
    map.target = NULL;
    map.tried_reclaiming = map.must_wait = false;
    int status = 0;
    ga_node_retain(node);
    while (status >= 0 && ga_node_is_op(node)) {
        ga_lowering_start(&map.lowering, GA_SKELETON_MAP, &node->view);
        map.stored_count = 0;
        int whole = ga_map_store(&map, node);
        if (whole && others) {
            for (int i = 0; i < others->count && map.stored_count < GA_STORED_TOGETHER; i++) {
                ga_array *other = others->arrays[i];
                if (ga_is_pending(other) && other->device == device)
                    ga_map_store(&map, other->node);
            }
            store_linked(&map);
            ga_map_store_repeated(&map);
            status = ga_map_settle_nested(&map);
            if (status != 0) continue;
            whole = ga_runs_whole(&map.lowering);
        }
        if (!whole) others = NULL;
        status = whole < 0 ? -1
                 : whole   ? ga_map_launch(&map)
                           : ga_evaluate_operands_in_steps(node, device);
    }
    ga_node_release(node);
    if (status < 0) return -1;
    return map.must_wait ? device->methods->wait(device) : 0;
}

int ga_map_settle_nested(ga_map *map) {
    const ga_lowering *lowering = &map->lowering;
    for (int i = lowering->node_count - 1; i >= 0; i--) {
        ga_node *node = lowering->nodes[i];
        if (lowering->within[i] && !ga_node_is_cheap(node) && ga_needs_storing(lowering, node))
            return evaluate(node, map->device, NULL) < 0 ? -1 : GA_RETRY;
    }
    return 0;
}

// Finds an op whose operands are all leaves, at or below an operand of `node`.
static ga_node *lowest_op_below(ga_node *node) {
    for (int k = 0; k < ga_node_arity(node); k++) {
        ga_node *operand = node->uses[k].operand;
        if (!ga_node_is_op(operand)) continue;
        ga_node *lower = lowest_op_below(operand);
        return lower ? lower : operand;
    }
    return NULL;
}

int ga_evaluate_operands_in_steps(ga_node *node, ga_device *device) {
    int status = 0;
    ga_node_retain(node);
    for (ga_node *step; status == 0 && (step = lowest_op_below(node));)
        status = evaluate(step, device, NULL);
    ga_node_release(node);
    return status < 0 ? -1 : GA_RETRY;
}

int ga_evaluate_node(ga_node *node, ga_device *device) {
    return evaluate(node, device, &(siblings){0});
}

int ga_evaluate_together(ga_array *const *arrays, int count) {
    for (int i = 0; i < count; i++) {
        siblings rest = {arrays + i + 1, (int)ga_min(count - i - 1, GA_LINKED_SEARCH)};
        while (ga_is_pending(arrays[i]))
            if (evaluate(arrays[i]->node, arrays[i]->device, &rest) < 0) return -1;
    }
    return 0;
}

int ga_evaluate_everything(void) {
    while (ga_held_ops) {
        ga_node *node = GA_OWNER(ga_held_ops, ga_node, link);
        if (ga_evaluate_node(node, node->holder->device) < 0 || PyErr_CheckSignals() < 0) return -1;
    }
    return 0;
}
