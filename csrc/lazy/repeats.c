#include "lazy/repeats.h"

static bool outlives(const ga_lowering *lowering, const ga_node *node) {
    if (ga_node_is_held(node)) return true;
    for (const ga_link *link = node->users; link; link = link->next)
        if (ga_user_at(link) != lowering->reduction && !ga_is_lowered(lowering, ga_user_at(link)))
            return true;
    return false;
}

bool ga_needs_storing(const ga_lowering *lowering, const ga_node *node) {
    return node->computed && ga_node_is_worth_storing(node) && outlives(lowering, node);
}

ga_node *ga_keeper_of_repeats(const ga_lowering *lowering) {
    bool repeats[GA_MAX_LOWERED];
    ga_node *keeper = NULL;
    for (int i = 0; i < lowering->node_count; i++) {
        ga_node *node = lowering->nodes[i];
        repeats[i] = node->computed && !ga_node_is_cheap(node);
        for (int k = 0; k < ga_node_arity(node) && !ga_node_awaits(node); k++) {
            const ga_node *operand = node->uses[k].operand;
            repeats[i] |=
                operand->slot < i && ga_is_lowered(lowering, operand) && repeats[operand->slot];
        }
        if (repeats[i] && ga_size(&node->view) <= node->largest_input && outlives(lowering, node))
            keeper = node;
    }
    return keeper;
}
