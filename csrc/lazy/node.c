#include "lazy/node.h"

#include "base/counters.h"
#include "lazy/pending_reduction.h"
#include "lazy/recent_views.h"

ga_link *ga_held_ops;
int64_t ga_orphan_allowance;
uint64_t ga_last_mark;

// A free list. An expression frees its nodes all at once, and the next one takes as many.
static ga_node *spare_nodes[4 * GA_GRAPH_OPS];
static size_t spare_count;

// Each drafted term may need two.
enum { RESERVE = 2 * GA_DRAFTED_TERMS };
static size_t kept_back = RESERVE;

bool ga_reserve_nodes(void) {
    for (; spare_count < RESERVE; spare_count++) {
        spare_nodes[spare_count] = PyMem_Malloc(sizeof(ga_node));
        if (!spare_nodes[spare_count]) return false;
    }
    return true;
}

void ga_use_reserved_nodes(bool uses) { kept_back = uses ? 0 : RESERVE; }

static inline void describe_leaf(ga_node *node) {
    node->op_count = node->reductions = 0;
    node->postponed = false;
    node->input_count = node->op != GA_OP_SCALAR;
    node->largest_input = node->buffer ? ga_size(&node->view) : 0;
    node->costly = node->may_hold_window = node->computed = false;
    node->may_hold = 0;
    node->exposed = node->buffer && node->buffer->exports > 0;
}

ga_node *ga_node_new(ga_op op, ga_dtype loop, const ga_view *view) {
    ga_node *node =
        spare_count > kept_back ? spare_nodes[--spare_count] : PyMem_Malloc(sizeof *node);
    if (!node) return (ga_node *)PyErr_NoMemory();
    if (ga_view_keep(&node->view, node->axes, view) < 0) {
        PyMem_Free(node);
        return NULL;
    }
    node->references = 1;
    node->op = op;
    node->loop = loop;
    node->sliding = NULL;
    node->arity = ga_ops[op].arity;
    node->uses = node->few_uses;
    node->routine = NULL;
    node->holder = NULL;
    node->users = NULL;
    node->link.slot = NULL;
    node->buffer = NULL;
    node->slot = node->copied_nodes = 0;
    node->mark = 0;
    node->is_remembered = false;
    describe_leaf(node);
    return node;
}

static inline void start_reading(ga_node *node, ga_buffer *buffer) {
    node->buffer = buffer;
    ga_list_push(&buffer->readers, &node->link);
    describe_leaf(node);
}

ga_node *ga_node_reading(ga_op op, ga_buffer *buffer, const ga_view *view) {
    ga_node *node = ga_node_new(op, view->dtype, view);
    if (node) start_reading(node, buffer);
    return node;
}

ga_node *ga_node_of_scalar(ga_scalar scalar, ga_dtype dtype) {
    ga_node *node = ga_node_new(GA_OP_SCALAR, dtype, &(ga_view){.dtype = dtype});
    if (node) node->scalar = scalar;
    return node;
}

ga_node *ga_node_counting(const ga_view *space, int axis, int64_t first) {
    ga_stack_view storage;
    ga_view *view = ga_view_init(&storage, (char *)first, GA_I64);
    ga_append_axis(view, space->shape[axis], 1);
    while (++axis < space->ndim) ga_append_axis(view, 1, 0);
    return ga_node_new(GA_OP_POSITION, GA_I64, view);
}

ga_node *ga_node_like_leaf(const ga_node *leaf, const ga_view *view) {
    ga_node *node = leaf->buffer ? ga_node_reading(leaf->op, leaf->buffer, view)
                                 : ga_node_new(leaf->op, leaf->loop, view);
    if (node) node->input_count = leaf->input_count;
    return node;
}

ga_node *ga_node_of(ga_array *array) {
    if (array->node) {
        if (array->buffer) array->node->exposed = array->buffer->exports > 0;
        return ga_node_retain(array->node);
    }
    array->node = ga_node_reading(GA_OP_LOAD, array->buffer, &array->view);
    if (array->node) array->node->holder = array;
    return array->node;
}

// A remainder of floats is a loop of divisions.
static bool is_costly_step(const ga_node *node) {
    const ga_op op = node->op;
    return ga_ops[op].flags & GA_COSTLY ||
           ((op == GA_OP_floor_divide || op == GA_OP_remainder || op == GA_OP_fmod) &&
            ga_dtype_in(node->loop, GA_FLOATS));
}

