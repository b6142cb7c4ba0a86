// Detaches pending values from memory that they read, because it is about to be written or because
// no array is left on it. A value is either evaluated or, if it is much larger than what it reads,
// given a private copy of that. These may run other threads.
#ifndef GA_LAZY_READERS_H
#define GA_LAZY_READERS_H
#include "lazy/node.h"

// Detaches from `reader` at least the nearest held value at or above `user`. Call it until the
// reader has no users.
int ga_detach_from_reader(ga_node *user, ga_node *reader);

// Whether detaching its users would take a private copy of all of its buffer.
bool ga_would_copy_buffer(const ga_node *reader);

// Frees each orphan whose users take less memory to detach than the orphan holds. If there is no
// room to do that, the orphan stays, and there is no error.
int ga_release_orphans(void);

// The bytes of the orphans that the value keeps alive.
double ga_pinned_bytes(ga_node *held);

#endif
