// Quick steps: the commonest ops and dtypes, four elements at a time. Elements that do not exist
// may hold anything, and reach no memory.
#pragma once
#include "cuda/interpreter/general.cuh"

namespace ga {

// Runs the step at an offset, for the thread's first `count` elements.
using Handler = void (*)(u32 step, int count, int iteration);

// Sets each element of the result to call(element, its operands...).
template <class Result, class A, class B = A, class C = A, class Call>
GA_INLINE void for_each_element(u32 step, int count, Call call) {
    const uint4 slots = *shared_at<uint4>(step);
    int quad = 0;
#pragma unroll 1
    do {
        // The compiler drops the operands that `call` does not use.
        const auto a = Quad<A>::read(slots.y, quad);
        const auto b = Quad<B>::read(slots.z, quad);
        const auto c = Quad<C>::read(slots.w, quad);
        Quad<Result> result;
        GA_EACH(i, 4) result.set(i, call(4 * quad + i, a.get(i), b.get(i), c.get(i)));
        result.write(slots.x, quad);
    } while (4 * ++quad < count);
}

template <class Row, class T> GA_OUTLINE void quick_op(u32 step, int count, int) {
    using Op = Rounded<Row, ResultOf<Row, T>>;
    for_each_element<ResultOf<Row, T>, OperandOf<Row, T, 0>, OperandOf<Row, T, 1>>(
        step, count, [](int, auto a, auto b, auto) {
            if constexpr (Row::arity == 1) return Op::call(a);
            else return Op::call(a, b);
        });
}

template <class From, class To> GA_OUTLINE void quick_cast(u32 step, int count, int) {
    for_each_element<To, From>(step, count, [](int, From a, auto...) { return convert<To>(a); });
}

template <class T> GA_OUTLINE void quick_where(u32 step, int count, int) {
    for_each_element<T, bool, T, T>(step, count,
                                    [](int, bool holds, T a, T b) { return holds ? a : b; });
}

template <class T> GA_INLINE T *global_at(const char *at) {
    __builtin_assume(__isGlobal(at));
    return reinterpret_cast<T *>(const_cast<char *>(at));
}

template <class T> GA_OUTLINE void quick_fetch(u32 step, int count, int) {
    for_each_element<T, char *, i64>(step, count, [&](int i, char *first, i64 offset, auto) {
        return i < count ? *global_at<T>(first + offset) : T();
    });
}

// The offset of each run's first element in the operand.
template <int Runs>
GA_INLINE void find_offsets(const ga_interpreted_operand &operand, u32 (&offsets)[Runs]) {
    u32 quotients[Runs];
    GA_EACH(run, Runs) {
        quotients[run] = *shared_at<u32>(header().indices + 4 * (run * GA_THREADS + threadIdx.x));
        offsets[run] = quotients[run] * u32(operand.stride);
    }
#pragma unroll 1
    for (int axis = 0; axis < operand.depth; axis++) {
        const ga_divisor divisor = shared_at<ga_divisor>(header().divisors)[axis];
        const u32 jump = u32(shared_at<i64>(operand.jumps)[axis]);
        GA_EACH(run, Runs) {
            quotients[run] = quotient_by(divisor, i32(quotients[run]));
            offsets[run] += quotients[run] * jump;
        }
    }
}

template <int Variant>
using Moved = If < Variant < 2,
      u8, If < Variant<4, u16, If<Variant<6, u32, u64>>>;

template <class T, int Run> struct alignas(sizeof(T) * Run) Vector {
    T items[Run];
};

// All loads start before any is waited for.
template <int Run, int Variant> GA_OUTLINE void quick_load(u32 offset, int count, int iteration) {
    using T = Moved<Variant>;
    const ga_step &step = *shared_at<ga_step>(offset);
    const ga_interpreted_operand &operand = operand_at(step.argument);
    u32 offsets[GA_ELEMENTS / Run];
    find_offsets(operand, offsets);
    const char *data = operand.data + iteration * operand.nested_stride;
    Quad<T> quads[GA_ELEMENTS / 4] = {};
    GA_EACH(run, GA_ELEMENTS / Run) {
        if (run > 0 && run * Run >= count) continue;
        Vector<T, Run> values;
        if constexpr (Variant % 2 != 0)
            values = *global_at<Vector<T, Run>>(data + i32(offsets[run]));
        GA_EACH(j, Run) {
            const char *at = data + i32(offsets[run] + j * u32(operand.stride));
            if constexpr (Variant == GA_COUNTING) values.items[j] = reinterpret_cast<u64>(at);
            else if constexpr (Variant % 2 == 0) values.items[j] = *global_at<T>(at);
            quads[(run * Run + j) / 4].set((run * Run + j) % 4, values.items[j]);
        }
    }
    const u32 result = step.result;
    GA_EACH(i, GA_ELEMENTS / 4) quads[i].write(result, i);
}

template <int Run, int Variant> GA_OUTLINE void quick_store(u32 offset, int count, int) {
    using T = Moved<Variant>;
    const ga_step step = *shared_at<ga_step>(offset);
    const ga_interpreted_operand operand = operand_at(step.argument);
    u32 offsets[GA_ELEMENTS / Run];
    find_offsets(operand, offsets);
    GA_EACH(i, GA_ELEMENTS / 4) {
        const auto quad = Quad<T>::read(step.operands[0], i);
        GA_EACH(k, 4 / Run) {
            const int run = i * (4 / Run) + k;
            if (run > 0 && run * Run >= count) return;
            Vector<T, Run> values;
            GA_EACH(j, Run) {
                values.items[j] = quad.get(k * Run + j);
                if constexpr (Variant % 2 == 0)
                    *global_at<T>(operand.data + i32(offsets[run] + j * u32(operand.stride))) =
                        values.items[j];
            }
            if constexpr (Variant % 2 != 0)
                *global_at<Vector<T, Run>>(operand.data + i32(offsets[run])) = values;
        }
    }
}

template <bool Stores, int Run, int Variant> constexpr Handler access_handler() {
    constexpr bool VECTOR = Variant % 2 != 0;
    if constexpr (VECTOR && (Run == 1 || Run * sizeof(Moved<Variant>) > 16)) return nullptr;
    else if constexpr (!Stores) return quick_load<Run, Variant>;
    else if constexpr (Variant != GA_COUNTING) return quick_store<Run, Variant>;
    else return nullptr;
}

template <class Row, ga_dtype Loop, class T> constexpr Handler op_handler() {
    if constexpr ((Row::dtypes >> Loop & 1) != 0 &&
                  ga_has_quick_step(Row::op, Loop, Row::arity, Row::traits))
        return quick_op<Row, T>;
    else return nullptr;
}

// In the order of the enumeration in abi.h.
__constant__ const Handler HANDLERS[] = {
    nullptr,
    nullptr,
    general_step,
    quick_where<u32>,
    quick_where<u64>,
    quick_fetch<u8>,
    quick_fetch<u16>,
    quick_fetch<u32>,
    quick_fetch<u64>,
#define GA_VARIANTS(...)                                                                           \
    access_handler<__VA_ARGS__, 0>(), access_handler<__VA_ARGS__, 1>(),                            \
        access_handler<__VA_ARGS__, 2>(), access_handler<__VA_ARGS__, 3>(),                        \
        access_handler<__VA_ARGS__, 4>(), access_handler<__VA_ARGS__, 5>(),                        \
        access_handler<__VA_ARGS__, 6>(), access_handler<__VA_ARGS__, 7>(),                        \
        access_handler<__VA_ARGS__, 8>()
    GA_VARIANTS(false, 1),
    GA_VARIANTS(false, 2),
    GA_VARIANTS(false, 4),
    GA_VARIANTS(true, 1),
    GA_VARIANTS(true, 2),
    GA_VARIANTS(true, 4),
#define GA_CAST(number, dtype, To, From) quick_cast<From, To>,
    GA_QUICK_DTYPES(GA_CAST, bool) GA_QUICK_DTYPES(GA_CAST, u8) GA_QUICK_DTYPES(GA_CAST, i32)
        GA_QUICK_DTYPES(GA_CAST, i64) GA_QUICK_DTYPES(GA_CAST, f32) GA_QUICK_DTYPES(GA_CAST, f64)
#define GA_LOOP(number, dtype, T, Row) op_handler<Row, dtype, T>(),
#define GA_OP(name, signature, types, file, neutral, flags) GA_QUICK_DTYPES(GA_LOOP, Row_##name)
#include "program/ops.def"
#undef GA_OP
};

static_assert(sizeof HANDLERS / sizeof *HANDLERS ==
              GA_HANDLER_OP + (GA_OP_COUNT - GA_FIRST_TABLE_OP) * GA_QUICK_DTYPE_COUNT);

} // namespace ga
