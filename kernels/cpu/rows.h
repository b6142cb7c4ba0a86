// A loop for each row of ops.def and each of its dtypes. The rows fall into families by the name of
// their file, and each family is compiled apart, with only its own scalar functions.
#ifndef GA_CPU_ROWS_H
#define GA_CPU_ROWS_H
#include <string_view>

#include "cpu/loop.h"
#include "scalar/op_table.h"

namespace ga {

enum class Family { numpy, special, random };

constexpr Family family_of(std::string_view file) {
    return file.find("special") == 0  ? Family::special
           : file.find("random") == 0 ? Family::random
                                      : Family::numpy;
}

// Each gives null for an op of another family.
ga_loop special_loop(ga_op op, ga_dtype loop);
ga_loop random_loop(ga_op op, ga_dtype loop);

namespace {

constexpr bool is_extreme(ga_op op) {
    return op == GA_OP_maximum || op == GA_OP_minimum || op == GA_OP_fmax || op == GA_OP_fmin;
}

template <class Row, class T, size_t... I> ga_loop typed_loop(std::index_sequence<I...>) {
    using Result = ResultOf<Row, T>;
    using Typed = Loop<Rounded<Row, Result>, Result, OperandOf<Row, T, I>...>;
    if constexpr (family_of(Row::file) == Family::random ||
                  (Row::traits & GA_COSTLY && is_float<T>) ||
                  (is_complex<T> && Row::op == GA_OP_absolute))
        return Typed::fastest_fma();
    else if constexpr ((Row::traits & GA_COSTLY) != 0) return Typed::portable;
    else if constexpr (is_extreme(Row::op) && sizeof(T) >= 4 && !is_complex<T>)
        return Typed::widest();
    else return Typed::fastest();
}

// Specialised for an op that does not go element by element in some dtypes.
template <class Row, class T, class = void> struct LoopFor {
    static ga_loop loop() { return typed_loop<Row, T>(std::make_index_sequence<Row::arity>()); }
};

template <class Row> ga_loop row_loop(ga_dtype dtype) {
    return with_type(dtype, [](auto tag) -> ga_loop {
        using Tag = decltype(tag);
        if constexpr ((Row::dtypes >> Tag::dtype & 1) == 0) return nullptr;
        else return LoopFor<Row, typename Tag::type>::loop();
    });
}

// The family's scalar functions must be included before this file.
template <Family Wanted> ga_loop family_loop(ga_op op, ga_dtype loop) {
    switch (op) {
#define GA_OP(name, signature, types, file, neutral, flags)                                        \
    case GA_OP_##name:                                                                             \
        if constexpr (family_of(#file) == Wanted) return row_loop<Row_##name>(loop);               \
        else return nullptr;
#include "program/ops.def"
#undef GA_OP
    default: return nullptr;
    }
}

} // namespace
} // namespace ga
#endif
