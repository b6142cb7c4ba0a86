// Saves copies by giving arrays other buffers.
//
// A value that reads across its target, as a stencil does, cannot be written in place. Where the
// target is all or most of its buffer, it moves to a new one.
// Pending readers keep the old buffer, so they need no barrier, and no private copy.
#ifndef GA_LAZY_RELOCATION_H
#define GA_LAZY_RELOCATION_H
#include "lazy/node.h"

typedef struct {
    ga_buffer *buffer; // NULL until it is prepared
    ga_view target;    // within that buffer
} ga_relocation;

bool ga_may_relocate(const ga_array *target);
// Makes the new buffer, with a copy of all that lies outside the target. Returns as ga_buffer_new.
int ga_prepare_relocation(ga_relocation *relocation, const ga_array *target, bool *tried);
// Moves the target and its owner, once the value is in relocation->target.
void ga_relocate(const ga_relocation *relocation, ga_array *target);
// Follows each ga_prepare_relocation, whatever came of it.
void ga_end_relocation(ga_relocation *relocation);

// A pending copy of a whole orphan takes that over, with no launch. Returns whether it did.
bool ga_take_over_orphan(ga_node *node);

#endif
