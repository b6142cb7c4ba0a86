// Fourier transforms of small arrays, by Stockham's method, in shared memory.
//
// A launch is one pass along one axis. If the axis is too long for a block, its length n is split
// into factors, with a pass for each. A pass transforms *lines* of `length` points: part t of a
// signal has the points t, t + n / length, and so on.
#include "cuda/numbering.cuh"
#include "scalar/arithmetic.h"

namespace ga {

// These and the structs are the same in gpuarr/fft/_small.py.
constexpr int MOST_THREADS = 1024, MOST_LINES = 256, LINE_AXES = 6;

// Lines are numbered through these, the first fastest. Strides count bytes.
struct LineAxis {
    i64 extent, source_stride, target_stride, counts_parts;
};

struct Pass {
    LineAxis axes[LINE_AXES];
    i64 source_step, target_step;
    f64 scale;
    int axis_count, lines, lines_per_block;
    int n, parts, length, done;       // the last is the product of earlier passes' lengths
    int source_points, target_points; // the rest are zeros, or are not wanted
    bool is_inverse, source_is_real, source_is_half, target_is_real;
    bool loads_along_lines, stores_along_lines;
    u8 radices[8]; // of the stages: 4, 2 and odd primes
};

struct Line {
    const char *source;
    char *target;
    int part, offset; // the second is the part's remainder after pass.done
};

// Exact below 2^16, and far quicker than a division of integers.
struct SmallDivisor {
    int value;
    u32 inverse;

