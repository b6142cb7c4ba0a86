// Solves a stack of small systems by Gaussian elimination with partial pivoting, in registers.
//
// LANES neighbouring threads share a system, and each holds one row. Rows are never exchanged: each
// remembers the step at which it was the pivot.
#include "linalg/elimination.cuh"

namespace ga {

// The same as in csrc/vendor/lapack_gpu.c and gpuarr/linalg/_small.py.
constexpr int THREADS = 128;
// Up to so many right-hand sides are solved in turn, by the rows where they are.
constexpr int FEW_COLUMNS = 2;

template <class T, int LANES> struct Row {
    T items[LANES];
    int step; // LANES until the row has been the pivot, and -1 in a lane that has no row
    u32 pivots[LANES / 4]; // a byte for the lane of each step's pivot
    T diagonal;            // its pivot
    int overtaken;         // by so many later rows, which became pivots before it

    GA_INLINE int pivot_lane(int j) const { return pivots[j / 4] >> j % 4 * 8 & 255; }

    // Returns LAPACK's info: the first step whose pivot is zero, counted from 1, or else 0.
    GA_INLINE int factorise(int n) {
        const int first_lane = threadIdx.x % GA_WARP / LANES * LANES;
        int info = 0;
#pragma unroll
        for (int j = 0; j < LANES; j++) {
            if (j >= n) break;
            const auto rank = step == LANES ? rank_of(items[j]) : 0;
            const auto best = largest_rank<LANES>(rank);
            const int chosen = __ffs(__ballot_sync(WHOLE_WARP, rank == best) >> first_lane) - 1;
            pivots[j / 4] |= chosen << j % 4 * 8;
            overtaken += step == LANES && chosen > threadIdx.x % LANES;
            if (chosen == threadIdx.x % LANES) step = j, diagonal = items[j];
            if (best == 1 && info == 0) info = j + 1;
            const T pivot = from_lane<LANES>(items[j], chosen);
            if (step > j && best != 1) items[j] = op_divide(items[j], pivot);
#pragma unroll
            for (int column = j + 1; column < LANES; column++) {
                const T above = from_lane<LANES>(items[column], chosen);
                if (step > j) items[column] = less_product(items[column], items[j], above);
            }
        }
        return info;
    }

    // Takes this row's element of a right-hand side, and returns the element `step` of the
    // solution.
    GA_INLINE T substitute(int n, T value) const {
#pragma unroll
        for (int j = 0; j < LANES; j++) {
            if (j >= n) break;
            const T known = from_lane<LANES>(value, pivot_lane(j));
            if (step > j) value = less_product(value, items[j], known);
        }
#pragma unroll
        for (int j = LANES - 1; j >= 0; j--) {
            if (j >= n) continue;
            if (step == j) value = op_divide(value, diagonal);
            const T known = from_lane<LANES>(value, pivot_lane(j));
            if (step < j) value = less_product(value, items[j], known);
        }
        return value;
    }

    // The factors go to shared memory, and each lane solves right-hand sides of its own.
    GA_INLINE void substitute_columns(int n, int k, const T *b, T *x, bool writes) const {
        __shared__ alignas(16) T all_columns[THREADS][LANES];
        const int lane = threadIdx.x % LANES;
        T(*columns)[LANES] = all_columns + (threadIdx.x - lane);
#pragma unroll
        for (int j = 0; j < LANES; j++) columns[j][lane < n ? step : lane] = items[j];
#pragma unroll 1
        for (int first = 0; first < k; first += LANES) {
            __syncwarp();
            const int column = min(first + lane, k - 1);
            T own[LANES];
#pragma unroll
            for (int i = 0; i < LANES; i++) own[i] = i < n ? b[pivot_lane(i) * k + column] : T{};
#pragma unroll
            for (int j = 0; j < LANES; j++) {
                if (j >= n) break;
#pragma unroll
                for (int i = j + 1; i < LANES; i++)
                    own[i] = plus_product(own[i], columns[j][i], op_negative(own[j]));
            }
#pragma unroll
            for (int j = LANES - 1; j >= 0; j--) {
                if (j >= n) continue;
                own[j] = op_divide(own[j], columns[j][j]);
                if (writes && first + lane < k) x[j * k + column] = own[j];
#pragma unroll
                for (int i = 0; i < j; i++)
                    own[i] = plus_product(own[i], columns[j][i], op_negative(own[j]));
            }
        }
    }
};

// All are packed and row-major: `count` matrices of n by n in a, and of n by k in b and x. Given
// `signs` and `logarithms`, it writes only the determinants.
template <class T, int LANES>
GA_INLINE void solve(T *signs, f64 *logarithms, const T *__restrict__ a, const T *__restrict__ b,
                     T *__restrict__ x, int *info, int count, int n, int k) {
    const int lane = threadIdx.x % LANES, wanted = (blockIdx.x * THREADS + threadIdx.x) / LANES;
    // Surplus threads read the last system or row, since a shuffle needs the whole warp.
    const bool writes = wanted < count && lane < n;
    const i64 first_row = i64(min(wanted, count - 1)) * n, own_row = first_row + min(lane, n - 1);
    Row<T, LANES> row = {};
    row.diagonal = convert<T>(1.0);
    row.step = lane < n ? LANES : -1;
#pragma unroll
    for (int j = 0; j < LANES; j++) row.items[j] = j < n ? a[own_row * n + j] : T{};
    bool has_nan = false;
#pragma unroll
    for (int j = 0; j < LANES; j++) has_nan |= op_isnan(row.items[j]);
    const int outcome = row.factorise(n);
    if (signs) {
        Determinant<T> determinant;
        determinant.include(row.diagonal, row.overtaken);
        determinant.template merge<LANES>();
        const u32 own_lanes = WHOLE_WARP >> (GA_WARP - LANES) << (threadIdx.x % GA_WARP - lane);
        has_nan = __ballot_sync(WHOLE_WARP, has_nan) & own_lanes;
        if (writes && lane == 0)
            determinant.store(signs[wanted], logarithms[wanted], outcome != 0, has_nan);
        return;
    }
    if (writes && lane == 0) info[wanted] = outcome;
    if (k > FEW_COLUMNS)
        return row.substitute_columns(n, k, b + first_row * k, x + first_row * k, wanted < count);
#pragma unroll 1
    for (int column = 0; column < k; column++) {
        const T value = row.substitute(n, b[own_row * k + column]);
        if (writes) x[(first_row + row.step) * k + column] = value;
    }
}

#define KERNEL(T, LANES)                                                                           \
    GA_KERNEL(THREADS, 4)                                                                          \
    small_solve_##LANES##_##T(T *signs, f64 *logarithms, const T *a, const T *b, T *x, int *info,  \
                              int count, int n, int k) {                                           \
        solve<T, LANES>(signs, logarithms, a, b, x, info, count, n, k);                            \
    }
#define KERNELS(T) KERNEL(T, 4) KERNEL(T, 8) KERNEL(T, 16)
GA_EACH_INEXACT(KERNELS)
KERNEL(f32, 32)
KERNEL(f64, 32)

} // namespace ga
