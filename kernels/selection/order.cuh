// Maps numbers to unsigned keys that compare as they do. NaNs come last, and -0 just before 0.
#ifndef GA_SELECTION_ORDER_CUH
#define GA_SELECTION_ORDER_CUH
#include "cuda/prebuilt.cuh"

namespace ga {

template <class Key> struct Order {
    static constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1), LAST = ~Key(0);
    static constexpr Key INFINITE = Key(sizeof(Key) == 4 ? 0x7f800000u : 0x7ff0000000000000u);
    Key flipped, flipped_if_negative, largest_size;

    // `kind` is NumPy's letter for it: 'u', 'i' or 'f'.
    GA_INLINE explicit Order(int kind)
        : flipped(kind == 'u' ? 0 : SIGN), flipped_if_negative(kind == 'f' ? ~SIGN : 0),
          largest_size(kind == 'f' ? INFINITE : LAST) {}

    GA_INLINE Key key_of(Key bits) const {
        if ((bits & ~SIGN) > largest_size) return LAST;
        return bits ^ flipped ^ (bits & SIGN ? flipped_if_negative : 0);
    }

    GA_INLINE Key bits_of(Key key) const {
        return key ^ flipped ^ (key & SIGN ? 0 : flipped_if_negative);
    }
};

} // namespace ga
#endif
