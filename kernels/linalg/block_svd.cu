// The SVD of a matrix that fits a block's shared memory, by Jacobi's one-sided method. Rotations,
// whose product is Z, make the rows of Z A^T orthogonal. Their lengths are then the singular
// values, their directions are U^T, and Z is V^T.
#include "linalg/rotation.cuh"

namespace ga {

constexpr int LANES = 8, MOST_SWEEPS = 40; // the lanes take a pair of rows
// Products of shorter rows could underflow. The matrix is balanced.
constexpr f64 SHORTEST_ROW = 0x1p-100;

template <class T> GA_INLINE Block<T> row_products(Lanes lanes, const T *x, const T *y, int m) {
    Block<T> block = {};
    for (int j = lanes.lane; j < m; j += LANES) {
        block.first += squared(x[j]), block.second += squared(y[j]);
        block.mixed = plus_product(block.mixed, x[j], op_conjugate(y[j]));
    }
    return {lanes.sum(block.first), lanes.sum(block.second), lanes.sum(block.mixed)};
}

// True if it has converged. Only the first m of a row's `length` elements count for that.
template <class T> GA_INLINE bool orthogonalise(T *rows, int m, int n, int length, int pitch) {
    const Lanes lanes(LANES);
    // Of the squared cosine between two rows. Rounding alone can give the larger. Rotating down to
    // the smaller, where that works, makes U several times more orthogonal.
    const f64 settled = epsilon<f64> * epsilon<f64> * m,
              negligible = epsilon<f64> * epsilon<f64> / 64;
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool unsettled = false;
        for (int round = 0; round < rounds_for(n); round++) {
            if (const auto [p, q, exists] = pairing(n, round, threadIdx.x / LANES); exists) {
                T *x = rows + p * pitch, *y = rows + q * pitch;
                const Block<T> block = row_products(lanes, x, y, m);
                const f64 overlap = squared(block.mixed), sizes = block.first * block.second;
                if (fmin(block.first, block.second) > SHORTEST_ROW * SHORTEST_ROW &&
                    overlap > negligible * sizes) {
                    const Rotation<T> rotation = diagonalising(block, op_absolute(block.mixed));
#pragma unroll 4
                    for (int j = lanes.lane; j < length; j += LANES) rotation.apply(x[j], y[j]);
                    unsettled |= overlap > settled * sizes;
                }
            }
            __syncthreads();
        }
        if (!__syncthreads_or(unsettled)) return true;
    }
    return false;
}

// The matrices are packed, m by n, and not wide. `u` and `vh` may be null. Shared memory holds n
// lengths and then the rows, `pitch` apart, each followed by its row of Z. A matrix fails if its
// rank is so low that a row has no direction.
template <class T>
GA_INLINE void decompose(T *u, f64 *values, T *vh, bool *failed, const T *a, int m, int n,
                         int pitch) {
    const i64 matrix = blockIdx.x;
    const int length = u ? m + n : m;
    f64 *sizes = reinterpret_cast<f64 *>(shared_room);
    T *rows = reinterpret_cast<T *>(shared_room) + n;
    for (int i = threadIdx.x; i < length * n; i += blockDim.x)
        rows[i % n * pitch + i / n] =
            i < m * n ? a[matrix * m * n + i] : convert<T>(f64(i / n - m == i % n));
    __syncthreads();
    bool fails = !orthogonalise(rows, m, n, length, pitch);

    const Lanes lanes(LANES);
    const int groups = blockDim.x / LANES;
    for (int i = threadIdx.x / LANES; i < n; i += groups) {
        const f64 size = sqrt(row_products(lanes, rows + i * pitch, rows + i * pitch, m).first);
        if (lanes.lane == 0) sizes[i] = size;
        fails |= !(size > 2 * SHORTEST_ROW);
    }
    fails = __syncthreads_or(fails);
    if (threadIdx.x == 0) failed[matrix] = fails;
    for (int i = threadIdx.x / LANES; i < n && !fails; i += groups) {
        int rank = 0;
        for (int k = 0; k < n; k++) rank += sizes[k] > sizes[i] || (sizes[k] == sizes[i] && k < i);
        if (lanes.lane == 0) values[matrix * n + rank] = sizes[i];
        for (int j = lanes.lane; u && j < length; j += LANES) {
            const T item = rows[i * pitch + j];
            if (j < m) u[(matrix * m + j) * n + rank] = over(item, sizes[i]);
            else vh[(matrix * n + rank) * n + j - m] = op_conjugate(item);
        }
    }
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(512)                                                                                 \
    block_svd_##T(T *u, f64 *values, T *vh, bool *failed, const T *a, int m, int n, int pitch) {   \
        decompose(u, values, vh, failed, a, m, n, pitch);                                          \
    }
KERNEL(f64);
KERNEL(c128);

} // namespace ga
