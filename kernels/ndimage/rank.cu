// Rank filters, by one of three selections: for few taps, for a window that fits a tile, or any.
#include <cub/block/block_radix_sort.cuh>

#include "ndimage/rank_tiles.cuh"

using namespace ga;

// ---- Few taps: a sorting network in registers

constexpr int NETWORK_CELLS = 4096, MOST_TAPS = 27;

// Lowest and highest keys fill up the taps, so that the wanted rank is the network's middle.
struct Taps {
    i64 count, lowest_count;
    i32 offsets[MOST_TAPS + 1];
};

struct Network {
    int count, low[8 * MOST_TAPS], high[8 * MOST_TAPS];
};

// Batcher's odd-even merge sort. The compiler drops the steps that the middle does not depend on.
__host__ __device__ constexpr Network sorting_network(int size) {
    Network network{};
    for (int run = 1; run < size; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int low = 0; low + gap < size; low++) {
                const bool leads = (low / gap % 2 == 0) == (gap == run);
                if (!leads || low / (2 * run) != (low + gap) / (2 * run)) continue;
                network.low[network.count] = low;
                network.high[network.count++] = low + gap;
            }
    return network;
}

template <int Size, int First, int Count, class Key> GA_INLINE void exchange(Key (&keys)[Size]) {
    if constexpr (Count > 1) {
        exchange<Size, First, Count / 2>(keys);
        exchange<Size, First + Count / 2, Count - Count / 2>(keys);
    } else {
        constexpr int low = sorting_network(Size).low[First];
        constexpr int high = sorting_network(Size).high[First];
        const Key least = min(keys[low], keys[high]);
        keys[high] = max(keys[low], keys[high]);
        keys[low] = least;
    }
}

template <class Key, int Size>
GA_INLINE void select_by_network(void *out, const void *image, const Tiling &tiling,
                                 const Taps &taps) {
    __shared__ RowTable table;
    __shared__ Key cells[NETWORK_CELLS];
    const Tile<Key> tile(tiling, table);
    tile.load(cells, image);
    const int count = int(taps.count), lowest_end = count + int(taps.lowest_count);
    for (int number = threadIdx.x; number < tile.outputs; number += THREADS) {
        const auto output = tile.output(number);
        if (output.target < 0) continue;
        Key keys[Size];
#pragma unroll
        for (int k = 0; k < Size; k++) keys[k] = cells[output.cell + taps.offsets[k]];
        if (count < Size) {
#pragma unroll
            for (int k = 0; k < Size; k++)
                keys[k] = k < count ? keys[k] : k < lowest_end ? 0 : ~Key(0);
        }
        exchange<Size, 0, sorting_network(Size).count>(keys);
        const Key bits = tiling.code.bits_of(keys[Size / 2]);
        tiling.code.with_bits<Key>([&](auto zero) {
            static_cast<decltype(zero) *>(out)[output.target] = decltype(zero)(bits);
        });
    }
}

// ---- A window that fits a tile: the tile is sorted once
//
// A thread then keeps its window as a set of places in that order, a bit for each, and slides it.
// A step changes only the bits at the window's two ends, and the wanted bit is seldom far from the
// last one. So the cost grows with the window's side, and not with its area.

constexpr int SORTED_THREADS = 128, KEYS_PER_THREAD = 16;
constexpr int SORTED_CELLS = SORTED_THREADS * KEYS_PER_THREAD, MOST_RUNS = 256;

// The taps are runs along the axis that the window slides on.
struct Slide {
    i64 rank, run_count;
    i64 cell_stride, output_stride, outputs; // of that axis, in a tile
    i64 stretches, stretch_length;           // that its outputs are cut into
    struct {
        u16 start, end; // in cells
    } runs[MOST_RUNS];
};

struct PlaceSet {
    u32 *words;    // SORTED_THREADS apart
    int cursor;    // a word
    int preceding; // the members before it

    GA_INLINE u32 &word(int index) const { return words[index * SORTED_THREADS]; }

    // No other thread shares the word, but the atomic saves waiting for it.
    GA_INLINE void toggle(int place, int change) {
        atomicXor(&word(place >> 5), 1u << (place & 31));
        preceding += place >> 5 < cursor ? change : 0;
    }

    GA_INLINE int member(int rank) {
        while (preceding > rank) preceding -= __popc(word(--cursor));
        u32 bits = word(cursor);
        while (preceding + __popc(bits) <= rank) preceding += __popc(bits), bits = word(++cursor);
        for (int skipped = preceding; skipped < rank; skipped++) bits &= bits - 1;
        return 32 * cursor + __ffs(bits) - 1;
    }
};

