// Reindexes a pending value without storing it. Elementwise ops commute with any change of indices,
// so the value's graph is copied, and only its leaves are read differently. Views (views.h) and
// shifts (shift.h) are made so. Subgraphs that the change does not affect are shared, not copied.
#ifndef GA_LAZY_REWRITE_H
#define GA_LAZY_REWRITE_H
#include "lazy/node.h"

enum { GA_MAX_REWRITTEN = 3 * GA_GRAPH_OPS };

typedef struct ga_rewrite ga_rewrite;
struct ga_rewrite {
    const ga_view *result; // only its shape matters
    // Returns a new reference to what replaces a load or a position, or NULL. To refuse, and have
    // the value stored instead, it sets no exception.
    ga_node *(*leaf)(ga_rewrite *rewrite, ga_node *leaf);
    bool leaves_may_be_invalid; // some elements will be discarded, and may hold anything
    int count;
    ga_node *originals[GA_MAX_REWRITTEN], *copies[GA_MAX_REWRITTEN];
};

// Returns a new reference to the root's copy. NULL with no exception means that the root should be
// stored: it cannot be copied, or it has been copied enough. Evaluates nothing, and keeps the GIL.
ga_node *ga_rewrite_graph(ga_rewrite *rewrite, ga_node *root);

// For building graphs. These take over the references that they are given, also when they fail, and
// fail if any of those is NULL.

// An op that counts for nothing towards GA_GRAPH_OPS, with its operands' common shape.
ga_node *ga_uncounted_op(ga_op op, ga_dtype loop, ga_node *const *operands);
#define GA_UNCOUNTED(op, loop, ...) ga_uncounted_op(GA_OP_##op, loop, (ga_node *[]){__VA_ARGS__})
// Makes `array` the pending value of the node, broadcast to `spec`.
int ga_hold_rewritten(ga_array *array, ga_device *device, const ga_view *spec, ga_node *node);

#endif
