// A scan down columns, which lie side by side in memory. A block walks the length of its columns
// in rounds, in which each lane scans UNROLL consecutive places. With one lane, it goes in index
// order. Short rows are TURNED: lanes read and write neighbouring rows, so that their accesses lie
// together, and swap values in shared memory.
//
// Too few columns to fill the GPU are cut into gridDim.y segments. A block then reads its segment
// twice, the second time from the cache: for its total, and to scan on from those before it.
#include "cuda/board.cuh"
#include "cuda/running.cuh"
#include "cuda/team.cuh"

struct Row {
    State states[WIDTH];

    static GA_INLINE Row merge(Row a, const Row &b) {
#pragma unroll
        for (int j = 0; j < WIDTH; j++) a.states[j] = State::merge(a.states[j], b.states[j]);
        return a;
    }
};

// A round's values travel while the last one's are scanned. Turning needs the registers more, and
// other blocks to run during its barriers.
constexpr bool AHEAD = !TURNED;
constexpr int FEWEST_RESIDENT = TURNED && sizeof(Row) <= 4 ? 4 : 0;
// The values that a step of the lanes' scan merges. Small ones cost less than its barrier.
constexpr int RADIX = TURNED && sizeof(Row) <= 4 ? 4 : 2;

// UNROLL is odd when this is used, which puts the lanes in different banks.
__shared__ alignas(16) Row tile[TURNED ? GA_THREADS * UNROLL + 16 * WHOLE_ROWS : 1];
// Its two sides take turns, so that one barrier a step is enough.
__shared__ Row exchange[2][SHARED ? GA_THREADS : 1];

// The block is one team of near columns and far lanes.
struct Lanes : Team {
    int side = 0;

    // Gives the merge of the first `count` lanes. Lanes but the first get that of those before.
    GA_INLINE Row scan(Row own, int count, Row &earlier) {
        if constexpr (!SHARED) return own;
#pragma unroll 1
        for (int gap = 1;; gap *= RADIX) {
            Row *all = exchange[side ^= 1];
            all[threadIdx.x] = own;
            __syncthreads();
            if (gap < count) {
#pragma unroll
                for (int k = 1; k < RADIX; k++)
                    if (lane >= k * gap)
                        own = Row::merge(all[threadIdx.x - k * gap * columns], own);
                continue;
            }
            if (lane > 0) earlier = all[threadIdx.x - columns];
            return all[(count - 1) * columns + min(column, columns - 1)];
        }
    }

    // Swaps rows that lie a whole team apart for consecutive ones, or back.
    template <bool Back> GA_INLINE void turn(Row (&rows)[UNROLL]) const {
        // An idle thread has a row of its own, after the others'.
        const bool idle = column >= columns;
        Row *apart = tile + (idle ? threadIdx.x * UNROLL : threadIdx.x);
        Row *together = idle ? apart : tile + lane * UNROLL * columns + column;
        const int far = idle ? 0 : lanes * columns, near = idle ? 0 : columns;
#pragma unroll
        for (int i = 0; i < UNROLL; i++) *(Back ? together + i * near : apart + i * far) = rows[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < UNROLL; i++) rows[i] = *(Back ? apart + i * far : together + i * near);
    }
};

// Posts this segment's total, and gives the merge of those before it. The board has levels, as in
// prefix.cuh, with GA_SEGMENT_GROUP entries of one for each of the next.
GA_INLINE Row look_back(const Args &args, Lanes &team, Row total) {
    const i64 each = i64(gridDim.x) * team.columns;
    Entry<Row> *level = static_cast<Entry<Row> *>(args.header.partials) +
                        blockIdx.x * team.columns + min(team.column, team.columns - 1);
    bool posts = threadIdx.x < team.columns && blockIdx.y < gridDim.y - 1, any = false;
    Row before = {}, unused;
#pragma unroll 1
    for (u32 place = blockIdx.y, size = gridDim.y;;
         place /= GA_SEGMENT_GROUP, size /= GA_SEGMENT_GROUP) {
        if (posts) level[place * each].post(any ? Row::merge(before, total) : total);
        if (place == 0) return before;
        if (const int count = place % GA_SEGMENT_GROUP) {
            const int share = (count - 1) / team.lanes + 1, first = team.lane * share;
            Row own = {};
#pragma unroll 1
            for (int at = first; at < min(first + share, count); at++) {
                const Row next = level[(place - count + at) * each].wait();
                own = at > first ? Row::merge(own, next) : next;
            }
            own = team.scan(own, (count - 1) / share + 1, unused);
            before = any ? Row::merge(own, before) : own;
            any = true;
        }
        posts &= place % GA_SEGMENT_GROUP == GA_SEGMENT_GROUP - 1;
        level += size * each;
    }
}

