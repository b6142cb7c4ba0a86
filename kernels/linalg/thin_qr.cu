// Shortens a tall matrix of few columns, and keeps its R. Each thread holds a triangle in
// registers, into which reflectors fold some of the rows.
#include "linalg/lanes.cuh"

namespace ga {

// The first is the same as in gpuarr/linalg/_small.py.
constexpr int MOST_COLUMNS = 8, BATCH = 4;

GA_INLINE void fold(f64 (&r)[MOST_COLUMNS][MOST_COLUMNS], f64 (&rows)[BATCH][MOST_COLUMNS], int n) {
#pragma unroll
    for (int j = 0; j < MOST_COLUMNS; j++) {
        if (j >= n) break;
        f64 below = 0, u[BATCH];
        for (const auto &row : rows) below = op_maximum(below, fabs(row[j]));
        if (below == 0) continue;
        const f64 scale = op_maximum(op_maximum(below, fabs(r[j][j])), smallest_normal<f64>);
        const f64 shrink = 1 / scale, alpha = r[j][j] * shrink;
        f64 total = 0;
        for (int i = 0; i < BATCH; i++) u[i] = rows[i][j] * shrink, total = fma(u[i], u[i], total);
        const f64 beta = -copysign(sqrt(fma(alpha, alpha, total)), alpha);
        const f64 first = alpha - beta, weight = 1 / (beta * first);
        r[j][j] = beta * scale;
#pragma unroll
        for (int k = j + 1; k < MOST_COLUMNS; k++) {
            f64 dot = 0;
            for (int i = 0; i < BATCH; i++) dot = fma(u[i], rows[i][k], dot);
            dot = fma(first, r[j][k], dot) * weight;
            r[j][k] = fma(first, dot, r[j][k]);
            for (int i = 0; i < BATCH; i++) rows[i][k] = fma(u[i], dot, rows[i][k]);
        }
    }
}

// Both are packed and row-major: `a` is m by n, and there are `count` triangles of n by n.
GA_KERNEL(GA_THREADS / 2) fold_rows(f64 *triangles, const f64 *a, i64 m, int n, i64 count) {
    const i64 own = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (own >= count) return;
    f64 r[MOST_COLUMNS][MOST_COLUMNS] = {}, rows[BATCH][MOST_COLUMNS];
    for (i64 first = own; first < m; first += count * BATCH) {
#pragma unroll
        for (int at = 0; at < BATCH * MOST_COLUMNS; at++) {
            const int i = at / MOST_COLUMNS, j = at % MOST_COLUMNS;
            const i64 row = first + i * count;
            rows[i][j] = row < m && j < n ? a[row * n + j] : 0;
        }
        fold(r, rows, n);
    }
#pragma unroll
    for (int at = 0; at < MOST_COLUMNS * MOST_COLUMNS; at++) {
        const int i = at / MOST_COLUMNS, j = at % MOST_COLUMNS;
        if (i < n && j < n) triangles[(own * n + i) * n + j] = r[i][j];
    }
}

} // namespace ga
