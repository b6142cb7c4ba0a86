// Decides which ops are stored, so that launches do not compute them again and again.
#ifndef GA_LAZY_REPEATS_H
#define GA_LAZY_REPEATS_H
#include "lazy/lower.h"

// Whether this launch would compute an op for the second time, and something still needs it.
bool ga_needs_storing(const ga_lowering *lowering, const ga_node *node);

// The last op that would keep costly, repeated steps pending after this launch, as the newest
// iterate of a loop does. It is no larger than an input. NULL if there is none.
ga_node *ga_keeper_of_repeats(const ga_lowering *lowering);

#endif
