#include "lazy/compare.h"

#include "lazy/node.h"

static const ga_node *without_copies(const ga_node *node) {
    while (node->op == GA_OP_CAST && node->uses[0].operand->view.dtype == node->view.dtype)
        node = node->uses[0].operand;
    return node;
}

// Shared nodes are visited once for each path to them, so `steps` bounds the search.
static bool same_value(const ga_node *a, const ga_node *b, int *steps) {
    a = without_copies(a);
    b = without_copies(b);
    if (a == b) return true;
    if (--*steps < 0 || a->op != b->op || a->loop != b->loop) return false;
    if (a->op == GA_OP_SCALAR) return memcmp(&a->scalar, &b->scalar, ga_itemsize(a->loop)) == 0;
    if (!ga_node_is_op(a)) return ga_same_elements(&a->view, &b->view);
    if (!ga_node_is_elementwise(a)) return false;
    for (int k = 0; k < ga_node_arity(a); k++)
        if (!same_value(a->uses[k].operand, b->uses[k].operand, steps)) return false;
    return true;
}

bool ga_known_equal(const ga_array *a, const ga_array *b) {
    return a == b || (a->node && b->node && ga_same_shape(&a->view, &b->view) &&
                      same_value(a->node, b->node, &(int){GA_GRAPH_OPS}));
}
