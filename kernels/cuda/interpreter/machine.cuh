// Runs a program's steps on a thread's elements.
#pragma once
#include "cuda/interpreter/accumulator.cuh"
#include "cuda/interpreter/called.cuh"

namespace ga {

// Which elements of the space a thread takes. Element k is `steps(k)` along a line, if that is
// short of `ahead`. The steps come in groups of consecutive ones, `gap` apart.
template <class Index> struct Line {
    Index first, ahead, gap = 1, stride = 1;
    int group_log2 = 0;

    GA_INLINE Index steps(int k) const {
        return (k >> group_log2) * gap + (k & (1 << group_log2) - 1);
    }
    GA_INLINE bool exists(int k) const { return steps(k) < ahead; }
    GA_INLINE Index index(int k) const { return first + steps(k) * stride; }
};
using Elements = Line<i64>;

// A run that does not exist gets the number 0.
template <int Run, class Index>
GA_INLINE int number_runs(const Line<Index> &line, int first, int end, u32 frame) {
    Vector<Index, GA_ELEMENTS / Run> numbers;
    int count = 0;
    GA_EACH(run, GA_ELEMENTS / Run) {
        const int k = first + run * Run;
        const bool exists = k < end & line.exists(k);
        numbers.items[run] = exists ? line.index(k) : 0;
        count += exists * Run;
    }
    *at_address<decltype(numbers)>(frame) = numbers;
    return count;
}

// Notes in the frame up to GA_ELEMENTS elements from `first`, short of `end`. Gives how many of
// them exist, and those come first.
GA_INLINE int number_elements(const Line<i32> &line, int first, int end, u32 frame) {
    const int run_log2 = header().run_log2;
    return run_log2 == 2   ? number_runs<4>(line, first, end, frame)
           : run_log2 == 1 ? number_runs<2>(line, first, end, frame)
                           : number_runs<1>(line, first, end, frame);
}

template <bool Stores, int Run, int Variant>
GA_INLINE void access(Accumulator &own, Bases bases, u32 address, int count, int iteration) {
    if constexpr (Variant % 2 != 0 && (Run == 1 || Run * sizeof(Moved<Variant>) > 16))
        __builtin_unreachable();
    else if constexpr (!Stores) load_runs<Run, Variant>(own, bases, address, iteration);
    else if constexpr (Variant != GA_COUNTING) store_runs<Run, Variant>(own, bases, address, count);
    else __builtin_unreachable();
}

// The threads that are here together stay together.
GA_INLINE bool warp_has_any(u32 slot, int count) {
    const auto masks = *reinterpret_cast<const Vector<u32, GA_ELEMENTS> *>(cell_at(slot, 0));
    bool any = false;
    GA_EACH(i, GA_ELEMENTS) any |= i < count & masks.items[i];
    return __any_sync(__activemask(), any);
}

// clang-format off
#define GA_ACCESS_CASE(stores, run, variant)                                                       \
    case (stores ? GA_STEP_STORE : GA_STEP_LOAD) + run / 2 * GA_ACCESS_VARIANTS + variant:         \
        access<stores, run, variant>(own, bases, address, count, nesting.done());                  \
        continue;
#define GA_ACCESS_CASES(...)                                                                       \
    GA_ACCESS_CASE(__VA_ARGS__, 0) GA_ACCESS_CASE(__VA_ARGS__, 1) GA_ACCESS_CASE(__VA_ARGS__, 2)   \
    GA_ACCESS_CASE(__VA_ARGS__, 3) GA_ACCESS_CASE(__VA_ARGS__, 4) GA_ACCESS_CASE(__VA_ARGS__, 5)   \
    GA_ACCESS_CASE(__VA_ARGS__, 6) GA_ACCESS_CASE(__VA_ARGS__, 7) GA_ACCESS_CASE(__VA_ARGS__, 8)
#define GA_OP_CASE(number, op, T, second)                                                          \
    case GA_STEP_OP + 4 * number + 2 * second + (sizeof(T) == 8):                                  \
        if constexpr ((!second || Row_##op::arity == 2) &&                                         \
                      ga_is_inline(GA_OP_##op, sizeof(T) == 8 ? GA_F64 : GA_F32, Row_##op::traits)) \
            inline_op<Row_##op, T, second>(own, address); \
        else __builtin_unreachable();                                                              \
        continue;
#define GA_OP_CASES(number, op)                                                                    \
    GA_OP_CASE(number, op, f32, false) GA_OP_CASE(number, op, f64, false)                          \
    GA_OP_CASE(number, op, f32, true) GA_OP_CASE(number, op, f64, true)
#define GA_EXACT_OP_CASES(number, op, dtype, T)                                                    \
    case GA_STEP_OP + 4 * number: inline_op<Row_##op, T, false>(own, address); continue;           \
    case GA_STEP_OP + 4 * number + 2: inline_op<Row_##op, T, true>(own, address); continue;
#define GA_FOLD_CASES(number, op)                                                                  \
    case GA_STEP_FOLD_ROW + 2 * number: fold_row<Row_##op, f32>(own, address, nesting); break;     \
    case GA_STEP_FOLD_ROW + 2 * number + 1: fold_row<Row_##op, f64>(own, address, nesting); break;

// `count` may be 0.
GA_INLINE Accumulator run_steps(Bases bases, int count) {
    Accumulator own = {};
    Nesting nesting = {};
#pragma unroll 1
    for (u32 next = bases.image + header().steps;;) {
        const uint4 step = *at_address<uint4>(next);
        const u32 address = step.y + (step.z ? bases.frame : bases.image), argument = step.w;
        next += sizeof(ga_step);
        switch (step.x) {
        case GA_STEP_END: return own;
        case GA_STEP_REPEAT:
            if (++nesting.fields < argument) next = address;
            else nesting = {};
            continue;
        case GA_STEP_JUMP: next = address; continue;
        case GA_STEP_JUMP_IF_NONE:
            if (!warp_has_any(argument, count)) next = address;
            continue;
        case GA_STEP_GET: own.read<u32>(address); continue;
        case GA_STEP_GET + 1: own.read<u64>(address); continue;
        case GA_STEP_PUT: own.write<u32>(address); continue;
        case GA_STEP_PUT + 1: own.write<u64>(address); continue;
        case GA_STEP_ASSIGN: assign<u32>(own, address, bases.of(argument)); continue;
        case GA_STEP_ASSIGN + 1: assign<u64>(own, address, bases.of(argument)); continue;
        case GA_STEP_CALL:
        case GA_STEP_CALL_AND_GET:
        case GA_STEP_CALL_AND_GET + 1: {
            FUNCTIONS[argument](next, bases, nesting.length() && nesting.element() < count ? nesting.present() : nesting.length() ? 0 : count,
                nesting.done());
            // Reading the step again, and dropping the accumulator, leaves less to save meanwhile.
            const volatile ga_step &again = at_address<ga_step>(next)[-1];
            const u32 code = again.code, result = bases.frame + again.offset;
            next += sizeof(ga_call);
            own = {};
            if (code == GA_STEP_CALL_AND_GET) own.read<u32>(result);
            if (code == GA_STEP_CALL_AND_GET + 1) own.read<u64>(result);
            continue;
        }
        GA_ACCESS_CASES(false, 1) GA_ACCESS_CASES(false, 2) GA_ACCESS_CASES(false, 4)
        GA_ACCESS_CASES(true, 1) GA_ACCESS_CASES(true, 2) GA_ACCESS_CASES(true, 4)
        GA_INLINE_OPS(GA_OP_CASES)
        GA_INLINE_EXACT_OPS(GA_EXACT_OP_CASES)
        case GA_STEP_START_ROWS: nesting = Nesting::of(0, argument); continue;
        case GA_STEP_LOAD_ROW: load_row<u32, false>(own, bases, address, nesting); continue;
        case GA_STEP_LOAD_ROW + 1: load_row<u64, false>(own, bases, address, nesting); continue;
        case GA_STEP_LOAD_ROW + 2: load_row<u32, true>(own, bases, address, nesting); continue;
        case GA_STEP_LOAD_ROW + 3: load_row<u64, true>(own, bases, address, nesting); continue;
        GA_FOLDING_OPS(GA_FOLD_CASES)
        default: __builtin_unreachable();
        }
        // A row was folded.
        nesting.fields += GA_ELEMENTS;
        if (nesting.present() <= 0) nesting = Nesting::of(nesting.element() + 1, nesting.length());
        if (nesting.element() < GA_ELEMENTS) next = bases.image + argument;
        else nesting = {};
    }
}
// clang-format on

// Runs the program on the elements that number_elements takes, and gives how many exist.
GA_OUTLINE int interpret(Elements line, int first, int end) {
    if (line.ahead <= 0) return 0;
    const Bases own = bases();
    const Line<i32> narrow = {i32(line.first), i32(line.ahead), i32(line.gap), i32(line.stride),
                              line.group_log2};
    const int count = header().wide_index ? number_runs<1>(line, first, end, own.frame)
                                          : number_elements(narrow, first, end, own.frame);
    if (count > 0) run_steps(own, count);
    return count;
}

GA_INLINE Cell result_at(int result, int element) {
    const u32 slot = header().results[result];
    return slot ? read_cell(slot, element) : Cell{};
}

} // namespace ga
