// A program holds at most one window.
#include "lazy/window.h"

#include "lazy/evaluate.h"

static ga_node *window_below(ga_node *node) {
    if (!node->may_hold_window) return NULL;
    if (node->op == GA_OP_WINDOW) return node;
    for (int k = 0; k < ga_node_arity(node); k++) {
        ga_node *window = window_below(node->uses[k].operand);
        if (window) return window;
    }
    node->may_hold_window = false;
    return NULL;
}

ga_node *ga_window_of(const ga_array *array) {
    return array && ga_is_pending(array) ? window_below(ga_pending_op(array)) : NULL;
}

int ga_keep_one_window(const ga_value *operands, int count) {
    for (int k = 0; k < count - 1; k++) {
        const ga_node *window = ga_window_of(operands[k].array);
        bool has_rival = false;
        for (int later = k + 1; window && later < count; later++) {
            const ga_node *other = ga_window_of(operands[later].array);
            has_rival |= other && other != window;
        }
        if (has_rival && ga_evaluate(operands[k].array) < 0) return -1;
    }
    return 0;
}
