// Exact distance transforms in linear time, one axis at a time.
//
// A cost is a distance, or for the Euclidean metric its square. The last axis comes first, and
// finds each pixel's nearest background in its row. Each later pass takes the elements of a line as
// sites, whose costs grow with the distance along the line, and finds their lower envelope.
//
// A line is cut into bands of 32, so that many threads share it. A band's sites on the envelope are
// the bits of one word. Each band first finds its own envelope. Neighbours then merge in a binary
// tree, which only drops sites from where they meet. Last, each band reads off its costs.
// Of equally near sites, the first wins.
#include "ndimage/bits.cuh"

using namespace ga;

// The cost where no background has been seen.
template <class Cost> GA_INLINE Cost unreached() {
    if constexpr (is_float<Cost>) return infinity<Cost>();
    else return 0x7fffffff;
}

template <class Cost> struct Site {
    int at; // negative for none
    Cost cost;
};

// A metric gives the cost of a site from a position, says whether the later of two sites wins
// there, and whether the middle one of three wins nowhere.
template <class T> struct Euclidean {
    using Cost = T;
    T spacing;

    GA_INLINE T across(int distance) const {
        const T scaled = is_float<T> ? T(distance) * spacing : T(distance);
        return scaled * scaled;
    }
    GA_INLINE T cost(Site<T> site, int x) const { return site.cost + across(x - site.at); }
    GA_INLINE bool later_wins(Site<T> u, Site<T> v, int x) const { return cost(v, x) < cost(u, x); }
    GA_INLINE bool hides(Site<T> u, Site<T> v, Site<T> w) const {
        using Wide = If<is_float<T>, T, i64>;
        const int a = v.at - u.at, b = w.at - v.at;
        const Wide bend = Wide(T(a) * T(b)) * Wide(a + b) * across(1);
        return Wide(v.cost - u.cost) * b + Wide(v.cost - w.cost) * a >= bend;
    }
};

template <bool IsChessboard> struct Stepwise {
    using Cost = i32;
    i32 spacing;

    GA_INLINE i32 across(int distance) const { return distance; }
    GA_INLINE i32 cost(Site<i32> site, int x) const {
        return IsChessboard ? max(site.cost, abs(x - site.at)) : site.cost + abs(x - site.at);
    }
    // The last position at which u is no worse than the later site v.
    GA_INLINE i64 last_win(Site<i32> u, Site<i32> v) const {
        const i64 sum = i64(u.at) + v.at, rise = i64(v.cost) - u.cost, gap = v.at - u.at;
        if (IsChessboard)
            return rise >= 0 ? max(i64(u.at) + v.cost, sum / 2) : min(i64(v.at) - u.cost, sum / 2);
        return rise >= gap ? i64(1) << 40 : rise < -gap ? -1 : (sum + rise) / 2;
    }
    GA_INLINE bool later_wins(Site<i32> u, Site<i32> v, int x) const { return x > last_win(u, v); }
    GA_INLINE bool hides(Site<i32> u, Site<i32> v, Site<i32> w) const {
        return last_win(u, v) >= last_win(v, w);
    }
};

// For each word, `earlier` has the column of the last word up to it with any background, or -1.
// `later` has the same for the reversed rows.
template <class Metric>
GA_INLINE void along_rows(typename Metric::Cost *costs, i32 *nearest, const u32 *background,
                          const i32 *earlier, const i32 *later, const BitImage &image,
                          Metric metric) {
    using Cost = typename Metric::Cost;
    const Span<8> span(image);
    if (span.count <= 0) return;
    const u32 word = background[span.word], *row = background + (span.word - span.column);
    const int column = int(span.column), last = int(image.row_words) - 1;
    const int before = column > 0 ? earlier[span.word - 1] : -1;
    const int after = column < last ? later[span.word - column + (last - column - 1)] : -1;
    const int outer_left = before < 0 ? -1 : 32 * before + highest_bit(row[before]);
    const int outer_right = after < 0 ? -1 : 32 * (last - after) + lowest_bit(row[last - after]);
    Cost own_costs[8];
    i32 found[8];
#pragma unroll
    for (int k = 0; k < 8; k++) {
        const int bit = span.bit + k, x = 32 * column + bit;
        const u32 on_left = word << (31 - bit), on_right = word >> bit;
        const int left = on_left ? x - __clz(on_left) : outer_left;
        const int right = on_right ? x + lowest_bit(on_right) : outer_right;
        const int best = right >= 0 && (left < 0 || right - x < x - left) ? right : left;
        own_costs[k] = best < 0 ? unreached<Cost>() : metric.across(abs(x - best));
        found[k] = max(best, 0);
    }
    span.store(costs, own_costs);
    if (nearest) span.store(nearest, found);
}

