// The functions that steps call. Typed ones take four elements at a time. Elements that do not
// exist may hold anything, and reach no memory.
#pragma once
#include "cuda/interpreter/general.cuh"

namespace ga {

// Runs the ga_call at an address, for the thread's first `count` elements.
using Function = void (*)(u32 call, Bases, int count, int iteration);

// Sets each element of the result to compute(element, its operands...).
template <class Result, class A, class B = A, class C = A, class Compute>
GA_INLINE void for_each_element(u32 call, Bases bases, int count, Compute compute) {
    const uint4 slots = *at_address<uint4>(call);
    int part = 0;
#pragma unroll 1
    do {
        // The compiler drops the operands that are not used.
        Values<4> a, b, c, result;
        a.read<A>(bases.of(slots.y), part);
        b.read<B>(bases.of(slots.z), part);
        c.read<C>(bases.of(slots.w), part);
        GA_EACH(i, 4)
        result.set<Result>(i, compute(4 * part + i, a.get<A>(i), b.get<B>(i), c.get<C>(i)));
        result.write<Result>(bases.frame + (slots.x & ~GA_SLOT_FLAGS), part);
    } while (4 * ++part < count);
}

template <class Row, class T> GA_OUTLINE void typed_op(u32 call, Bases bases, int count, int) {
    using Op = Rounded<Row, ResultOf<Row, T>>;
    for_each_element<ResultOf<Row, T>, OperandOf<Row, T, 0>, OperandOf<Row, T, 1>,
                     OperandOf<Row, T, 2>>(call, bases, count, [](int, auto a, auto b, auto c) {
        if constexpr (Row::arity == 1) return Op::call(a);
        else if constexpr (Row::arity == 2) return Op::call(a, b);
        else return Op::call(a, b, c);
    });
}

template <class From, class To> GA_OUTLINE void typed_cast(u32 call, Bases bases, int count, int) {
    for_each_element<To, From>(call, bases, count,
                               [](int, From a, auto...) { return convert<To>(a); });
}

template <class T> GA_OUTLINE void typed_where(u32 call, Bases bases, int count, int) {
    for_each_element<T, bool, T, T>(call, bases, count,
                                    [](int, bool holds, T a, T b) { return holds ? a : b; });
}

template <class T> GA_OUTLINE void typed_fetch(u32 call, Bases bases, int count, int) {
    for_each_element<T, char *, i64>(call, bases, count, [&](int i, char *first, i64 offset, auto) {
        return i < count ? *global_at<T>(first + offset) : T();
    });
}

template <class Row, ga_dtype Loop, class T> constexpr Function function_for() {
    if constexpr ((Row::dtypes >> Loop & 1) != 0 &&
                  ga_has_typed_function(Row::op, Loop, Row::arity, Row::traits))
        return typed_op<Row, T>;
    else return nullptr;
}

// In the order of the enumeration in abi.h.
// clang-format off
__constant__ const Function FUNCTIONS[] = {
    general_call, typed_where<u32>, typed_where<u64>,
    typed_fetch<u8>, typed_fetch<u16>, typed_fetch<u32>, typed_fetch<u64>,
#define GA_CAST(number, dtype, To, From) typed_cast<From, To>,
    GA_TYPED_DTYPES(GA_CAST, bool) GA_TYPED_DTYPES(GA_CAST, u8) GA_TYPED_DTYPES(GA_CAST, i32)
    GA_TYPED_DTYPES(GA_CAST, i64) GA_TYPED_DTYPES(GA_CAST, f32) GA_TYPED_DTYPES(GA_CAST, f64)
#define GA_LOOP(number, dtype, T, Row) function_for<Row, dtype, T>(),
#define GA_OP(name, signature, types, file, neutral, flags) GA_TYPED_DTYPES(GA_LOOP, Row_##name)
#include "program/ops.def"
#undef GA_OP
};
// clang-format on

static_assert(sizeof FUNCTIONS / sizeof *FUNCTIONS ==
              GA_CALL_OP + (GA_OP_COUNT - GA_FIRST_TABLE_OP) * GA_TYPED_DTYPE_COUNT);

} // namespace ga
