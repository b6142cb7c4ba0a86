// Stores a small table that came with the launch. Unlike an upload, that does not wait for the GPU.
#include "ndimage/common.cuh"

using namespace ga;

struct Table {
    u8 bytes[2048];
};

GA_KERNEL(THREADS) store(u8 *out, int size, const __grid_constant__ Table table) {
    if (thread_number() < size) out[thread_number()] = table.bytes[thread_number()];
}
