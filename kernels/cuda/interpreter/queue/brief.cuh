// The short way through the tasks that loops are made of: formulas, and maps and plain reductions
// that give each thread of one block an element or a few, and read items of 4 or 8 bytes.
//
// Such a task takes as long as its branches do, at some 30 cycles each. So this way has few, and
// instructions that are not wanted are predicated off. Warps with no element skip to the barrier.
#pragma once
#include "cuda/interpreter/queue/formula.cuh"
#include "cuda/interpreter/queue/inbox.cuh"
#include "cuda/interpreter/queue/reduce.cuh"

namespace ga::queue {

constexpr int LOADS_TOGETHER = 3;

// The address itself for an access of neither size, which is what a counted input needs.
GA_INLINE u64 read_word(const char *at, u32 access) {
    u64 word = u64(at);
    u32 half = word;
    asm volatile("{ .reg .pred whole, part; setp.eq.u32 whole, %3, 8; setp.eq.u32 part, %3, 4;\n"
                 "@whole ld.global.u64 %0, [%2]; @part ld.global.u32 %1, [%2]; }"
                 : "+l"(word), "+r"(half)
                 : "l"(at), "r"(access)
                 : "memory");
    return word >> 32 << 32 | (access == 4 ? half : u32(word));
}

GA_INLINE void load_words(const Task &task, Coordinates at) {
    int first = 0;
#pragma unroll 1
    do {
        ga_queued_operand inputs[LOADS_TOGETHER];
        u64 words[LOADS_TOGETHER];
        GA_EACH(k, LOADS_TOGETHER) inputs[k] = task.operand(first + k);
        GA_EACH(k, LOADS_TOGETHER) {
            const u32 access = first + k < task.input_count ? inputs[k].access : NO_ACCESS;
            words[k] = read_word(at.address_in(inputs[k]), access);
        }
        GA_EACH(k, LOADS_TOGETHER) {
            if (first + k < task.input_count) task.slot(inputs[k].value).word(0) = words[k];
        }
    } while ((first += LOADS_TOGETHER) < task.input_count);
}

// Calls `use` with the state that the word holds.
template <class Use> GA_INLINE void with_word_state(u32 state, u64 word, Use use) {
    if (state == GA_QUEUED_SUM_F64) return use(Combined<f64, Row_add>{Cell{word}.as<f64>()});
    switch (state) {
#define GA_STATE_CASE(number, reducer, op, dtype, T, ...)                                          \
    case number:                                                                                   \
        if (number != GA_QUEUED_SUM_F64) use(__VA_ARGS__{Cell{word}.as<T>()});                     \
        return;
        GA_QUEUED_WORD_STATES(GA_STATE_CASE)
#undef GA_STATE_CASE
    }
}

GA_INLINE void store_later_words(const Task &task, Coordinates at, bool exists) {
    int k = task.input_count + 1;
#pragma unroll 1
    do {
        const ga_queued_operand output = task.operand(k);
        write_word(at.address_in(output), exists ? output.access : NO_ACCESS,
                   task.value(output.value).word(0));
    } while (++k < task.input_count + task.output_count);
}

// What a thread brings to a reduction's merge, and where the first of a row is to store the result.
struct Contribution {
    u64 total;
    char *target;
    u32 access = NO_ACCESS;
};

GA_INLINE Contribution run_row(const Task &task, u32 state, Line line, bool leads) {
    Contribution own = {at_address<ga_queued_reduction>(task.reduction)->start[0]};
    int left = task.iterations;
#pragma unroll 1
    do {
        Coordinates at[1];
        task.locate(line, at);
        load_words(task, *at);
        const ga_queued_operand output = task.operand(task.input_count);
        own.target = at->address_in(output);
        own.access = leads ? output.access : NO_ACCESS;
        run_steps<1>(task, line);
        const Value values = task.value(output.value);
        if (state) {
            with_word_state(state, own.total, [&](auto running) {
                const auto merged = running.merge(running, state_at(running, values, values, 0));
                if (line.has(0)) own.total = Cell::of(merged.value).low;
            });
        } else {
            write_word(own.target, line.has(0) ? output.access : NO_ACCESS, values.word(0));
            if (task.output_count > 1) store_later_words(task, *at, line.has(0));
        }
        line.first += line.stride;
    } while (--left > 0);
    return own;
}

GA_INLINE Contribution run_dot(const Task &task, Line line, bool leads) {
    const f64 start = read_words<f64>(at_address<ga_queued_reduction>(task.reduction)->start);
    const ga_queued_operand output = task.operand(task.input_count);
    Coordinates at[1];
    task.locate(line, at);
    return {Cell::of(dot_along(task, line, *at, start)).low, at->address_in(output),
            leads ? output.access : NO_ACCESS};
}

GA_INLINE void run_brief(u32 address, int size, bool is_dot, u32 thread) {
    const auto brief =
        read_whole<decltype(ga_queued_task::brief)>(address + offsetof(ga_queued_task, brief));
    const Task task(address, image_address() + 8 * thread);
    const int lanes = 1 << brief.lanes_log2;
    const bool warp_has_work = int(thread - thread % GA_WARP) < brief.threads;
    Contribution own = {};
    if (warp_has_work) {
        const int row = (thread >> brief.lanes_log2) * brief.row_length;
        const int lane = thread & (lanes - 1);
        const Line line = {row + lane, lanes, min(row + brief.row_length, size)};
        const bool leads = (lane == 0) & (row < size);
        own = is_dot ? run_dot(task, line, leads) : run_row(task, brief.state, line, leads);
    }
    if (!brief.state) return;
    const ga_queued_reduction &r = *at_address<ga_queued_reduction>(task.reduction);
    const bool is_final = !(r.casts | r.divides);
    with_word_state(brief.state, own.total, [&](auto running) {
        own.total = Cell::of(merge_lanes(running, lanes, warp_has_work).value).low;
    });
    if (!is_final & (own.access != NO_ACCESS)) own.total = quotient_of(r, {own.total}).low;
    write_word(own.target, own.access, own.total);
}

GA_INLINE bool is_brief(ga_record_header record) {
    return (record.mode == GA_RUNS_BRIEF) | (!CAN_ROTATE & (record.mode == GA_RUNS_ROTATED));
}

// Runs the brief records that follow one another in the window, of which `record` is the first.
GA_INLINE void run_brief_records(Inbox &inbox, ga_record_header record) {
    // The compiler would read the special register again for each use, which is slow.
    const u32 thread = __shfl_sync(ALL_LANES, threadIdx.x, lane_number());
#pragma unroll 1
    do {
        const u32 offset = inbox.used;
        const int size = record.size;
        const u32 kind = record.kind;
        inbox.used += record.bytes;
        record = header_at(inbox.used);
        if (kind != GA_RECORD_FORMULA) {
            run_brief(image_address() + offset, size, kind == GA_RECORD_DOT, thread);
        } else if (thread < GA_WARP) {
            const Formula formula(image_address() + offset, size);
            formula.store(formula.compute(formula.leaf()));
        }
        __syncthreads();
    } while (inbox.holds(inbox.used, record) & is_brief(record));
}

} // namespace ga::queue
