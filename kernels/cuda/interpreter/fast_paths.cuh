// The float32 ops that have a fast path. The machine takes it if it suits all of a warp's elements.
#pragma once
#include "cuda/interpreter/general.cuh"

namespace ga {

template <class Row> constexpr bool HAS_FAST_PATH = Row::traits & GA_FAST_PATH;

template <class Row> struct FastPath;
template <> struct FastPath<Row_divide> : Fast_divide {};
template <> struct FastPath<Row_sqrt> : Fast_sqrt {};
template <> struct FastPath<Row_log> : Fast_log {};
template <> struct FastPath<Row_sin> : Fast_sin {};
template <> struct FastPath<Row_cos> : Fast_cos {};

// Clears `suited` if the result is not the op's own.
template <class Row> GA_INLINE f32 try_fast_path(bool &suited, f32 a, f32 b) {
    const auto attempt = [&](auto... operands) {
        const f32 result = FastPath<Row>::call(operands...);
        suited &= FastPath<Row>::suits(result, operands...);
        return result;
    };
    if constexpr (Row::arity == 1) return attempt(a);
    else return attempt(a, b);
}

} // namespace ga
