// The vector instructions of x86, for functions that are chosen once the processor is known.
#ifndef GA_CPU_INTRINSICS_H
#define GA_CPU_INTRINSICS_H

#ifdef __x86_64__
// GCC 12 warns of its own header's undefined vectors.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop

#define GA_AVX __attribute__((target("avx")))
#define GA_AVX2 __attribute__((target("avx2")))
#define GA_AVX512 __attribute__((target("avx512f")))
#endif
#endif
