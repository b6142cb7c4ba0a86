// Cholesky's factors of a stack of small matrices, in shared memory, with a row to each lane.
#include "linalg/lanes.cuh"

namespace ga {

// The matrices are packed, and each has `room` elements of shared memory. With `upper`, both they
// and the factors are transposed. A pivot that is not positive, or is a NaN, counts as a failure.
template <class T>
GA_INLINE void factorise(T *factors, bool *failed, const T *matrices, i64 count, int n, bool upper,
                         int lanes, int room) {
    const i64 index = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / lanes;
    if (index >= count) return;
    const Lanes group(lanes);
    const int lane = group.lane, pitch = n | 1, down = upper ? 1 : pitch,
              across = upper ? pitch : 1;
    T *a = shared_part<T>(lanes, room), *own = a + lane * pitch;
    matrices += index * n * n, factors += index * n * n;
    for (int i = 0; i < n && lane < n; i++) a[i * down + lane * across] = matrices[i * n + lane];
    __syncwarp(group.mask);
    bool is_definite = true;
    for (int j = 0; j < n; j++) {
        const bool is_below = j <= lane && lane < n;
        T rest = is_below ? own[j] : T{};
        for (int k = 0; is_below && k < j; k++)
            rest = plus_product(rest, op_negative(own[k]), op_conjugate(a[j * pitch + k]));
        const RealOf<T> root = sqrt(group.from(j, real_of(rest)));
        is_definite &= root > 0;
        if (lane < n) own[j] = lane == j ? convert<T>(root) : is_below ? over(rest, root) : T{};
        __syncwarp(group.mask);
    }
    for (int i = 0; i < n && lane < n; i++) factors[i * n + lane] = a[i * down + lane * across];
    if (lane == 0) failed[index] = !is_definite;
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS)                                                                          \
    small_cholesky_##T(T *factors, bool *failed, const T *a, i64 count, int n, int upper,          \
                       int lanes, int room) {                                                      \
        factorise(factors, failed, a, count, n, upper, lanes, room);                               \
    }
GA_EACH_INEXACT(KERNEL)

} // namespace ga
