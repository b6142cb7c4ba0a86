// Connected components, by union-find over the runs of set pixels in the rows of a bit image.
//
// Runs are numbered in C order, and a set's root is always its least run. So the roots, counted in
// order, give SciPy's labels. `starts` has a bit for each run's first pixel, and `totals` counts
// the runs that start in each word or before it.
#include "ndimage/bits.cuh"

using namespace ga;

template <class Index> struct Runs {
    const u32 *bits, *starts;
    const Index *totals;

    // The run that holds a set pixel.
    GA_INLINE Index at(i64 word, int bit) const {
        return totals[word] - 1 - __popc(starts[word] & bits_above(bit));
    }

    // Calls visit(run, its bits in this word) for each run that has some.
    template <class Visit> GA_INLINE void each_in(i64 word, Visit visit) const {
        u32 left = bits[word];
        if (!left) return;
        const u32 heads = starts[word];
        for (Index run = at(word, lowest_bit(left)); left; run++) {
            const u32 later = heads & bits_above(lowest_bit(left));
            const u32 own = later ? left & bits_below(lowest_bit(later)) : left;
            visit(run, own);
            left ^= own;
        }
    }
};

// Halves the path as it goes. Racing stores and stale loads do no harm: a parent is always some
// ancestor. Reading through the cache spares the root of a large region a queue.
template <class Index> GA_INLINE Index find_root(Index *parents, Index run) {
    for (Index parent = parents[run]; parent != run;) {
        const Index grandparent = parents[parent];
        if (grandparent != parent) parents[run] = grandparent;
        run = parent;
        parent = grandparent;
    }
    return run;
}

template <class Index> GA_INLINE void unite(Index *parents, Index a, Index b) {
    using Word = Wrapping<Index>;
    for (a = find_root(parents, a), b = find_root(parents, b); a != b;) {
        const Word low = min(a, b), high = max(a, b);
        const Word parent = atomicCAS(reinterpret_cast<Word *>(parents + high), high, low);
        if (parent == high) return;
        a = find_root(parents, Index(parent)), b = Index(low);
    }
}

// `neighbours` has the offsets on each axis of those in earlier rows.
template <class Index>
GA_INLINE void join_rows(Index *parents, Runs<Index> runs, const i32 *neighbours, int count,
                         const BitImage &image) {
    const i64 word = thread_number();
    if (word >= image.words || !runs.bits[word]) return;
    const WordPlace place(image, word);
    for (int n = 0; n < count; n++, neighbours += image.row_dims + 1) {
        const i64 row = place.row_start(image, neighbours);
        if (row < 0) continue;
        const i64 first = 32 * place.column + neighbours[image.row_dims];
        // Two runs first touch where the later of them starts.
        u32 contacts = runs.bits[word] & pixels_from(image, runs.bits + row, first, 0) &
                       (runs.starts[word] | pixels_from(image, runs.starts + row, first, 0));
        for (; contacts; contacts &= contacts - 1) {
            const int bit = lowest_bit(contacts);
            const i64 other = first + bit;
            unite(parents, runs.at(word, bit), runs.at(row + (other >> 5), int(other & 31)));
        }
    }
}

template <class Index> GA_INLINE void find_roots(Index *roots, Index *parents, i64 count) {
    const i64 run = thread_number();
    if (run < count) roots[run] = find_root(parents, Index(run));
}

template <class Index>
GA_INLINE void paint(Index *labels, Runs<Index> runs, const Index *roots, const Index *numbers,
                     const BitImage &image) {
    const Span<8> span(image);
    if (span.count <= 0) return;
    const u32 set = runs.bits[span.word] >> span.bit,
              heads = runs.starts[span.word] >> span.bit | 1;
    Index values[8], label = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
        if ((set & heads) >> k & 1) label = numbers[roots[runs.at(span.word, span.bit + k)]];
        values[k] = set >> k & 1 ? label : 0;
    }
    span.store(labels, values);
}

template <class Index>
GA_INLINE void mark_seeded(u8 *marks, Runs<Index> runs, const Index *roots, const u32 *seeds,
                           i64 words) {
    const i64 word = thread_number();
    if (word >= words || !seeds[word]) return;
    runs.each_in(word, [&](Index run, u32 own) {
        if (own & seeds[word] && !marks[roots[run]]) marks[roots[run]] = 1;
    });
}

template <class Index>
GA_INLINE void keep_marked(u32 *out, Runs<Index> runs, const Index *roots, const u8 *marks,
                           i64 words) {
    const i64 word = thread_number();
    if (word >= words) return;
    u32 kept = 0;
    runs.each_in(word, [&](Index run, u32 own) { kept |= marks[roots[run]] ? own : 0; });
    out[word] = kept;
}

GA_KERNEL(THREADS) find_starts(u32 *starts, const u32 *bits, const BitImage image) {
    const i64 word = thread_number();
    if (word >= image.words) return;
    i64 row = word;
    const u32 before = divide(row, image.row_words) ? bits[word - 1] : 0;
    starts[word] = bits[word] & ~(bits[word] << 1 | before >> 31);
}

#define RUNS(Index) const u32 *bits, const u32 *starts, const Index *totals
#define KERNELS(Index)                                                                             \
    GA_KERNEL(THREADS)                                                                             \
    join_rows_##Index(Index *parents, RUNS(Index), const i32 *neighbours, int count,               \
                      const __grid_constant__ BitImage image) {                                    \
        join_rows<Index>(parents, {bits, starts, totals}, neighbours, count, image);               \
    }                                                                                              \
    GA_KERNEL(THREADS) find_roots_##Index(Index *roots, Index *parents, i64 count) {               \
        find_roots(roots, parents, count);                                                         \
    }                                                                                              \
    GA_KERNEL(THREADS)                                                                             \
    paint_##Index(Index *labels, RUNS(Index), const Index *roots, const Index *numbers,            \
                  const BitImage image) {                                                          \
        paint<Index>(labels, {bits, starts, totals}, roots, numbers, image);                       \
    }                                                                                              \
    GA_KERNEL(THREADS)                                                                             \
    mark_seeded_##Index(u8 *marks, RUNS(Index), const Index *roots, const u32 *seeds, i64 words) { \
        mark_seeded<Index>(marks, {bits, starts, totals}, roots, seeds, words);                    \
    }                                                                                              \
    GA_KERNEL(THREADS)                                                                             \
    keep_marked_##Index(u32 *out, RUNS(Index), const Index *roots, const u8 *marks, i64 words) {   \
        keep_marked<Index>(out, {bits, starts, totals}, roots, marks, words);                      \
    }

KERNELS(i32)
KERNELS(i64)
