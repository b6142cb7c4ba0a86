// Runs formulas (csrc/program/formula.h) on one warp, with no barrier between them.
//
// Each lane has one term. All loads are in flight together, and then the ops run in turn, each on
// values that it takes from its operands' lanes.
#pragma once
#include "cuda/interpreter/queue/brief.cuh"

namespace ga::queue {

constexpr int FETCHING_WARPS = 3;

GA_INLINE ga_queued_term term_of(u32 address, int count, int lane) {
    return read_whole<ga_queued_term>(address + sizeof(ga_queued_formula) +
                                      min(lane, count - 1) * sizeof(ga_queued_term));
}

GA_INLINE void run_formula(u32 address, int count, int lane) {
    const ga_queued_term term = term_of(address, count, lane);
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

// Calls visit(address, terms) for the formulas that follow one another in the window, of which
// `record` is the first. Returns where they end.
template <class Visit>
GA_INLINE u32 visit_formulas(const Inbox &inbox, ga_record_header record, Visit visit) {
    u32 end = inbox.used;
#pragma unroll 1
    do {
        const u32 offset = end;
        const int count = record.size;
        end += record.bytes;
        record = header_at(end);
        visit(image_address() + offset, count);
    } while (inbox.holds(end, record) & (record.mode == GA_RUNS_FORMULA));
    return end;
}

// A few other warps run ahead, and take turns to bring the formulas' elements into the cache. None
// shares a scheduler with the first.
GA_INLINE void fetch_ahead(const Inbox &inbox, ga_record_header record, u32 thread) {
    int turn = thread / GA_WARP;
    visit_formulas(inbox, record, [&](u32 address, int count) {
        if (turn-- > 0) return;
        turn = FETCHING_WARPS - 1;
        const ga_queued_term term = term_of(address, count, thread % GA_WARP);
        // A load that nothing used would be dropped.
        *shared_at<u64>(GA_QUEUE_SLOTS + 8 * thread) =
            read_word(reinterpret_cast<const char *>(term.word), term.access);
    });
}

GA_INLINE void run_formulas(Inbox &inbox, ga_record_header record) {
    const u32 thread = __shfl_sync(ALL_LANES, threadIdx.x, lane_number());
    if (thread < GA_WARP) {
        const u32 end = visit_formulas(
            inbox, record, [&](u32 address, int count) { run_formula(address, count, thread); });
        if (thread == 0) note().formulas_end = end;
    } else if (thread < (1 + FETCHING_WARPS) * GA_WARP) {
        fetch_ahead(inbox, record, thread);
    }
    __syncthreads();
    inbox.used = note().formulas_end;
}

} // namespace ga::queue
