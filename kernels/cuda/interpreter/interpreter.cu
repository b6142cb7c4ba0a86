// The interpreter: kernels that run any program in any skeleton, with the bits that the
// program's own kernel would give. The build compiles it, so that new code need not wait for NVRTC.
//
// Compiled as one whole, it would take minutes. Each of its functions is therefore compiled apart.
// nvcc: -rdc=true -maxrregcount=64 --expt-relaxed-constexpr --jump-table-density=0
#include "cuda/interpreter/elementwise.cuh"
#include "cuda/interpreter/lines.cuh"
#include "cuda/interpreter/scan.cuh"
#include "cuda/parts/launch_order.cuh"

using namespace ga;

// There is an area for each block that can run at once.
GA_INLINE u32 *take_spill_area() {
    ga_interpreter_header &task = header();
    u32 area = blockIdx.x % u32(task.spill_count);
    while (atomicCAS(task.spill_locks + area, 0, 1) != 0) area = (area + 1) % u32(task.spill_count);
    task.spill += area * task.spill_bytes;
    return task.spill_locks + area;
}

GA_INLINE void copy_image(const ga_interpreter_parameter &parameter) {
    follow_previous_kernel();
    for (int i = threadIdx.x; i < int(parameter.words); i += GA_THREADS)
        shared_at<u64>(0)[i] = parameter.image ? parameter.image[i] : parameter.inline_image[i];
    __syncthreads();
}

// The header in the parameter costs the first two kernels no register and no load.
#define GA_KERNEL(name)                                                                            \
    extern "C" __global__ __launch_bounds__(GA_THREADS, GA_INTERPRETER_RESIDENT) void name(        \
        const __grid_constant__ ga_interpreter_parameter parameter)

GA_KERNEL(interpret_map) {
    copy_image(parameter);
    run_map(parameter.header);
}

GA_KERNEL(interpret_lines) {
    copy_image(parameter);
    reduce_lines(parameter.header);
}

GA_KERNEL(interpret_any) {
    copy_image(parameter);
    const bool spills = header().spill_count > 0;
    u32 *lock = nullptr;
    if (spills) {
        if (threadIdx.x == 0) lock = take_spill_area();
        __syncthreads();
    }
    switch (header().kind) {
    case GA_KERNEL_MAP: run_any_map(); break;
    case GA_KERNEL_REDUCE: run_reduce(); break;
    case GA_KERNEL_SELECT: run_select(); break;
    case GA_KERNEL_SCATTER: run_scatter(); break;
    case GA_KERNEL_FOLD: run_fold(); break;
    case GA_KERNEL_SCAN:
    case GA_KERNEL_SCAN_COLUMNS: run_scan(); break;
    }
    if (spills) {
        // No write of this block may land after one of the next.
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) atomicExch(lock, 0);
    }
}
