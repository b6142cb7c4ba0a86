// Systems, determinants and Cholesky's factors of matrices that fit a block's shared memory.
//
// A warp updates every WARPS-th row. A step writes neither its pivot's row nor its column, so it
// needs only one barrier. All matrices are packed and row-major, and a block takes one.
#include "linalg/elimination.cuh"

namespace ga {

// The same as in gpuarr/linalg/_blocks.py.
constexpr int THREADS = 512, LONGEST_SIDE = 128;
constexpr int WARPS = THREADS / GA_WARP;

// Of up to SIDE rows.
template <class T, int SIDE> struct Matrix {
    static constexpr int ROWS_PER_WARP = SIDE / WARPS;
    int n, width, lane = threadIdx.x % GA_WARP, warp = threadIdx.x / GA_WARP;
    // A bit for each of this warp's rows that steps still update.
    u32 open_rows = (1 << (n - warp + WARPS - 1) / WARPS) - 1;

    GA_INLINE T &at(int row, int column) const {
        return reinterpret_cast<T *>(shared_room)[row * (width | 1) + column];
    }
    GA_INLINE void close(int row) { open_rows &= ~(u32(row % WARPS == warp) << row / WARPS); }

    template <class Visit> GA_INLINE void for_each(int columns, Visit visit) const {
#pragma unroll 4
        for (int i = threadIdx.x; i < n * columns; i += THREADS) visit(i / columns, i % columns, i);
    }

    // After column j, each open row loses multiplier(its element j) * pivot_row(column).
    template <class Multiplier, class PivotRow>
    GA_INLINE void step(int j, Multiplier multiplier, PivotRow pivot_row) const {
        // A lane with no row takes 1, since a GPU is slow to divide a zero.
        const T own =
            multiplier(open_rows >> lane & 1 ? at(warp + lane * WARPS, j) : convert<T>(1));
        T multipliers[ROWS_PER_WARP], items[ROWS_PER_WARP];
#pragma unroll
        for (int i = 0; i < ROWS_PER_WARP; i++) multipliers[i] = from_lane<GA_WARP>(own, i);
#pragma unroll 1
        for (int column = j + 1 + lane; column < width; column += GA_WARP) {
#pragma unroll
            for (int i = 0; i < ROWS_PER_WARP; i++)
                items[i] = open_rows >> i & 1 ? at(warp + i * WARPS, column) : T{};
            const T above = pivot_row(column);
#pragma unroll
            for (int i = 0; i < ROWS_PER_WARP; i++)
                if (open_rows >> i & 1)
                    at(warp + i * WARPS, column) = less_product(items[i], multipliers[i], above);
        }
        __syncthreads();
    }
};

GA_INLINE u32 largest_in_warp(u32 x) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, x);
#else
    return largest_rank<GA_WARP>(x);
#endif
}

// Rows are never exchanged. Each warp finds the pivots for itself.
struct Pivoting {
    u32 waiting;       // a bit for each of the rows lane, lane + 32... that has not been a pivot
    int overtaken = 0; // how often a later row became a pivot before one of those
    int info = 0;      // LAPACK's: the first step whose pivot is zero, counted from 1

    // The first of the largest in column j, by their leading bits, so that one word holds both the
    // size and the row. Any value outranks a zero.
    template <class T, int SIDE> GA_INLINE int choose(const Matrix<T, SIDE> &a, int j) {
        u32 best = 0;
#pragma unroll
        for (int i = 0; i < SIDE / GA_WARP; i++) {
            const int row = a.lane + i * GA_WARP;
            const auto size = rank_of(a.at(min(row, a.n - 1), j)) - 1;
            const u32 leading = u32(size << 1 >> (8 * sizeof size - 32)) & -u32(LONGEST_SIDE);
            const u32 key = max(leading, size ? u32(LONGEST_SIDE) : 0) + (LONGEST_SIDE - 1 - row);
            best = max(best, waiting >> i & 1 ? key : 0);
        }
        best = largest_in_warp(best);
        if (best < LONGEST_SIDE && info == 0) info = j + 1;
        const int chosen = LONGEST_SIDE - 1 - best % LONGEST_SIDE;
        overtaken += __popc(waiting & ((1 << (chosen - a.lane + GA_WARP - 1) / GA_WARP) - 1));
        waiting &= ~(u32(chosen % GA_WARP == a.lane) << chosen / GA_WARP);
        return chosen;
    }
};

