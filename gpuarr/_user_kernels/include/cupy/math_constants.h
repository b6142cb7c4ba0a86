// The constants of the host's <math.h> and <float.h>, and CUDA's own, for CuPy's kernels.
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
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.220446049250313e-16
#endif
