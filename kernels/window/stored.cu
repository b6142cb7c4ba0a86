// The window skeleton over stored arrays, for each reducer and each dtype that it works in.
#include "cuda/prebuilt.cuh"
#include "window/stored.cuh"
#include "window/window.cuh"

using namespace ga;

#define GA_WINDOW_KERNEL(Reducer, T, blocks)                                                       \
    extern "C" __global__ __launch_bounds__(GA_WINDOW_THREADS, blocks) void Reducer##_##T(         \
        const __grid_constant__ Job job) {                                                         \
        slide_window<T>(job, Reducer<T>{job}, StoredSource<T>{job}, StoredSink<T>{job});           \
    }

GA_WINDOW_KERNEL(Sum, f32, 4)
GA_WINDOW_KERNEL(Sum, f64, 4)
GA_WINDOW_KERNEL(Sum, c64, 4)
GA_WINDOW_KERNEL(Sum, c128, 4)
GA_WINDOW_KERNEL(Sum, i32, 4)
GA_WINDOW_KERNEL(Sum, i64, 4)
GA_WINDOW_KERNEL(OrderedSum, f32, 3)
GA_WINDOW_KERNEL(OrderedSum, f64, 3)
GA_WINDOW_KERNEL(Extreme, f32, 4)
GA_WINDOW_KERNEL(Extreme, f64, 4)
