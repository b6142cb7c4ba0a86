// Runs formulas (csrc/program/formula.h): a warp for each, and a lane for each term.
//
// Some warps take the formulas in rotation, and store their results in turn. Each loads its
// elements while the others work. If one of those is to store an element that it needs, it waits
// for its turn and loads again. Otherwise it computes before its turn.
#pragma once
#include "cuda/interpreter/queue/brief.cuh"
#include "cuda/interpreter/queue/turns.cuh"

namespace ga::queue {

// A round for each op. Light ops are repeated in every round, which costs less than a choice.
GA_INLINE u64 run_terms(u32 address, ga_queued_term term, u64 value, u32 ops, u32 heavy_ops) {
    const Task unused(address, image_address());
    const u32 own_bit = 1 << lane_number();
#pragma unroll 1
    for (; ops; ops &= ops - 1) {
        Registers<1> own = {{__shfl_sync(ALL_LANES, value, term.args[0])},
                            {__shfl_sync(ALL_LANES, value, term.args[1])}};
        const u64 light = light_step(term.code, *own.first, *own.second);
        value = term.code < GA_QUEUED_END ? light : value;
        if (__builtin_expect(ops & -ops & heavy_ops & own_bit, 0)) {
            register_step(unused, term.code, address, own);
            value = *own.first;
        }
    }
    return value;
}

// Whether one of the `earlier` formulas may store into what a term loads. Each lane brings the
// target of the one that has its number.
GA_INLINE bool may_be_stale(ga_queued_term term, const char *target, int earlier) {
    bool found = false;
    GA_EACH(k, FORMULA_WARPS - 1) {
        // Items are aligned, so those that overlap lie in one word.
        const u32 difference = __shfl_sync(ALL_LANES, u32(u64(target)), k) ^ u32(term.word);
        found |= (difference < 8) & (k < earlier);
    }
    return found & (term.access != GA_QUEUED_COUNTED);
}

// So many `earlier` formulas may not be stored yet. The first lanes bring their addresses, and the
// other lanes that of this warp's own.
GA_INLINE void run_formula(u32 lane_address, int earlier, Turns &turns) {
    const u32 address = __shfl_sync(ALL_LANES, lane_address, earlier);
    const ga_queued_formula formula = read_whole<ga_queued_formula>(address);
    const int lane = lane_number(), last = formula.header.size - 1;
    const ga_queued_term term = read_whole<ga_queued_term>(
        address + sizeof formula + min(lane, last) * sizeof(ga_queued_term));
    const char *source = reinterpret_cast<const char *>(term.word);
    u64 value = read_word(source, term.access);
    const char *lane_target = at_address<ga_queued_formula>(lane_address)->target;
    const u32 ops = __ballot_sync(ALL_LANES, (lane <= last) & (term.code != GA_QUEUED_END));
    const u32 heavy_ops = __ballot_sync(ALL_LANES, term.code > GA_QUEUED_END);
    const bool depends =
        earlier > 0 && __any_sync(ALL_LANES, may_be_stale(term, lane_target, earlier));
    if (depends) {
        turns.await();
        value = read_word(source, term.access);
    }
    value = run_terms(address, term, value, ops, heavy_ops);
    if (!depends & (earlier > 0)) turns.await();
    write_word(formula.target, lane == last ? formula.access : NO_ACCESS, value);
}

GA_INLINE void run_own_formulas(const Inbox &inbox, ga_record_header record, Turns &turns) {
    u32 end = inbox.used;
    bool has_more = true;
#pragma unroll 1
    for (int earlier = turns.warp;; earlier = FORMULA_WARPS - 1) {
        u32 lane_offset = 0;
#pragma unroll 1
        for (int k = 0; k <= earlier; k++) {
            if (!has_more) return;
            if (lane_number() >= k) lane_offset = end;
            end += record.bytes;
            record = header_at(end);
            has_more = inbox.holds(end, record) & (record.mode == GA_RUNS_FORMULA);
        }
        run_formula(image_address() + lane_offset, earlier, turns);
        __syncwarp();
        if (has_more) turns.pass_on();
        else if (lane_number() == 0) note().formulas_end = end;
    }
}

// Runs the formulas that follow one another in the window, of which `record` is the first.
GA_INLINE void run_formulas(Inbox &inbox, ga_record_header record) {
    const int warp = first_of_warp() / GA_WARP;
    if (warp < FORMULA_WARPS) {
        Turns turns(warp);
        run_own_formulas(inbox, record, turns);
    }
    __syncthreads();
    inbox.used = note().formulas_end;
}

} // namespace ga::queue
