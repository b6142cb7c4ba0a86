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

// Notes in the frame the number of each run's first element, or 0 if it does not exist. Gives how
// many elements exist, and those come first.
template <int Run, class Index, class Exists, class Number>
GA_INLINE int number_runs(u32 frame, Exists exists, Number number) {
    Vector<Index, GA_ELEMENTS / Run> numbers;
    int count = 0;
    GA_EACH(run, GA_ELEMENTS / Run) {
        numbers.items[run] = exists(run) ? number(run) : 0;
        count = exists(run) ? (run + 1) * Run : count;
    }
    *at_address<decltype(numbers)>(frame) = numbers;
    return count;
}

// Up to GA_ELEMENTS elements from `first`, short of `end`.
template <int Run, class Index>
GA_INLINE int number_runs(u32 frame, const Line<Index> &line, int first, int end) {
    return number_runs<Run, Index>(
        frame, [&](int run) { return first + run * Run < end & line.exists(first + run * Run); },
        [&](int run) { return line.index(first + run * Run); });
}

template <int Value> struct Constant {
    static constexpr int value = Value;
};

// Gives use(the Constant of a run's length).
template <class Use> GA_INLINE int with_run(int run_log2, Use use) {
    return run_log2 == 2   ? use(Constant<4>())
           : run_log2 == 1 ? use(Constant<2>())
                           : use(Constant<1>());
}

template <int Run, int Variant> constexpr bool can_access() {
    if (MOVES_VECTORS<Variant>) return Run > 1 && Run * sizeof(Moved<Variant>) <= 16;
    return Run > 1 || Variant < GA_REPEATING;
}

// The threads that are here together stay together.
GA_INLINE bool warp_has_any(u32 slot, int count) {
    const auto masks = *reinterpret_cast<const Vector<u32, GA_ELEMENTS> *>(cell_at(slot, 0));
    bool any = false;
    GA_EACH(i, GA_ELEMENTS) any |= i < count & masks.items[i];
    return __any_sync(__activemask(), any);
}

// clang-format off
#define GA_STEP_CASE(code, possible, ...)                                                          \
    case code:                                                                                     \
        if constexpr (possible) { __VA_ARGS__; } else __builtin_unreachable();                     \
        break;
// For a step that replaces the accumulator's value.
#define GA_GET_CASE(code, possible, ...)                                                           \
    GA_STEP_CASE(code, possible, put_unless_none(own, bases.frame, argument); __VA_ARGS__)
#define GA_ACCESS_CASES(run, variant)                                                              \
    GA_GET_CASE(GA_STEP_LOAD + run / 2 * GA_ACCESS_VARIANTS + variant, (can_access<run, variant>()), \
                load_runs<run, variant>(own, bases, address, nesting.done()))                      \
    GA_STEP_CASE(GA_STEP_STORE + run / 2 * GA_ACCESS_VARIANTS + variant,                           \
                 (variant < GA_COUNTING && can_access<run, variant>()),                            \
                 store_runs<run, variant>(own, bases, address, count))
#define GA_RUN_CASES(run)                                                                          \
    GA_ACCESS_CASES(run, 0) GA_ACCESS_CASES(run, 1) GA_ACCESS_CASES(run, 2) GA_ACCESS_CASES(run, 3) \
    GA_ACCESS_CASES(run, 4) GA_ACCESS_CASES(run, 5) GA_ACCESS_CASES(run, 6) GA_ACCESS_CASES(run, 7) \
    GA_ACCESS_CASES(run, 8) GA_ACCESS_CASES(run, 9) GA_ACCESS_CASES(run, 10)
