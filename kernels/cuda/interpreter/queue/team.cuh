// The blocks that share a queued task: the first alone, or the whole cluster.
#pragma once
#include <cooperative_groups.h>

#include "cuda/interpreter/cells.cuh"
#include "cuda/interpreter/queue/abi.h"

namespace ga::queue {

#if __CUDA_ARCH__ >= 900
constexpr bool CAN_ROTATE = true;
GA_INLINE int cluster_blocks() { return gridDim.x; }
GA_INLINE void sync_cluster() { cooperative_groups::cluster_group::sync(); }
template <class T> GA_INLINE const T *in_first_block(u32 offset) {
    return cooperative_groups::cluster_group::map_shared_rank(shared_at<T>(offset), 0);
}
#else
// An older GPU lacks the barriers of rotation.cuh, and has no clusters.
constexpr bool CAN_ROTATE = false;
GA_INLINE int cluster_blocks() { return 1; }
GA_INLINE void sync_cluster() { __syncthreads(); }
template <class T> GA_INLINE const T *in_first_block(u32 offset) { return shared_at<T>(offset); }
#endif

// The number of the warp's first thread. The shuffle tells the compiler that all lanes agree on it.
GA_INLINE int first_of_warp() { return __shfl_sync(~0u, threadIdx.x, 0); }

struct Team {
    int blocks;

    GA_INLINE int threads() const { return blocks * GA_QUEUE_THREADS; }
    // What a thread wrote before this, all can read after it.
    GA_INLINE void sync() const {
        if (blocks > 1) sync_cluster();
        else __syncthreads();
    }
};

} // namespace ga::queue
