// Reads a packed vector at full speed, for prebuilt kernels to which its order does not matter.
#ifndef GA_CUDA_STREAMING_CUH
#define GA_CUDA_STREAMING_CUH
#include "cuda/prebuilt.cuh"

namespace ga {

template <class T> struct alignas(16) Vector {
    static constexpr int WIDTH = 16 / sizeof(T);
    T items[WIDTH];
};

// Visits this thread's share of the items. There are `threads` in all, and at least a warp.
template <class T, class Visit>
GA_INLINE void for_each_item(const T *items, i64 count, i64 thread, i64 threads, Visit visit) {
    constexpr int WIDTH = Vector<T>::WIDTH, BATCH = sizeof(T) < 4 ? 1 : 2;
    const i64 head = min(count, i64(-reinterpret_cast<u64>(items) % 16 / sizeof(T)));
    const i64 vector_count = (count - head) / WIDTH, tail = head + vector_count * WIDTH;
    const Vector<T> *vectors = reinterpret_cast<const Vector<T> *>(items + head);
#pragma unroll 1
    for (i64 first = thread; first < vector_count; first += BATCH * threads) {
        Vector<T> batch[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            batch[i] = vectors[min(first + i * threads, vector_count - 1)];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (first + i * threads >= vector_count) break;
#pragma unroll
            for (int k = 0; k < WIDTH; k++) visit(batch[i].items[k]);
        }
    }
    if (thread < head + count - tail) visit(items[thread < head ? thread : tail + thread - head]);
}

} // namespace ga
#endif