void ga_node_set_operands(ga_node *node, ga_node *const *operands, int own_ops) {
    const int arity = ga_node_arity(node);
    const bool awaits = ga_node_awaits(node);
    int ops = own_ops, inputs = 0, reductions = 0;
    int64_t largest_input = 0;
    bool costly = is_costly_step(node), exposed = false;
    bool may_hold_window = node->op == GA_OP_WINDOW;
    unsigned may_hold = ga_held_bit(node->op);
    for (int k = 0; k < arity; k++) {
        ga_node *operand = operands[k];
        node->uses[k].operand = operand;
        node->uses[k].user = node;
        ga_list_push(&operand->users, &node->uses[k].link);
        reductions = (int)ga_max(reductions, operand->reductions);
        exposed |= operand->exposed;
        if (k == 0 && awaits) continue;
        ops += operand->op_count;
        inputs += operand->input_count;
        largest_input = ga_max(largest_input, operand->largest_input);
        costly |= operand->costly;
        may_hold_window |= operand->may_hold_window;
        may_hold |= operand->may_hold;
    }
    node->own_ops = own_ops;
    node->op_count = ops;
    node->input_count = inputs;
    node->largest_input = largest_input;
    node->reductions = reductions;
    node->costly = costly;
    node->may_hold_window = may_hold_window;
    node->may_hold = may_hold;
    node->exposed = exposed;
    node->postponed = awaits;
    node->computed = false;
}

ga_node *ga_find_held(ga_node *root, ga_op op) {
    if (!(root->may_hold & ga_held_bit(op))) return NULL;
    if (root->op == op) return root;
    for (int k = 0; k < ga_node_arity(root); k++) {
        ga_node *found = ga_find_held(root->uses[k].operand, op);
        if (found) return found;
    }
    root->may_hold &= ~ga_held_bit(op);
    return NULL;
}

static void drop_operands(ga_node *node) {
    if (node->op == GA_OP_WINDOW) PyMem_Free(node->sliding);
    if (node->op == GA_OP_REDUCE) {
        ga_list_remove(&node->pending->link);
        PyMem_Free(node->pending);
        ga_buffer_drop_array(node->uses[1].operand->buffer);
    }
    for (int k = 0; k < ga_node_arity(node); k++) {
        ga_list_remove(&node->uses[k].link);
        ga_node_release(node->uses[k].operand);
    }
    node->arity = 0;
    if (!node->routine) return;
    Py_CLEAR(node->routine);
    PyMem_Free(node->uses);
    node->uses = node->few_uses;
}

void ga_node_release(ga_node *node) {
    if (--node->references > 0) return;
    if (node->is_remembered) ga_forget_views(node);
    if (node->holder) node->holder->node = NULL;
    if (node->buffer) ga_buffer_drop_reader(node->buffer, &node->link);
    drop_operands(node);
    ga_view_drop(&node->view);
    if (GA_KEEPS_SPARES && spare_count < Py_ARRAY_LENGTH(spare_nodes))
        spare_nodes[spare_count++] = node;
    else PyMem_Free(node);
}

void ga_node_hold(ga_array *array, ga_node *node) {
    array->node = node;
    node->holder = array;
    ga_list_push(&ga_held_ops, &node->link);
    const int64_t elements = ga_min(ga_size(&node->view), node->largest_input);
    node->allowance = ga_min(elements * ga_itemsize(node->view.dtype), ga_counters.bytes_in_use);
    ga_orphan_allowance += node->allowance;
}

static void leave_held_ops(ga_node *node) {
    ga_list_remove(&node->link);
    ga_orphan_allowance -= node->allowance;
}

void ga_node_let_go(ga_array *array) {
    ga_node *node = array->node;
    array->node = NULL;
    node->holder = NULL;
    if (!ga_node_is_op(node)) return;
    leave_held_ops(node);
    ga_node_release(node);
}

static void give_memory(ga_array *array, ga_buffer *buffer) {
    array->buffer = buffer;
    array->view.data = buffer->data;
    for (ga_link *link; (link = array->views);) {
        ga_array *view = GA_OWNER(link, ga_array, view_link);
        ga_list_remove(link);
        view->base = NULL;
        view->buffer = buffer;
        view->view.data = buffer->data + (int64_t)view->view.data;
        buffer->arrays++;
    }
}

void ga_node_become_load(ga_node *node, ga_buffer *buffer) {
    ga_array *holder = node->holder;
    ga_new_mark();
    if (holder) leave_held_ops(node);
    drop_operands(node);
    node->op = GA_OP_LOAD;
    node->loop = node->view.dtype;
    node->view.data = buffer->data;
    start_reading(node, buffer);
    if (holder) {
        give_memory(holder, buffer);
        ga_node_release(node);
    } else {
        ga_buffer_drop_array(buffer);
    }
}

void ga_node_become_copy(ga_node *node, ga_node *load) {
    ga_new_mark();
    drop_operands(node);
    node->op = GA_OP_CAST;
    node->arity = 1;
    node->loop = node->view.dtype;
    ga_node_set_operands(node, &load, 1);
}

void ga_node_move(ga_node *reader, ga_buffer *buffer, char *data) {
    if (reader->holder) ga_node_let_go(reader->holder);
    ga_buffer_drop_reader(reader->buffer, &reader->link);
    reader->view.data = data;
    start_reading(reader, buffer);
    ga_buffer_drop_array(buffer);
}
