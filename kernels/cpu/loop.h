// Turns a scalar function into a ga_loop.
#ifndef GA_CPU_LOOP_H
#define GA_CPU_LOOP_H
#include <utility>

#include "program/loops.h"
#include "scalar/types.h"

namespace ga {

// Compiles Body::run, which has a ga_loop's parameters, for each instruction set.
template <class Body> struct Targets {
    static void portable(void *result, const void *const *operands, int count) {
        Body::run(result, operands, count);
    }

#ifdef __x86_64__
    __attribute__((target("avx2"))) static void avx2(void *result, const void *const *operands,
                                                     int count) {
        Body::run(result, operands, count);
    }
    static ga_loop fastest() { return __builtin_cpu_supports("avx2") ? avx2 : portable; }

    // Only for functions that call fma(): GCC fuses complex products unasked where it may.
    __attribute__((target("avx2,fma"))) static void
    avx2_fma(void *result, const void *const *operands, int count) {
        Body::run(result, operands, count);
    }
    static ga_loop fastest_fma() {
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? avx2_fma
                                                                               : portable;
    }

    // For the few loops that arithmetic bounds in AVX2, and that have no product to fuse.
    __attribute__((target("avx512f"))) static void avx512(void *result, const void *const *operands,
                                                          int count) {
        Body::run(result, operands, count);
    }
    static ga_loop widest() { return __builtin_cpu_supports("avx512f") ? avx512 : fastest(); }
#else
    static ga_loop fastest() { return portable; }
    static ga_loop widest() { return portable; }
    static ga_loop fastest_fma() { return portable; }
#endif
};

template <class Function, class Result, class... Operands>
struct Loop : Targets<Loop<Function, Result, Operands...>> {
    template <size_t... I>
    static GA_INLINE void run(void *result, const void *const *operands, int count,
                              std::index_sequence<I...>) {
        const void *const from[] = {operands[I]...};
#pragma GCC ivdep
        for (int i = 0; i < count; i++) {
            // Bools go through bytes, which the compiler vectorises.
            static_cast<Stored<Result> *>(result)[i] = Function::call(
                convert<Operands>(static_cast<const Stored<Operands> *>(from[I])[i])...);
        }
    }

    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        run(result, operands, count, std::index_sequence_for<Operands...>());
    }
};

// Whether the values go up by `step`.
GA_INLINE bool is_progression(const i64 *values, int count, i64 step) {
    u64 differences = 0, expected = values[0];
    if (u64(values[count - 1]) != expected + u64(step) * (count - 1)) return false;
    for (int i = 0; i < count; i++, expected += step) differences |= values[i] ^ expected;
    return differences == 0;
}

template <class T, ga_dtype Dtype> struct TypeTag {
    using type = T;
    static constexpr ga_dtype dtype = Dtype;
};

// Calls `choose` with the TypeTag of a dtype.
template <class Choose> auto with_type(ga_dtype dtype, Choose choose) {
#define GA_TYPE_CASE(enumerator, type, numpy)                                                      \
    case enumerator: return choose(TypeTag<type, enumerator>());
    switch (dtype) {
    default: GA_DTYPES(GA_TYPE_CASE)
    }
#undef GA_TYPE_CASE
}

} // namespace ga
#endif
