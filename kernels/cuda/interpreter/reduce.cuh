// Reductions, in the order of skeletons/reduce.cuh. A column here has one output, not a chunk of
// them, which changes no output's order.
#pragma once
#include "cuda/interpreter/values.cuh"
#include "cuda/parts/grid_reduction.cuh"

namespace ga {

GA_OUTLINE void store_total(i64 output, Cell total) {
    const ga_interpreter_header &task = header();
    total = cast(total, task.total_dtype, task.quotient_dtype);
    if (task.divides)
        total = apply(GA_OP_divide, task.quotient_dtype, total,
                      cast(Cell::of(task.launch.divisor), GA_F64, task.quotient_dtype));
    store_element(task.output, output * task.launch.reduced_size,
                  cast(total, task.quotient_dtype, task.output_dtype));
}

// A batch's elements, as Chunk::move_to finds them. If its chunks lie along another reduced axis
// than the walk, these are the first of each chunk, and `present` says how many a chunk has.
struct Batch {
    Elements elements;
    int present;
};

GA_INLINE Batch batch_at(i64 output, u64 number) {
    const ga_interpreter_header &task = header();
    Batch batch = {{output * task.launch.reduced_size, 0, task.launch.walk_gap}, 1};
    if (task.walk_axis == task.chunk_axis) batch.elements.group_log2 = __ffs(task.width) - 1;
    i64 stride = 1;
#pragma unroll 1
    for (int axis = task.planned_ndim - 1; axis >= 0; axis--) {
        const ga_planned_axis &planned = shared_at<ga_planned_axis>(task.planned_axes)[axis];
        i64 coordinate = number;
        if (axis > 0) coordinate -= (number /= planned.extent) * planned.extent;
        if (axis == task.walk_axis)
            coordinate += (coordinate & ~i64(task.launch.walk_mask)) * (task.unroll - 1);
        if (axis == task.chunk_axis) coordinate *= task.width;
        if (axis == task.walk_axis) {
            batch.elements.ahead = planned.length - coordinate;
            batch.elements.stride = stride;
        } else if (axis == task.chunk_axis) {
            batch.present = int(min(planned.length - coordinate, i64(task.width)));
        }
        batch.elements.first += coordinate * stride;
        stride *= planned.length;
    }
    return batch;
}

template <class State> GA_INLINE State state_of_batch(Batch batch, State empty) {
    const ga_interpreter_header &task = header();
    const int columns = task.chunk_axis >= 0 && task.walk_axis != task.chunk_axis ? task.width : 1;
    const int count = task.unroll << batch.elements.group_log2;
    // Only bytes have chunks of 16, and their variances are Moments.
    return merge_pairwise<is_same<State, AnyState<true>> ? 3 : 4>(columns, [&](int column) {
        if (column >= batch.present) return empty;
        batch.elements.first += column > 0;
        return merge_values(batch.elements, count, empty);
    });
}

// Merges the states of the threads that share an output, and stores its total.
template <class State>
GA_INLINE void finish_reduction(const ga_interpreter_header &task, State empty,
                                State (&running)[1]) {
    const Position position(task.launch.block, task.shared);
    if (task.shared) {
        // The states take the place of the frames.
        __syncthreads();
        if (!reduce_across_grid<1>(task.launch, position, shared_at<Words<State>>(task.exchange),
                                   empty, running))
            return;
    }
    const i64 output = i64(blockIdx.x) * position.columns + position.column;
    if (!position.is_idle() && output < task.kept_size)
        store_total(output, Cell::of(running[0].result()));
}

template <class State> GA_OUTLINE void reduce() {
    const ga_interpreter_header &task = header();
    const Position position(task.launch.block, task.shared);
    const i64 output = i64(blockIdx.x) * position.columns + position.column;
    const bool has_output = !position.is_idle() && output < task.kept_size;
    const State empty = State::empty(read_words<Cell>(task.launch.start));
    State running[] = {empty};
#pragma unroll 1
    for (i64 number = blockIdx.y * position.lanes + position.lane;
         has_output && number < task.launch.reduced_chunks; number += gridDim.y * position.lanes)
        running[0] = State::merge(running[0], state_of_batch(batch_at(output, number), empty));
    finish_reduction(task, empty, running);
}

GA_OUTLINE void reduce_in_order() {
    using State = InOrder<Cell, LaunchOp>;
    const ga_interpreter_header &task = header();
    const i64 output = i64(blockIdx.x) * GA_THREADS + threadIdx.x, size = task.launch.reduced_size;
    if (output >= task.kept_size) return;
    State running = State::of(read_words<Cell>(task.launch.start), task.seeded);
    for (i64 first = 0; first < size; first += GA_ELEMENTS)
        for_each_value<State>({output * size + first, size - first}, GA_ELEMENTS,
                              [&](int, State next) { running = State::merge(running, next); });
    store_total(output, running.result());
}

GA_INLINE void run_reduce() {
    switch (header().state) {
    default: return reduce<AnyState<false>>();
    case GA_STATE_VARIANCE: return reduce<AnyState<true>>();
    case GA_STATE_IN_ORDER: return reduce_in_order();
    }
}

} // namespace ga
