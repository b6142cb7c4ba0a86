// Packs binary images into bits, and dilates or erodes 32 pixels at a time.
#include "ndimage/bits.cuh"

using namespace ga;

struct alignas(16) Bytes {
    u32 words[4];
};

// A bit for each byte that is not zero.
GA_INLINE u32 nonzero(Bytes bytes) {
    u32 bits = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const u32 word = bytes.words[k],
                  tops = ((word & 0x7f7f7f7f) + 0x7f7f7f7f | word) & 0x80808080;
        bits |= tops * 0x00204081 >> 28 << 4 * k;
    }
    return bits;
}

// Reads the aligned chunks that cover a word's pixels, except at the ends of the array.
GA_KERNEL(THREADS)
pack(u32 *bits, const u8 *pixels, i64 size, const BitImage image, u32 inversion) {
    const Span<32> span(image);
    if (span.count <= 0) return;
    const int skipped = int(reinterpret_cast<u64>(pixels + span.index) % sizeof(Bytes));
    const i64 first = span.index - skipped;
    u32 word = 0;
    if (first >= 0 && first + 3 * i64(sizeof(Bytes)) <= size) {
        const Bytes *chunks = reinterpret_cast<const Bytes *>(pixels + first);
        const u32 low = nonzero(chunks[0]) | nonzero(chunks[1]) << 16;
        word = __funnelshift_r(low, skipped ? nonzero(chunks[2]) : 0, skipped);
    } else {
        for (int k = 0; k < span.count; k++) word |= u32(pixels[span.index + k] != 0) << k;
    }
    bits[span.word] = (word ^ inversion) & pixel_bits(image, span.column);
}

GA_KERNEL(THREADS) unpack(u8 *pixels, const u32 *bits, const BitImage image, u32 inversion) {
    const Span<16> span(image);
    if (span.count <= 0) return;
    const u32 own = (bits[span.word] ^ inversion) >> span.bit;
    u8 values[16];
#pragma unroll
    for (int k = 0; k < 16; k++) values[k] = own >> k & 1;
    span.store(pixels, values);
}

// Sets each pixel in the mask to whether any of its neighbours is set. The neighbours come in runs
// along the last axis: the offsets of a run's first on each axis, and then its length.
GA_KERNEL(THREADS)
dilate(u32 *out, const u32 *bits, const u32 *mask, const i32 *runs, int run_count,
       const __grid_constant__ BitImage image, u32 border, u32 inversion) {
    const i64 word = thread_number();
    if (word >= image.words) return;
    const WordPlace place(image, word);
    u32 any = 0;
    for (int r = 0; r < run_count; r++, runs += image.row_dims + 2) {
        const i64 start = place.row_start(image, runs);
        const i64 first = 32 * place.column + runs[image.row_dims];
        if (start < 0) any |= border ^ inversion;
        for (int k = 0, length = runs[image.row_dims + 1]; start >= 0 && k < length; k += 32) {
            const auto from = [&](int offset) {
                return pixels_from(image, bits + start, first + offset, border) ^ inversion;
            };
            // Each shift doubles the neighbours that a bit stands for.
            const int count = min(length - k, 32);
            u64 smeared = from(k) | u64(count > 1 ? from(k + 32) : 0) << 32;
            for (int done = 1; done < count; done *= 2)
                smeared |= smeared >> min(done, count - done);
            any |= u32(smeared);
        }
    }
    const u32 changes = mask ? mask[word] : pixel_bits(image, place.column);
    out[word] = ((any ^ inversion) & changes) | (bits[word] & ~changes);
}
