// Lets Ctrl-C end a loop that would not end by itself. See csrc/device/interrupt.h.
#ifndef GA_SCALAR_INTERRUPT_H
#define GA_SCALAR_INTERRUPT_H
#include "scalar/types.h"

namespace ga {

// The flag is in the host's memory, so a GPU looks at it only once in many iterations.
GA_INLINE bool op_interrupted(i64 flag, i64 iterations) {
    return (iterations & 0x3fff) == 0 && *reinterpret_cast<const volatile int *>(flag) != 0;
}

} // namespace ga
#endif