// A warp solves for one column. Its lanes hold the rows, in the order of their steps.
template <class T, int SIDE>
GA_INLINE void substitute(const Matrix<T, SIDE> &m, const u8 *pivot_rows, int column, T *x,
                          int stride) {
    constexpr int ROWS = SIDE / GA_WARP;
    const T *rows[ROWS];
    T rest[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        rows[i] = &m.at(pivot_rows[min(m.lane + i * GA_WARP, m.n - 1)], 0);
        rest[i] = rows[i][column];
    }
#pragma unroll
    for (int top = ROWS - 1; top >= 0; top--) {
#pragma unroll 1
        for (int lane = min(GA_WARP, m.n - top * GA_WARP) - 1; lane >= 0; lane--) {
            const int j = top * GA_WARP + lane;
            const T known = op_divide(from_lane<GA_WARP>(rest[top], lane), m.at(pivot_rows[j], j));
            if (m.lane == 0) x[j * stride] = known;
#pragma unroll
            for (int i = 0; i <= top; i++) rest[i] = less_product(rest[i], rows[i][j], known);
        }
    }
}

// a is n by n, and b and x are n by k. Given `signs` and `logarithms`, it writes only determinants.
template <class T, int SIDE>
GA_INLINE void solve(T *signs, f64 *logarithms, T *x, int *info, const T *a, const T *b, int n,
                     int k) {
    __shared__ u8 pivot_rows[LONGEST_SIDE];
    const i64 first_row = i64(blockIdx.x) * n;
    Matrix<T, SIDE> m = {n, n + k};
    bool has_nan = false;
    m.for_each(n, [&](int row, int column, int i) {
        has_nan |= op_isnan(m.at(row, column) = a[first_row * n + i]);
    });
    m.for_each(k,
               [&](int row, int column, int i) { m.at(row, n + column) = b[first_row * k + i]; });
    has_nan = __syncthreads_or(has_nan);
    Pivoting pivoting = {(1u << (n - m.lane + GA_WARP - 1) / GA_WARP) - 1};
    for (int j = 0; j < n; j++) {
        const int row = pivoting.choose(m, j);
        const T pivot = m.at(row, j);
        if (threadIdx.x == 0) pivot_rows[j] = row;
        m.close(row);
        m.step(
            j, [&](T item) { return rank_of(pivot) == 1 ? item : op_divide(item, pivot); },
            [&](int column) { return m.at(row, column); });
    }
    if (signs) {
        if (m.warp > 0) return;
        Determinant<T> determinant;
        determinant.include(convert<T>(1), pivoting.overtaken);
        for (int j = m.lane; j < n; j += GA_WARP) determinant.include(m.at(pivot_rows[j], j), 0);
        determinant.template merge<GA_WARP>();
        if (m.lane == 0)
            determinant.store(signs[blockIdx.x], logarithms[blockIdx.x], pivoting.info, has_nan);
        return;
    }
    if (threadIdx.x == 0) info[blockIdx.x] = pivoting.info;
    for (int column = m.warp; column < k; column += WARPS)
        substitute(m, pivot_rows, n + column, x + first_row * k + column, k);
}

// With `upper`, both the matrix and its factor are transposed. The columns are scaled last. A pivot
// that is not positive, or is a NaN, counts as a failure.
template <class T, int SIDE>
GA_INLINE void cholesky(T *factors, bool *failed, const T *a, int n, bool upper) {
    const i64 first = i64(blockIdx.x) * n * n;
    Matrix<T, SIDE> m = {n, n};
    m.for_each(n, [&](int row, int column, int i) {
        (upper ? m.at(column, row) : m.at(row, column)) = a[first + i];
    });
    __syncthreads();
    bool is_definite = true;
    for (int j = 0; j < n; j++) {
        const RealOf<T> pivot = real_of(m.at(j, j));
        is_definite &= pivot > 0;
        m.close(j);
        m.step(
            j, [&](T item) { return over(item, pivot); },
            [&](int column) { return op_conjugate(m.at(column, j)); });
    }
    m.for_each(n, [&](int row, int column, int i) {
        const int down = upper ? column : row, j = upper ? row : column;
        const RealOf<T> root = sqrt(real_of(m.at(j, j)));
        factors[first + i] = down > j    ? over(m.at(down, j), root)
                             : down == j ? convert<T>(root)
                                         : T{};
    });
    if (threadIdx.x == 0) failed[blockIdx.x] = !is_definite;
}

#define KERNELS(T, SIDE)                                                                           \
    GA_KERNEL(THREADS)                                                                             \
    block_solve_##SIDE##_##T(T *signs, f64 *logarithms, T *x, int *info, const T *a, const T *b,   \
                             int n, int k) {                                                       \
        solve<T, SIDE>(signs, logarithms, x, info, a, b, n, k);                                    \
    }                                                                                              \
    GA_KERNEL(THREADS)                                                                             \
    block_cholesky_##SIDE##_##T(T *factors, bool *failed, const T *a, int n, int upper) {          \
        cholesky<T, SIDE>(factors, failed, a, n, upper);                                           \
    }
#define BOTH_SIDES(T) KERNELS(T, 64) KERNELS(T, 128)
GA_EACH_INEXACT(BOTH_SIDES)

} // namespace ga
