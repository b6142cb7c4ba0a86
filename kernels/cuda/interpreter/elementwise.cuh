// Map, select, scatter and fold, none of which has an order that could show in a result.
#pragma once
#include "cuda/interpreter/machine.cuh"
#include "cuda/parts/atomics.cuh"
#include "cuda/parts/grid_scan.cuh"
#include "cuda/parts/states.cuh"

namespace ga {

// A thread's runs lie a whole grid apart, so that a small space is spread over many threads, or if
// they are clustered, a warp apart. All threads of a block make as many passes.
template <class Index, class Pass>
GA_INLINE void for_whole_space(const ga_interpreter_header &task, Pass pass) {
    const Index threads = Index(gridDim.x) * GA_THREADS;
    const int share = task.clustered ? GA_ELEMENTS : 1 << task.run_log2;
#pragma unroll 1
    for (Index start = Index(blockIdx.x) * GA_THREADS * share; start < Index(task.size);
         start += threads * GA_ELEMENTS) {
        const int run_log2 = task.run_log2;
        Index first = start + (threadIdx.x << run_log2), gap = threads << run_log2;
        if (task.clustered) {
            // Warps take turns at each place, so that costly columns do not fall to the same ones.
            const u32 turn = u32(start / (GA_THREADS * GA_ELEMENTS));
            const int warp = (threadIdx.x / GA_WARP + turn) % (GA_THREADS / GA_WARP);
            first = start + warp * GA_WARP * GA_ELEMENTS + (threadIdx.x % GA_WARP << run_log2);
            gap = GA_WARP << run_log2;
        }
        pass(Line<Index>{first, Index(task.size) - first, gap, 1, run_log2});
    }
}

// The steps store the results.
GA_INLINE void run_map(const ga_interpreter_header &task) {
    const Bases own = bases();
    Accumulator values;
    values.clear();
    for_whole_space<i32>(task, [&](Line<i32> line) __attribute__((always_inline)) {
        const int count = with_run(task.run_log2, [&](auto run) {
            return number_runs<run.value, i32>(
                own.frame, [&](int k) { return k * line.gap < line.ahead; },
                [&](int k) { return line.first + k * line.gap; });
        });
        run_steps(values, own, own.image + task.steps, count);
    });
}

GA_OUTLINE void run_any_map() {
    for_whole_space<i64>(header(), [](Elements line) { interpret(line, 0, GA_ELEMENTS); });
}

GA_OUTLINE void run_select() {
    const ga_interpreter_header &task = header();
    const i64 first = (i64(blockIdx.x) * GA_THREADS + threadIdx.x) * GA_ELEMENTS;
    u32 kept = 0;
#pragma unroll 1
    for (int i = interpret({first, task.size - first}, 0, GA_ELEMENTS); i-- > 0;)
        kept = kept << 1 | result_at(1, i).as<bool>();
    Tally<i64> before;
    if (!shared_at<GridScan<Tally<i64>>>(task.exchange)
             ->merge_before_thread(task.launch.partials, {__popc(kept)}, before))
        before.count = 0;
    const ga_interpreted_operand &output = operand_at(task.output);
    // The mask may have changed since it was counted.
    for (i64 at = before.count; kept != 0 && at < task.launch.capacity; kept &= kept - 1, at++)
        write_bytes(output.data + at * output.itemsize, output.itemsize, false,
                    result_at(0, __ffs(kept) - 1));
}

// The cases are those that the planner's merge_for gives.
template <class T> GA_INLINE void merge_as_planned(char *at, T value) {
    const int merge = header().merge;
    if constexpr (sizeof(T) < 4) {
        merge_into<GA_MERGE_SWAP, LaunchOp>(at, value);
    } else if (is_complex<T> || merge == GA_MERGE_ADD) {
        merge_into<GA_MERGE_ADD, LaunchOp>(at, value);
    } else if constexpr (!is_complex<T>) {
        if (merge == GA_MERGE_MAX) merge_into<GA_MERGE_MAX, LaunchOp>(at, value);
        if (merge == GA_MERGE_MIN) merge_into<GA_MERGE_MIN, LaunchOp>(at, value);
        if constexpr (!is_float<T>) {
            if (merge == GA_MERGE_AND) merge_into<GA_MERGE_AND, LaunchOp>(at, value);
            if (merge == GA_MERGE_OR) merge_into<GA_MERGE_OR, LaunchOp>(at, value);
            if (merge == GA_MERGE_XOR) merge_into<GA_MERGE_XOR, LaunchOp>(at, value);
        }
    }
}

GA_OUTLINE void run_scatter() {
    const ga_interpreted_operand &target = operand_at(header().output);
    for_whole_space<i64>(header(), [&](Elements elements) {
        const int count = interpret(elements, 0, GA_ELEMENTS);
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            if (!result_at(2, i).as<bool>()) continue;
            char *at = target.data + result_at(1, i).as<i64>();
            const Cell value = result_at(0, i);
            if (header().merge == GA_MERGE_OVERWRITE)
                write_bytes(at, target.itemsize, false, value);
            else
                with_type(header().dtype, [&](auto tag) {
                    merge_as_planned(at, value.as<typename decltype(tag)::type>());
                });
        }
    });
}

GA_OUTLINE void run_fold() {
    const ga_interpreter_header &task = header();
    const ga_interpreted_operand &target = operand_at(task.output);
    const auto offset_at = [](i64 index) { return load_element(1, index).as<i64>(); };
    i64 index = i64(blockIdx.x) * GA_THREADS + threadIdx.x;
    if (index >= task.size) return;
    const i64 offset = offset_at(index);
    if (index > 0 && offset_at(index - 1) == offset) return;
    Cell value = read_bytes(target.data + offset, target.itemsize, false);
    if (task.dtype == GA_BOOL) value = cast(value, GA_U8, GA_BOOL);
    do {
        write_cell(task.carried, 0, value);
        interpret({index, 1}, 0, 1);
        value = result_at(0, 0);
    } while (++index < task.size && offset_at(index) == offset);
    write_bytes(target.data + offset, target.itemsize, false, value);
}

} // namespace ga
