// The constants of the host's <math.h>, and CUDA's own, for kernels written for CuPy.
#pragma once
#include <math_constants.h>

#ifndef M_PI
#define M_PI CUDART_PI
#endif
#ifndef INFINITY
#define INFINITY CUDART_INF_F
#endif
#ifndef NAN
#define NAN CUDART_NAN_F
#endif
