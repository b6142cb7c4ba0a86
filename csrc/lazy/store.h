// Writes. A pending value is the value at the time of its call, so every write to memory first
// passes the barrier, which evaluates the values that still read the old contents.
#ifndef GA_LAZY_STORE_H
#define GA_LAZY_STORE_H
#include "lazy/record.h"

// Waits for other threads' claims, evaluates the array, and frees all pending values from its
// elements. The caller must queue its write before it next releases the GIL.
int ga_write_barrier(ga_array *array);

// Casts and broadcasts `source` into `target`, as if it had been copied first.
int ga_assign(ga_array *target, ga_value source);

#endif
