// The eigenvectors of a stack of small Hermitian matrices, or the singular vectors of any.
//
// After the reduction to three or two diagonals, implicitly shifted QR steps chase a bulge along
// them. Each lane holds an element of each diagonal, and all compute the same rotations, which each
// applies to its own row of the vectors.
#include "linalg/reduction.cuh"

namespace ga {

// A value takes about two.
constexpr int MOST_SWEEPS_PER_VALUE = 8;

// Takes (x, y) to (length, 0).
template <class Real> struct Rotation {
    Real cosine = 1, sine = 0, length;

    GA_INLINE Rotation(Real x, Real y) : length(x) {
        const Real square = fma(x, x, y * y);
        if (square < smallest_normal<Real> / epsilon<Real>) return;
        const Real inverse = rsqrt(square), c = x * inverse, s = y * inverse;
        // Left in, the root's error would stretch the vectors at each rotation.
        const Real shortfall = fma(-c, c, fma(-s, s, Real(1))) / 2;
        cosine = fma(c, shortfall, c), sine = fma(s, shortfall, s);
        length = fma(cosine, x, sine * y);
    }

    template <class V> GA_INLINE void apply(V &x, V &y) const {
        if constexpr (is_complex<V>) {
            apply(x.re, y.re), apply(x.im, y.im);
        } else {
            const V first = x, second = y;
            x = fma(cosine, first, sine * second), y = fma(cosine, second, -sine * first);
        }
    }
};

// The conjugate of a unitary matrix, which starts as the identity. A lane changes only its own row.
template <class T> struct Basis {
    T *all, *row;
    int side;
    bool has_row;

    // Takes side * (side | 1) elements of `room`.
    GA_INLINE Basis(T *room, int side, int lane)
        : all(room), row(room + lane * (side | 1)), side(side), has_row(lane < side) {
        for (int j = 0; has_row && j < side; j++) row[j] = convert<T>(j == lane);
    }

    GA_INLINE T at(int i, int j) const { return op_conjugate(all[i * (side | 1) + j]); }

    // The reflector acts from that column on. That one is then final but for the rotations, and
    // takes the phase which makes the diagonals real.
    GA_INLINE void reflect(const Reduction<T> &reduction, int first, RealOf<T> weight,
                           T phase) const {
        if (!has_row) return;
        if (weight != 0) reduction.reflect(row + first, side - first, 1, weight);
        row[first] = op_multiply(row[first], op_conjugate(phase));
    }

    GA_INLINE void rotate(int i, int j, Rotation<RealOf<T>> rotation) const {
        if (!has_row) return;
        T x = row[i], y = row[j];
        rotation.apply(x, y);
        row[i] = x, row[j] = y;
    }
};

// Lane i holds the elements (i, i) and (i, i + 1), which are 0 outside the matrix.
template <class T> struct Diagonals : Lanes {
    using Real = RealOf<T>;
    Real main, beside, negligible;

    GA_INLINE Diagonals(Lanes lanes, Real main, Real beside)
        : Lanes(lanes), main(main), beside(beside),
          negligible(largest(fmax(fabs(main), beside)) * (epsilon<Real> / 4)) {}

    // Calls step(first, last) for the last block that is not diagonal, until none is left.
    template <class Step> GA_INLINE bool converge(int n, Step step) {
        for (int sweep = 0; sweep < MOST_SWEEPS_PER_VALUE * n; sweep++) {
            const Real around = fabs(main) + fabs(from(lane + 1, main));
            if (fabs(beside) <= fmax(negligible, epsilon<Real> * around)) beside = 0;
            const u32 joined = vote(beside != 0);
            if (!joined) return true;
            const int last = GA_WARP - __clz(joined);
            step(GA_WARP - __clz(~joined & ((1u << last) - 1)), last);
        }
        return false;
    }

    // With Wilkinson's shift.
    GA_INLINE void hermitian_step(int first, int last, const Basis<T> &vectors) {
        const Real corner = from(last, main), link = from(last - 1, beside);
        const Real half = (from(last - 1, main) - corner) / 2;
        const Real offset = link * link / (half + copysign(sqrt(half * half + link * link), half));
        Real here = from(first, main), between = from(first, beside);
        Real x = here - corner + offset, bulge = between;
        for (int i = first; i < last; i++) {
            const Real next = from(i + 1, main), after = from(i + 1, beside);
            const Rotation<Real> rotation(x, bulge);
            const Real c = rotation.cosine, s = rotation.sine;
            const Real mixed = fma(next - here, s, 2 * c * between);
            if (lane == i - 1 && i > first) beside = rotation.length;
            if (lane == i) main = fma(s, mixed, here);
            here = fma(-s, mixed, next), x = fma(c, mixed, -between);
            bulge = s * after, between = c * after;
            vectors.rotate(i, i + 1, rotation);
        }
        if (lane == last - 1) beside = x;
        if (lane == last) main = here;
    }

    // A zero on the main diagonal would stop the bulge. Its row can be cleared instead.
    GA_INLINE void clear_row(int row, int last, const Basis<T> &left) {
        Real stray = from(row, beside);
        if (lane == row) main = beside = 0;
        for (int i = row + 1; i <= last; i++) {
            const Rotation<Real> rotation(from(i, main), stray);
            stray = -rotation.sine * from(i, beside);
            if (lane == i) main = rotation.length, beside *= rotation.cosine;
            left.rotate(i, row, rotation);
        }
    }

    // Golub and Kahan's, shifted by the lesser singular value of the last two rows.
    GA_INLINE void singular_step(int first, int last, const Basis<T> &left, const Basis<T> &right) {
        if (const u32 zeros = vote(first <= lane && lane < last && fabs(main) <= negligible))
            return clear_row(GA_WARP - 1 - __clz(zeros), last, left);
        const Real p = fabs(from(last - 1, main)), q = fabs(from(last, main));
        const Real link = squared(from(last - 1, beside));
        const Real shift = 2 * p * q / (sqrt(squared(p + q) + link) + sqrt(squared(p - q) + link));
        Real here = from(first, main), between = from(first, beside);
        Real x = (fabs(here) - shift) * (fabs(here) + shift) / here, bulge = between;
        for (int i = first; i < last; i++) {
            const Real next = from(i + 1, main), after = from(i + 1, beside);
            const Rotation<Real> of_columns(x, bulge);
            of_columns.apply(here, between);
            const Rotation<Real> of_rows(here, of_columns.sine * next);
            if (lane == i - 1 && i > first) beside = of_columns.length;
            if (lane == i) main = of_rows.length;
            x = between, here = of_columns.cosine * next;
            of_rows.apply(x, here);
            bulge = of_rows.sine * after, between = of_rows.cosine * after;
            right.rotate(i, i + 1, of_columns), left.rotate(i, i + 1, of_rows);
        }
        if (lane == last - 1) beside = x;
        if (lane == last) main = here;
    }

    // The place of this lane's key among the first n, ascending. Later lanes keep their places.
    GA_INLINE int rank(Real key, int n) const {
        int before = 0;
        for (int i = 0; i < n; i++) {
            const Real other = from(i, key);
            before += other < key || (other == key && i < lane);
        }
        return lane < n ? before : lane;
    }
};

template <class T>
GA_INLINE bool eigenvectors(RealOf<T> *values, T *v, const Reduction<T> &reduction, int n) {
    const int lane = reduction.lane;
    const Basis<T> basis(reduction.a + n * reduction.pitch, n, lane);
    T phase = convert<T>(1);
    reduction.tridiagonalise(n, [&](int place, Reflector<T> reflector) {
        phase = direction_of(op_multiply(phase, reduction.from(0, reflector.direction)));
        basis.reflect(reduction, place, reflector.weight, phase);
    });
    Diagonals<T> band(reduction, lane < n ? reduction.diagonal[lane] : 0,
                      lane + 1 < n ? reduction.beside[lane + 1] : 0);
    const bool converged =
        band.converge(n, [&](int first, int last) { band.hermitian_step(first, last, basis); });
    const int place = band.rank(band.main, n);
    __syncwarp(band.mask);
    if (lane < n) values[place] = band.main;
    for (int i = 0; i < n && lane < n; i++) v[i * n + place] = basis.at(i, lane);
    return converged;
}

template <class T>
GA_INLINE bool singular_vectors(RealOf<T> *values, T *u, T *vh, const Reduction<T> &reduction,
                                int m, int n, int columns) {
    const int lane = reduction.lane;
    const Basis<T> left(reduction.a + m * reduction.pitch, m, lane),
        right(left.all + m * (m | 1), n, lane);
    T phase = convert<T>(1);
    reduction.bidiagonalise(m, n, [&](int place, Reflector<T> reflector) {
        phase =
            direction_of(op_multiply(op_conjugate(phase), reduction.from(0, reflector.direction)));
        const Basis<T> basis = place % 2 ? right : left;
        basis.reflect(reduction, (place + 1) / 2, reflector.weight, phase);
    });
    Diagonals<T> band(reduction, lane < n ? reduction.beside[2 * lane + 1] : 0,
                      lane + 1 < n ? reduction.beside[2 * lane + 2] : 0);
    const bool converged = band.converge(
        n, [&](int first, int last) { band.singular_step(first, last, left, right); });
    const int place = band.rank(-fabs(band.main), n);
    __syncwarp(band.mask);
    if (lane < n) values[place] = fabs(band.main);
    for (int i = 0; i < m && lane < columns; i++)
        u[i * columns + place] = times(left.at(i, lane), band.main < 0 ? -1 : 1);
    for (int i = 0; i < n; i++) {
        const int row = band.from(i, place);
        if (lane < n) vh[row * n + lane] = right.at(lane, i);
    }
    return converged;
}

// The matrices are packed and row-major, n <= columns <= m <= lanes, and each has `room` elements
// of shared memory. With no `vh` they are Hermitian, and `u` gets the eigenvectors.
template <class T>
GA_INLINE void decompose(RealOf<T> *values, bool *failed, T *u, T *vh, const T *a, i64 count, int m,
                         int n, int columns, int lanes, int room) {
    const i64 index = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / lanes;
    if (index >= count) return;
    const Reduction<T> reduction(shared_part<T>(lanes, room), a + index * m * n, m, n, lanes);
    values += index * n, u += index * m * columns;
    const bool converged =
        vh ? singular_vectors(values, u, vh + index * n * n, reduction, m, n, columns)
           : eigenvectors(values, u, reduction, n);
    if (reduction.lane == 0) failed[index] = !converged;
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(GA_THREADS)                                                                          \
    small_vectors_##T(RealOf<T> *values, bool *failed, T *u, T *vh, const T *a, i64 count, int m,  \
                      int n, int columns, int lanes, int room) {                                   \
        decompose(values, failed, u, vh, a, count, m, n, columns, lanes, room);                    \
    }
GA_EACH_INEXACT(KERNEL)

} // namespace ga
