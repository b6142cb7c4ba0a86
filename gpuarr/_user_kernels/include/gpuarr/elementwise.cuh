// What an ElementwiseKernel's operation sees. gpuarr/_user_kernels/_elementwise.py packs these structs.
#pragma once

// Arithmetic on it is done in float.
struct float16 {
    unsigned short bits;

    float16() = default;
    template <class T> __device__ float16(T x) {
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(double(x)));
    }
    __device__ float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
    __device__ operator float() const {
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
    __device__ float16 &operator+=(float x) { return *this = float(*this) + x; }
    __device__ float16 &operator-=(float x) { return *this = float(*this) - x; }
    __device__ float16 &operator*=(float x) { return *this = float(*this) * x; }
    __device__ float16 &operator/=(float x) { return *this = float(*this) / x; }
};

namespace gpuarr {

// The index along each axis of the element that is `flat` in C order.
template <int Axes>
__device__ void unravel(ptrdiff_t flat, const ptrdiff_t *shape, ptrdiff_t (&index)[Axes]) {
    for (int axis = Axes - 1; axis > 0; axis--) {
        index[axis] = flat % shape[axis];
        flat /= shape[axis];
    }
    index[0] = flat;
}

// A 0-d array comes with one axis of length 1.
template <int Axes> struct Shaped {
    static constexpr int ndim = Axes;
    ptrdiff_t size_, shape_[Axes];

    __device__ ptrdiff_t size() const { return size_; }
    __device__ const ptrdiff_t *shape() const { return shape_; }
};

template <int Axes> struct Indexer : Shaped<Axes> {
    ptrdiff_t index_[Axes];

    __device__ Indexer(const Shaped<Axes> &space) : Shaped<Axes>(space) {}
    __device__ void set(ptrdiff_t flat) { unravel(flat, this->shape_, index_); }
    __device__ const ptrdiff_t (&get() const)[Axes] { return index_; }
};

template <class T, int Axes, bool Contiguous> struct Array : Shaped<Axes> {
    char *data_;
    ptrdiff_t strides_[Axes];

    __device__ const ptrdiff_t *strides() const { return strides_; }

    template <class Integer> __device__ T &operator[](const Integer (&index)[Axes]) const {
        char *place = data_;
        for (int axis = 0; axis < Axes; axis++) place += index[axis] * strides_[axis];
        return *reinterpret_cast<T *>(place);
    }

    __device__ T &operator[](ptrdiff_t flat) const {
        if (Contiguous) return reinterpret_cast<T *>(data_)[flat];
        ptrdiff_t index[Axes];
        unravel(flat, this->shape_, index);
        return (*this)[index];
    }
};

} // namespace gpuarr
