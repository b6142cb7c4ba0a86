#include "cpu/window_loops.h"

#include "window/taps.h"

using namespace ga;

namespace {

template <class T, class Combine>
GA_INLINE void combine_into(void *totals, const void *values, int count, Combine combine) {
    T *__restrict total = static_cast<T *>(totals);
    const T *value = static_cast<const T *>(values);
    for (int i = 0; i < count; i++) total[i] = combine(total[i], value[i]);
}

template <class T> T neutral(int reducer) {
    if constexpr (is_float<T>)
        if (reducer != GA_WINDOW_SUM) return reducer == GA_WINDOW_MIN ? INFINITY : -INFINITY;
    return T{};
}

template <class T> void start(void *totals, int count, const ga_window_rules *rules) {
    for (int i = 0; i < count; i++) static_cast<T *>(totals)[i] = neutral<T>(rules->reducer);
}

template <class T, class Extreme>
void add_extreme(void *totals, const void *values, const T *weight, int count,
                 const ga_window_rules &rules, Extreme extreme) {
    if (!weight) return combine_into<T>(totals, values, count, extreme);
    const T w = *weight;
    if (w == neutral<T>(rules.reducer)) return;
    if (rules.wrap_span == 0)
        return combine_into<T>(totals, values, count, [=](T a, T x) { return extreme(a, x + w); });
    combine_into<T>(totals, values, count,
                    [&](T a, T x) { return extreme(a, wrapped(x + w, rules)); });
}

template <class T>
void add(void *totals, const void *values, const void *weights, int count,
         const ga_window_rules *rules) {
    const T *weight = static_cast<const T *>(weights);
    if constexpr (is_float<T>) {
        if (rules->reducer == GA_WINDOW_MIN)
            return add_extreme(totals, values, weight, count, *rules,
                               [](T a, T x) { return op_minimum(a, x); });
        if (rules->reducer == GA_WINDOW_MAX)
            return add_extreme(totals, values, weight, count, *rules,
                               [](T a, T x) { return op_maximum(a, x); });
    }
    if (!weight)
        return combine_into<T>(totals, values, count, [](T a, T x) { return op_add(a, x); });
    const T w = *weight;
    if (is_negligible(w, rules->negligible)) return;
    combine_into<T>(totals, values, count, [=](T a, T x) { return op_add(a, op_multiply(x, w)); });
}

template <class T>
void add_pair(void *totals, const void *values, const void *opposites, int symmetry,
              const void *weight, int count) {
    T *__restrict total = static_cast<T *>(totals);
    const T *x = static_cast<const T *>(values), *y = static_cast<const T *>(opposites);
    const T w = *static_cast<const T *>(weight), sign = T(symmetry);
    for (int i = 0; i < count; i++) total[i] += (x[i] + sign * y[i]) * w;
}

template <class T> int symmetry_of(const char *weights, int64_t count, int64_t stride) {
    const auto weight = [=](int64_t k) { return *(const T *)(weights + k * stride); };
    const Symmetry kinds[] = {SYMMETRIC, ANTISYMMETRIC};
    for (const Symmetry symmetry : kinds) {
        int64_t k = 0;
        while (k < count / 2 && mirrors(weight(k), weight(count - 1 - k), symmetry)) k++;
        if (count % 2 && k == count / 2) return symmetry;
    }
    return ASYMMETRIC;
}

template <class T> void finish(void *totals, int count, const ga_window_rules *rules) {
    T *total = static_cast<T *>(totals);
    if (rules->divisor == 1) return;
    for (int i = 0; i < count; i++) total[i] = divided(total[i], RealOf<T>(rules->divisor));
}

template <class T> ga_window_loops loops() {
    if constexpr (is_float<T>) return {start<T>, add<T>, add_pair<T>, symmetry_of<T>, finish<T>};
    else return {start<T>, add<T>, nullptr, nullptr, finish<T>};
}

} // namespace

ga_window_loops ga_window_loops_for(ga_dtype work) {
    switch (work) {
    case GA_I32: return loops<i32>();
    case GA_I64: return loops<i64>();
    case GA_F32: return loops<f32>();
    case GA_C64: return loops<c64>();
    case GA_C128: return loops<c128>();
    default: return loops<f64>();
    }
}
