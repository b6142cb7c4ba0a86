// The eigenvalues of a stack of small Hermitian matrices, or the singular values of any.
//
// After the reduction to three or two diagonals, each lane finds one value by bisection, which
// cannot fail to converge.
#include "linalg/reduction.cuh"

namespace ga {

template <class T> struct Spectrum : Reduction<T> {
    using Real = RealOf<T>;
    using Bits = Wrapping<Real>;
    using Reduction<T>::Reduction, Reduction<T>::beside, Reduction<T>::diagonal;

    // The tridiagonal matrix's eigenvalue of that rank: the least x at which more than so many of
    // Sturm's quotients are not positive. Halving the range of its bits finds every digit.
    template <bool Hollow> GA_INLINE Real eigenvalue(int size, int rank) const {
        constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1);
        const auto value_of = [](Bits key) {
            return bit_cast<Real>(key & SIGN ? key ^ SIGN : ~key);
        };
        if (this->lane == 0) beside[0] = 0;
        __syncwarp(this->mask);
        Bits key = Hollow ? SIGN : 0;
        for (Bits bit = Hollow ? SIGN / 2 : SIGN; bit > 0; bit /= 2) {
            const Real x = value_of(key + bit - 1);
            Real quotient = 1;
            int count = 0;
            for (int i = 0; i < size; i++) {
                quotient = fma(-beside[i], beside[i] / quotient, Hollow ? -x : diagonal[i] - x);
                if (quotient == 0) quotient = -smallest_normal<Real>;
                count += quotient < 0;
            }
            if (count <= rank) key += bit;
        }
        return value_of(key) + 0;
    }
};

// The matrices are packed and row-major, and n <= m <= lanes. Eigenvalues ascend, and singular
// values descend. The latter are the positive eigenvalues of a matrix with a diagonal of zeros.
template <class T>
GA_INLINE void find_values(RealOf<T> *values, const T *a, i64 count, int m, int n, bool hermitian,
                           int lanes, int room) {
    const i64 index = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / lanes;
    if (index >= count) return;
    const Spectrum<T> spectrum(shared_part<T>(lanes, room), a + index * m * n, m, n, lanes);
    const int own = min(spectrum.lane, n - 1);
    const auto forget = [](int, Reflector<T>) {};
    if (hermitian) spectrum.tridiagonalise(n, forget);
    else spectrum.bidiagonalise(m, n, forget);
    const RealOf<T> value = hermitian ? spectrum.template eigenvalue<false>(n, own)
                                      : spectrum.template eigenvalue<true>(2 * n, 2 * n - 1 - own);
    if (spectrum.lane < n) values[index * n + own] = value;
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS)                                                                          \
    small_spectrum_##T(RealOf<T> *values, const T *a, i64 count, int m, int n, int hermitian,      \
                       int lanes, int room) {                                                      \
        find_values(values, a, count, m, n, hermitian, lanes, room);                               \
    }
GA_EACH_INEXACT(KERNEL)

} // namespace ga
