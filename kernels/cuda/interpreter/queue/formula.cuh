// Runs formulas (csrc/program/formula.h) on one warp, with no barrier between them.
//
// Each lane has one term. All loads are in flight together, and then the ops run in turn, each on
// values that it takes from its operands' lanes.
#pragma once
#include "cuda/interpreter/queue/brief.cuh"

namespace ga::queue {

GA_INLINE void run_formula(u32 address, int count, int lane) {
    const auto term = read_whole<ga_queued_term>(address + sizeof(ga_queued_formula) +
                                                 min(lane, count - 1) * sizeof(ga_queued_term));
    const ga_queued_formula formula = read_whole<ga_queued_formula>(address);
    const Task unused(address, image_address());
    u64 value = read_word(reinterpret_cast<const char *>(term.word), term.access);
    u32 ops = __ballot_sync(ALL_LANES, (lane < count) & (term.code != GA_QUEUED_END));
#pragma unroll 1
    for (; ops; ops &= ops - 1) {
        const int at = __ffs(ops) - 1;
        const u32 code = __shfl_sync(ALL_LANES, term.code, at);
        // Only the op's own lane asks for the right operands, and only it keeps the result.
        Registers<1> own = {{__shfl_sync(ALL_LANES, value, term.args[0])},
                            {__shfl_sync(ALL_LANES, value, term.args[1])}};
        if (code < GA_QUEUED_END) *own.first = light_step(code, *own.first, *own.second);
        else if (lane == at) register_step(unused, code, address, own);
        if (lane == at) value = *own.first;
    }
    write_word(formula.target, lane == count - 1 ? formula.access : NO_ACCESS, value);
    __syncwarp();
}

// Runs the formulas that follow one another in the window, of which `record` is the first.
GA_INLINE void run_formulas(Inbox &inbox, ga_record_header record) {
    const u32 thread = __shfl_sync(ALL_LANES, threadIdx.x, lane_number());
    if (thread < GA_WARP) {
#pragma unroll 1
        do {
            const u32 offset = inbox.used;
            const int count = record.size;
            inbox.used += record.bytes;
            record = header_at(inbox.used);
            run_formula(image_address() + offset, count, thread);
        } while (inbox.holds(inbox.used, record) & (record.mode == GA_RUNS_FORMULA));
        if (thread == 0) note().formulas_end = inbox.used;
    }
    __syncthreads();
    inbox.used = note().formulas_end;
}

} // namespace ga::queue
