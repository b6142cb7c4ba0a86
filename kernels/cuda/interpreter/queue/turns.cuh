// How the warps that run formulas take turns, round and round.
//
// Each has a barrier in shared memory, whose phases the warp before it completes. A block's
// numbered barriers would serve too, but compute-sanitizer takes such a ring of them for a race.
#pragma once
#include "cuda/interpreter/queue/inbox.cuh"

namespace ga::queue {

#if __CUDA_ARCH__ >= 900
constexpr int FORMULA_WARPS = sizeof Note::turn_barriers / sizeof(u64);

GA_INLINE u32 barrier_of(u32 warp) {
    return image_address() + GA_QUEUE_NOTE + offsetof(Note, turn_barriers) +
           sizeof(u64) * (warp % FORMULA_WARPS);
}

// Once, before the block's first barrier.
GA_INLINE void prepare_turns() {
    if (threadIdx.x % GA_WARP > 0 || threadIdx.x >= FORMULA_WARPS * GA_WARP) return;
    const u32 warp = threadIdx.x / GA_WARP;
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier_of(warp)) : "memory");
    note().turn_parities[warp] = 0;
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

    GA_INLINE void pass_on() const {
        if (lane_number() == 0)
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier_of(warp + 1))
                         : "memory");
    }
};
#else
// An older GPU cannot wait for a phase, so one warp has all the turns.
constexpr int FORMULA_WARPS = 1;

GA_INLINE void prepare_turns() {}

struct Turns {
    int warp;

    GA_INLINE Turns(int warp) : warp(warp) {}
    GA_INLINE void await() {}
    GA_INLINE void pass_on() const {}
};
#endif

} // namespace ga::queue
