// Householder's reflectors bring a small matrix to three diagonals, or two, in shared memory. The
// caller has scaled it to about 1.
//
// The diagonals keep only the sizes of their elements. A caller that wants vectors takes the rest
// through `record(place, reflector)`, while the reflector's vector is in `u`.
#ifndef GA_LINALG_REDUCTION_CUH
#define GA_LINALG_REDUCTION_CUH
#include "linalg/lanes.cuh"

namespace ga {

// I - weight u u^H takes a line to `size` times `direction` on the first axis.
template <class T> struct Reflector {
    RealOf<T> weight, size;
    T direction; // in the first lane
};

template <class T> struct Reduction : Lanes {
    using Real = RealOf<T>;
    // The matrix has rows of `pitch`, which is odd, so that a row or a column meets every bank.
    T *a, *u, *w;
    Real *diagonal, *beside;
    int pitch;

    // Takes m * pitch + 5 * lanes elements of `room`.
    GA_INLINE Reduction(T *room, const T *given, int m, int n, int lanes)
        : Lanes(lanes), a(room + 5 * lanes), u(room), w(room + lanes), pitch(n | 1) {
        diagonal = reinterpret_cast<Real *>(w + lanes), beside = diagonal + lanes;
        for (int row = 0; row < m && lane < n; row++) a[row * pitch + lane] = given[row * n + lane];
        __syncwarp(mask);
    }

    // For the line of the lanes' x.
    GA_INLINE Reflector<T> make_reflector(T x) const {
        const Real below = largest(lane > 0 ? largest_part(x) : 0),
                   scale = largest(largest_part(x));
        if (below == 0) return {0, largest(op_absolute(x)), direction_of(x)};
        x = over(x, scale);
        const Real length = sqrt(sum(squared(x)));
        const T direction = direction_of(x);
        u[lane] = lane == 0 ? op_add(x, times(direction, length)) : x;
        __syncwarp(mask);
        return {1 / (length * (length + from(0, op_absolute(x)))), length * scale,
                op_negative(direction)};
    }

    GA_INLINE void reflect(T *line, int length, int along, Real weight) const {
        T dot = {};
        for (int i = 0; i < length; i++)
            dot = plus_product(dot, op_conjugate(u[i]), line[i * along]);
        dot = times(dot, -weight);
        for (int i = 0; i < length; i++) line[i * along] = plus_product(line[i * along], dot, u[i]);
    }

    // `beside` gets the two diagonals, interleaved, from its second element. Even places clear a
    // column, and odd ones a row.
    template <class Record> GA_INLINE void bidiagonalise(int m, int n, Record record) const {
        for (int j = 0; j < 2 * n - 1; j++) {
            const int row = j / 2, column = (j + 1) / 2;
            const bool down = j % 2 == 0;
            const int length = down ? m - row : n - column, lines = down ? n - column : m - row;
            const int along = down ? pitch : 1, across = down ? 1 : pitch;
            T *first = a + row * pitch + column;
            const Reflector<T> reflector =
                make_reflector(lane < length ? first[lane * along] : T{});
            if (lane == 0) beside[j + 1] = reflector.size;
            if (reflector.weight != 0 && lane > 0 && lane < lines)
                reflect(first + lane * across, length, along, reflector.weight);
            record(j, reflector);
            __syncwarp(mask);
        }
    }

    // From the lower triangle. Place j clears what is below row j, whose element is beside[j].
    template <class Record> GA_INLINE void tridiagonalise(int n, Record record) const {
        for (int row = 0; row < lane && lane < n; row++)
            a[row * pitch + lane] = op_conjugate(a[lane * pitch + row]);
        __syncwarp(mask);
        for (int j = 1; j < n; j++) {
            const int length = lane < n - j ? n - j : 0;
            T *row = a + (j + lane) * pitch + j;
            const Reflector<T> reflector = make_reflector(length ? row[-1] : T{});
            const Real weight = reflector.weight;
            if (lane == 0) beside[j] = reflector.size;
            record(j, reflector);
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
        __syncwarp(mask);
    }
};

} // namespace ga
#endif