    GA_INLINE SmallDivisor(int value) : value(value) {
        inverse = u32(__fdividef(0x1.00001p31f, f32(value))) + 1;
    }
    GA_INLINE int quotient(int x) const { return __umulhi(2 * x, inverse); }
    GA_INLINE int remainder(int x) const { return x - quotient(x) * value; }
};

// exp(-2 pi i k / n). The angle is brought within an eighth of a turn before it is rounded.
template <class T> GA_INLINE Complex<T> root_of_unity(int k, int n) {
    const int quarters = (8 * k >= n) + (8 * k >= 3 * n) + (8 * k >= 5 * n) + (8 * k >= 7 * n);
    const T half_turns = T(4 * k - quarters * n) / T(2 * n);
    T sine, cosine;
    if constexpr (sizeof(T) == 4) sincospif(half_turns, &sine, &cosine);
    else sincospi(half_turns, &sine, &cosine);
    const Complex<T> root = quarters & 1 ? Complex<T>{-sine, -cosine} : Complex<T>{cosine, -sine};
    return quarters & 2 ? op_negative(root) : root;
}

// A product with the root 1 would spread an infinity to both parts, as a NaN.
template <class T> GA_INLINE Complex<T> turned(Complex<T> x, Complex<T> root, int k) {
    if (k == 0) return x;
    return {fma(x.re, root.re, -(x.im * root.im)), fma(x.re, root.im, x.im * root.re)};
}

// An inverse transform is a forward one with the parts exchanged before and after.
template <class T> GA_INLINE Complex<T> oriented(const Pass &pass, Complex<T> x) {
    return pass.is_inverse ? Complex<T>{x.im, x.re} : x;
}

// One access moves both parts.
template <class T> GA_INLINE Complex<T> &whole_item(const char *at) {
    return *static_cast<Complex<T> *>(__builtin_assume_aligned(at, 2 * sizeof(T)));
}

GA_INLINE Line locate(const Pass &pass, i64 number, const char *source, char *target) {
    Line line = {source, target};
    for (int axis = 0; axis < pass.axis_count; axis++) {
        const LineAxis &along = pass.axes[axis];
        const i64 index = divide(number, along.extent);
        line.source += index * along.source_stride;
        line.target += index * along.target_stride;
        line.part += index * along.counts_parts;
    }
    line.offset = line.part % pass.done;
    return line;
}

template <class T> GA_INLINE Complex<T> load_point(const Pass &pass, const Line &line, int r) {
    const int point = line.part + r * pass.parts;
    const bool is_mirrored = pass.source_is_half && 2 * point > pass.n;
    const int stored = is_mirrored ? pass.n - point : point;
    if (stored >= pass.source_points) return {};
    const char *at = line.source + stored * pass.source_step;
    Complex<T> x =
        pass.source_is_real ? Complex<T>{*reinterpret_cast<const T *>(at), 0} : whole_item<T>(at);
    if (is_mirrored) x.im = -x.im;
    // As in NumPy, the parts that would give no real signal are ignored.
    if (pass.source_is_half && (point == 0 || 2 * point == pass.n)) x.im = 0;
    x = oriented(pass, Complex<T>{x.re * T(pass.scale), x.im * T(pass.scale)});
    if (pass.done == 1) return x;
    const int k = r * line.offset;
    return turned(x, root_of_unity<T>(k, pass.done * pass.length), k);
}

template <class T>
GA_INLINE void store_point(const Pass &pass, const Line &line, int r, Complex<T> x) {
    const int point = (line.part - line.offset) * pass.length + line.offset + r * pass.done;
    if (point >= pass.target_points) return;
    char *at = line.target + point * pass.target_step;
    if (pass.target_is_real) *reinterpret_cast<T *>(at) = oriented(pass, x).re;
    else whole_item<T>(at) = oriented(pass, x);
}

// Calls visit(line, index) for so many indices of each line, with one of the two the faster.
template <class Visit>
GA_INLINE void for_each(int lines, int indices, bool along_lines, Visit visit) {
    const SmallDivisor faster = along_lines ? indices : lines;
    for (int i = threadIdx.x; i < lines * indices; i += blockDim.x) {
        const int slow = faster.quotient(i), fast = faster.remainder(i);
        visit(along_lines ? slow : fast, along_lines ? fast : slow);
    }
}

// Joins transforms of `done` points into ones that are `radix` times as long.
template <class T> struct Stage {
    const Complex<T> *roots;
    int length, radix;
    SmallDivisor done, joined = done.value * radix;
    // The inputs of a sum lie `gap` apart, and the roots for the joined length `root_step` apart.
    int root_step = joined.quotient(length), gap = root_step * done.value;

    // For a radix of 2 or 4: all the points that come from the inputs j, j + gap and so on.
    GA_INLINE void butterfly(const Complex<T> *from, Complex<T> *to, int j) const {
        const int k = done.remainder(j), step = k * root_step, apart = done.value;
        const auto input = [&](int r) { return turned(from[j + r * gap], roots[r * step], k); };
        to += (j - k) * radix + k;
        const Complex<T> a = from[j], b = input(1);
        if (radix == 2) {
            to[0] = op_add(a, b), to[apart] = op_subtract(a, b);
            return;
        }
        const Complex<T> c = input(2), d = input(3);
        const Complex<T> even = op_add(a, c), odd = op_add(b, d), rest = op_subtract(a, c);
        const Complex<T> across = {b.im - d.im, d.re - b.re};
        to[0] = op_add(even, odd), to[apart] = op_add(rest, across);
        to[2 * apart] = op_subtract(even, odd), to[3 * apart] = op_subtract(rest, across);
    }

    // For any radix: one point, as a plain sum.
    GA_INLINE Complex<T> point(const Complex<T> *from, int at) const {
        const int step = joined.remainder(at) * root_step;
        from += joined.quotient(at) * done.value + done.remainder(at);
        Complex<T> sum = from[0];
        for (int r = 1, k = 0; r < radix; r++) {
            k += step - (k + step >= length ? length : 0);
            sum = op_add(sum, turned(from[r * gap], roots[k], k));
        }
        return sum;
    }
};

// The roots of unity for a line's length, and then two copies of the block's lines.
extern __shared__ __align__(16) c128 shared_points[];

template <class T> GA_INLINE void transform(char *target, const char *source, const Pass &pass) {
    __shared__ Line lines[MOST_LINES];
    const int length = pass.length, pitch = length | 1, first = blockIdx.x * pass.lines_per_block;
    const int count = min(pass.lines_per_block, pass.lines - first);
    Complex<T> *roots = reinterpret_cast<Complex<T> *>(shared_points);
    Complex<T> *from = roots + length, *to = from + count * pitch;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        lines[i] = locate(pass, first + i, source, target);
    for (int k = threadIdx.x; k < length; k += blockDim.x) roots[k] = root_of_unity<T>(k, length);
    __syncthreads();
    for_each(count, length, pass.loads_along_lines,
             [&](int i, int r) { from[i * pitch + r] = load_point<T>(pass, lines[i], r); });
    __syncthreads();
    for (int done = 1, k = 0; done < length; k++) {
        const Stage<T> stage = {roots, length, pass.radices[k], done};
        if (stage.radix % 2 == 0)
            for_each(count, stage.gap, true,
                     [&](int i, int j) { stage.butterfly(from + i * pitch, to + i * pitch, j); });
        else
            for_each(count, length, true,
                     [&](int i, int r) { to[i * pitch + r] = stage.point(from + i * pitch, r); });
        __syncthreads();
        Complex<T> *spare = from;
        from = to, to = spare, done *= stage.radix;
    }
    for_each(count, length, pass.stores_along_lines,
             [&](int i, int r) { store_point(pass, lines[i], r, from[i * pitch + r]); });
}

#define KERNEL(T)                                                                                  \
    GA_KERNEL(MOST_THREADS)                                                                        \
    small_fft_##T(char *target, const char *source, const __grid_constant__ Pass pass) {           \
        transform<T>(target, source, pass);                                                        \
    }
KERNEL(f32)
KERNEL(f64)

} // namespace ga