#define GA_OP_CASE(number, op, T, second)                                                          \
    GA_STEP_CASE(GA_STEP_OP + 4 * number + 2 * second + (sizeof(T) == 8),                          \
                 (!second || Row_##op::arity == 2) &&                                              \
                     ga_is_inline(GA_OP_##op, sizeof(T) == 8 ? GA_F64 : GA_F32, Row_##op::traits), \
                 if (!inline_op<Row_##op, T, second>(own, address)) return false)
#define GA_OP_CASES(number, op)                                                                    \
    GA_OP_CASE(number, op, f32, false) GA_OP_CASE(number, op, f64, false)                          \
    GA_OP_CASE(number, op, f32, true) GA_OP_CASE(number, op, f64, true)
#define GA_EXACT_OP_CASES(number, op, dtype, T)                                                    \
    GA_STEP_CASE(GA_STEP_OP + 4 * number, true, inline_op<Row_##op, T, false>(own, address))       \
    GA_STEP_CASE(GA_STEP_OP + 4 * number + 2, true, inline_op<Row_##op, T, true>(own, address))
#define GA_FOLD_CASE(code, op, T)                                                                  \
    GA_STEP_CASE(code, true, fold_row<Row_##op, T>(own, address, nesting);                         \
                 if (nesting.go_to_next_row()) jump_to(argument))
#define GA_FOLD_CASES(number, op)                                                                  \
    GA_FOLD_CASE(GA_STEP_FOLD_ROW + 2 * number, op, f32)                                           \
    GA_FOLD_CASE(GA_STEP_FOLD_ROW + 2 * number + 1, op, f64)

// Runs the steps from the address `next`. True at their end, and false at one that takes a call: in
// a loop with a call, the compiler would rejoin the warp at every step.
GA_INLINE bool run_inline_steps(Accumulator &own, Bases bases, u32 &next, Nesting &nesting, int count) {
    // This keeps the compiler from merging the loop with its caller's.
    __syncwarp(__activemask());
#pragma unroll 1
    for (;; next += sizeof(ga_step)) {
        const uint4 step = *at_address<uint4>(next);
        const u32 address = step.y + (step.z ? bases.frame : bases.image), argument = step.w;
        const auto jump_to = [&](u32 offset) { next = bases.image + offset - sizeof(ga_step); };
        switch (step.x) {
        case GA_STEP_END: return true;
        case GA_STEP_CALL:
        case GA_STEP_CALL_AND_GET:
        case GA_STEP_CALL_AND_GET + 1: return false;
        case GA_STEP_REPEAT:
            if (++nesting.fields < argument) jump_to(step.y);
            else nesting = {};
            break;
        case GA_STEP_JUMP: jump_to(step.y); break;
        case GA_STEP_JUMP_IF_NONE:
            if (!warp_has_any(argument, count)) jump_to(step.y);
            break;
        GA_GET_CASE(GA_STEP_GET, true, own.read<u32>(address))
        GA_GET_CASE(GA_STEP_GET + 1, true, own.read<u64>(address))
        GA_STEP_CASE(GA_STEP_PUT, true, own.write<u32>(address))
        GA_STEP_CASE(GA_STEP_PUT + 1, true, own.write<u64>(address))
        GA_STEP_CASE(GA_STEP_ASSIGN, true, assign<u32>(own, address, bases.of(argument)))
        GA_STEP_CASE(GA_STEP_ASSIGN + 1, true, assign<u64>(own, address, bases.of(argument)))
        GA_RUN_CASES(1) GA_RUN_CASES(2) GA_RUN_CASES(4)
        GA_INLINE_OPS(GA_OP_CASES)
        GA_INLINE_EXACT_OPS(GA_EXACT_OP_CASES)
        GA_STEP_CASE(GA_STEP_START_ROWS, true, nesting = Nesting::of(0, argument))
        GA_GET_CASE(GA_STEP_LOAD_ROW, true, load_row<u32, false>(own, bases, address, nesting))
        GA_GET_CASE(GA_STEP_LOAD_ROW + 1, true, load_row<u64, false>(own, bases, address, nesting))
        GA_GET_CASE(GA_STEP_LOAD_ROW + 2, true, load_row<u32, true>(own, bases, address, nesting))
        GA_GET_CASE(GA_STEP_LOAD_ROW + 3, true, load_row<u64, true>(own, bases, address, nesting))
        GA_FOLDING_OPS(GA_FOLD_CASES)
        default: __builtin_unreachable();
        }
    }
}
// clang-format on

// Eight float32 values.
using Floats = Vector<u32, GA_ELEMENTS>;

GA_OUTLINE Floats by_slow_path(Floats values, u32 code, u32 address) {
    Accumulator own;
    GA_EACH(i, GA_ELEMENTS) own.words[i] = values.items[i];
#define GA_SLOW_CASE(number, op, second)                                                           \
    if constexpr (HAS_FAST_PATH<Row_##op> && (!second || Row_##op::arity == 2))                    \
        if (code == GA_STEP_OP + 4 * number + 2 * second)                                          \
            inline_op<Row_##op, f32, second, false>(own, address);
#define GA_SLOW_CASES(number, op) GA_SLOW_CASE(number, op, false) GA_SLOW_CASE(number, op, true)
    GA_INLINE_OPS(GA_SLOW_CASES)
    return read_words<Floats>(own.words);
}

// Runs the steps from the address `next`. `count` may be 0.
GA_INLINE void run_steps(Accumulator &own, Bases bases, u32 next, int count) {
    Nesting nesting = {};
#pragma unroll 1
    while (!run_inline_steps(own, bases, next, nesting, count)) {
        // Reading the step anew, and dropping the accumulator, leaves less to save over a call.
        const volatile ga_step &step = *at_address<ga_step>(next);
        next += sizeof(ga_step);
        if (step.code >= GA_STEP_OP) {
            const u32 address = step.offset + (step.in_frame ? bases.frame : bases.image);
            const Floats results = by_slow_path(read_words<Floats>(own.words), step.code, address);
            own.clear();
            GA_EACH(i, GA_ELEMENTS) own.words[i] = results.items[i];
            continue;
        }
        FUNCTIONS[step.argument](next, bases, nesting.count_of(count), nesting.done());
        const u32 code = step.code, result = bases.frame + step.offset;
        own.clear();
        if (code == GA_STEP_CALL_AND_GET) own.read<u32>(result);
        if (code == GA_STEP_CALL_AND_GET + 1) own.read<u64>(result);
        next += sizeof(ga_call);
    }
}

// Runs the program on up to GA_ELEMENTS elements from `first`, short of `end`. Gives how many
// exist.
GA_OUTLINE int interpret(Elements line, int first, int end) {
    if (line.ahead <= 0) return 0;
    const Bases own = bases();
    const Line<i32> narrow = {i32(line.first), i32(line.ahead), i32(line.gap), i32(line.stride),
                              line.group_log2};
    const int count = header().wide_index
                          ? number_runs<1>(own.frame, line, first, end)
                          : with_run(header().run_log2, [&](auto run) {
                                return number_runs<run.value>(own.frame, narrow, first, end);
                            });
    Accumulator values;
    values.clear();
    if (count > 0) run_steps(values, own, own.image + header().steps, count);
    return count;
}

GA_INLINE Cell result_at(int result, int element) {
    const u32 slot = header().results[result];
    return slot ? read_cell(slot, element) : Cell{};
}

} // namespace ga