template <class Key>
GA_INLINE void select_by_sorting(void *out, const void *image, const Tiling &tiling,
                                 const Slide &slide) {
    using Sort = cub::BlockRadixSort<Key, SORTED_THREADS, KEYS_PER_THREAD, u16>;
    __shared__ RowTable table;
    __shared__ u16 place_of[SORTED_CELLS], cell_at[SORTED_CELLS];
    __shared__ union {
        Key keys[SORTED_CELLS];
        typename Sort::TempStorage sort;
        u32 sets[SORTED_CELLS / 32 * SORTED_THREADS];
    } room;
    const Tile<Key> tile(tiling, table);
    tile.load(room.keys, image);

    Key keys[KEYS_PER_THREAD];
    u16 cells[KEYS_PER_THREAD];
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        cells[k] = u16(k * SORTED_THREADS + threadIdx.x);
        keys[k] = cells[k] < tile.cells ? room.keys[cells[k]] : ~Key(0);
    }
    __syncthreads();
    Sort(room.sort).SortBlockedToStriped(keys, cells, 0, 8 * int(tiling.code.itemsize));
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        const int place = k * SORTED_THREADS + threadIdx.x;
        cell_at[place] = cells[k];
        place_of[cells[k]] = u16(place);
    }
    __syncthreads();

    const int inner = int(slide.output_stride), length = int(slide.outputs);
    const int stretches = int(slide.stretches), run_count = int(slide.run_count);
    for (int job = threadIdx.x; job < tile.outputs / length * stretches; job += SORTED_THREADS) {
        const int first = job / inner % stretches * int(slide.stretch_length);
        const int count = min(int(slide.stretch_length), length - first);
        int number = (job / inner / stretches * length + first) * inner + job % inner;
        auto output = tile.output(number);
        if (output.target < 0) continue;
        PlaceSet window{room.sets + threadIdx.x, SORTED_CELLS / 64, 0};
        for (int index = 0; index < SORTED_CELLS / 32; index++) window.word(index) = 0;
        for (int r = 0; r < run_count; r++)
            for (int tap = slide.runs[r].start; tap < slide.runs[r].end; tap += slide.cell_stride)
                window.toggle(place_of[output.cell + tap], 1);
        for (int done = 1;; done++) {
            const int cell = cell_at[window.member(int(slide.rank))];
            tiling.code.with_bits<Key>([&](auto zero) {
                using Bits = decltype(zero);
                static_cast<Bits *>(out)[output.target] = tile.template bits_at<Bits>(image, cell);
            });
            const u16 *places = place_of + output.cell;
            if (done == count || (output = tile.output(number += inner)).target < 0) break;
#pragma unroll 4
            for (int r = 0; r < run_count; r++) {
                window.toggle(places[slide.runs[r].start], -1);
                window.toggle(places[slide.runs[r].end], 1);
            }
        }
    }
}

// ---- Any window: bisection of the range of its keys, in a padded copy of the image

struct Padded {
    KeyCode code;
    i64 size, rank, run_count, ndim;
    i64 length[MOST_DIMS], stride[MOST_DIMS]; // the output's lengths, and the copy's strides
};

// `runs` has the start and the end of each run of taps along the last axis.
template <class Key>
GA_INLINE void select_by_bisection(void *out, const void *image, const i64 *runs, const Padded &p) {
    const i64 index = thread_number();
    if (index >= p.size) return;
    i64 rest = index, corner = 0;
    for (int axis = int(p.ndim) - 1; axis >= 0; axis--)
        corner += divide(rest, p.length[axis]) * p.stride[axis];
    p.code.with_bits<Key>([&](auto zero) {
        using Bits = decltype(zero);
        Key low = 0, high = Bits(~Bits(0));
        while (low < high) {
            // Each bound moves on to a key that is present, which skips the gaps between them.
            const Key pivot = low + (high - low) / 2;
            Key under = low, over = high;
            i64 count = 0;
            for (i64 r = 0; r < p.run_count; r++)
                for (i64 tap = corner + runs[2 * r], end = corner + runs[2 * r + 1]; tap < end;
                     tap++) {
                    const Key key = p.code.key_of(Key(static_cast<const Bits *>(image)[tap]));
                    if (key <= pivot) count++, under = max(under, key);
                    else over = min(over, key);
                }
            if (count > p.rank) high = under;
            else low = over;
        }
        static_cast<Bits *>(out)[index] = Bits(p.code.bits_of(low));
    });
}

#define NETWORK(Key, size)                                                                         \
    GA_KERNEL(THREADS)                                                                             \
    network##size##_##Key(void *out, const void *image, const __grid_constant__ Tiling tiling,     \
                          const Taps taps) {                                                       \
        select_by_network<Key, size>(out, image, tiling, taps);                                    \
    }
#define KERNELS(Key)                                                                               \
    NETWORK(Key, 5)                                                                                \
    NETWORK(Key, 9)                                                                                \
    NETWORK(Key, 15)                                                                               \
    NETWORK(Key, 27)                                                                               \
    GA_KERNEL(SORTED_THREADS)                                                                      \
    sorting_##Key(void *out, const void *image, const __grid_constant__ Tiling tiling,             \
                  const __grid_constant__ Slide slide) {                                           \
        select_by_sorting<Key>(out, image, tiling, slide);                                         \
    }                                                                                              \
    GA_KERNEL(THREADS)                                                                             \
    bisection_##Key(void *out, const void *image, const i64 *runs,                                 \
                    const __grid_constant__ Padded padded) {                                       \
        select_by_bisection<Key>(out, image, runs, padded);                                        \
    }

KERNELS(u32)
KERNELS(u64)
