// The source and the sink of a window over stored arrays, whose dtypes are known only at run time.
#pragma once
#include "base/dtype.h"
#include "window/copies.cuh"

namespace ga {

#define GA_DTYPE_IF_SAME(enumerator, type, numpy) is_same<T, type> ? enumerator:
template <class T> constexpr int DTYPE_OF = GA_DTYPES(GA_DTYPE_IF_SAME) GA_DTYPE_COUNT;

// A batch of loads is issued before the first is used, so that their latencies overlap.
template <class From, class T> GA_INLINE void read_as(const char *array, const Strand &strand) {
    constexpr int BATCH = sizeof(From) <= 4 ? 8 : 32 / sizeof(From);
    const char *from = array + strand.offset;
    T *to = shared_elements<T>() + strand.index;
#pragma unroll 1
    for (int left = strand.count; left > 0; left -= BATCH) {
        Aligned<From> batch[BATCH] = {};
#pragma unroll
        for (int j = 0; j < BATCH; j++, from += strand.stride)
            if (j < left) batch[j] = *reinterpret_cast<const Aligned<From> *>(from);
#pragma unroll
        for (int j = 0; j < BATCH; j++, to += strand.index_stride)
            if (j < left) *to = convert<T>(convert<From>(batch[j].value));
    }
}

template <class To, class T, int UNROLL>
GA_INLINE void write_as(char *array, const Strand &strand) {
    char *to = array + strand.offset;
    const T *from = shared_elements<T>() + strand.index;
#pragma unroll UNROLL
    for (int j = 0; j < strand.count; j++, from += strand.index_stride, to += strand.stride)
        *reinterpret_cast<Aligned<To> *>(to) = {convert<To>(*from)};
}

template <class T> GA_OUTLINE void read_cast(const char *array, int dtype, Strand strand) {
    __builtin_assume(__isGlobal(array));
#define GA_READ_CASE(enumerator, type, numpy)                                                      \
    case enumerator: return read_as<type, T>(array, strand);
    switch (dtype) { GA_DTYPES(GA_READ_CASE) }
}

template <class T> GA_OUTLINE void write_cast(char *array, int dtype, Strand strand) {
    __builtin_assume(__isGlobal(array));
#define GA_WRITE_CASE(enumerator, type, numpy)                                                     \
    case enumerator: return write_as<type, T, 1>(array, strand);
    switch (dtype) { GA_DTYPES(GA_WRITE_CASE) }
}

template <class T> struct StoredSource {
    const Job &job;

    GA_INLINE void read(const Strand &strand) const {
        if (job.input_dtype == DTYPE_OF<T>)
            start_copy<T>(job.input + strand.offset, strand.stride, strand);
        else read_cast<T>(job.input, job.input_dtype, strand);
    }
};

template <class T> struct StoredSink {
    const Job &job;

    GA_INLINE void write(const Strand &strand) const {
        if (job.output_dtype == DTYPE_OF<T>) write_as<T, T, 4>(job.output, strand);
        else write_cast<T>(job.output, job.output_dtype, strand);
    }
};

} // namespace ga
