// Packs binary images into bits, and dilates or erodes 32 pixels at a time.
#include "ndimage/bits.cuh"

using namespace ga;

GA_KERNEL(THREADS) pack(u32 *bits, const u8 *pixels, const BitImage image, int wanted) {
    map_pixels(
        image, [&](Pixel pixel) { return pixel.exists ? pixels[pixel.index] : u8(0); },
        [&](Pixel pixel, u8 value) {
            const u32 word = __ballot_sync(ALL_LANES, pixel.exists && (value != 0) == wanted);
            if (pixel.bit == 0) bits[pixel.word] = word;
        });
}

GA_KERNEL(THREADS) unpack(u8 *pixels, const u32 *bits, const BitImage image, int wanted) {
    write_pixels(image, pixels,
                 [&](Pixel pixel) { return u8((bits[pixel.word] >> pixel.bit & 1) == wanted); });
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
        else
            for (int k = 0; k < runs[image.row_dims + 1]; k++)
                any |= pixels_from(image, bits + start, first + k, border) ^ inversion;
    }
    const u32 changes = mask ? mask[word] : pixel_bits(image, place.column);
    out[word] = ((any ^ inversion) & changes) | (bits[word] & ~changes);
}
