// Binary images with a bit for each pixel. Each row, along the last axis, starts a new word, and
// its first pixel is the lowest bit. The bits past a row's end are 0.
#ifndef GA_NDIMAGE_BITS_CUH
#define GA_NDIMAGE_BITS_CUH
#include "ndimage/common.cuh"

namespace ga {

struct BitImage {
    i64 words, row_words, row_length;
    i64 row_dims, row_shape[MOST_DIMS]; // of the axes before the last
};

GA_INLINE int lowest_bit(u32 word) { return __ffs(word) - 1; }
GA_INLINE int highest_bit(u32 word) { return 31 - __clz(word); }
GA_INLINE u32 bits_below(int bit) { return (1u << bit) - 1; }
GA_INLINE u32 bits_above(int bit) { return ~1u << bit; }

// The bits that are pixels, in the word at this column of a row.
GA_INLINE u32 pixel_bits(const BitImage &image, i64 column) {
    const i64 left = image.row_length - 32 * column;
    return left >= 32 ? ~0u : bits_below(int(left));
}

// A word's coordinates, for kernels that give a thread to each word.
struct WordPlace {
    i64 column, row[MOST_DIMS];

    GA_INLINE WordPlace(const BitImage &image, i64 word) {
        column = divide(word, image.row_words);
        for (int axis = int(image.row_dims) - 1; axis >= 0; axis--)
            row[axis] = divide(word, image.row_shape[axis]);
    }

    // The first word of the row that lies at these offsets, or -1 if that is outside the image.
    GA_INLINE i64 row_start(const BitImage &image, const i32 *offsets) const {
        i64 number = 0;
        for (int axis = 0; axis < image.row_dims; axis++) {
            const i64 coordinate = row[axis] + offsets[axis];
            if (coordinate < 0 || coordinate >= image.row_shape[axis]) return -1;
            number = number * image.row_shape[axis] + coordinate;
        }
        return number * image.row_words;
    }
};

// The 32 pixels of a row from `first` on. Those outside the row come from `border`.
GA_INLINE u32 pixels_from(const BitImage &image, const u32 *row, i64 first, u32 border) {
    const auto word = [&](i64 column) {
        if (column < 0 || column >= image.row_words) return border;
        return row[column] | (border & ~pixel_bits(image, column));
    };
    const int shift = int(first & 31);
    return __funnelshift_r(word(first >> 5), shift ? word((first >> 5) + 1) : 0, shift);
}

struct Pixel {
    i64 word, column; // of its word: in the image, and in the row
    i64 index;        // in the unpacked image
    int bit;
    bool exists;
};

constexpr int WORDS_PER_WARP = 8;

// Gives each lane of a warp one pixel of each of a few words. All of `compute` comes before any
// `store`, so that the loads overlap. Both see pixels that do not exist, but only words that do.
template <class Compute, class Store>
GA_INLINE void map_pixels(const BitImage &image, Compute compute, Store store) {
    const i64 first = thread_number() / 32 * WORDS_PER_WARP;
    if (first >= image.words) return;
    const int lane = threadIdx.x % 32, count = int(min(image.words - first, i64(WORDS_PER_WARP)));
    i64 row = first, column = divide(row, image.row_words);
    i64 index = row * image.row_length + 32 * column + lane;
    Pixel pixels[WORDS_PER_WARP];
    decltype(compute(pixels[0])) values[WORDS_PER_WARP];
#pragma unroll
    for (int k = 0; k < WORDS_PER_WARP; k++) {
        const int width = int(min(image.row_length - 32 * column, i64(32)));
        pixels[k] = {first + min(k, count - 1), column, index, lane, k < count && lane < width};
        values[k] = compute(pixels[k]);
        index += width;
        if (k + 1 < count) column = column + 1 == image.row_words ? 0 : column + 1;
    }
#pragma unroll
    for (int k = 0; k < WORDS_PER_WARP; k++)
        if (k < count) store(pixels[k], values[k]);
}

// As map_pixels, for an unpacked image of the computed values.
template <class T, class Compute>
GA_INLINE void write_pixels(const BitImage &image, T *out, Compute compute) {
    map_pixels(image, compute, [&](Pixel pixel, T value) {
        if (pixel.exists) out[pixel.index] = value;
    });
}

} // namespace ga
#endif
