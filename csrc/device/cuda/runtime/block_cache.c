#include "device/cuda/runtime/block_cache.h"

#include "base/view.h"

// Work on a larger block takes the GPU longer than the pool's calls take the host.
enum { SMALLEST_BLOCK_LOG2 = 9, LARGEST_MEDIUM = 16 << 20, MOST_MEDIUM_BYTES = 64 << 20 };

static int size_class(size_t nbytes) {
    size_t rounded_down = (ga_max((int64_t)nbytes, 1) - 1) | ((1 << SMALLEST_BLOCK_LOG2) - 1);
    return 64 - __builtin_clzll(rounded_down) - SMALLEST_BLOCK_LOG2;
}

static bool is_medium(size_t nbytes) {
    return size_class(nbytes) >= GA_SIZE_CLASSES && nbytes <= LARGEST_MEDIUM;
}

size_t ga_block_size(size_t nbytes) {
    const int class = size_class(nbytes);
    // Kernels read whole vectors.
    return class < GA_SIZE_CLASSES ? (size_t)1 << (class + SMALLEST_BLOCK_LOG2)
                                   : (nbytes + 15) & ~(size_t)15;
}

static CUdeviceptr take_small(ga_block_cache *cache, int class) {
    return cache->small[class].count > 0 ? cache->small[class].blocks[--cache->small[class].count]
                                         : 0;
}

static CUdeviceptr take_medium(ga_block_cache *cache, int i) {
    const CUdeviceptr block = cache->medium[i].block;
    cache->medium_bytes -= cache->medium[i].nbytes;
    memmove(cache->medium + i, cache->medium + i + 1,
            (--cache->medium_count - i) * sizeof *cache->medium);
    return block;
}

CUdeviceptr ga_take_block(ga_block_cache *cache, size_t nbytes) {
    const int class = size_class(nbytes);
    if (class < GA_SIZE_CLASSES) return take_small(cache, class);
    for (int i = cache->medium_count - 1; i >= 0; i--)
        if (cache->medium[i].nbytes == nbytes) return take_medium(cache, i);
    return 0;
}

static bool has_medium_room(const ga_block_cache *cache, size_t nbytes) {
    return cache->medium_count < GA_MEDIUM_BLOCKS &&
           cache->medium_bytes + nbytes <= MOST_MEDIUM_BYTES;
}

bool ga_keep_block(ga_block_cache *cache, CUdeviceptr block, size_t nbytes) {
    const int class = size_class(nbytes);
    if (class < GA_SIZE_CLASSES) {
        if (cache->small[class].count == ga_max(GA_CACHED_PER_CLASS >> class, GA_FEWEST_CACHED))
            return false;
        cache->small[class].blocks[cache->small[class].count++] = block;
        return true;
    }
    if (!is_medium(nbytes) || !has_medium_room(cache, nbytes)) return false;
    cache->medium[cache->medium_count].block = block;
    cache->medium[cache->medium_count++].nbytes = nbytes;
    cache->medium_bytes += nbytes;
    return true;
}

CUdeviceptr ga_evict_for(ga_block_cache *cache, size_t nbytes) {
    return is_medium(nbytes) && !has_medium_room(cache, nbytes) ? take_medium(cache, 0) : 0;
}

CUdeviceptr ga_evict_any(ga_block_cache *cache) {
    for (int class = 0; class < GA_SIZE_CLASSES; class++)
        if (cache->small[class].count > 0) return take_small(cache, class);
    return cache->medium_count > 0 ? take_medium(cache, 0) : 0;
}
