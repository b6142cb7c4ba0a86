// A scan down columns, which lie side by side in memory. A block walks the length of its columns
// in rounds, in which each lane scans UNROLL consecutive indices. With one lane, it goes in index
// order. Short rows are TRANSPOSED: lanes read and write neighbouring rows, so that their accesses
// lie together, and swap values in shared memory.
//
// Too few columns to fill the GPU are cut into gridDim.y segments. A block then reads its segment
// twice, the second time from the cache: for its total, and to scan on from those before it.
// interpreter/scan.cuh merges floats in the same order, and must change with this.
#include "cuda/parts/column_scan.cuh"
#include "cuda/parts/launch_order.cuh"
#include "cuda/parts/plain_products.cuh"
#include "cuda/parts/run_states.cuh"

struct Row {
    State states[WIDTH];

    static GA_INLINE Row merge(Row a, const Row &b) {
#pragma unroll
        for (int j = 0; j < WIDTH; j++) a.states[j] = State::merge(a.states[j], b.states[j]);
        return a;
    }
};

// A round's values travel while the last one's are scanned. Transposing needs the registers more,
// and other blocks to run during its barriers.
constexpr bool AHEAD = !TRANSPOSED && PART == UNROLL;
constexpr int FEWEST_RESIDENT = TRANSPOSED && sizeof(Row) <= 4 ? 4 : 0;

// UNROLL is odd when this is used, which puts the lanes in different banks.
__shared__ alignas(16) Row tile[TRANSPOSED ? GA_THREADS * UNROLL + 16 * WHOLE_ROWS : 1];
__shared__ Row exchange[SHARED ? 2 * GA_THREADS : 1];

// Swaps rows that lie a whole round of lanes apart for consecutive ones, or back.
template <bool Back> GA_INLINE void transpose(const Position &position, Row (&rows)[UNROLL]) {
    // An idle thread has a row of its own, after the others'.
    const bool idle = position.is_idle();
    const int columns = position.columns;
    Row *apart = tile + (idle ? threadIdx.x * UNROLL : threadIdx.x);
    Row *together = idle ? apart : tile + position.lane * UNROLL * columns + position.column;
    const int far = idle ? 0 : position.lanes * columns, near = idle ? 0 : columns;
#pragma unroll
    for (int i = 0; i < UNROLL; i++) *(Back ? together + i * near : apart + i * far) = rows[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < UNROLL; i++) rows[i] = *(Back ? apart + i * far : together + i * near);
}

GA_INLINE auto results_of(const State (&states)[WIDTH]) {
    Fragment<Output, GA_OUTPUTS(GA_ACCESS_OF)> fragment = {};
#pragma unroll
    for (int j = 0; j < WIDTH; j++) fragment.set(j, convert<Output>(states[j].result()));
    return fragment;
}

// The output is new, and so is packed along its rows.
GA_INLINE void store_rows(const Args &args, const Position &position, const Chunk &first,
                          Row (&rows)[UNROLL]) {
    if constexpr (TRANSPOSED) transpose<true>(position, rows);
    const int gap = TRANSPOSED ? position.lanes : 1;
    char *at = address_of<OPERANDS - 1, Output, GA_PACKED>(args, first, 0);
#pragma unroll
    for (int i = 0; i < UNROLL; i++, at += args.axes[WALK_AXIS].strides[OPERANDS - 1] * gap)
        store_fragment(results_of(rows[i].states),
                       i * gap < first.ahead - first.moved ? first.count : 0,
                       [at](int j) { return at + j * sizeof(Output); });
}

// A round's WHOLE_ROWS lie end to end in the output. Laid out alike in shared memory, they leave
// as vectors.
GA_INLINE void store_whole_rows(const Args &args, const Position &position, Index first,
                                int row_count, const Row (&rows)[UNROLL]) {
    constexpr int SIZE = sizeof(Output);
    Chunk corner;
    corner.move_to<0, KEPT_NDIM - 1>(args, Index(blockIdx.x) * position.columns);
    corner.moved = first;
    char *target = address_of<OPERANDS - 1, Output, GA_PACKED>(args, corner, 0);
    const int row_bytes = position.columns * SIZE, bytes = row_count * row_bytes;
    const int skipped = __cvta_generic_to_global(target) % 16;
    char *staged = reinterpret_cast<char *>(tile) + skipped;
    if (position.column < position.columns) {
        char *own = staged + position.lane * UNROLL * row_bytes + position.column * SIZE;
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            write_element<Output, GA_PACKED>(own + i * row_bytes,
                                             convert<Output>(rows[i].states[0].result()));
    }
    __syncthreads();
    const auto copy = [&](auto piece, int at) {
        using Piece = decltype(piece);
        if (at >= 0 && at + int(sizeof(Piece)) <= bytes)
            *reinterpret_cast<Piece *>(target + at) = *reinterpret_cast<Piece *>(staged + at);
    };
#pragma unroll
    for (int i = 0; i * 16 < UNROLL * SIZE; i++)
        copy(Bytes<16>{}, (-skipped & 15) + 16 * (i * GA_THREADS + threadIdx.x));
    // The first and last 16 bytes go item by item too, since vectors may not reach them.
    const int edge = threadIdx.x * SIZE;
    if (edge < 32) copy(Bytes<SIZE>{}, edge < 16 ? edge : bytes - 32 + edge);
    __syncthreads();
}

