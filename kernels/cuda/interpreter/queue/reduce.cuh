// Queued reductions, in the order in which skeletons/reduce.cuh takes a small one.
//
// Where several blocks of that kernel would share an output, their states meet in a second round,
// and a barrier takes the place of their ticket.
#pragma once
#include "cuda/interpreter/queue/steps.cuh"
#include "cuda/interpreter/queue/team.cuh"
#include "cuda/parts/states.cuh"
#include "cuda/parts/warp.cuh"

namespace ga::queue {

struct AnyCombined {
    Cell value;
    u32 op, loop;

    static GA_INLINE AnyCombined merge(AnyCombined a, AnyCombined b) {
        return {apply(a.op, a.loop, a.value, b.value), a.op, a.loop};
    }
    GA_INLINE Cell result() const { return value; }
};

// A thread's running state waits here while its program runs. Those of the warps follow.
template <class State> GA_INLINE Words<State> &kept_state(int thread = threadIdx.x) {
    static_assert(sizeof(State) <= GA_QUEUED_STATE_BYTES);
    return shared_at<Words<State>>(GA_QUEUE_STATES)[thread];
}

// Calls `use` with the empty state if it is one of the two commonest, and says whether it is. Only
// those are inline: with all of them, the kernel would take minutes to compile.
template <class Use> GA_INLINE bool with_common_state(const ga_queued_reduction &r, Use use) {
    const f64 start = read_words<f64>(r.start);
    if (r.state == GA_QUEUED_SUM_F64) use(Combined<f64, Row_add>{start});
    else if (r.state == GA_QUEUED_MAX_F64) use(Combined<f64, Row_maximum>{start});
    else return false;
    return true;
}

// Calls `use` with the reduction's empty state.
template <class Use> GA_INLINE void with_empty_state(const ga_queued_reduction &r, Use use) {
    switch (r.state) {
#define GA_STATE_CASE(number, reducer, op, dtype, T, ...)                                          \
    case number: return use(__VA_ARGS__::empty(read_words<T>(r.start)));
        GA_QUEUED_STATES(GA_STATE_CASE)
#undef GA_STATE_CASE
    default: return use(AnyCombined{read_words<Cell>(r.start), r.combine, r.dtype});
    }
}

template <class State> GA_INLINE State state_at(State like, Value values, Value positions, int i) {
    return State::of(values.get<decltype(like.value)>(i), positions.get<i64>(i));
}

template <class T> GA_INLINE Variance<T> state_at(Variance<T>, Value values, Value, int i) {
    return variance_of<T, 1>(1, [&](int) { return values.get<T>(i); }, [](int) { return true; }, 1);
}

template <class Op>
GA_INLINE Combined<c128, Op> state_at(Combined<c128, Op>, Value values, Value, int i) {
    return {values.cell(i, true).as<c128>()};
}

GA_INLINE AnyCombined state_at(AnyCombined like, Value values, Value, int i) {
    return {values.cell(i, like.loop == GA_C128), like.op, like.loop};
}

template <int Unroll, class State>
GA_INLINE void absorb(State running, bool has_state, Value values, Value positions, Line line,
                      int count) {
    if (has_state) running = kept_state<State>().value();
#pragma unroll Unroll
    for (int i = 0; i < count; i++) {
        const State next = state_at(running, values, positions, i);
        if (line.has(i)) running = State::merge(running, next);
    }
    kept_state<State>() = Words<State>::of(running);
}

GA_OUTLINE void absorb_any(u32 reduction, bool has_state, Value values, Value positions, Line line,
                           int count) {
    with_empty_state(*at_address<ga_queued_reduction>(reduction), [&](auto empty) {
        absorb<1>(empty, has_state, values, positions, line, count);
    });
}

// Keeps the merge of a lane's own values.
GA_INLINE void merge_line(const Task &task, const ga_queued_reduction &r, Line whole) {
    const Value values = task.value(task.operand(task.input_count).value);
    run_line(task, whole, [&](Line line, const auto &at) {
        constexpr int COUNT = sizeof at / sizeof *at;
        const bool has_state = line.first != whole.first;
        if (!with_common_state(r, [&](auto empty) {
                absorb<COUNT>(empty, has_state, values, values, line, COUNT);
            }))
            absorb_any(task.reduction, has_state, values, task.value(r.positions), line, COUNT);
    });
}

// What merge_line finds for a dot product, with no steps to interpret. `at` is where the line
// starts.
GA_INLINE f64 dot_along(const Task &task, Line line, Coordinates at, f64 total) {
    const ga_queued_operand left = task.operand(0), right = task.operand(task.input_count - 1);
    const bool multiplies = task.first_step().code != GA_QUEUED_END;
    const char *a = at.address_in(left), *b = at.address_in(right);
    const i64 a_step = i64(line.stride) * left.strides[0],
              b_step = i64(line.stride) * right.strides[0];
#pragma unroll 1
    for (int remaining = task.iterations; remaining > 0; remaining -= GA_QUEUED_DEPTH) {
        f64 x[GA_QUEUED_DEPTH], y[GA_QUEUED_DEPTH];
        GA_EACH(i, GA_QUEUED_DEPTH) {
            // Adding -0 changes no sum.
            x[i] = read_if(line.has(i), a + i * a_step, -0.0);
            y[i] = read_if(line.has(i) & multiplies, b + i * b_step, 1.0);
        }
        GA_EACH(i, GA_QUEUED_DEPTH) total += x[i] * y[i];
        line.first += GA_QUEUED_DEPTH * line.stride;
        a += GA_QUEUED_DEPTH * a_step;
        b += GA_QUEUED_DEPTH * b_step;
    }
    return total;
}

// For a state of one word, a merge that is dropped costs less than a branch round it.
template <class State> GA_INLINE void merge_partner(State &state, int distance, bool is_wanted) {
    if (sizeof(State) > sizeof(u64) && !is_wanted) return;
    const State merged = State::merge(state, from_partner(state, distance));
    if (is_wanted) state = merged;
}

// The first of each `lanes` threads gets their merge. Every thread of the block calls this.
template <class State> GA_INLINE State merge_lanes(State state, int lanes, bool warp_has_work) {
    if (warp_has_work) {
        GA_EACH(level, 5) merge_partner(state, 1 << level, 1 << level < lanes);
    }
    if (lanes <= GA_WARP) return state;
    auto *of_warps = &kept_state<State>(GA_QUEUE_THREADS + warp_number());
    if (lane_number() == 0) *of_warps = Words<State>::of(state);
    __syncthreads();
    if (!warp_has_work || warp_number() * GA_WARP & (lanes - 1)) return state;
    const int warps = lanes / GA_WARP;
    state = of_warps[lane_number() & (warps - 1)].value();
    GA_EACH(level, 3) merge_partner(state, WARPS / 2 >> level, WARPS / 2 >> level < warps);
    return state;
}

GA_INLINE Cell quotient_of(const ga_queued_reduction &r, Cell total) {
    if (r.casts) total = cast(total, r.total_dtype, r.quotient_dtype);
    if (r.divides && r.quotient_dtype == GA_F64)
        total = Cell::of(quick_quotient(total.as<f64>(), read_words<f64>(r.divisor)));
    else if (r.divides)
        total = apply(GA_OP_divide, r.quotient_dtype, total, read_words<Cell>(r.divisor));
    return r.casts ? cast(total, r.quotient_dtype, r.output_dtype) : total;
}

GA_INLINE void store_total(const Task &task, const ga_queued_reduction &r, int output, Cell total) {
    Coordinates at[1];
    task.locate({output * r.reduced_size, 0, INT_MAX}, at);
    const ga_queued_operand operand = task.operand(task.input_count);
    write_item(at->address_in(operand), operand.access, quotient_of(r, total));
}

// A thread's part in one pass of a block, whose first thread has the number `first` in its round.
struct Share {
    int lanes, splits, output;
    int own; // among the threads that share the output
    bool is_second, exists, warp_has_work;

