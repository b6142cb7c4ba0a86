// From Hopper on, a task's kernel may start as soon as the blocks of the one ahead of it have
// ended, before their writes have landed. That saves each launch about 2 microseconds of the GPU's
// time. Starting it any sooner spreads the blocks of a one-wave grid unevenly.
#pragma once
#include "scalar/types.h"

namespace ga {

// Each such kernel calls this first, in every thread.
GA_INLINE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

} // namespace ga
