// Jacobi's method for a stack of small matrices, in complex128. cuSOLVER's stops when what is off
// the diagonal is small beside the whole matrix. This stops when each element is small beside its
// own row and column, and so finds even the smallest values of a graded matrix.
//
// Rotations, whose product is Z, make the rows of Z A orthogonal, or for a Hermitian A they make
// Z A Z^H diagonal. The caller has scaled A as high as squaring allows.
#include "cuda/prebuilt.cuh"
#include "scalar/complex.h"

namespace ga {

constexpr f64 NEGLIGIBLE = smallest_normal<f64> / epsilon<f64>;
constexpr int MOST_SWEEPS = 100;

// The products of two rows with themselves and with each other, or a Hermitian 2x2 block.
struct Block {
    f64 first, second;
    c128 mixed;
};

struct Rotation {
    c128 sine;
    f64 versine; // 1 - cosine, which keeps its digits where the cosine would round to 1
    f64 shift;   // what the second diagonal element gains, and the first loses

    // `x` and `y` are rows if `step` is n, and columns, of the adjoint, if it is 1.
    GA_INLINE void apply(c128 *x, c128 *y, int n, int step) const {
        const c128 s = step == 1 ? op_conjugate(sine) : sine;
        for (int j = 0; j < n * step; j += step) {
            const c128 u = x[j], v = y[j];
            const c128 lost = op_multiply(s, v), gained = op_multiply(op_conjugate(s), u);
            x[j] = {u.re - (lost.re + versine * u.re), u.im - (lost.im + versine * u.im)};
            y[j] = {v.re + (gained.re - versine * v.re), v.im + (gained.im - versine * v.im)};
        }
    }
};

GA_INLINE Rotation diagonalising(Block block, f64 size) {
    const f64 half = (block.second - block.first) / 2;
    const f64 divisor = half + copysign(hypot(half, size), half), tangent = size / divisor;
    const f64 secant = sqrt(1 + tangent * tangent);
    return {{block.mixed.re / (divisor * secant), block.mixed.im / (divisor * secant)},
            tangent * tangent / (secant * (1 + secant)),
            tangent * size};
}

GA_INLINE Block row_products(const c128 *x, const c128 *y, int n) {
    Block block = {};
    for (int j = 0; j < n * n; j += n) {
        block.first += x[j].re * x[j].re + x[j].im * x[j].im;
        block.second += y[j].re * y[j].re + y[j].im * y[j].im;
        block.mixed = op_add(block.mixed, op_multiply(x[j], op_conjugate(y[j])));
    }
    return block;
}

template <class T> GA_INLINE void swap(T &a, T &b) {
    const T first = a;
    a = b, b = first;
}

// Sorts the values, and the rows with them.
GA_INLINE void sort_rows(c128 *a, c128 *z, f64 *values, int n, bool ascending) {
    for (int i = 0; i < n - 1; i++) {
        int next = i;
        for (int k = i + 1; k < n; k++)
            if (ascending ? values[k] < values[next] : values[k] > values[next]) next = k;
        swap(values[i], values[next]);
        for (int j = 0; next != i && j < n * n; j += n)
            swap(a[j + i], a[j + next]), swap(z[j + i], z[j + next]);
    }
}

// The matrices are packed and column-major. `per_matrix` threads of a warp take each, a pair of
// rows to a thread. `values` gets the lengths of the rows, descending, or the diagonal, ascending.
GA_KERNEL(GA_THREADS)
small_jacobi_c128(c128 *a, c128 *z, f64 *values, int *info, int count, int n, int per_matrix,
                  int hermitian) {
    const i64 index = (blockIdx.x * GA_THREADS + threadIdx.x) / per_matrix;
    if (index >= count) return;
    const int own = threadIdx.x % per_matrix, rounds = (n - 1) | 1;
    const u32 mask = 0xffffffffu >> (GA_WARP - per_matrix) << (threadIdx.x % GA_WARP - own);
    const f64 tolerance = epsilon<f64> * (hermitian ? 1 : sqrt(f64(n)));
    a += index * n * n, z += index * n * n, values += index * n;
    for (int i = own; i < n * n; i += per_matrix) z[i] = {f64(i % (n + 1) == 0), 0};
    __syncwarp(mask);
    bool unconverged = true;
    for (int sweep = 0; unconverged && sweep < MOST_SWEEPS; sweep++) {
        unconverged = false;
        // A round-robin tournament, in which each row meets each other once.
        for (int round = 0; round < rounds; round++) {
            const int p = (round + own) % rounds,
                      q = own ? (round + rounds - own) % rounds : rounds;
            const bool paired = 2 * own < rounds && q < n;
            const Block block = !paired     ? Block{}
                                : hermitian ? Block{a[p * n + p].re, a[q * n + q].re, a[q * n + p]}
                                            : row_products(a + p, a + q, n);
            const f64 size = hypot(block.mixed.re, block.mixed.im);
            const bool rotates =
                (hermitian ? size : fmin(block.first, block.second)) > NEGLIGIBLE &&
                size > tolerance * sqrt(fabs(block.first)) * sqrt(fabs(block.second));
            const Rotation rotation = rotates ? diagonalising(block, size) : Rotation{};
            if (rotates) rotation.apply(a + p, a + q, n, n), rotation.apply(z + p, z + q, n, n);
            __syncwarp(mask);
            if (rotates && hermitian) {
                rotation.apply(a + p * n, a + q * n, n, 1);
                a[p * n + p] = {block.first - rotation.shift, 0};
                a[q * n + q] = {block.second + rotation.shift, 0};
                a[p * n + q] = a[q * n + p] = {};
            }
            __syncwarp(mask);
            unconverged |= rotates;
        }
        unconverged = __any_sync(mask, unconverged);
    }
    for (int i = own; i < n; i += per_matrix)
        values[i] = hermitian ? a[i * n + i].re : sqrt(row_products(a + i, a + i, n).first);
    __syncwarp(mask);
    if (own != 0) return;
    sort_rows(a, z, values, n, hermitian);
    info[index] = unconverged;
}

} // namespace ga
