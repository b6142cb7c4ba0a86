// The eigenvalues of a stack of small Hermitian matrices, or the singular values of any.
//
// Reflectors bring a matrix to three diagonals, or two, in shared memory. Then each lane finds one
// value by bisection, which cannot fail to converge. The caller has scaled the matrix to about 1.
#include "linalg/lanes.cuh"

namespace ga {

extern __shared__ c128 shared_room[];

template <class T> struct Spectrum : Lanes {
    using Real = RealOf<T>;
    using Bits = Wrapping<Real>;
    // The matrix has rows of `pitch`, which is odd, so that a row or a column meets every bank.
    T *a, *u, *w;
    Real *diagonal, *beside;
    int pitch;

    // The room that this takes is the same as in gpuarr/linalg/_small.py.
    GA_INLINE Spectrum(const T *given, int m, int n, int lanes) : Lanes(lanes), pitch(n | 1) {
        u = reinterpret_cast<T *>(shared_room) + threadIdx.x / lanes * (m * pitch + 5 * lanes);
        w = u + lanes, a = u + 5 * lanes;
        diagonal = reinterpret_cast<Real *>(w + lanes), beside = diagonal + lanes;
        for (int row = 0; row < m && lane < n; row++) a[row * pitch + lane] = given[row * n + lane];
        __syncwarp(mask);
    }

    // Sets u so that I - weight u u^H takes the lanes' x to the first axis, and returns its length.
    GA_INLINE Real make_reflector(T x, Real &weight) const {
        const Real below = largest(lane > 0 ? largest_part(x) : 0),
                   scale = largest(largest_part(x));
        weight = 0;
        if (below == 0) return largest(op_absolute(x));
        x = over(x, scale);
        const Real length = sqrt(sum(squared(x))), size = op_absolute(x);
        weight = 1 / (length * (length + sum(lane == 0 ? size : 0)));
        const T direction = size >= smallest_normal<Real> ? over(x, size) : convert<T>(1);
        u[lane] = lane == 0 ? op_add(x, times(direction, length)) : x;
        __syncwarp(mask);
        return length * scale;
    }

    // Clears the first of some lines after its first element, whose size it returns.
    GA_INLINE Real clear_line(T *first, int length, int along, int lines, int across) const {
        Real weight;
        const Real size = make_reflector(lane < length ? first[lane * along] : T{}, weight);
        if (weight != 0 && lane > 0 && lane < lines) {
            T *line = first + lane * across, dot = {};
            for (int i = 0; i < length; i++)
                dot = plus_product(dot, op_conjugate(u[i]), line[i * along]);
            dot = times(dot, -weight);
            for (int i = 0; i < length; i++)
                line[i * along] = plus_product(line[i * along], dot, u[i]);
        }
        __syncwarp(mask);
        return size;
    }

    // `beside` gets the two diagonals, interleaved. Phases change no singular value.
    GA_INLINE void bidiagonalise(int m, int n) const {
        for (int j = 0; j < 2 * n - 1; j++) {
            const int row = j / 2, column = (j + 1) / 2;
            const bool down = j % 2 == 0;
            const Real size =
                clear_line(a + row * pitch + column, down ? m - row : n - column, down ? pitch : 1,
                           down ? n - column : m - row, down ? 1 : pitch);
            if (lane == 0) beside[j + 1] = size;
        }
    }

    // From the lower triangle.
    GA_INLINE void tridiagonalise(int n) const {
        for (int row = 0; row < lane && lane < n; row++)
            a[row * pitch + lane] = op_conjugate(a[lane * pitch + row]);
        __syncwarp(mask);
        for (int j = 1; j < n; j++) {
            const int length = lane < n - j ? n - j : 0;
            T *row = a + (j + lane) * pitch + j;
            Real weight;
            const Real size = make_reflector(length ? row[-1] : T{}, weight);
            if (lane == 0) beside[j] = size;
            if (weight == 0) continue;
            T product = {};
            for (int i = 0; i < length; i++) product = plus_product(product, row[i], u[i]);
            const T own_u = u[lane];
            const Real overlap = sum(real_of(op_multiply(op_conjugate(own_u), product)));
            const T own_w = times(op_subtract(times(own_u, weight * overlap / 2), product), weight);
            w[lane] = own_w;
            __syncwarp(mask);
            for (int i = 0; i < length; i++)
                row[i] = plus_product(plus_product(row[i], own_u, op_conjugate(w[i])), own_w,
                                      op_conjugate(u[i]));
            __syncwarp(mask);
        }
        if (lane < n) diagonal[lane] = real_of(a[lane * pitch + lane]);
    }

    // The tridiagonal matrix's eigenvalue of that rank: the least x at which more than so many of
    // Sturm's quotients are not positive. Halving the range of its bits finds every digit.
    template <bool Hollow> GA_INLINE Real eigenvalue(int size, int rank) const {
        constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1);
        const auto value_of = [](Bits key) {
            return bit_cast<Real>(key & SIGN ? key ^ SIGN : ~key);
        };
        if (lane == 0) beside[0] = 0;
        __syncwarp(mask);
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
GA_INLINE void find_values(RealOf<T> *values, const T *a, i64 count, int m, int n, int lanes,
                           bool hermitian) {
    const i64 index = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / lanes;
    if (index >= count) return;
    const Spectrum<T> spectrum(a + index * m * n, m, n, lanes);
    const int own = min(spectrum.lane, n - 1);
    if (hermitian) spectrum.tridiagonalise(n);
    else spectrum.bidiagonalise(m, n);
    const RealOf<T> value = hermitian ? spectrum.template eigenvalue<false>(n, own)
                                      : spectrum.template eigenvalue<true>(2 * n, 2 * n - 1 - own);
    if (spectrum.lane < n) values[index * n + own] = value;
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS)                                                                          \
    small_spectrum_##T(RealOf<T> *values, const T *a, i64 count, int m, int n, int lanes,          \
                       int hermitian) {                                                            \
        find_values(values, a, count, m, n, lanes, hermitian);                                     \
    }
GA_EACH_INEXACT(KERNEL)

} // namespace ga
