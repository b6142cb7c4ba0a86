// Frees pending values from memory that they read, because it is about to be written or because no
// array is left on it. A value is either evaluated or, if it is much larger than what it reads,
// given a copy of that. These may run other threads.
#ifndef GA_LAZY_READERS_H
#define GA_LAZY_READERS_H
#include "lazy/node.h"

// One step: frees at least the nearest held value at or above `user`, which depends on `reader`.
int ga_free_from_reader(ga_node *user, ga_node *reader);

// Releases each orphan for which that takes less memory than it gives back. Those for which there
// is no room stay, with no error.
int ga_release_orphans(void);

#endif
