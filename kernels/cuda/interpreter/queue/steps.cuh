// Runs a queued task's steps on one element a thread, or on a few.
//
// The interpreter proper is made for throughput. A small task is all latency, so it is spread over
// as many threads as it has elements, and a step's operands are read while its jump is taken.
#pragma once
#include "scalar/compare.h"
#include "scalar/elementary.h"
#include "scalar/index_maps.h"
#include "scalar/integer.h"

#include "cuda/interpreter/queue/task.cuh"
#include "scalar/op_table.h"

namespace ga {

// The interpreter's, which general.cuh defines.
__device__ Cell apply(int op, int loop, Cell a, Cell b, Cell c = {});
__device__ Cell cast(Cell value, int from, int to);

} // namespace ga

namespace ga::queue {

// A step's first two operands. The first then becomes its result.
template <int Count> struct Registers {
    u64 first[Count], second[Count];
};

// A GPU takes a slow path to divide a zero, and grids at rest are full of them.
template <class T> GA_INLINE T quick_quotient(T dividend, T divisor) {
    const bool is_zero = dividend == 0 && divisor != 0 && divisor == divisor;
    T other = is_zero ? 1 : dividend;
    // The compiler would otherwise see through the choice, and divide the zero after all.
    if constexpr (sizeof(T) == 4) asm("" : "+f"(other));
    else asm("" : "+d"(other));
    const T quotient = other / divisor;
    return is_zero ? dividend * copysign(T(1), divisor) : quotient;
}

template <class Row, class T, int Count>
GA_INLINE void typed_step(const Task &task, u32 step, Registers<Count> &own) {
    using Op = Rounded<Row, ResultOf<Row, T>>;
    const Value third = task.value(Row::arity == 3 ? at_address<ga_queued_step>(step)->third : 0);
    GA_EACH(i, Count) {
        const auto a = Cell{own.first[i]}.as<OperandOf<Row, T, 0>>();
        const auto b = Cell{own.second[i]}.as<OperandOf<Row, T, 1>>();
        if constexpr (Row::op == GA_OP_divide) own.first[i] = Cell::of(quick_quotient(a, b)).low;
        else if constexpr (Row::arity == 1) own.first[i] = Cell::of(Op::call(a)).low;
        else if constexpr (Row::arity == 2) own.first[i] = Cell::of(Op::call(a, b)).low;
        else own.first[i] = Cell::of(Op::call(a, b, third.get<OperandOf<Row, T, 2>>(i))).low;
    }
}

template <class Row> GA_OUTLINE f64 function_of(f64 a, f64 b) {
    if constexpr (Row::arity == 1) return Rounded<Row, f64>::call(a);
    else return Rounded<Row, f64>::call(a, b);
}

template <class Row, int Count> GA_INLINE void function_step(Registers<Count> &own) {
    GA_EACH(i, Count) {
        const f64 a = Cell{own.first[i]}.as<f64>(), b = Cell{own.second[i]}.as<f64>();
        own.first[i] = Cell::of(function_of<Row>(a, b)).low;
    }
}

template <class From, class To, int Count> GA_INLINE void typed_cast(Registers<Count> &own) {
    GA_EACH(i, Count) own.first[i] = Cell::of(convert<To>(Cell{own.first[i]}.as<From>())).low;
}

// A repeated element may be stale, if the task overwrites its input, and so must reach no memory.
template <int Count>
GA_INLINE void fetch_step(const Task &task, u32 address, Line line, Registers<Count> &own) {
    const ga_queued_step &step = *at_address<ga_queued_step>(address);
    const u32 access = step.access;
    if (access == 8) {
        GA_EACH(i, Count) {
            const char *at = reinterpret_cast<char *>(own.first[i] + own.second[i]);
            if (line.has(i)) own.first[i] = *global_at<u64>(at);
        }
        return;
    }
    GA_EACH(i, Count) {
        const char *at = reinterpret_cast<char *>(own.first[i] + own.second[i]);
        const Cell item = line.has(i) ? read_item(at, access) : Cell{};
        own.first[i] = item.low;
        if (access == 16) task.slot(step.result).high_word(i) = item.high;
    }
}

// In complex128. Its operands and its result are all in their places.
template <class Row, int Count>
GA_INLINE void complex_step(const Task &task, u32 address, Registers<Count> &own) {
    const ga_queued_step &step = *at_address<ga_queued_step>(address);
    const Value first = task.value(step.first), second = task.value(step.second);
    Cell results[Count];
    GA_EACH(i, Count) {
        const Cell a = {own.first[i], first.high_word(i)}, b = {own.second[i], second.high_word(i)};
        results[i] = Cell::of(Rounded<Row, c128>::call(a.as<c128>(), b.as<c128>()));
    }
    GA_EACH(i, Count) {
        own.first[i] = results[i].low;
        task.slot(step.result).high_word(i) = results[i].high;
    }
}

// So are those of this step.
template <int Count>
GA_INLINE void general_step(const Task &task, u32 address, Line line, Registers<Count> &own) {
    const ga_queued_step &step = *at_address<ga_queued_step>(address);
#pragma unroll 1
    for (int i = 0; i < Count && line.has(i); i++) {
        const u32 doubles = step.double_slots;
        const Cell a = task.value(step.first).cell(i, doubles & 1);
        Cell b = task.value(step.second).cell(i, doubles & 2);
        Cell c = task.value(step.third).cell(i, doubles & 4);
        if (!(doubles & 4)) c.high = task.value(step.fourth).word(i);
        if (doubles & 8) b.high = task.value(step.fourth).high_word(i);
        const Cell result = step.op == GA_OP_CAST ? cast(a, step.loop, step.dtype)
                                                  : apply(step.op, step.loop, a, b, c);
        task.slot(step.result).set(i, step.double_slots >> GA_MAX_ARITY, result);
    }
    __syncwarp();
    GA_EACH(i, Count) own.first[i] = task.slot(step.result).word(i);
}

// clang-format off
#define GA_QUEUED_CAST_CASE(to, dtype, To, from, From)                                             \
    case GA_QUEUED_CAST + from * GA_QUEUED_DTYPE_COUNT + to: typed_cast<From, To>(own); break;
#define GA_QUEUED_OP_CASE(loop, dtype, T, number, Row)                                             \
    case GA_QUEUED_OP + number * GA_QUEUED_DTYPE_COUNT + loop:                                     \
        if constexpr (Row::dtypes >> dtype & 1) typed_step<Row, T>(task, address, own);            \
        break;
#define GA_QUEUED_FUNCTION_CASE(number, op)                                                        \
    case GA_QUEUED_FUNCTION + number: function_step<Row_##op>(own); break;
#define GA_QUEUED_OP_CASES(number, op) GA_QUEUED_DTYPES(GA_QUEUED_OP_CASE, number, Row_##op)

// The steps whose first two operands and result are in registers.
#define GA_QUEUED_REGISTER_CASES                                                                   \
    GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 0, f64) GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 1, f32)    \
    GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 2, i64) GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 3, i32)    \
    GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 4, u32) GA_QUEUED_DTYPES(GA_QUEUED_CAST_CASE, 5, bool)   \
    GA_QUEUED_OPS(GA_QUEUED_OP_CASES)                                                              \
    GA_QUEUED_FUNCTIONS(GA_QUEUED_FUNCTION_CASE)

