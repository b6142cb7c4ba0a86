// Eigenvalues and right eigenvectors of a stack of small matrices, for which cuSOLVER has no
// batched routine. Each thread takes one matrix through LAPACK's steps: balancing,
// Hessenberg's form, Francis's double shifts, and back-substitution.
//
// All is in complex128, by plane rotations. A real matrix stays real until a 2x2 block is split, so
// its eigenvalues are exactly real or exactly conjugate. The caller has made it safe to square.
#include "cuda/prebuilt.cuh"
#include "scalar/complex.h"

// Unrolled, these loops would treble the time to compile.
#define GA_FOR _Pragma("unroll 1") for

namespace ga {

GA_INLINE c128 operator+(c128 a, c128 b) { return op_add(a, b); }
GA_INLINE c128 operator-(c128 a, c128 b) { return op_subtract(a, b); }
GA_INLINE c128 operator*(c128 a, c128 b) { return op_multiply(a, b); }
GA_INLINE c128 operator*(c128 a, f64 b) { return {a.re * b, a.im * b}; }
GA_OUTLINE c128 operator/(c128 a, f64 b) { return {a.re / b, a.im / b}; }
GA_INLINE f64 size_of(c128 z) { return fabs(z.re) + fabs(z.im); }
GA_INLINE f64 squared(c128 z) { return z.re * z.re + z.im * z.im; }

GA_INLINE void swap(c128 &a, c128 &b) {
    const c128 first = a;
    a = b, b = first;
}

constexpr f64 NEGLIGIBLE = smallest_normal<f64> / epsilon<f64>;
constexpr int MOST_SWEEPS = 300; // for one block to split off

// The matrix is Z H inverse(Z) throughout.
struct Similarity {
    c128 *first; // the threads' elements are interleaved, so that a warp's accesses are together
    i64 step;
    int n;
    bool with_vectors, real;

    GA_INLINE c128 &h(int row, int column) const { return first[(column * n + row) * step]; }
    GA_INLINE c128 &z(int row, int column) const { return h(row, column + n); }

    GA_INLINE void exchange(int i, int k) const {
        GA_FOR (int j = 0; j < n; j++) swap(h(i, j), h(k, j));
        GA_FOR (int j = 0; j < n; j++) swap(h(j, i), h(j, k)), swap(z(j, i), z(j, k));
    }

    // Moves to either end the eigenvalues that zeros reveal, so that they are exact. Then brings
    // each other row and its column to about one size.
    GA_INLINE void balance() const {
        int top = 0, last = n - 1;
        GA_FOR (int i = 0; i <= last; i++) {
            bool lone_in_row = true, lone_in_column = true;
            GA_FOR (int j = top; j <= last; j++) {
                lone_in_row &= j == i || size_of(h(i, j)) == 0;
                lone_in_column &= j == i || size_of(h(j, i)) == 0;
            }
            if (!lone_in_row && !lone_in_column) continue;
            exchange(i, lone_in_row ? last-- : top++);
            i = top - 1;
        }
        bool changed = true;
        GA_FOR (int pass = 0; changed && pass < 2 * n; pass++) {
            changed = false;
            GA_FOR (int i = top; i <= last; i++) changed |= rescale(i);
        }
    }

    // By a power of two, if that makes the matrix smaller, and keeps Z far from overflow.
    GA_INLINE bool rescale(int i) const {
        f64 down = 0, across = 0, so_far = 0;
        GA_FOR (int j = 0; j < n; j++)
            down += size_of(h(j, i)), across += size_of(h(i, j)), so_far += z(j, i).re;
        if (down == 0 || across == 0) return false;
        const f64 factor = ldexp(1.0, (ilogb(across) - ilogb(down)) / 2);
        if (down * factor + across / factor >= 0.95 * (down + across) ||
            abs(ilogb(so_far * factor)) > 400)
            return false;
        GA_FOR (int j = 0; j < n; j++) {
            z(j, i) = z(j, i) * factor;
            if (j != i) h(j, i) = h(j, i) * factor, h(i, j) = h(i, j) / factor;
        }
        return true;
    }

