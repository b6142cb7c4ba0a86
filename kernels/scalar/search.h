// Binary search in a sorted, packed vector, in the order of sort(): NaNs come last.
#ifndef GA_SCALAR_SEARCH_H
#define GA_SCALAR_SEARCH_H
#include "scalar/compare.h"

namespace ga {

template <class T> GA_INLINE bool sorts_before(T a, T b) {
    if constexpr (is_same<T, f16>) {
        return sorts_before(widen(a), widen(b));
    } else if constexpr (is_complex<T>) {
        // Numbers, then those with a NaN in the imaginary part, in the real part, in both.
        const int rank_a = 2 * op_isnan(a.re) + op_isnan(a.im),
                  rank_b = 2 * op_isnan(b.re) + op_isnan(b.im);
        if (rank_a != rank_b) return rank_a < rank_b;
        return a.re < b.re || (!(b.re < a.re) && a.im < b.im);
    } else {
#ifdef __CUDACC__
        return a < b || (op_isnan(b) && !op_isnan(a));
#else
        // A CPU would branch on each part of that.
        return !(a >= b) & !op_isnan(a);
#endif
    }
}

template <bool Right, class T> GA_INLINE bool goes_before(T value, T element) {
    return Right ? sorts_before(value, element) : !sorts_before(element, value);
}

// Among `length` elements from the index `first`. Every value takes the same number of steps for
// one length, with no branch, so a warp's lanes stay together.
template <bool Right, class T>
GA_INLINE i64 insertion_point(i64 sorted, i64 first, i64 length, T value) {
    constexpr i64 SIZE = sizeof(T);
    // The answer is one of `choices` indices, up to that of `last`.
    i64 last = sorted + (first + length) * SIZE;
    for (u64 choices = length + 1; choices > 1; choices -= choices / 2) {
        const i64 middle = last - i64(choices / 2) * SIZE;
        last = goes_before<Right>(value, fetch<T>(middle, 0)) ? middle : last;
    }
    return i64(u64(last - sorted) / SIZE);
}

template <class T> GA_INLINE i64 op_search_left(i64 sorted, i64 first, i64 length, T value) {
    return insertion_point<false>(sorted, first, length, value);
}
template <class T> GA_INLINE i64 op_search_right(i64 sorted, i64 first, i64 length, T value) {
    return insertion_point<true>(sorted, first, length, value);
}

} // namespace ga
#endif
