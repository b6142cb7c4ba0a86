// A queued selection: one block packs the selected values in order, an element a thread at a time.
#pragma once
#include "cuda/interpreter/queue/task.cuh"
#include "cuda/parts/warp.cuh"

namespace ga::queue {

// Every thread of the block calls this. `packed` counts the values of the earlier passes.
GA_INLINE void pack_selected(const Task &task, Line line, int &packed) {
    const ga_queued_operand target = task.operand(task.input_count);
    const bool is_selected = line.has(0) && task.value(target.packed.is_selected).get<bool>(0);
    const u32 in_warp = __ballot_sync(ALL_LANES, is_selected);
    int *counts = shared_at<int>(GA_QUEUE_STATES);
    if (lane_number() == 0) counts[warp_number()] = __popc(in_warp);
    __syncthreads();
    int place = packed + __popc(in_warp & ((1u << lane_number()) - 1));
    GA_EACH(warp, GA_QUEUE_THREADS / GA_WARP) {
        place += warp < warp_number() ? counts[warp] : 0;
        packed += counts[warp];
    }
    if (is_selected && place < target.packed.capacity)
        write_item(target.data + place * (target.access == GA_QUEUED_BOOL ? 1 : target.access),
                   target.access, task.value(target.value).cell(0, target.access == 16));
    __syncthreads();
}

} // namespace ga::queue
