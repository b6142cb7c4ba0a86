// The steps of Jacobi's method: rotations of pairs of rows, and the order of the pairs.
#ifndef GA_LINALG_ROTATION_CUH
#define GA_LINALG_ROTATION_CUH
#include "linalg/lanes.cuh"

namespace ga {

// The products of two rows with themselves and with each other, or a Hermitian 2x2 block.
template <class T> struct Block {
    f64 first, second;
    T mixed;
};

template <class T> struct Rotation {
    T sine;
    f64 versine; // 1 - cosine, which keeps its digits where the cosine would round to 1
    f64 shift;   // what the second diagonal element gains, and the first loses

    // To an element of each row.
    GA_INLINE void apply(T &x, T &y) const {
        const T u = x, v = y;
        const T lost = op_multiply(sine, v), gained = op_multiply(op_conjugate(sine), u);
        x = op_subtract(u, op_add(lost, times(u, versine)));
        y = op_add(v, op_subtract(gained, times(v, versine)));
    }

    // `x` and `y` are rows if `step` is n, and columns, of the adjoint, if it is 1.
    GA_INLINE void apply(T *x, T *y, int n, int step) const {
        const Rotation own = {step == 1 ? op_conjugate(sine) : sine, versine};
        for (int j = 0; j < n * step; j += step) own.apply(x[j], y[j]);
    }
};

template <class T> GA_INLINE Rotation<T> diagonalising(Block<T> block, f64 size) {
    const f64 half = (block.second - block.first) / 2;
    const f64 divisor = half + copysign(hypot(half, size), half), tangent = size / divisor;
    const f64 secant = sqrt(1 + tangent * tangent);
    return {over(block.mixed, divisor * secant), tangent * tangent / (secant * (1 + secant)),
            tangent * size};
}

// A sweep is a round-robin tournament, in which each of n rows meets each other once.
GA_INLINE int rounds_for(int n) { return (n - 1) | 1; }

struct Pairing {
    int first, second;
    bool exists;
};

GA_INLINE Pairing pairing(int n, int round, int table) {
    const int rounds = rounds_for(n), second = table ? (round + rounds - table) % rounds : rounds;
    return {(round + table) % rounds, second, 2 * table < rounds && second < n};
}

} // namespace ga
#endif
