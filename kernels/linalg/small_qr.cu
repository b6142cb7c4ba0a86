// LAPACK's geqrf and ormqr for a stack of small matrices. cuBLAS's batched one does not scale its
// norms, so its reflectors are not orthogonal where columns are large, tiny, or dependent on one
// another.
//
// Some lanes of a warp share a column, and each matrix has one such group, or a block of them.
#include "linalg/lanes.cuh"

namespace ga {

template <class T> struct Group : Lanes {
    using Real = RealOf<T>;

    GA_INLINE Group(int lanes) : Lanes(lanes) {}

    // Leaves R's diagonal element in v[0], and after it the reflector, whose first element is 1.
    GA_INLINE void make_reflector(T *v, int length, T &tau) const {
        const T first = v[0];
        Real below = 0;
        for (int i = 1 + lane; i < length; i += lanes)
            below = op_maximum(below, largest_part(v[i]));
        below = largest(below);
        if (below == 0 && imaginary_size(first) == 0) {
            if (lane == 0) tau = T{};
            return;
        }
        const Real shrink =
            1 / op_maximum(op_maximum(below, largest_part(first)), smallest_normal<Real>);
        Real total = 0;
        for (int i = 1 + lane; i < length; i += lanes) total += squared(times(v[i], shrink));
        const T alpha = times(first, shrink);
        const Real beta = -copysign(sqrt(sum(total) + squared(alpha)), real_of(alpha));
        const T gap = op_subtract(alpha, convert<T>(beta)), inverse = op_reciprocal(gap);
        for (int i = 1 + lane; i < length; i += lanes)
            v[i] = op_multiply(times(v[i], shrink), inverse);
        __syncwarp(mask);
        if (lane == 0) tau = over(gap, -beta), v[0] = convert<T>(beta / shrink);
    }

    GA_INLINE void reflect(const T *v, T tau, T *column, int length) const {
        T dot = lane == 0 ? column[0] : T{};
        for (int i = 1 + lane; i < length; i += lanes)
            dot = op_add(dot, op_multiply(op_conjugate(v[i]), column[i]));
        const T weight = op_multiply(op_conjugate(tau), sum(dot));
        if (lane == 0) column[0] = op_subtract(column[0], weight);
        for (int i = 1 + lane; i < length; i += lanes)
            column[i] = op_subtract(column[i], op_multiply(v[i], weight));
    }
};

// The matrices are packed and column-major. `per_matrix` threads take each: a power of two up to a
// warp, or a whole block.
template <class T>
GA_INLINE void factorise(T *a, T *taus, int count, int m, int n, int per_matrix) {
    const i64 index = (blockIdx.x * GA_THREADS + threadIdx.x) / per_matrix;
    if (index >= count) return;
    const Group<T> group(min(per_matrix, int(GA_WARP)));
    const int groups = per_matrix / group.lanes, own = threadIdx.x % per_matrix / group.lanes,
              steps = min(m, n);
    const auto meet = [&] { groups > 1 ? __syncthreads() : __syncwarp(group.mask); };
    a += index * m * n, taus += index * steps;
    for (int k = 0; k < steps; k++) {
        T *v = a + k * m + k;
        if (own == 0) group.make_reflector(v, m - k, taus[k]);
        meet();
        for (int j = 1 + own; j < n - k; j += groups) group.reflect(v, taus[k], v + j * m, m - k);
        meet();
    }
}

// Multiplies matrices of m by `columns` by the Qs, in place. `lanes` threads take each column.
template <class T>
GA_INLINE void apply_q(T *x, const T *a, const T *taus, i64 count, int m, int n, int columns,
                       int lanes) {
    const i64 column = (i64(blockIdx.x) * GA_THREADS + threadIdx.x) / lanes,
              index = column / columns;
    if (index >= count) return;
    const Group<T> group(lanes);
    const int steps = min(m, n);
    a += index * m * n, taus += index * steps, x += column * m;
    for (int k = steps - 1; k >= 0; k--) {
        group.reflect(a + k * m + k, op_conjugate(taus[k]), x + k, m - k);
        __syncwarp(group.mask);
    }
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS) small_qr_##T(T *a, T *taus, int count, int m, int n, int per_matrix) {   \
        factorise(a, taus, count, m, n, per_matrix);                                               \
    }                                                                                              \
    GA_KERNEL(GA_THREADS)                                                                          \
    apply_q_##T(T *x, const T *a, const T *taus, i64 count, int m, int n, int columns,             \
                int lanes) {                                                                       \
        apply_q(x, a, taus, count, m, n, columns, lanes);                                          \
    }
GA_EACH_INEXACT(KERNEL)

} // namespace ga
