// The loops of the random draws.
#include "scalar/random.h"
#include "scalar/random_rejection.h"

#include "cpu/rows.h"

using namespace ga;

namespace {

// Consecutive positions divide Philox blocks among them. A batch of those computes each block once,
// and in vectors.
constexpr int BATCH = 64;

template <class Word> GA_INLINE void fill_words(Word *words, u64 key, i64 first) {
    constexpr u32 SHARING = 16 / sizeof(Word);
    // A batch is aligned, so the high half of the blocks' numbers does not change within it.
    const u64 number = u64(first) / SHARING;
    u32 quarters[BATCH / SHARING][4];
    for (u32 i = 0; i < BATCH / SHARING; i++) {
        const PhiloxBlock block =
            philox({u32(number) + i, u32(number >> 32), 0, SHARING}, u32(key), u32(key >> 32));
        quarters[i][0] = block.x, quarters[i][1] = block.y;
        quarters[i][2] = block.z, quarters[i][3] = block.w;
    }
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    __builtin_memcpy(words, quarters, sizeof quarters);
}

// `last` is the op's last operand: a scale, or the largest integer.
template <class Row, class T>
GA_INLINE void draw_batch(T *__restrict draws, u64 key, i64 first, const T *last) {
    Wrapping<T> words[BATCH];
    fill_words(words, key, first);
    if constexpr (Row::op == GA_OP_random_normal) {
        for (int i = 0; i < BATCH; i += 2) {
            draws[i] = normal_from(words[i], words[i + 1], false, last[i]);
            draws[i + 1] = normal_from(words[i], words[i + 1], true, last[i + 1]);
        }
    } else {
        for (int i = 0; i < BATCH; i++) {
            if constexpr (Row::op == GA_OP_random_uniform)
                draws[i] = uniform_from(words[i]) * last[i];
            else if constexpr (Row::op == GA_OP_random_exponential)
                draws[i] = exponential_from(words[i]) * last[i];
            else draws[i] = integer_from(words[i], key, first + i, last[i]);
        }
    }
}

template <class Row, class T> struct BatchedDraws {
    static GA_INLINE void run(void *result, const void *const *operands, int count) {
        const auto *keys = static_cast<const i64 *>(operands[0]);
        const auto *positions = static_cast<const i64 *>(operands[1]);
        const auto *last = static_cast<const T *>(operands[2]);
        T *draws = static_cast<T *>(result), batch[BATCH];
        for (int i = 0; i < count;) {
            if (positions[i] % BATCH == 0 && i + BATCH <= count &&
                is_progression(positions + i, BATCH, 1) && is_progression(keys + i, BATCH, 0)) {
                draw_batch<Row>(batch, keys[i], positions[i], last + i);
                __builtin_memcpy(draws + i, batch, sizeof batch);
                i += BATCH;
            } else {
                draws[i] = Row::call(u64(keys[i]), positions[i], last[i]);
                i++;
            }
        }
    }
};

template <class Row, class Narrow, class Wide> ga_loop batched_loop(ga_dtype loop) {
    return ga_itemsize(loop) == 4 ? Targets<BatchedDraws<Row, Narrow>>::fastest_fma()
                                  : Targets<BatchedDraws<Row, Wide>>::fastest_fma();
}

} // namespace

ga_loop ga::random_loop(ga_op op, ga_dtype loop) {
    const ga_loop plain = family_loop<Family::random>(op, loop);
    switch (plain ? op : GA_OP_COUNT) {
    case GA_OP_random_uniform: return batched_loop<Row_random_uniform, f32, f64>(loop);
    case GA_OP_random_exponential: return batched_loop<Row_random_exponential, f32, f64>(loop);
    case GA_OP_random_normal: return batched_loop<Row_random_normal, f32, f64>(loop);
    case GA_OP_random_short_integer:
    case GA_OP_random_integer: return batched_loop<Row_random_integer, u32, u64>(loop);
    default: return plain;
    }
}
