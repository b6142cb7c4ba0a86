// A shortcut for the Product of a few values. Scaling by a power of two is exact, so plain products
// that stay among the normal numbers have the same digits as the mantissas would.
#pragma once
#include "cuda/parts/states.cuh"

namespace ga {

// Whether it may be multiplied by any number from 1 to 2, and stay normal.
template <class T> GA_INLINE bool is_plain(T product) {
    constexpr int LIMIT = exponent_bias<T> - 2;
    return (fabs(product) >= power_of_two<T>(-LIMIT)) & (fabs(product) <= power_of_two<T>(LIMIT));
}

template <class T> struct PlainProduct {
    T value;
    bool stayed_plain;

    static GA_INLINE PlainProduct merge(PlainProduct a, PlainProduct b) {
        const T product = a.value * b.value;
        return {product, a.stayed_plain && b.stayed_plain && is_plain(product)};
    }
};

// The same product, with a finite mantissa that is 0 or from 1 to 2. A subnormal takes two steps.
template <class T> GA_INLINE Product<T> normalised(Product<T> product) {
#pragma unroll
    for (int step = 0; step < 2; step++) {
        const int excess = Product<T>::excess_exponent(product.mantissa);
        product = Product<T>::from_parts(product.mantissa * power_of_two<T>(-excess),
                                         product.exponent() + excess);
    }
    return product;
}

template <class T> GA_INLINE Product<T> normalised(Segmented<Product<T>> state) {
    return normalised(state.inner);
}

// `earlier` is normalised, and `own` is plain.
template <class T> GA_INLINE T product_after(Product<T> earlier, T own) {
    earlier.mantissa *= own;
    return earlier.result();
}

} // namespace ga