    static GA_INLINE void apply_rotation(c128 &upper, c128 &lower, c128 c, c128 s) {
        const c128 u = upper, v = lower;
        upper = u * c + v * s;
        lower = v * op_conjugate(c) - u * op_conjugate(s);
    }

    // Applies to axes i and i + 1 the rotation that takes (a, b) to (r, 0), and returns r.
    GA_OUTLINE c128 rotate(int i, c128 a, c128 b) const {
        if (size_of(b) == 0) return a;
        const f64 scale = size_of(a) + size_of(b);
        a = a / scale, b = b / scale;
        const f64 length = sqrt(squared(a) + squared(b));
        const c128 c = a / length, s = b / length;
        GA_FOR (int j = 0; j < n; j++)
            apply_rotation(h(i, j), h(i + 1, j), op_conjugate(c), op_conjugate(s));
        GA_FOR (int j = 0; j < n; j++) apply_rotation(h(j, i), h(j, i + 1), c, s);
        GA_FOR (int j = 0; with_vectors && j < n; j++) apply_rotation(z(j, i), z(j, i + 1), c, s);
        return {length * scale, 0};
    }

    // Zeroes a column from row `last` up to just under its subdiagonal.
    GA_INLINE void clear_below(int column, int last) const {
        GA_FOR (int row = last; row > column + 1; row--) {
            rotate(row - 1, h(row - 1, column), h(row, column));
            h(row, column) = {};
        }
    }

    // The first row of the block that ends at `last`.
    GA_INLINE int block_start(int last) const {
        GA_FOR (int i = last; i > 0; i--) {
            f64 beside = size_of(h(i, i)) + size_of(h(i - 1, i - 1));
            if (beside == 0)
                beside =
                    (i > 1 ? size_of(h(i - 1, i - 2)) : 0) + (i < last ? size_of(h(i + 1, i)) : 0);
            if (size_of(h(i, i - 1)) > fmax(epsilon<f64> * beside, NEGLIGIBLE)) continue;
            h(i, i - 1) = {};
            return i;
        }
        return 0;
    }

    // Two QR steps, shifted by the eigenvalues of the block's last 2x2, or by others to end a
    // cycle.
    GA_INLINE void sweep(int top, int last, bool exceptional) const {
        c128 a = h(last - 1, last - 1), b = h(last - 1, last), c = h(last, last - 1),
             d = h(last, last);
        if (exceptional) {
            c = {size_of(c) + size_of(h(last - 1, last - 2)), 0};
            a = d = d + c * 0.75;
            b = c * -0.4375;
        }
        const c128 corner = h(top, top);
        const f64 scale = size_of(corner - a) + size_of(h(top + 1, top)) + size_of(c);
        const c128 below = h(top + 1, top) / scale;
        const c128 x =
            (corner - a) / scale * (corner - d) - c / scale * b + below * h(top, top + 1);
        const c128 y = below * ((corner - a) + (h(top + 1, top + 1) - d));
        rotate(top, x, rotate(top + 1, y, below * h(top + 2, top + 1)));
        GA_FOR (int column = top; column < last - 1; column++)
            clear_below(column, min(column + 3, last));
    }

    // Makes the 2x2 block at i triangular. Of a conjugate pair, the positive one comes first.
    GA_INLINE void split(int i) const {
        const c128 d = h(i + 1, i + 1), difference = (h(i, i) - d) * 0.5;
        const f64 scale =
            size_of(difference) + sqrt(size_of(h(i, i + 1))) * sqrt(size_of(h(i + 1, i)));
        c128 gain = {}, loss = {};
        if (scale > 0) {
            const c128 p = difference / scale,
                       product = h(i, i + 1) / scale * (h(i + 1, i) / scale);
            c128 root = op_sqrt(p * p + product);
            if (real && root.re == 0) root.im = fabs(root.im);
            else if ((op_conjugate(p) * root).re < 0) root = root * -1.0;
            gain = (p + root) * scale;
            loss = op_divide(product, p + root) * scale;
        }
        rotate(i, gain, h(i + 1, i));
        h(i, i) = d + gain;
        h(i + 1, i + 1) = real && gain.im != 0 ? op_conjugate(d + gain) : d - loss;
        h(i + 1, i) = {};
    }