// The output is new, and so is packed along its rows.
GA_INLINE void store_rows(const Args &args, const Lanes &team, const Chunk &first,
                          Row (&rows)[UNROLL]) {
    if constexpr (TURNED) team.turn<true>(rows);
    const int gap = TURNED ? team.lanes : 1;
    char *at = address_of<OPERANDS - 1, Output, GA_PACKED>(args, first, 0);
#pragma unroll
    for (int i = 0; i < UNROLL; i++, at += args.axes[WALK_AXIS].strides[OPERANDS - 1] * gap)
        store_pack(pack_states(rows[i].states),
                   i * gap < first.ahead - first.moved ? first.count : 0,
                   [at](int j) { return at + j * sizeof(Output); });
}

// A round's WHOLE_ROWS lie end to end in the output. Laid out alike in shared memory, they leave
// as vectors.
GA_INLINE void store_whole_rows(const Args &args, const Lanes &team, Index first, int row_count,
                                const Row (&rows)[UNROLL]) {
    constexpr int SIZE = sizeof(Output);
    Chunk corner;
    corner.move_to<0, KEPT_NDIM - 1>(args, Index(blockIdx.x) * team.columns);
    corner.moved = first;
    char *target = address_of<OPERANDS - 1, Output, GA_PACKED>(args, corner, 0);
    const int row_bytes = team.columns * SIZE, bytes = row_count * row_bytes;
    const int skipped = __cvta_generic_to_global(target) % 16;
    char *staged = reinterpret_cast<char *>(tile) + skipped;
    if (team.column < team.columns) {
        char *own = staged + team.lane * UNROLL * row_bytes + team.column * SIZE;
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            write_element<Output, GA_PACKED>(own + i * row_bytes,
                                             convert<Output>(rows[i].states[0].value));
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

// Stores a lane's rows, which follow `earlier`.
GA_INLINE void finish_round(const Args &args, const Lanes &team, const Chunk &top, Index first,
                            Row earlier, Row (&rows)[UNROLL]) {
#pragma unroll
    for (int i = 0; i < UNROLL; i++)
        if (team.lane > 0) rows[i] = Row::merge(earlier, rows[i]);
    if constexpr (WHOLE_ROWS)
        store_whole_rows(args, team, first, min(top.ahead - first, Index(UNROLL * team.lanes)),
                         rows);
    else store_rows(args, team, top.walked(first + team.lane * (TURNED ? 1 : UNROLL)), rows);
}

extern "C" __global__
__launch_bounds__(GA_THREADS,
                  FEWEST_RESIDENT) void gpuarr_scan_columns(const __grid_constant__ Args args) {
    Lanes team = {Team(args.header.team)};
    const Index begin = Index(blockIdx.y) * Index(args.header.cross_length);
    const Index end = min(begin + Index(args.header.cross_length), Index(args.header.walk_length));
    const int round = UNROLL * team.lanes;
    Chunk top = team.outputs(args, blockIdx.x);
    top.ahead = end;
    if (!SHARED && top.count == 0) return;
    const auto chunk_at = [&](Index first, int i) {
        return top.walked(first + (TURNED ? team.lane + i * team.lanes : team.lane * UNROLL + i));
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
            if (ANY_ORDER && carries) carry = team.scan(carry, team.lanes, earlier);
            carry = look_back(args, team, carry);
            carries = blockIdx.y > 0;
            looks_back = false;
        }
        const bool starts_again = totals_only && first + round >= end;
        const Index next = starts_again ? begin : first + round;
        if (!AHEAD) load_round(first);
        Row rows[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) compute_states(args, inputs[i], rows[i].states);
        if (AHEAD && next < end) load_round(next);
        if (ANY_ORDER && totals_only) {
            const Row total = merge_all<UNROLL>(rows);
            carry = carries ? Row::merge(carry, total) : total;
        } else {
            if constexpr (TURNED) team.turn<false>(rows);
            if (carries && team.lane == 0) rows[0] = Row::merge(carry, rows[0]);
#pragma unroll
            for (int i = 1; i < UNROLL; i++) rows[i] = Row::merge(rows[i - 1], rows[i]);
            carry = team.scan(rows[UNROLL - 1], team.lanes, earlier);
            if (!totals_only) finish_round(args, team, top, first, earlier, rows);
        }
        carries = true;
        totals_only &= !starts_again;
        first = next;
    }
}
