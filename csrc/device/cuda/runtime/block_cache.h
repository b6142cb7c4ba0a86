// The pool's two calls cost as much as a launch, so freed blocks stop in a cache before it. The
// default stream is ordered against all, so a block that only it has used may be reused while its
// kernels are still queued. None of this calls the driver.
#ifndef GA_DEVICE_CUDA_BLOCK_CACHE_H
#define GA_DEVICE_CUDA_BLOCK_CACHE_H
#include <cuda.h>
#include <stdbool.h>

enum {
    GA_SIZE_CLASSES = 12,
    GA_CACHED_PER_CLASS = 2048,
    GA_FEWEST_CACHED = 32,
    GA_MEDIUM_BLOCKS = 16,
};

// Small blocks are rounded up to a power of two. Medium ones keep their size, and few are kept.
typedef struct {
    struct {
        int count;
        CUdeviceptr blocks[GA_CACHED_PER_CLASS];
    } small[GA_SIZE_CLASSES];
    struct {
        CUdeviceptr block;
        size_t nbytes;
    } medium[GA_MEDIUM_BLOCKS]; // the oldest first
    int medium_count;
    size_t medium_bytes;
} ga_block_cache;

// What to ask the pool for, so that the block can be cached later.
size_t ga_block_size(size_t nbytes);
// 0 if there is none.
CUdeviceptr ga_take_block(ga_block_cache *cache, size_t nbytes);
// False if there is no room.
bool ga_keep_block(ga_block_cache *cache, CUdeviceptr block, size_t nbytes);
// Gives up a medium block that stands in the way of keeping one of this size, or gives 0.
CUdeviceptr ga_evict_for(ga_block_cache *cache, size_t nbytes);
// Gives up any block, or gives 0.
CUdeviceptr ga_evict_any(ga_block_cache *cache);

#endif