    GA_INLINE Share(const ga_queued_reduction &r, int first, bool second) {
        const int sharing_log2 = r.lanes_log2 + (second ? 0 : r.splits_log2);
        lanes = 1 << r.lanes_log2;
        splits = 1 << r.splits_log2;
        output = (first + threadIdx.x) >> sharing_log2;
        own = first + threadIdx.x - (output << sharing_log2);
        is_second = second;
        exists = output < r.kept_size;
        warp_has_work = (first + first_of_warp()) >> sharing_log2 < r.kept_size;
    }

    GA_INLINE bool has_values() const { return warp_has_work && !is_second; }
    GA_INLINE bool leads() const { return exists && (own & (lanes - 1)) == 0; }
    GA_INLINE bool is_last() const { return is_second || splits == 1; }
};

template <class State>
GA_INLINE Cell finish(const ga_queued_reduction &r, Share share, State state) {
    auto *partials = static_cast<Words<State> *>(r.partials) + share.output * share.splits;
    if (share.has_values()) state = kept_state<State>().value();
    if (share.is_second && share.exists && share.own < share.splits)
        state = State::merge(state, partials[share.own].value());
    state = merge_lanes(state, share.lanes, share.warp_has_work);
    if (!share.is_last() && share.leads())
        partials[share.own >> r.lanes_log2] = Words<State>::of(state);
    return Cell::of(state.result());
}

GA_OUTLINE Cell finish_any(u32 reduction, int first, bool is_second) {
    const ga_queued_reduction &r = *at_address<ga_queued_reduction>(reduction);
    Cell total;
    with_empty_state(r, [&](auto empty) { total = finish(r, Share(r, first, is_second), empty); });
    return total;
}

GA_INLINE void run_pass(const Task &task, const ga_queued_reduction &r, bool is_dot, int first,
                        bool is_second) {
    const Share share(r, first, is_second);
    const int start = share.output * r.reduced_size;
    const Line line = {start + share.own, share.lanes * share.splits,
                       share.exists ? start + r.reduced_size : 1};
    if (share.has_values() && is_dot) {
        Coordinates at[1];
        task.locate(line, at);
        kept_state<f64>() = Words<f64>::of(dot_along(task, line, *at, read_words<f64>(r.start)));
    } else if (share.has_values()) {
        merge_line(task, r, line);
    }
    if (!share.warp_has_work && share.lanes <= GA_WARP) return;
    Cell total;
    if (!with_common_state(r, [&](auto empty) { total = finish(r, share, empty); }))
        total = finish_any(task.reduction, first, is_second);
    if (share.is_last() && share.leads()) store_total(task, r, share.output, total);
}

GA_INLINE void run_reduction(const Task &task, bool is_dot, Team team) {
    const ga_queued_reduction &r = *at_address<ga_queued_reduction>(task.reduction);
    int first = blockIdx.x * GA_QUEUE_THREADS;
    int threads = r.kept_size << (r.lanes_log2 + r.splits_log2);
#pragma unroll 1
    for (bool is_second = false;;) {
        if (first < threads) run_pass(task, r, is_dot, first, is_second);
        first += team.threads();
        if (first < threads) {
            // The warps' states are about to be written again.
            __syncthreads();
            continue;
        }
        if (is_second || r.splits_log2 == 0) return;
        team.sync();
        is_second = true;
        first = blockIdx.x * GA_QUEUE_THREADS;
        threads = r.kept_size << r.lanes_log2;
    }
}

} // namespace ga::queue
