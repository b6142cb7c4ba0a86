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

// Some pixels of one word, for kernels that give a thread so many of an unpacked output.
template <int Count> struct Span {
    i64 word, column; // of the word: in the image, and in its row
    i64 index;        // of the first pixel, in the unpacked image
    int bit, count;   // the first pixel's bit, and how many exist

    GA_INLINE explicit Span(const BitImage &image) {
        word = thread_number() / (32 / Count), bit = threadIdx.x % (32 / Count) * Count;
        i64 row = word;
        column = divide(row, image.row_words);
        index = row * image.row_length + 32 * column + bit;
        const i64 left = word < image.words ? image.row_length - 32 * column - bit : 0;
        count = int(min(left, i64(Count)));
    }

    template <class T> GA_INLINE void store(T *out, const T (&values)[Count]) const {
        struct alignas(16) Chunk {
            T values[16 / sizeof(T)];
        };
        out += index;
        if (count == Count && reinterpret_cast<u64>(out) % sizeof(Chunk) == 0) {
#pragma unroll
            for (int k = 0; k < Count; k += sizeof(Chunk) / sizeof(T)) {
                Chunk chunk;
                memcpy(&chunk, values + k, sizeof chunk);
                *reinterpret_cast<Chunk *>(out + k) = chunk;
            }
        } else {
#pragma unroll
            for (int k = 0; k < Count; k++)
                if (k < count) out[k] = values[k];
        }
    }
};

} // namespace ga
#endif
