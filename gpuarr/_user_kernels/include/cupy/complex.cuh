// complex<float> and complex<double>, under the header name that kernels written for CuPy use.
#pragma once
#include <cuda/std/complex>

using cuda::std::complex;

// Such kernels mix complex numbers with reals of any type, as in `2 * z`.
#define GPUARR_MIXED(op)                                                                           \
    template <class T, class Real, class = gpuarr_complex::OtherReal<T, Real>>                     \
    __device__ complex<T> operator op(const complex<T> &z, Real r) {                               \
        return z op T(r);                                                                          \
    }                                                                                              \
    template <class T, class Real, class = gpuarr_complex::OtherReal<T, Real>>                     \
    __device__ complex<T> operator op(Real r, const complex<T> &z) {                               \
        return T(r) op z;                                                                          \
    }

namespace gpuarr_complex {
template <class T, class Real>
using OtherReal =
    cuda::std::enable_if_t<cuda::std::is_arithmetic_v<Real> && !cuda::std::is_same_v<T, Real>>;
}

GPUARR_MIXED(+)
GPUARR_MIXED(-)
GPUARR_MIXED(*)
GPUARR_MIXED(/)
#undef GPUARR_MIXED
