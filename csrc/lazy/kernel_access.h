// For kernels that are no skeleton, and that see arrays only as addresses.
#ifndef GA_LAZY_KERNEL_ACCESS_H
#define GA_LAZY_KERNEL_ACCESS_H
#include "lazy/array.h"

// Evaluates the arrays, and passes the write barrier for the first `written` of them. It may run
// other threads. The caller must queue its kernel before it next releases the GIL.
int ga_ready_for_kernel(ga_array *const *arrays, int count, int written);

#endif
