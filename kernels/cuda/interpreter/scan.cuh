// Scans of rows and of columns, in the orders of skeletons/scan.cuh and scan_columns.cuh. Values
// are not kept: a thread interprets its own once for their total, and again to store their results.
#pragma once
#include "cuda/interpreter/values.cuh"
#include "cuda/parts/column_scan.cuh"
#include "cuda/parts/grid_scan.cuh"

namespace ga {

static_assert(sizeof(Segmented<AnyState<false>>) == GA_LARGEST_SCAN_STATE);

GA_OUTLINE void store_running(i64 index, Cell value) {
    const ga_interpreter_header &task = header();
    if (task.output_dtype != task.dtype) value = cast(value, task.dtype, task.output_dtype);
    store_element(task.output, index, value);
}

template <class State> GA_OUTLINE void scan_rows() {
    const ga_interpreter_header &task = header();
    const int count = task.width * task.unroll;
    const i64 first = (i64(blockIdx.x) * GA_THREADS + threadIdx.x) * count;
    const i64 length = task.launch.reduced_size, along = first % length;
    State earlier = {};
    bool follows = false;
#pragma unroll 1
    for (int stores = 0; stores < 2; stores++) {
        State running = {};
        i64 next_row = along > 0 ? length - along : 0;
        for_each_value<State>({first, task.size - first}, count, [&](int k, State next) {
            if (k == next_row) {
                next.restarted = true;
                next_row += length;
            }
            running = k == 0 ? next : State::merge(running, next);
            if (stores)
                store_running(
                    first + k,
                    Cell::of((follows ? State::merge(earlier, running) : running).result()));
        });
        if (!stores)
            follows = shared_at<GridScan<State>>(task.exchange)
                          ->merge_before_thread(task.launch.partials, running, earlier);
    }
}

template <class State> GA_OUTLINE void scan_columns() {
    const ga_interpreter_header &task = header();
    ColumnScan<State> position = {Position(task.launch.block, task.shared),
                                  shared_at<State>(task.exchange), task.radix, task.shared != 0};
    const i64 column = i64(blockIdx.x) * position.columns + position.column;
    const bool has_column = !position.is_idle() && column < task.kept_size;
    if (!task.shared && !has_column) return;
    const i64 length = task.launch.reduced_size, begin = blockIdx.y * task.launch.cross_length;
    const i64 end = min(begin + task.launch.cross_length, length);
    const int count = task.unroll, round = count * position.lanes;
    bool totals_only = task.shared && blockIdx.y < gridDim.y - 1,
         looks_back = task.shared && gridDim.y > 1, carries = false;
    State carry = {}, earlier = {};
#pragma unroll 1
    for (i64 first = begin; first < end;) {
        if (looks_back && !totals_only) {
            if (!task.restarts && carries) carry = position.scan(carry, position.lanes, earlier);
            carry = position.look_back(task.launch.partials, carry);
            carries = blockIdx.y > 0;
            looks_back = false;
        }
        const bool in_any_order = totals_only && !task.restarts;
        const bool apart = in_any_order && task.transposed;
        const i64 own = first + position.lane * (apart ? 1 : count);
        const Elements elements = {column * length + own, has_column ? end - own : 0,
                                   apart ? position.lanes : 1};
        if (in_any_order) {
            const State total = merge_values(elements, count, State{});
            carry = carries ? State::merge(carry, total) : total;
        } else {
            const State before = carry;
            // A lone lane needs no total first.
#pragma unroll 1
            for (int stores = !task.shared; stores < 2 - totals_only; stores++) {
                State running = before;
                for_each_value<State>(elements, count, [&](int k, State next) {
                    const bool follows = k > 0 || (carries && position.lane == 0);
                    running = follows ? State::merge(running, next) : next;
                    if (stores)
                        store_running(
                            elements.index(k),
                            Cell::of((position.lane > 0 ? State::merge(earlier, running) : running)
                                         .result()));
                });
                if (stores == !task.shared) carry = position.scan(running, position.lanes, earlier);
            }
        }
        const bool starts_again = totals_only && first + round >= end;
        carries = true;
        totals_only &= !starts_again;
        first = starts_again ? begin : first + round;
    }
}

template <class Inner> GA_INLINE void scan() {
    if (header().kind == GA_KERNEL_SCAN) scan_rows<Segmented<Inner>>();
    else scan_columns<Segmented<Inner>>();
}

GA_INLINE void run_scan() {
    switch (header().state) {
    default: return scan<AnyState<false>>();
#define GA_TYPED_CASE(name, dtype, type, op)                                                       \
    case GA_STATE_##name: return scan<Combined<type, Row_##op>>();
        GA_TYPED_SUMS(GA_TYPED_CASE)
#undef GA_TYPED_CASE
    }
}

} // namespace ga
