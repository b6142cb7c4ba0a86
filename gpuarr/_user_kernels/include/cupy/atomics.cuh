// The atomic operations that CuPy adds to CUDA's. They are templates, so that the user's own
// definitions take their place without a clash.
#pragma once

namespace gpuarr_atomics {

// Replaces *place by update(*place), through an integer of its size, and returns the old value.
template <class Bits, class T, class Update> __device__ T exchange(T *place, Update update) {
    Bits *bits = reinterpret_cast<Bits *>(place);
    for (Bits old = *bits;;) {
        T before;
        memcpy(&before, &old, sizeof old);
        const T after = update(before);
        Bits wanted;
        memcpy(&wanted, &after, sizeof wanted);
        const Bits found = atomicCAS(bits, old, wanted);
        if (found == old) return before;
        old = found;
    }
}

} // namespace gpuarr_atomics

template <class = void> __device__ long long atomicAdd(long long *place, long long value) {
    return atomicAdd(reinterpret_cast<unsigned long long *>(place), value);
}

// For an ElementwiseKernel's float16.
template <class Half, class = decltype(Half::bits)>
__device__ Half atomicAdd(Half *place, float value) {
    return gpuarr_atomics::exchange<unsigned short>(place, [=](float old) { return old + value; });
}

#define GPUARR_EXTREME(name, choose, T, Bits)                                                      \
    template <class = void> __device__ T name(T *place, T value) {                                 \
        return gpuarr_atomics::exchange<Bits>(place, [=](T old) { return choose(old, value); });   \
    }
GPUARR_EXTREME(atomicMax, fmax, float, unsigned)
GPUARR_EXTREME(atomicMin, fmin, float, unsigned)
GPUARR_EXTREME(atomicMax, fmax, double, unsigned long long)
GPUARR_EXTREME(atomicMin, fmin, double, unsigned long long)
#undef GPUARR_EXTREME
