// Jacobi's method for a stack of small matrices, in double precision. QR iteration stops when what
// is off the diagonal is small beside the whole matrix. This stops when each element is small
// beside its own row and column, and so finds even the smallest values of a graded matrix.
//
// Rotations, whose product is Z, make the rows of Z A orthogonal, or for a Hermitian A they make
// Z A Z^H diagonal. The caller has scaled A as high as squaring allows.
#include "linalg/rotation.cuh"

namespace ga {

constexpr f64 NEGLIGIBLE = smallest_normal<f64> / epsilon<f64>;
constexpr int MOST_SWEEPS = 100;

template <class T> GA_INLINE Block<T> row_products(const T *x, const T *y, int n) {
    Block<T> block = {};
    for (int j = 0; j < n * n; j += n) {
        block.first += squared(x[j]), block.second += squared(y[j]);
        block.mixed = op_add(block.mixed, op_multiply(x[j], op_conjugate(y[j])));
    }
    return block;
}

template <class T> GA_INLINE void swap(T &a, T &b) {
    const T first = a;
    a = b, b = first;
}

// Sorts the values, and the rows with them.
template <class T> GA_INLINE void sort_rows(T *a, T *z, f64 *values, int n, bool ascending) {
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
// Each has 2 n n + 1 elements of shared memory.
template <class T>
GA_INLINE void diagonalise(T *all_a, T *all_z, f64 *values, int *info, int count, int n,
                           int per_matrix, int hermitian) {
    const i64 index = (blockIdx.x * blockDim.x + threadIdx.x) / per_matrix;
    if (index >= count) return;
    const Lanes lanes(per_matrix);
    const int own = lanes.lane, rounds = rounds_for(n);
    const u32 mask = lanes.mask;
    const f64 tolerance = epsilon<f64> * (hermitian ? 1 : sqrt(f64(n)));
    T *a = shared_part<T>(per_matrix, 2 * n * n + 1), *z = a + n * n;
    all_a += index * n * n, all_z += index * n * n, values += index * n;
    for (int i = own; i < n * n; i += per_matrix)
        a[i] = all_a[i], z[i] = convert<T>(f64(i % (n + 1) == 0));
    __syncwarp(mask);
    bool unconverged = true;
    for (int sweep = 0; unconverged && sweep < MOST_SWEEPS; sweep++) {
        unconverged = false;
        for (int round = 0; round < rounds; round++) {
            const auto [p, q, paired] = pairing(n, round, own);
            const Block<T> block =
                !paired     ? Block<T>{}
                : hermitian ? Block<T>{real_of(a[p * n + p]), real_of(a[q * n + q]), a[q * n + p]}
                            : row_products(a + p, a + q, n);
            const f64 size = op_absolute(block.mixed);
            const bool rotates =
                (hermitian ? size : fmin(block.first, block.second)) > NEGLIGIBLE &&
                size > tolerance * sqrt(fabs(block.first)) * sqrt(fabs(block.second));
            const Rotation<T> rotation = rotates ? diagonalising(block, size) : Rotation<T>{};
            if (rotates) rotation.apply(a + p, a + q, n, n), rotation.apply(z + p, z + q, n, n);
            __syncwarp(mask);
            if (rotates && hermitian) {
                rotation.apply(a + p * n, a + q * n, n, 1);
                a[p * n + p] = convert<T>(block.first - rotation.shift);
                a[q * n + q] = convert<T>(block.second + rotation.shift);
                a[p * n + q] = a[q * n + p] = T{};
            }
            __syncwarp(mask);
            unconverged |= rotates;
        }
        unconverged = __any_sync(mask, unconverged);
    }
    for (int i = own; i < n; i += per_matrix)
        values[i] = hermitian ? real_of(a[i * n + i]) : sqrt(row_products(a + i, a + i, n).first);
    __syncwarp(mask);
    if (own == 0) sort_rows(a, z, values, n, hermitian), info[index] = unconverged;
    __syncwarp(mask);
    for (int i = own; i < n * n; i += per_matrix) all_a[i] = a[i], all_z[i] = z[i];
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_WARP)                                                                             \
    small_jacobi_##T(T *a, T *z, f64 *values, int *info, int count, int n, int per_matrix,         \
                     int hermitian) {                                                              \
        diagonalise(a, z, values, info, count, n, per_matrix, hermitian);                          \
    }
KERNEL(f64);
KERNEL(c128);

} // namespace ga
