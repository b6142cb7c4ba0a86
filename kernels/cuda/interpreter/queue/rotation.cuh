// Runs a long run of formulas on several warps, which take them in rotation and store in turn.
//
// Each loads its elements while the others work. If one of those is to store an element that it
// needs, it waits for its turn and loads again. Otherwise it computes before its turn.
#pragma once
#include "cuda/interpreter/queue/formula.cuh"
#include "cuda/interpreter/queue/inbox.cuh"
#include "cuda/interpreter/queue/team.cuh"

namespace ga::queue {

constexpr int ROTATING_WARPS = sizeof Note::turn_barriers / sizeof(u64);

// Each warp has a barrier in shared memory, whose phases the warp before it completes. A block's
// numbered barriers would serve too, but compute-sanitizer takes such a ring of them for a race.
GA_INLINE u32 barrier_of(u32 warp) {
    return image_address() + GA_QUEUE_NOTE + offsetof(Note, turn_barriers) +
           sizeof(u64) * (warp % ROTATING_WARPS);
}

// Once, before the block's first barrier.
GA_INLINE void prepare_turns() {
    if (threadIdx.x > 0) return;
    GA_EACH(warp, ROTATING_WARPS) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier_of(warp)) : "memory");
        note().turn_parities[warp] = 0;
    }
}

struct Turns {
    int warp;
    u32 parity; // of the phase that is this warp's next turn

    GA_INLINE Turns(int warp) : warp(warp) { parity = note().turn_parities[warp]; }
    GA_INLINE ~Turns() {
        __syncwarp();
        if (lane_number() == 0) note().turn_parities[warp] = parity;
    }

    GA_INLINE void await() {
        asm volatile(
            "{ .reg .pred done;\n"
            "AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra AGAIN; }"
            :
            : "r"(barrier_of(warp)), "r"(parity)
            : "memory");
        parity ^= 1;
    }

    // One lane does it.
    GA_INLINE void pass_on_if(bool passes) const {
        asm volatile("{ .reg .pred passes; setp.ne.u32 passes, %1, 0;\n"
                     "@passes mbarrier.arrive.shared.b64 _, [%0]; }"
                     :
                     : "r"(barrier_of(warp + 1)), "r"(u32(passes))
                     : "memory");
    }
};

// Whether one of the `earlier` formulas may store into what a term loads. Each lane brings the
// target of the one that has its number.
GA_INLINE bool may_be_stale(const Formula &formula, const char *target, int earlier) {
    bool found = false;
    GA_EACH(k, ROTATING_WARPS - 1) {
        // Items are aligned, so those that overlap lie in one word.
        const u32 difference = __shfl_sync(ALL_LANES, u32(u64(target)), k) ^ u32(formula.term.word);
        found |= (difference < 8) & (k < earlier);
    }
    return found & (formula.term.access != GA_QUEUED_COUNTED);
}

// So many `earlier` formulas may not be stored yet. The first lanes bring their addresses, and the
// other lanes that of this warp's own.
GA_INLINE void take_turn(u32 lane_address, int earlier, bool has_more, Turns &turns) {
    const u32 address = __shfl_sync(ALL_LANES, lane_address, earlier);
    const Formula formula(address, at_address<ga_record_header>(address)->size);
    u64 value = formula.leaf();
    const char *lane_target = at_address<ga_queued_formula>(lane_address)->target;
    const bool depends = __any_sync(ALL_LANES, may_be_stale(formula, lane_target, earlier));
    if (depends) {
        turns.await();
        value = formula.leaf();
    }
    value = formula.compute(value);
    if (!depends & (earlier > 0)) turns.await();
    formula.store(value);
    turns.pass_on_if(has_more & (formula.access != NO_ACCESS));
    __syncwarp();
}

GA_INLINE void run_own_formulas(const Inbox &inbox, ga_record_header record, Turns &turns) {
    u32 end = inbox.used;
    bool has_more = true;
#pragma unroll 1
    for (int earlier = turns.warp;; earlier = ROTATING_WARPS - 1) {
        u32 lane_offset = 0;
#pragma unroll 1
        for (int k = 0; k <= earlier; k++) {
            if (!has_more) return;
            if (lane_number() >= k) lane_offset = end;
            end += record.bytes;
            record = header_at(end);
            has_more = inbox.holds(end, record) & (record.mode == GA_RUNS_ROTATED);
        }
        take_turn(image_address() + lane_offset, earlier, has_more, turns);
        if (!has_more & (lane_number() == 0)) note().formulas_end = end;
    }
}

// Runs the rotated formulas that follow one another in the window, of which `record` is the first.
GA_INLINE void run_rotation(Inbox &inbox, ga_record_header record) {
    const int warp = first_of_warp() / GA_WARP;
    if (warp < ROTATING_WARPS) {
        Turns turns(warp);
        run_own_formulas(inbox, record, turns);
    }
    __syncthreads();
    inbox.used = note().formulas_end;
}

} // namespace ga::queue
