// complex<float> and complex<double>, under the header name that kernels written for CuPy use.
// The functions are gpuarr's own, since <cuda/std/complex> takes seconds to compile.
#pragma once

// The short name stays free for the user's code.
#define ga gpuarr_scalar
#include "scalar/complex.h"
#undef ga

namespace gpuarr_complex {
namespace scalar = gpuarr_scalar;

// Valid for what converts to a real number and multiplies, which a complex<T> does not.
template <class X> using IfReal = decltype(double(*static_cast<X *>(nullptr) * 1));

template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;

    constexpr __device__ complex(T re = 0, T im = 0) : parts_{re, im} {}
    template <class X, class = IfReal<X>> constexpr __device__ complex(X re) : parts_{T(re), 0} {}
    __device__ complex(scalar::Complex<T> parts) : parts_(parts) {}
    // From the other precision, or from another library's type.
    template <class Z, class = decltype(static_cast<Z *>(nullptr)->imag())>
    constexpr __device__ complex(const Z &z) : parts_{T(z.real()), T(z.imag())} {}

    constexpr __device__ T real() const { return parts_.re; }
    constexpr __device__ T imag() const { return parts_.im; }
    __device__ void real(T re) { parts_.re = re; }
    __device__ void imag(T im) { parts_.im = im; }
    __device__ scalar::Complex<T> parts() const { return parts_; }

    template <class X> __device__ complex &operator+=(const X &x) { return *this = *this + x; }
    template <class X> __device__ complex &operator-=(const X &x) { return *this = *this - x; }
    template <class X> __device__ complex &operator*=(const X &x) { return *this = *this * x; }
    template <class X> __device__ complex &operator/=(const X &x) { return *this = *this / x; }

  private:
    scalar::Complex<T> parts_;
};

// Two complex operands meet in the wider precision, and a real one takes the complex one's.
template <class A, class B, class = void> struct Common {};
template <class T, class U> struct Common<complex<T>, complex<U>> {
    using type = complex<decltype(T() + U())>;
};
template <class T, class X> struct Common<complex<T>, X, decltype(void(IfReal<X>()))> {
    using type = complex<T>;
};
template <class X, class T> struct Common<X, complex<T>, decltype(void(IfReal<X>()))> {
    using type = complex<T>;
};

#define GPUARR_BINARY(Result, name, op)                                                            \
    template <class A, class B, class Z = typename Common<A, B>::type>                             \
    __device__ Result name(const A &a, const B &b) {                                               \
        return scalar::op_##op(Z(a).parts(), Z(b).parts());                                        \
    }
GPUARR_BINARY(Z, operator+, add)
GPUARR_BINARY(Z, operator-, subtract)
GPUARR_BINARY(Z, operator*, multiply)
GPUARR_BINARY(Z, operator/, divide)
GPUARR_BINARY(Z, pow, power)
GPUARR_BINARY(Z, min, minimum)
GPUARR_BINARY(Z, max, maximum)
GPUARR_BINARY(bool, operator==, equal)
GPUARR_BINARY(bool, operator!=, not_equal)
GPUARR_BINARY(bool, operator<, less)
GPUARR_BINARY(bool, operator<=, less_equal)
GPUARR_BINARY(bool, operator>, greater)
GPUARR_BINARY(bool, operator>=, greater_equal)
#undef GPUARR_BINARY

// A real factor scales each part: that is half the work, and an infinite part makes no NaN.
template <class T, class X, class = IfReal<X>>
__device__ complex<T> operator*(const complex<T> &z, const X &x) {
    return scalar::scaled(z.parts(), T(x));
}
template <class X, class T, class = IfReal<X>>
__device__ complex<T> operator*(const X &x, const complex<T> &z) {
    return z * x;
}
template <class T, class X, class = IfReal<X>>
__device__ complex<T> operator/(const complex<T> &z, const X &x) {
    return {z.real() / T(x), z.imag() / T(x)};
}

#define GPUARR_UNARY(Result, name, op)                                                             \
    template <class T> __device__ Result name(const complex<T> &z) {                               \
        return scalar::op_##op(z.parts());                                                         \
    }
GPUARR_UNARY(T, real, real_part)
GPUARR_UNARY(T, imag, imag_part)
GPUARR_UNARY(T, abs, absolute)
GPUARR_UNARY(bool, isnan, isnan)
GPUARR_UNARY(bool, isinf, isinf)
GPUARR_UNARY(bool, isfinite, isfinite)
GPUARR_UNARY(complex<T>, operator+, positive)
GPUARR_UNARY(complex<T>, operator-, negative)
GPUARR_UNARY(complex<T>, conj, conjugate)
GPUARR_UNARY(complex<T>, sqrt, sqrt)
GPUARR_UNARY(complex<T>, exp, exp)
GPUARR_UNARY(complex<T>, expm1, expm1)
GPUARR_UNARY(complex<T>, log, log)
GPUARR_UNARY(complex<T>, log2, log2)
GPUARR_UNARY(complex<T>, log10, log10)
GPUARR_UNARY(complex<T>, log1p, log1p)
GPUARR_UNARY(complex<T>, sin, sin)
GPUARR_UNARY(complex<T>, cos, cos)
GPUARR_UNARY(complex<T>, tan, tan)
GPUARR_UNARY(complex<T>, sinh, sinh)
GPUARR_UNARY(complex<T>, cosh, cosh)
GPUARR_UNARY(complex<T>, tanh, tanh)
GPUARR_UNARY(complex<T>, asin, arcsin)
GPUARR_UNARY(complex<T>, acos, arccos)
GPUARR_UNARY(complex<T>, atan, arctan)
GPUARR_UNARY(complex<T>, asinh, arcsinh)
GPUARR_UNARY(complex<T>, acosh, arccosh)
GPUARR_UNARY(complex<T>, atanh, arctanh)
#undef GPUARR_UNARY

template <class T> __device__ T arg(const complex<T> &z) { return ::atan2(z.imag(), z.real()); }

template <class T> __device__ T norm(const complex<T> &z) {
    return z.real() * z.real() + z.imag() * z.imag();
}

template <class T> __device__ complex<T> proj(const complex<T> &z) {
    return isinf(z) ? complex<T>(scalar::infinity<T>(), ::copysign(T(0), z.imag())) : z;
}

template <class T> __device__ complex<T> polar(T size, T angle = 0) {
    return {size * ::cos(angle), size * ::sin(angle)};
}

} // namespace gpuarr_complex

// The other functions are found through their arguments.
using gpuarr_complex::complex;
using gpuarr_complex::polar;

// CuPy's type is a copy of Thrust's, and kernels also call it by that name.
namespace thrust {
using namespace gpuarr_complex;
}
