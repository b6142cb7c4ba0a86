// Loops for casts and fetches.
#include "cpu/loop.h"
#include "cpu/truths.h"

using namespace ga;

namespace {

template <class To> struct Cast {
    template <class From> static GA_INLINE To call(From x) { return convert<To>(x); }
};

template <class T> struct Fetch {
    static constexpr int SHORTEST_RUN = 32;

    static GA_INLINE T call(i64 address, i64 offset) { return fetch<T>(address, offset); }

    // A gather of whole rows reads runs of neighbours.
    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        const auto *addresses = static_cast<const i64 *>(operands[0]);
        const auto *offsets = static_cast<const i64 *>(operands[1]);
        if (!is_same<T, bool> && count >= SHORTEST_RUN &&
            is_progression(offsets, count, sizeof(T)) && is_progression(addresses, count, 0))
            __builtin_memmove(result, reinterpret_cast<const void *>(addresses[0] + offsets[0]),
                              count * sizeof(T));
        else Loop<Fetch, T, i64, i64>::portable(result, operands, count);
    }
};

} // namespace

ga_loop ga_cast_loop(ga_dtype from, ga_dtype to) {
    return with_type(from, [to](auto source) {
        using From = typename decltype(source)::type;
        if (const ga_loop truths = to == GA_BOOL ? truth_loop<From>() : nullptr) return truths;
        return with_type(to, [](auto target) {
            using To = typename decltype(target)::type;
            return Loop<Cast<To>, To, From>::fastest();
        });
    });
}

ga_loop ga_fetch_loop(ga_dtype dtype) {
    return with_type(dtype, [](auto tag) -> ga_loop {
        using T = typename decltype(tag)::type;
        return Targets<Fetch<T>>::fastest();
    });
}
