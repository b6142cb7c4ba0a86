// The graph of pending work. Nodes are reference-counted, and the GIL guards them all.
#ifndef GA_LAZY_NODE_H
#define GA_LAZY_NODE_H
#include "lazy/array.h"
#include "lazy/limits.h"

typedef struct ga_node ga_node;

typedef struct {
    ga_node *operand, *user;
    ga_link link; // among the operand's users
} ga_use;

// A node is a leaf or a pending op. Evaluating an op turns it, in place, into a load of its
// result, so its users need not change. Operands broadcast to their user's shape, except in a
// nested reduction, a window or a stack, and are cast to the types that its signature asks for.
struct ga_node {
    int64_t references; // from users, from a pending holder, and from calls in progress
    ga_op op;
    ga_dtype loop;
    ga_op combine;              // a nested reduction's, along this axis of its first operand
    int axis;                   // or the one that a stack adds
    struct ga_sliding *sliding; // a window's own
    struct ga_pending_reduction *pending; // a GA_OP_REDUCE node's own
    int own_ops;       // its share of op_count: 0 for index arithmetic, many for a nested reduction
    ga_view view;      // a leaf's elements, or the spec with which an op would be stored
    ga_array *holder;  // the array whose value this is, if it is still alive
    int64_t allowance; // a held op's part of ga_orphan_allowance
    ga_link *users;
    ga_link link;      // among its buffer's readers, or among the held ops
    ga_buffer *buffer; // of a load or an address

    // Totals for the graph below it, itself included. The counts may be too high, never too low.
    int op_count, input_count;
    int64_t largest_input;
    int reductions; // the longest chain of pending ones
    bool costly, may_hold_window;
    uint8_t may_hold; // the ga_held_bit of each op
    bool exposed;     // reads exported memory, so the call that made it must evaluate it

    int copied_nodes; // by all rewrites of it so far; see rewrite.h
    // Is no step of its users' programs, except in stages.h: a pending reduction, a view of one, or
    // a costly value that reads one and is broadcast.
    bool postponed;
    bool computed;      // some launch has computed it without storing it
    bool is_remembered; // may be in an entry of recent_views.h
    int slot;           // its index in the last lowering that included it
    uint64_t mark;      // the last search that saw it
    int arity;
    ga_use *uses;      // `few_uses`, unless it is a routine
    PyObject *routine; // a capsule of its ga_routine
    union {
        ga_use few_uses[GA_MAX_ARITY];
        ga_scalar scalar;
    };
    ga_axis_storage axes;
};

// The ops that an array holds.
extern ga_link *ga_held_ops;
// The bytes of orphans that held ops may keep alive beyond GA_ORPHAN_BYTES, since storing the ops
// would take as much. Each op adds at most what it reads, so a huge broadcast does not lift the
// cap.
extern int64_t ga_orphan_allowance;

// Sets aside enough nodes for all drafts (drafts.h), or gives false with no exception. While they
// are in use, making one without axes cannot fail.
bool ga_reserve_nodes(void);
void ga_use_reserved_nodes(bool uses);

// These return a new reference.
ga_node *ga_node_new(ga_op op, ga_dtype loop, const ga_view *view);
// `op` is GA_OP_LOAD or GA_OP_ADDRESS.
ga_node *ga_node_reading(ga_op op, ga_buffer *buffer, const ga_view *view);
// The array is not a pending view.
ga_node *ga_node_of(ga_array *array);
ga_node *ga_node_of_scalar(ga_scalar scalar, ga_dtype dtype);
// The index along one axis of `space`, plus `first`.
ga_node *ga_node_counting(const ga_view *space, int axis, int64_t first);
// A load of the same buffer, or a position, with another view.
ga_node *ga_node_like_leaf(const ga_node *leaf, const ga_view *view);

static inline ga_node *ga_node_retain(ga_node *node) {
    node->references++;
    return node;
}
void ga_node_release(ga_node *node);

// Takes over the references to the operands.
void ga_node_set_operands(ga_node *node, ga_node *const *operands, int own_ops);

// The array, which has no node, takes over the reference.
void ga_node_hold(ga_array *array, ga_node *node);
void ga_node_let_go(ga_array *array);

// The op's value is now in the buffer. Takes over the buffer's one array count.
void ga_node_become_load(ga_node *node, ga_buffer *buffer);
// The op's value is now that of `load`. Takes over the reference to it.
void ga_node_become_copy(ga_node *node, ga_node *load);
// Points the reader at a copy of its elements, at `data` in the buffer. The array that it loaded is
// not moved. Takes over the buffer's one array count.
void ga_node_move(ga_node *reader, ga_buffer *buffer, char *data);

// Graph searches mark the nodes that they visit. This also advances whenever a node changes, so a
// search whose mark is still the last one may be resumed.
extern uint64_t ga_last_mark;
// A mark that no node has yet.
static inline uint64_t ga_new_mark(void) { return ++ga_last_mark; }

// Not zero for the ops that graphs are searched for.
static inline unsigned ga_held_bit(ga_op op) {
    return (op == GA_OP_NESTED) | (op == GA_OP_ROW_VALUE) << 1 | (op == GA_OP_STACK) << 2;
}
// An outermost node of such an op in the graph, or NULL.
ga_node *ga_find_held(ga_node *root, ga_op op);

static inline bool ga_node_is_op(const ga_node *node) { return !ga_op_is_leaf(node->op); }
static inline bool ga_node_is_elementwise(const ga_node *node) {
    return node->op == GA_OP_CAST || node->op >= GA_OP_FETCH;
}
// False is only a hint that the graph holds something else.
static inline bool ga_is_elementwise_but_for_stacks(const ga_node *root) {
    return root->reductions == 0 && !root->may_hold_window &&
           !(root->may_hold & ~ga_held_bit(GA_OP_STACK));
}
// To its users, such a node is its second operand. See pending_reduction.h.
static inline bool ga_node_awaits(const ga_node *node) {
    return node->op == GA_OP_REDUCE || node->op == GA_OP_AWAIT;
}
static inline int ga_node_arity(const ga_node *node) { return node->arity; }
static inline ga_node *ga_user_at(const ga_link *link) {
    return GA_OWNER(link, ga_use, link)->user;
}

static inline bool ga_node_is_cheap(const ga_node *node) {
    return node->op_count <= GA_CHEAP_OPS && !node->costly;
}

// The load of which the node is a plain copy, or NULL.
static inline ga_node *ga_copied_load(const ga_node *node) {
    ga_node *source = node->op == GA_OP_CAST ? node->uses[0].operand : NULL;
    return source && source->op == GA_OP_LOAD && source->view.dtype == node->view.dtype ? source
                                                                                        : NULL;
}

// False for a cheap value that is larger than all its inputs: that is stored only on demand.
static inline bool ga_node_is_worth_storing(const ga_node *node) {
    return !ga_node_is_cheap(node) || ga_size(&node->view) <= node->largest_input;
}

// Whether the user's program may still ask for it.
static inline bool ga_node_is_held(const ga_node *node) {
    return node->holder && !(node->holder->flags & GA_TRANSIENT);
}

#endif
