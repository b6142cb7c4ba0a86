// A type for each row of ops.def, for code that is built ahead of time for every op. The scalar
// functions that will be called must be included before this file.
#ifndef GA_SCALAR_OP_TABLE_H
#define GA_SCALAR_OP_TABLE_H
#include "program/ops.h"
#include "scalar/types.h"

namespace ga {
namespace {

// The compile-time twin of ga_signature_dtype.
// clang-format off
template <char Letter, class T> using Lettered =
    If<Letter == 'T', T,   If<Letter == 'R', RealOf<T>, If<Letter == 'C', Complex<T>,
    If<Letter == '?', bool, If<Letter == 'b', i8,       If<Letter == 'B', u8,
    If<Letter == 'i', i32, If<Letter == 'l' || Letter == 'p', i64, If<Letter == 'L', u64, f64>>>>>>>>>;
// clang-format on

template <class Row, class T, int K> using OperandOf = Lettered<Row::letters[K], T>;
template <class Row, class T> using ResultOf = Lettered<Row::letters[Row::arity + 1], T>;

// float16 is widened for an op, and its result rounded back.
template <class Row, class Result> struct Rounded {
    template <class... Operands> static GA_INLINE Result call(Operands... operands) {
        if constexpr (Row::traits & GA_RAW) return Row::call(operands...);
        else return convert<Result>(Row::call(widen(operands)...));
    }
};

#define GA_OP(name, signature, types, source, neutral, flags)                                      \
    struct Row_##name {                                                                            \
        static constexpr ga_op op = GA_OP_##name;                                                  \
        static constexpr char letters[] = signature, file[] = #source;                             \
        static constexpr int arity = sizeof letters - 3;                                           \
        static constexpr unsigned dtypes = types, traits = flags;                                  \
        template <class... Operands> static GA_INLINE auto call(Operands... operands) {            \
            return op_##name(operands...);                                                         \
        }                                                                                          \
    };
#include "program/ops.def"
#undef GA_OP

} // namespace
} // namespace ga
#endif