GA_INLINE void register_step(const Task &task, u32 code, u32 address, Registers<1> &own) {
    switch (code) {
    GA_QUEUED_REGISTER_CASES
    default: __builtin_unreachable();
    }
}

template <int Count>
GA_INLINE void other_step(const Task &task, u32 code, u32 address, Line line, Registers<Count> &own) {
    switch (code) {
    case GA_QUEUED_CALL: general_step(task, address, line, own); break;
    case GA_QUEUED_FETCH: fetch_step(task, address, line, own); break;
    case GA_QUEUED_COMPLEX_ADD: complex_step<Row_add>(task, address, own); break;
    case GA_QUEUED_COMPLEX_SUBTRACT: complex_step<Row_subtract>(task, address, own); break;
    case GA_QUEUED_COMPLEX_MULTIPLY: complex_step<Row_multiply>(task, address, own); break;
    GA_QUEUED_REGISTER_CASES
    default: __builtin_unreachable();
    }
}
// clang-format on

// b * 1 + a, b * -1 + a and b * a + -0 round as a sum, a difference and a product do.
GA_INLINE u64 light_step(u32 code, u64 first, u64 second) {
    const f64 a = Cell{first}.as<f64>(), b = Cell{second}.as<f64>();
    const f64 sign = code == GA_QUEUED_SUBTRACT ? -1.0 : 1.0;
    const bool multiplies = code == GA_QUEUED_MULTIPLY;
    return Cell::of(__fma_rn(b, multiplies ? a : sign, multiplies ? -0.0 : a)).low;
}

template <int Count> GA_INLINE void run_steps(const Task &task, Line line) {
    Registers<Count> own = {};
    u32 address = task.record + sizeof(ga_queued_task);
    int4 step = *at_address<int4>(address);
    const auto take_step = [&](auto compute) {
        const int4 next = *at_address<int4>(address + sizeof(ga_queued_step));
        const Value first = task.value(step.y), second = task.value(step.z);
        GA_EACH(i, Count) {
            own.second[i] = step.z ? second.word(i) : own.first[i];
            if (step.y) own.first[i] = first.word(i);
        }
        compute();
        GA_EACH(i, Count) {
            if (step.w) task.slot(step.w).word(i) = own.first[i];
        }
        step = next;
        address += sizeof(ga_queued_step);
    };
#pragma unroll 1
    for (;;) {
#pragma unroll 1
        while (step.x < GA_QUEUED_END)
            take_step([&] {
                GA_EACH(i, Count) own.first[i] = light_step(step.x, own.first[i], own.second[i]);
            });
        if (step.x == GA_QUEUED_END) return;
        take_step([&] { other_step(task, step.x, address, line, own); });
    }
}

template <int Count, class Use> GA_INLINE void run_elements(const Task &task, Line line, Use use) {
    Coordinates at[Count];
    task.locate(line, at);
    load_inputs(task, at);
    run_steps<Count>(task, line);
    use(line, at);
}

// Runs the program along a line. After each few elements, calls use(their line, their coordinates).
template <class Use> GA_INLINE void run_line(const Task &task, Line line, Use use) {
    int left = task.iterations;
#pragma unroll 1
    for (; left >= task.deep_from; left -= GA_QUEUED_DEPTH) {
        run_elements<GA_QUEUED_DEPTH>(task, line, use);
        line.first += GA_QUEUED_DEPTH * line.stride;
    }
#pragma unroll 1
    for (; left > 0; left--) {
        run_elements<1>(task, line, use);
        line.first += line.stride;
    }
}

} // namespace ga::queue
