// Tells the host a kernel's parameter types. The driver knows only their sizes, so each type
// becomes a number in the name of an empty kernel, which NVRTC reports. It is C++11, since it is
// compiled with the user's options. gpuarr/_user_kernels/_parameters.py reads the numbers.
#pragma once

struct __half;

namespace gpuarr_signature {

__device__ constexpr long long code(char kind, long long itemsize, long long lanes) {
    return kind | itemsize << 8 | lanes << 16;
}

template <class T> __device__ T &value_of();
template <class...> struct Valid {
    using type = void;
};

// What NumPy would call the elements of T: a kind, an itemsize, and how many T holds.
template <class T, class = void> struct Elements {
    static constexpr long long value = __is_enum(T) ? code('i', sizeof(T), 1) : code('V', 0, 1);
};
template <class T> struct Elements<T, typename Valid<decltype(value_of<T>().imag())>::type> {
    static constexpr bool is_numpys =
        sizeof(T) == 2 * sizeof(value_of<T>().imag()) && sizeof(T) > 4;
    static constexpr long long value = is_numpys ? code('c', sizeof(T), 1) : code('V', 0, 1);
};
template <class T> struct Elements<T *> {
    static constexpr long long value = code('P', 8, 1);
};

#define GPUARR_ELEMENTS(T, kind, itemsize, lanes)                                                  \
    template <> struct Elements<T> {                                                               \
        static constexpr long long value = code(kind, itemsize, lanes);                            \
    };
#define GPUARR_VECTORS(T, name, kind)                                                              \
    GPUARR_ELEMENTS(T, kind, sizeof(T), 1)                                                         \
    GPUARR_ELEMENTS(name##2, kind, sizeof(T), 2)                                                   \
    GPUARR_ELEMENTS(name##3, kind, sizeof(T), 3)                                                   \
    GPUARR_ELEMENTS(name##4, kind, sizeof(T), 4)
GPUARR_ELEMENTS(bool, 'b', 1, 1)
GPUARR_ELEMENTS(char, 'i', 1, 1)
GPUARR_ELEMENTS(__half, 'f', 2, 1)
GPUARR_VECTORS(signed char, char, 'i')
GPUARR_VECTORS(unsigned char, uchar, 'u')
GPUARR_VECTORS(short, short, 'i')
GPUARR_VECTORS(unsigned short, ushort, 'u')
GPUARR_VECTORS(int, int, 'i')
GPUARR_VECTORS(unsigned, uint, 'u')
GPUARR_VECTORS(long, long, 'i')
GPUARR_VECTORS(unsigned long, ulong, 'u')
GPUARR_VECTORS(long long, longlong, 'i')
GPUARR_VECTORS(unsigned long long, ulonglong, 'u')
GPUARR_VECTORS(float, float, 'f')
GPUARR_VECTORS(double, double, 'f')

// void and incomplete types have no layout.
template <class T, class = void> struct Layout {
    static constexpr long long value = code('V', 0, 1) | 1ll << 24;
};
template <class T> struct Layout<T, typename Valid<char[sizeof(T)]>::type> {
    static constexpr long long value = Elements<T>::value | (long long)alignof(T) << 24;
};

constexpr long long pointer = 1ll << 40, constant = 1ll << 41;

template <class T> struct Target : Layout<T> {};
template <class T> struct Target<volatile T> : Layout<T> {};

template <class T> struct Parameter : Layout<T> {};
template <class T> struct Parameter<T *> {
    static constexpr long long value = Target<T>::value | pointer;
};
template <class T> struct Parameter<const T *> {
    static constexpr long long value = Target<T>::value | pointer | constant;
};

template <long long...> struct Codes {};
template <class... Each> __device__ Codes<Parameter<Each>::value...> codes_of(void (*)(Each...));
template <class> __global__ void describe() {}

} // namespace gpuarr_signature
