// Merges the states of all threads that share an output: a column's lanes, then the gridDim.y
// blocks. A thread has Count outputs. The order depends on the block's shape and the grid alone.
#pragma once
#include "cuda/parts/block_shape.cuh"
#include "cuda/parts/memory.cuh"
#include "cuda/parts/warp.cuh"

namespace ga {

template <class State, int Count>
GA_INLINE void merge_near_lanes(const ga_block_shape &shape, State (&states)[Count]) {
#pragma unroll 1
    for (int bit = 1; bit < 1 << shape.near_lanes_log2; bit *= 2) {
#pragma unroll
        for (int j = 0; j < Count; j++)
            states[j] = State::merge(states[j], from_partner(states[j], bit));
    }
}

// Lane 0 gets the merge of its column. `shared` has room for each thread's states.
template <class State, int Count>
GA_INLINE void merge_lanes(const ga_block_shape &shape, const Position &position,
                           Words<State> *shared, State (&states)[Count]) {
    merge_near_lanes(shape, states);
    // The upper half of the lanes hand theirs down, and are then done.
    shared += threadIdx.x;
#pragma unroll 1
    for (int left = shape.far_lanes; left > 1; left = (left + 1) / 2) {
        const int half = (left + 1) / 2, gap = half * shape.near_columns << shape.near_lanes_log2;
        if (position.far_lane >= half && position.far_lane < left) {
#pragma unroll
            for (int j = 0; j < Count; j++) shared[j * GA_THREADS] = Words<State>::of(states[j]);
        }
        __syncthreads();
        if (position.far_lane + half >= left || position.is_idle()) continue;
#pragma unroll
        for (int j = 0; j < Count; j++)
            states[j] = State::merge(states[j], shared[j * GA_THREADS + gap].value());
    }
}

// A thread's states, as they pass between blocks. Word by word, a warp would touch each sector of
// memory up to eight times.
template <class State, int Count> struct Partial {
    static constexpr int BYTES = Count * sizeof(Words<State>), PIECE = GA_NESTED_PIECE(BYTES);
    Bytes<PIECE> pieces[BYTES / PIECE];

    static GA_INLINE Partial of(const State (&states)[Count]) {
        Words<State> packed[Count];
#pragma unroll
        for (int j = 0; j < Count; j++) packed[j] = Words<State>::of(states[j]);
        Partial partial;
        memcpy(&partial, packed, BYTES);
        return partial;
    }

    GA_INLINE State state(int j) const {
        Words<State> packed;
        memcpy(&packed, reinterpret_cast<const char *>(pieces) + j * sizeof packed, sizeof packed);
        return packed.value();
    }

    // Reads past this multiprocessor's cache, which other blocks' writes do not reach.
    GA_INLINE void read_from_other_block(const Partial *at) {
#pragma unroll
        for (int i = 0; i < BYTES / PIECE; i++) {
            u32 *w = pieces[i].words;
            if constexpr (PIECE == 16)
                asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                             : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                             : "l"(at->pieces + i)
                             : "memory");
            else if constexpr (PIECE == 8)
                asm volatile("ld.global.cg.v2.u32 {%0, %1}, [%2];"
                             : "=r"(w[0]), "=r"(w[1])
                             : "l"(at->pieces + i)
                             : "memory");
            else
                asm volatile("ld.global.cg.u32 %0, [%1];"
                             : "=r"(w[0])
                             : "l"(at->pieces + i)
                             : "memory");
        }
    }
};

// The blocks that share outputs form groups, and the last of a group to finish goes on for all of
// it. If there are several groups, those blocks then form one more.
struct BlockGroup {
    int members = gridDim.y, member = blockIdx.y;

    // True in the last block of the group, whose lanes then hold the states of all. A thread has
    // Loads of them in flight.
    template <int Loads, class State, int Count>
    GA_INLINE bool hand_on(const ga_launch_header &header, const Position &position, State empty,
                           State (&running)[Count]) {
        const int size_log2 = header.group_log2, groups = (int(gridDim.y) - 1 >> size_log2) + 1;
        const bool second = members < gridDim.y;
        const int group = member >> size_log2, first = group << size_log2;
        const int end = min(first + (1 << size_log2), members), each = position.columns;
        auto *partials = static_cast<Partial<State, Count> *>(header.partials) + position.column +
                         (blockIdx.x * (gridDim.y + groups) + (second ? gridDim.y : 0)) * each;
        if (position.lane == 0 && !position.is_idle()) {
            partials[member * each] = Partial<State, Count>::of(running);
            __threadfence();
        }
        __syncthreads();
        // atomicInc wraps to zero, which leaves the ticket ready for the next launch.
        unsigned *ticket = header.tickets + blockIdx.x * (groups + 1) + (second ? groups : group);
        const bool last = threadIdx.x == 0 && atomicInc(ticket, end - first - 1) == end - first - 1;
        if (!__syncthreads_or(last)) return false;
        __threadfence();
#pragma unroll
        for (int j = 0; j < Count; j++) running[j] = empty;
#pragma unroll 1
        for (int at = first + position.lane; at < end && !position.is_idle();
             at += Loads * position.lanes) {
            const auto block = [&](int i) { return at + i * position.lanes; };
            Partial<State, Count> loaded[Loads];
#pragma unroll
            for (int i = 0; i < Loads; i++)
                loaded[i].read_from_other_block(partials + min(block(i), end - 1) * each);
#pragma unroll
            for (int i = 0; i < Loads * Count; i++)
                if (i < Count || block(i / Count) < end)
                    running[i % Count] =
                        State::merge(running[i % Count], loaded[i / Count].state(i % Count));
        }
        members = second ? 1 : groups;
        member = group;
        return true;
    }
};

// Every thread of the grid calls this. True in those that end with their outputs' totals.
template <int Loads, class State, int Count>
GA_INLINE bool reduce_across_grid(const ga_launch_header &header, const Position &position,
                                  Words<State> *shared, State empty, State (&states)[Count]) {
#pragma unroll 1
    for (BlockGroup group;;) {
        merge_lanes(header.block, position, shared, states);
        if (group.members == 1) return position.lane == 0;
        if (!group.hand_on<Loads>(header, position, empty, states)) return false;
    }
}

} // namespace ga