// A lane's rows in a round: `scan` makes them running totals, and `follow` puts those after
// `earlier`.
struct LaneScan {
    GA_INLINE void scan(Row (&rows)[UNROLL]) {
#pragma unroll
        for (int i = 1; i < UNROLL; i++) rows[i] = Row::merge(rows[i - 1], rows[i]);
    }
    GA_INLINE void follow(bool has_earlier, Row earlier, Row (&rows)[UNROLL]) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            if (has_earlier) rows[i] = Row::merge(earlier, rows[i]);
    }
};

// Products have a WIDTH of 1. They leave as plain values.
template <class T> struct PlainLaneScan {
    bool plain = true;

    template <class Rows> GA_INLINE void scan(Rows &rows) {
        const Product<T> first = normalised(rows[0].states[0]);
        T products[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            products[i] = i == 0 ? first.mantissa : products[i - 1] * rows[i].states[0].mantissa;
            plain &= is_plain(products[i]);
        }
        if (!plain) return LaneScan().scan(rows);
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            rows[i].states[0] = Product<T>::from_parts(products[i], first.exponent());
    }
    template <class Rows, class One>
    GA_INLINE void follow(bool has_earlier, One earlier, Rows &rows) {
        T results[UNROLL];
        if (plain) {
            Product<T> before = has_earlier ? normalised(earlier.states[0]) : Product<T>::empty(1);
            before = before.from_parts(before.mantissa,
                                       before.exponent() + rows[0].states[0].exponent());
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                results[i] = product_after(before, rows[i].states[0].mantissa);
        } else {
            LaneScan().follow(has_earlier, earlier, rows);
#pragma unroll
            for (int i = 0; i < UNROLL; i++) results[i] = rows[i].states[0].result();
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) rows[i].states[0] = Product<T>::of(results[i], 0);
    }
};

GA_INLINE void finish_round(const Args &args, const Position &position, const Chunk &top,
                            Index first, Row (&rows)[UNROLL]) {
    if constexpr (WHOLE_ROWS)
        store_whole_rows(args, position, first,
                         min(top.ahead - first, Index(UNROLL * position.lanes)), rows);
    else
        store_rows(args, position, top.walked(first + position.lane * (TRANSPOSED ? 1 : UNROLL)),
                   rows);
}

extern "C" __global__
__launch_bounds__(GA_THREADS,
                  FEWEST_RESIDENT) void gpuarr_scan_columns(const __grid_constant__ Args args) {
    follow_previous_kernel();
    ColumnScan<Row> position = {Position(args.header.block, SHARED), exchange, RADIX, SHARED};
    const Index begin = Index(blockIdx.y) * Index(args.header.cross_length);
    const Index end = min(begin + Index(args.header.cross_length), Index(args.header.walk_length));
    const int round = UNROLL * position.lanes;
    Chunk top = outputs_of(args, position, blockIdx.x);
    top.ahead = end;
    if (!SHARED && top.count == 0) return;
    const auto chunk_at = [&](Index first, int i) {
        return top.walked(
            first + (TRANSPOSED ? position.lane + i * position.lanes : position.lane * UNROLL + i));
    };
    Inputs inputs[UNROLL] = {};
    const auto load_round = [&](Index first) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) inputs[i].load_from(args, chunk_at(first, i));
    };
    if (AHEAD) load_round(begin);
    // Nothing follows the last segment, and the others are whole rounds.
    bool totals_only = SHARED && blockIdx.y < gridDim.y - 1, looks_back = SHARED && gridDim.y > 1,
         carries = false;
    Row carry = {}, earlier = {};
#pragma unroll 1
    for (Index first = begin; first < end;) {
        if (looks_back && !totals_only) {
            if (!RESTARTS && carries) carry = position.scan(carry, position.lanes, earlier);
            carry = position.look_back(args.header.partials, carry);
            carries = blockIdx.y > 0;
            looks_back = false;
        }
        const bool starts_again = totals_only && first + round >= end;
        const Index next = starts_again ? begin : first + round;
        Row rows[UNROLL];
        if constexpr (AHEAD) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++) compute_states(args, inputs[i], rows[i].states);
        } else {
            State states[UNROLL * WIDTH];
            load_and_compute(args, [&](int i) { return chunk_at(first, i); }, states);
#pragma unroll
            for (int k = 0; k < UNROLL * WIDTH; k++) rows[k / WIDTH].states[k % WIDTH] = states[k];
        }
        if (AHEAD && next < end) load_round(next);
        if (!RESTARTS && totals_only) {
            const Row total = merge_all<UNROLL>(rows);
            carry = carries ? Row::merge(carry, total) : total;
        } else {
            if constexpr (TRANSPOSED) transpose<false>(position, rows);
            if (carries && position.lane == 0) rows[0] = Row::merge(carry, rows[0]);
            If<SCALED && !RESTARTS && !is_complex<Value>, PlainLaneScan<Value>, LaneScan> lane;
            lane.scan(rows);
            carry = position.scan(rows[UNROLL - 1], position.lanes, earlier);
            if (!totals_only) {
                lane.follow(position.lane > 0, earlier, rows);
                finish_round(args, position, top, first, rows);
            }
        }
        carries = true;
        totals_only &= !starts_again;
        first = next;
    }
}