template <class Metric> struct Envelope {
    using Cost = typename Metric::Cost;
    using Point = Site<Cost>;
    Metric metric;
    const Cost *costs;
    u32 *masks;
    i32 *heads; // for each band, the first site in it or after it
    i64 stride;
    int length, bands;

    GA_INLINE Point site(int at) const { return {at, at < 0 ? Cost() : costs[at * stride]}; }
    GA_INLINE u32 &mask(int band) const { return masks[band * stride]; }
    GA_INLINE int head(int band) const { return band < bands ? heads[band * stride] : -1; }

    GA_INLINE void build(int band) const {
        constexpr int BATCH = 8;
        const int first = 32 * band, end = min(length - first, 32);
        const auto last_of = [&](u32 bits) { return site(bits ? first + highest_bit(bits) : -1); };
        u32 kept = 0;
        Point below{-1}, top{-1};
        for (int batch = 0; batch < end; batch += BATCH) {
            Cost loaded[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                loaded[k] =
                    batch + k < end ? costs[(first + batch + k) * stride] : unreached<Cost>();
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                if (loaded[k] == unreached<Cost>()) continue;
                const Point next{first + batch + k, loaded[k]};
                while (below.at >= 0 && metric.hides(below, top, next)) {
                    kept ^= 1u << (top.at & 31);
                    top = below;
                    below = last_of(kept & bits_below(top.at & 31));
                }
                kept |= 1u << (batch + k);
                below = top;
                top = next;
            }
        }
        mask(band) = kept;
    }

    // The last site before `at`, in no band before `least`.
    GA_INLINE Point before(int at, int least) const {
        int band = at >> 5;
        u32 bits = at & 31 ? mask(band) & bits_below(at & 31) : 0;
        while (!bits && band > least) bits = mask(--band);
        return site(bits ? 32 * band + highest_bit(bits) : -1);
    }

    // The first site after `at`, in a band before `end`.
    GA_INLINE Point after(int at, int end) const {
        int band = at >> 5;
        u32 bits = ~at & 31 ? mask(band) & bits_above(at & 31) : 0;
        while (!bits && band + 1 < end) bits = mask(++band);
        return site(bits ? 32 * band + lowest_bit(bits) : -1);
    }

    GA_INLINE void merge(int first, int middle, int end) const {
        Point left = before(32 * middle, first), right = after(32 * middle - 1, end);
        if (left.at < 0 || right.at < 0) return;
        Point outer_left = before(left.at, first), outer_right = after(right.at, end);
        const auto drop = [&](Point site) { mask(site.at >> 5) ^= 1u << (site.at & 31); };
        for (;;) {
            if (outer_left.at >= 0 && metric.hides(outer_left, left, right)) {
                drop(left);
                left = outer_left;
                outer_left = before(left.at, first);
            } else if (outer_right.at >= 0 && metric.hides(left, right, outer_right)) {
                drop(right);
                right = outer_right;
                outer_right = after(right.at, end);
            } else {
                return;
            }
        }
    }

    GA_INLINE void find_heads(int first, int end) const {
        int next = after(32 * end - 1, bands).at;
        for (int band = end - 1; band >= first; band--) {
            if (const u32 bits = mask(band)) next = 32 * band + lowest_bit(bits);
            heads[band * stride] = next;
        }
    }

    GA_INLINE Point following(Point from) const {
        const int band = from.at >> 5;
        const u32 bits = mask(band) & bits_above(from.at & 31);
        return site(bits ? 32 * band + lowest_bit(bits) : head(band + 1));
    }

    // The last band whose head is not after the winner at x. It is most often near x.
    GA_INLINE int starting_band(int x) const {
        int low = 0, high = bands;
        for (int probe = x >> 5, step = 1; high - low > 1; step *= 2) {
            if (probe <= low || probe >= high) probe = low + (high - low) / 2, step = 0;
            const Point own = site(head(probe)), next = own.at < 0 ? own : following(own);
            if (next.at >= 0 && metric.later_wins(own, next, x)) low = probe, probe += step;
            else high = probe, probe -= step;
        }
        return low;
    }

    GA_INLINE void read_off(int band, Cost *out, i32 *nearest, i64 out_stride) const {
        const int first = 32 * band, end = first + min(length - first, 32);
        Point best = site(head(starting_band(first))), next = best.at < 0 ? best : following(best);
        u32 rest = next.at < 0 ? 0 : mask(next.at >> 5) & bits_above(next.at & 31);
        for (i64 x = first, at = x * out_stride; x < end; x++, at += out_stride) {
            while (next.at >= 0 && metric.later_wins(best, next, int(x))) {
                best = next;
                int start = next.at & ~31;
                if (!rest && (start = head((start >> 5) + 1)) >= 0) rest = mask(start >> 5);
                next = site(rest ? (start & ~31) + lowest_bit(rest) : -1);
                rest &= rest - 1;
            }
            out[at] = best.at < 0 ? unreached<Cost>() : metric.cost(best, int(x));
            if (nearest) nearest[at] = max(best.at, 0);
        }
    }
};

