// What the image kernels share. gpuarr/ndimage/_launching.py is the host's side of it.
#ifndef GA_NDIMAGE_COMMON_CUH
#define GA_NDIMAGE_COMMON_CUH
#include "cuda/numbering.cuh"
#include "window/rules.h"

namespace ga {

constexpr int THREADS = 256;
constexpr int MOST_DIMS = 16;
constexpr u32 ALL_LANES = ~0u;

// Calls `body` with a zero of the real type that has this code, so that one kernel serves them all.
template <class Body> GA_INLINE void with_type(i64 code, Body body) {
    switch (code) {
    case 0: return body(u8());
    case 1: return body(i8());
    case 2: return body(u16());
    case 3: return body(i16());
    case 4: return body(u32());
    case 5: return body(i32());
    case 6: return body(u64());
    case 7: return body(i64());
    case 8: return body(f32());
    default: return body(f64());
    }
}

} // namespace ga
#endif
