// The 14 element types, their traits and the casts between them. No system header on the GPU.
#ifndef GA_SCALAR_TYPES_H
#define GA_SCALAR_TYPES_H

#ifdef __CUDACC__
#define GA_INLINE __device__ __forceinline__
#define GA_OUTLINE __device__ __noinline__
#else
#include <math.h>
#include <string.h>
#define GA_INLINE inline __attribute__((always_inline))
#define GA_OUTLINE inline
#endif

namespace ga {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// Storage only: ops widen it to f32 and round their result back, as NumPy does.
struct f16 {
    u16 bits;
};

template <class T> struct Complex {
    T re, im;
};
using c64 = Complex<f32>;
using c128 = Complex<f64>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_bool = is_same<T, bool>;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;
template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;

template <bool Condition, class Then, class Else> struct Choose {
    using type = Then;
};
template <class Then, class Else> struct Choose<false, Then, Else> {
    using type = Else;
};
template <bool Condition, class Then, class Else>
using If = typename Choose<Condition, Then, Else>::type;

// Integer arithmetic goes through this type, where overflow wraps.
template <class T> using Wrapping = If<sizeof(T) == 8, u64, u32>;
template <class T> using RealOf = If<is_same<T, c64>, f32, If<is_same<T, c128>, f64, T>>;

template <class To, class From> GA_INLINE To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T> GA_INLINE T infinity() { return T(bit_cast<f32>(0x7f800000u)); }
template <class T> GA_INLINE T not_a_number() { return T(bit_cast<f32>(0x7fc00000u)); }
template <class T> constexpr T epsilon = T(sizeof(T) == 4 ? 0x1p-23 : 0x1p-52);
template <class T> constexpr T smallest_normal = T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
template <class T> constexpr T pi = T(3.141592653589793238462643383279502884);
template <class T> constexpr T ln2 = T(0.693147180559945309417232121458176568);
template <class T> constexpr T log2e = T(1.442695040888963407359924681001892137);
template <class T> constexpr T log10e = T(0.434294481903251827651128918916605082);

template <class T> GA_INLINE T widen(T x) { return x; }

#ifdef __CUDACC__
GA_INLINE f32 widen(f16 x) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}
GA_INLINE f16 round_to_half(f32 x) {
    f16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
    return half;
}
GA_INLINE f16 round_to_half(f64 x) {
    f16 half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x));
    return half;
}
#else
GA_INLINE f32 widen(f16 x) {
    const u32 magnitude = x.bits & 0x7fffu;
    const u32 wide = magnitude >= 0x7c00u  ? 0x7f800000u | magnitude << 13
                     : magnitude >= 0x400u ? (magnitude << 13) + (112u << 23)
                                           : bit_cast<u32>(f32(i32(magnitude)) * 0x1p-24f);
    return bit_cast<f32>(wide | u32(x.bits & 0x8000u) << 16);
}
// With no branch, so that loops vectorise. Adding 1/2 leaves a subnormal's bits in the last places.
GA_INLINE f16 round_to_half(f32 x) {
    const i32 bits = bit_cast<i32>(x), size = bits & 0x7fffffff;
    const i32 subnormal = bit_cast<i32>(bit_cast<f32>(size) + 0.5f) - bit_cast<i32>(0.5f);
    const i32 normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const i32 half = size > 0x7f800000    ? 0x7e00
                     : size >= 0x47800000 ? 0x7c00
                     : size < 0x38800000  ? subnormal
                                          : normal;
    return {u16(half | (bits >> 16 & 0x8000))};
}
inline f16 round_to_half(f64 x) {
    const u64 sign = bit_cast<u64>(x) >> 48 & 0x8000u;
    const f64 size = fabs(x);
    if (!(size < 65520.0)) return {u16(sign | (size != size ? 0x7e00u : 0x7c00u))};
    if (size < 0x1p-14) return {u16(sign | u64(rint(size * 0x1p24)))};
    const u64 bits = bit_cast<u64>(size);
    const u64 to_even = (bits + (1ull << 41) - 1 + (bits >> 42 & 1)) >> 42;
    return {u16(sign | (to_even - (1008u << 10)))};
}
#endif

// C leaves a float that does not fit undefined. Both devices give what NumPy gives on x86-64.
template <class To, class From> GA_INLINE To truncate_to_integer(From x) {
    if constexpr (is_same<To, u64>) {
        if (x >= From(0x1p63)) return x < From(0x1p64) ? u64(x) : 0;
        return u64(truncate_to_integer<i64>(x));
    } else if constexpr (is_same<To, i64> || is_same<To, u32>) {
        return To(fabs(x) < From(0x1p63) ? i64(x) : i64(1ull << 63));
    } else {
        return To(fabs(x) < From(0x1p31) ? i32(x) : i32(1u << 31));
    }
}

template <class To, class From> GA_INLINE To convert(From x) {
    if constexpr (is_same<To, From>) {
        return x;
    } else if constexpr (is_same<From, f16>) {
        return convert<To>(widen(x));
    } else if constexpr (is_complex<From>) {
        if constexpr (is_complex<To>) return {RealOf<To>(x.re), RealOf<To>(x.im)};
        else if constexpr (is_bool<To>) return x.re != 0 || x.im != 0;
        else return convert<To>(x.re);
    } else if constexpr (is_complex<To>) {
        return {RealOf<To>(x), 0};
    } else if constexpr (is_same<To, f16>) {
        return round_to_half(If<is_same<From, f64>, f64, f32>(x));
    } else if constexpr (is_bool<To>) {
        return x != 0;
    } else if constexpr (is_float<From> && !is_float<To>) {
        return truncate_to_integer<To>(x);
    } else {
        return To(x);
    }
}

// An element as it lies in memory: a bool may be any byte there.
template <class T> using Stored = If<is_bool<T>, u8, T>;

template <class T> struct alignas(sizeof(T)) Aligned {
    Stored<T> value;
};

template <class T> GA_INLINE T fetch(i64 address, i64 offset) {
#ifdef __CUDA_ARCH__
    const void *at = __cvta_global_to_generic(address + offset);
#else
    const void *at = reinterpret_cast<const void *>(address + offset);
#endif
    return convert<T>(static_cast<const Aligned<T> *>(at)->value);
}

} // namespace ga
#endif