// The arrays have the shape (lines / stride, length or bands, stride). A block takes a line for
// each x, and shares its bands out over y. The outputs may be columns of wider arrays.
template <class Metric, class Cost>
GA_INLINE void across_rows(Cost *out, i32 *nearest, u32 *masks, i32 *heads, const Cost *costs,
                           i64 lines, int length, i64 stride, i64 out_stride, Metric metric) {
    i64 outer = thread_number();
    const int bands = (length - 1) / 32 + 1, own_bands = outer < lines ? bands : 0;
    const i64 inner = divide(outer, stride);
    const i64 line = outer * length * stride + inner, table = outer * bands * stride + inner;
    const Envelope<Metric> envelope{metric, costs + line, masks + table, heads + table,
                                    stride, length,       bands};
    for (int band = threadIdx.y; band < own_bands; band += blockDim.y) envelope.build(band);
    __syncthreads();
    for (i64 half = 1; half < bands; half *= 2) {
        for (i64 first = 2 * half * threadIdx.y; first + half < own_bands;
             first += 2 * half * blockDim.y)
            envelope.merge(int(first), int(first + half), min(int(first + 2 * half), bands));
        __syncthreads();
    }
    const int share = (bands - 1) / blockDim.y + 1, first = share * threadIdx.y;
    if (first < own_bands) envelope.find_heads(first, min(first + share, bands));
    __syncthreads();
    const i64 out_line = outer * length * out_stride + inner;
    for (int band = threadIdx.y; band < own_bands; band += blockDim.y)
        envelope.read_off(band, out + out_line, nearest ? nearest + out_line : nullptr, out_stride);
}

#define KERNELS(name, Metric)                                                                      \
    GA_KERNEL(THREADS)                                                                             \
    along_rows_##name(Metric::Cost *costs, i32 *nearest, const u32 *background,                    \
                      const i32 *earlier, const i32 *later, const BitImage image, f64 spacing) {   \
        along_rows(costs, nearest, background, earlier, later, image,                              \
                   Metric{Metric::Cost(spacing)});                                                 \
    }                                                                                              \
    GA_KERNEL(512)                                                                                 \
    across_rows_##name(Metric::Cost *out, i32 *nearest, u32 *masks, i32 *heads,                    \
                       const Metric::Cost *costs, i64 lines, int length, i64 stride,               \
                       i64 out_stride, f64 spacing) {                                              \
        across_rows(out, nearest, masks, heads, costs, lines, length, stride, out_stride,          \
                    Metric{Metric::Cost(spacing)});                                                \
    }

KERNELS(euclidean, Euclidean<i32>)
KERNELS(scaled, Euclidean<f64>)
KERNELS(taxicab, Stepwise<false>)
KERNELS(chessboard, Stepwise<true>)
