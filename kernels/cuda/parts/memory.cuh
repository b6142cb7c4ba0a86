// Finds, reads and writes one element.
#pragma once
#include "cuda/abi.h"
#include "scalar/types.h"

namespace ga {

// `id` is not negative. The divisor was made for this width of Index.
template <class Index> GA_INLINE Index quotient_by(const ga_divisor &divisor, Index id) {
    if constexpr (sizeof(Index) == 4)
        return u64(u32(id)) * u32(divisor.magic) >> i32(divisor.shift);
    else return (__umul64hi(id, divisor.magic) + id) >> i32(divisor.shift);
}

// Left to itself, the compiler would multiply all 64 bits of each.
template <class Index> GA_INLINE char *stepped(char *first, i64 steps, Index stride) {
    if constexpr (sizeof(Index) == 8) return first + steps * stride;
    size_t address = __cvta_generic_to_global(first);
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(i32(steps)), "r"(i32(stride)));
    return static_cast<char *>(__cvta_global_to_generic(address));
}

template <int Size> struct alignas(Size) Bytes {
    If<Size == 1, u8, If<Size == 2, u16, u32>> words[(Size + 3) / 4];
};

template <class T, ga_access Access> GA_INLINE T read_element(const char *at) {
    if constexpr (Access == GA_COUNTED) {
        return reinterpret_cast<i64>(at);
    } else if constexpr (Access == GA_UNALIGNED) {
        Stored<T> value;
        memcpy(&value, at, sizeof value);
        return convert<T>(value);
    } else {
        return convert<T>(bit_cast<Stored<T>>(*reinterpret_cast<const Bytes<sizeof(T)> *>(at)));
    }
}

template <class T, ga_access Access> GA_INLINE void write_element(char *at, T value) {
    if constexpr (Access == GA_UNALIGNED) memcpy(at, &value, sizeof value);
    else *reinterpret_cast<Bytes<sizeof(T)> *>(at) = bit_cast<Bytes<sizeof(T)>>(Stored<T>(value));
}

template <class T> GA_INLINE T read_words(const void *words) {
    T value;
    memcpy(&value, static_cast<const u64 *>(words), sizeof value);
    return value;
}

} // namespace ga
