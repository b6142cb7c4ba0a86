// Runs formulas (csrc/program/formula.h): a warp for each, and a lane for each term.
//
// The warps load all their elements at once, and then take turns to store. One that has loaded an
// element which an earlier formula stores waits for its turn, and then takes that formula's result.
// The others compute before their turn.
#pragma once
#include "cuda/interpreter/queue/brief.cuh"

namespace ga::queue {

constexpr int FORMULAS_TOGETHER = GA_QUEUE_THREADS / GA_WARP;
static_assert(FORMULAS_TOGETHER <= 16, "a block has 16 barriers");

// A warp meets the one before it at the barrier of its own number.
GA_INLINE void await_turn(int warp) {
    if (warp > 0) asm volatile("barrier.sync %0, %1;" ::"r"(warp), "n"(2 * GA_WARP) : "memory");
}
GA_INLINE void give_turn(int warp) {
    asm volatile("barrier.arrive %0, %1;" ::"r"(warp), "n"(2 * GA_WARP) : "memory");
}

GA_INLINE u64 &result_of_warp(int warp) { return *shared_at<u64>(GA_QUEUE_SLOTS + 8 * warp); }

// The ops run in turn, each on values that it takes from its operands' lanes.
GA_INLINE u64 run_terms(u32 address, ga_queued_term term, u64 value, u32 ops, int lane) {
    const Task unused(address, image_address());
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
    return value;
}

// The last earlier warp that may store into what a term loads, or -1.
struct Writer {
    int warp = -1;
    bool stores_the_same_item = false;
};

// Each lane brings the formula of the warp that has its number.
GA_INLINE Writer writer_of(ga_queued_term term, const ga_queued_formula &formula, int warp) {
    const u64 target = u64(formula.target);
    Writer writer;
    GA_EACH(earlier, FORMULAS_TOGETHER - 1) {
        // Items are aligned, so those that overlap lie in one word.
        const bool is_near = (__shfl_sync(ALL_LANES, u32(target), earlier) ^ u32(term.word)) < 8;
        if (is_near & (earlier < warp) & (term.access != GA_QUEUED_COUNTED)) writer.warp = earlier;
    }
    writer.stores_the_same_item =
        (__shfl_sync(ALL_LANES, target, writer.warp) == term.word) &
        (__shfl_sync(ALL_LANES, formula.access, writer.warp) == term.access);
    return writer;
}

// Each lane brings the address of one of the `count` formulas, or else that of the last.
GA_INLINE void run_together(u32 lane_address, int count, int warp, int lane) {
    const u32 address = __shfl_sync(ALL_LANES, lane_address, warp);
    const ga_queued_formula formula = read_whole<ga_queued_formula>(address);
    const int last = formula.header.size - 1;
    const ga_queued_term term = read_whole<ga_queued_term>(
        address + sizeof formula + min(lane, last) * sizeof(ga_queued_term));
    const char *source = reinterpret_cast<const char *>(term.word);
    u64 value = read_word(source, term.access);
    const Writer writer =
        count > 1 ? writer_of(term, read_whole<ga_queued_formula>(lane_address), warp) : Writer{};
    const u32 ops = __ballot_sync(ALL_LANES, (lane <= last) & (term.code != GA_QUEUED_END));
    const bool depends = __any_sync(ALL_LANES, writer.warp >= 0);
    if (depends) {
        await_turn(warp);
        if (writer.warp >= 0)
            value = writer.stores_the_same_item ? result_of_warp(writer.warp)
                                                : read_word(source, term.access);
    }
    value = run_terms(address, term, value, ops, lane);
    if (lane == last) result_of_warp(warp) = value;
    if (!depends) await_turn(warp);
    write_word(formula.target, lane == last ? formula.access : NO_ACCESS, value);
    if (warp + 1 < count) give_turn(warp + 1);
}

// Runs the formulas that follow one another in the window, of which `record` is the first.
GA_INLINE void run_formulas(Inbox &inbox, ga_record_header record) {
    const int lane = lane_number(), warp = first_of_warp() / GA_WARP;
    bool has_more;
#pragma unroll 1
    do {
        u32 lane_offset = 0;
        int count = 0;
#pragma unroll 1
        do {
            if (lane >= count) lane_offset = inbox.used;
            inbox.used += record.bytes;
            record = header_at(inbox.used);
            has_more = inbox.holds(inbox.used, record) & (record.mode == GA_RUNS_FORMULA);
        } while (has_more & (++count < FORMULAS_TOGETHER));
        if (warp < count) run_together(image_address() + lane_offset, count, warp, lane);
        __syncthreads();
    } while (has_more);
}

} // namespace ga::queue
