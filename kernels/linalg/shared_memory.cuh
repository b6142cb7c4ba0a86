// A block's shared memory, whose size the launch gives, and the widest reads from it.
#ifndef GA_LINALG_SHARED_MEMORY_CUH
#define GA_LINALG_SHARED_MEMORY_CUH
#include "scalar/types.h"

namespace ga {

extern __shared__ c128 shared_room[];

// Neighbours in a row, which are read as vectors.
constexpr int STRIP = 4;
template <class T> struct alignas(16) Strip {
    T items[STRIP];
};

} // namespace ga
#endif
