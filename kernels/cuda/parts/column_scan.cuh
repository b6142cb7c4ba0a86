// Scans across the lanes of a block's columns, and across the gridDim.y segments of a column. The
// block has near columns and far lanes only. A Row is the states that one thread has side by side.
#pragma once
#include "cuda/parts/block_shape.cuh"
#include "cuda/parts/look_back.cuh"

namespace ga {

template <class Row> struct ColumnScan : Position {
    // Shared memory for two Rows a thread. The halves alternate, so one barrier a step is enough.
    Row *exchange;
    int radix;   // the values that a step of the lanes' scan merges
    bool shared; // a column has several lanes
    int side = 0;

    // Gives the merge of the first `count` lanes. Lanes but the first get that of those before.
    GA_INLINE Row scan(Row own, int count, Row &earlier) {
        if (!shared) return own;
#pragma unroll 1
        for (int gap = 1;; gap *= radix) {
            Row *all = exchange + (side ^= GA_THREADS);
            all[threadIdx.x] = own;
            __syncthreads();
            if (gap < count) {
#pragma unroll
                for (int k = 1; k < radix; k++)
                    if (lane >= k * gap)
                        own = Row::merge(all[threadIdx.x - k * gap * columns], own);
                continue;
            }
            if (lane > 0) earlier = all[threadIdx.x - columns];
            return all[(count - 1) * columns + min(column, columns - 1)];
        }
    }

    // Posts this segment's total, and gives the merge of those before it. The entries have levels,
    // as in grid_scan.cuh, with GA_SEGMENT_GROUP of one for each of the next.
    GA_INLINE Row look_back(void *entries, Row total) {
        const i64 each = i64(gridDim.x) * columns;
        LookBackEntry<Row> *level = static_cast<LookBackEntry<Row> *>(entries) +
                                    blockIdx.x * columns + min(column, columns - 1);
        bool posts = threadIdx.x < columns && blockIdx.y < gridDim.y - 1, any = false;
        Row before = {}, unused;
#pragma unroll 1
        for (u32 index = blockIdx.y, size = gridDim.y;;
             index /= GA_SEGMENT_GROUP, size /= GA_SEGMENT_GROUP) {
            if (posts) level[index * each].post(any ? Row::merge(before, total) : total);
            if (index == 0) return before;
            if (const int count = index % GA_SEGMENT_GROUP) {
                const int share = (count - 1) / lanes + 1, first = lane * share;
                Row own = {};
#pragma unroll 1
                for (int at = first; at < min(first + share, count); at++) {
                    const Row next = level[(index - count + at) * each].wait();
                    own = at > first ? Row::merge(own, next) : next;
                }
                own = scan(own, (count - 1) / share + 1, unused);
                before = any ? Row::merge(own, before) : own;
                any = true;
            }
            posts &= index % GA_SEGMENT_GROUP == GA_SEGMENT_GROUP - 1;
            level += size * each;
        }
    }
};

} // namespace ga