    GA_INLINE bool make_triangular() const {
        GA_FOR (int column = 0; column < n - 2; column++) clear_below(column, n - 1);
        GA_FOR (int last = n - 1, sweeps = 0; last > 0;) {
            const int top = block_start(last);
            if (top < last - 1) {
                if (++sweeps > MOST_SWEEPS) return false;
                sweep(top, last, sweeps % 10 == 0);
            } else {
                if (top < last) split(top);
                last = top - 1, sweeps = 0;
            }
        }
        return true;
    }

    // Overwrites column k of the triangle with its eigenvector, whose elements are at most 1.
    GA_INLINE void substitute(int k) const {
        const c128 value = h(k, k);
        h(k, k) = {1, 0};
        GA_FOR (int i = k - 1; i >= 0; i--) {
            c128 sum = h(i, k) * h(k, k);
            GA_FOR (int j = i + 1; j < k; j++) sum = sum + h(i, j) * h(j, k);
            const f64 least =
                fmax(epsilon<f64> * size_of(value), NEGLIGIBLE * fmax(size_of(sum), 1.0));
            const c128 gap = value - h(i, i);
            h(i, k) = op_divide(sum, size_of(gap) < least ? c128{least, 0} : gap);
            const f64 growth = size_of(h(i, k));
            GA_FOR (int j = i; growth > 1 && j <= k; j++) h(j, k) = h(j, k) / growth;
        }
    }

    // Of length 1, with its largest element real. Needs the columns before k as they were.
    GA_INLINE void write_vector(int k, c128 *vector) const {
        const bool is_real = real && h(k, k).im == 0;
        substitute(k);
        int peak = 0;
        GA_FOR (int i = 0; i < n; i++) {
            c128 sum = {};
            GA_FOR (int j = 0; j <= k; j++) sum = sum + z(i, j) * h(j, k);
            vector[i] = sum;
            if (modulus(sum.re, sum.im) > modulus(vector[peak].re, vector[peak].im)) peak = i;
        }
        const c128 largest = vector[peak];
        f64 total = 0;
        GA_FOR (int i = 0; i < n; i++) {
            vector[i] = op_divide(vector[i], largest);
            if (is_real || i == peak) vector[i].im = 0;
            total += squared(vector[i]);
        }
        GA_FOR (int i = 0; i < n; i++) vector[i] = vector[i] / sqrt(total);
    }
};

// The matrices are packed and column-major. `workspace` holds two more for each.
GA_KERNEL(GA_THREADS)
small_eig_c128(const c128 *a, c128 *values, c128 *vectors, c128 *workspace, int *info, int count,
               int n, int with_vectors, int real) {
    const i64 index = blockIdx.x * GA_THREADS + threadIdx.x;
    if (index >= count) return;
    const Similarity m = {workspace + index, count, n, with_vectors != 0, real != 0};
    a += index * n * n, values += index * n, vectors += index * n * n;
    GA_FOR (int column = 0; column < n; column++) {
        GA_FOR (int row = 0; row < n; row++) {
            m.h(row, column) = a[column * n + row];
            m.z(row, column) = {f64(row == column), 0};
        }
    }
    m.balance();
    info[index] = !m.make_triangular();
    GA_FOR (int k = 0; k < n; k++) values[k] = m.h(k, k);
    GA_FOR (int k = n - 1; with_vectors && k >= 0; k--) {
        if (real && values[k].im < 0) continue;
        m.write_vector(k, vectors + k * n);
        GA_FOR (int i = 0; real && values[k].im > 0 && i < n; i++)
            vectors[(k + 1) * n + i] = op_conjugate(vectors[k * n + i]);
    }
}

} // namespace ga
