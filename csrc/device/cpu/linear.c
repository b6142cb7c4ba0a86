// A known value is exact: it fits its dtype throughout the region, so nothing has wrapped around.
#include "device/cpu/linear.h"

// Far above any address, and so far below int64's range that sums of such values cannot overflow.
static const int64_t LARGEST = (int64_t)1 << 58;
enum { MOST_PERIODS = 64 };

static const ga_linear unknown = {false};

static ga_linear constant(int64_t value) { return (ga_linear){true, value}; }

// f + factor * g
static ga_linear plus(ga_linear f, int64_t factor, ga_linear g) {
    bool overflows = __builtin_mul_overflow(factor, g.first, &g.first) ||
                     __builtin_add_overflow(f.first, g.first, &f.first);
    for (int axis = 0; axis < GA_REGION_DIMS; axis++)
        overflows |= __builtin_mul_overflow(factor, g.slopes[axis], &g.slopes[axis]) ||
                     __builtin_add_overflow(f.slopes[axis], g.slopes[axis], &f.slopes[axis]);
    f.known &= g.known && !overflows;
    return f;
}

// Its lowest value for a `sign` of -1, and its highest for 1. False if that is too large.
static bool find_extreme(const ga_linear_analysis *a, const ga_linear *f, int sign,
                         int64_t *extreme) {
    *extreme = f->first;
    for (int axis = 0; axis < a->layout->ndim; axis++) {
        int64_t reach;
        if ((f->slopes[axis] > 0) == (sign > 0) &&
            (__builtin_mul_overflow(f->slopes[axis], a->region->lengths[axis] - 1, &reach) ||
             __builtin_add_overflow(*extreme, reach, extreme)))
            return false;
    }
    return f->known && *extreme > -LARGEST && *extreme < LARGEST;
}

static bool lies_within(const ga_linear_analysis *a, const ga_linear *f, int64_t low, int64_t end) {
    int64_t lowest, highest;
    return find_extreme(a, f, -1, &lowest) && find_extreme(a, f, 1, &highest) && lowest >= low &&
           highest < end;
}

static bool fits(const ga_linear_analysis *a, const ga_linear *f, ga_dtype dtype) {
    switch (dtype) {
    case GA_BOOL: return lies_within(a, f, 0, 2);
    case GA_I32: return lies_within(a, f, INT32_MIN, (int64_t)INT32_MAX + 1);
    case GA_U32: return lies_within(a, f, 0, (int64_t)UINT32_MAX + 1);
    case GA_I64: return lies_within(a, f, -LARGEST, LARGEST);
    case GA_U64: return lies_within(a, f, 0, LARGEST);
    default: return false;
    }
}

// Gives `below` if f is negative throughout, and `above` if it never is. Where it changes sign
// along one axis alone, it asks for a cut there.
static ga_linear by_sign(ga_linear_analysis *a, ga_linear f, ga_linear below, ga_linear above) {
    if (!lies_within(a, &f, -LARGEST, LARGEST)) return unknown;
    if (lies_within(a, &f, -LARGEST, 0)) return below;
    if (lies_within(a, &f, 0, LARGEST)) return above;
    int axes = 0, last = 0;
    for (int axis = 0; axis < a->layout->ndim; axis++)
        if (f.slopes[axis] != 0) axes++, last = axis;
    if (axes == 1 && a->may_cut && a->cut_axis < 0) {
        const int64_t slope = f.slopes[last];
        a->cut_axis = last;
        a->cut = slope > 0 ? ga_ceil_divide(-f.first, slope) : f.first / -slope + 1;
    }
    return unknown;
}

static ga_linear lesser(ga_linear_analysis *a, ga_linear f, ga_linear g) {
    return by_sign(a, plus(f, -1, g), f, g);
}

// As in kernels/scalar/index_maps.h, for the indices that those functions are meant for.
static ga_linear mapped_index(ga_linear_analysis *a, ga_op op, ga_linear index, int64_t bound) {
    const ga_linear whole = constant(bound), beyond = plus(index, -1, whole);
    if (op == GA_OP_wrap_index)
        return lies_within(a, &index, -bound, 2 * bound)
                   ? by_sign(a, index, plus(index, 1, whole), by_sign(a, beyond, index, beyond))
                   : unknown;
    if (op == GA_OP_mirror_index) {
        const ga_linear ahead = by_sign(a, index, plus(constant(-(bound & 1)), -1, index), index);
        return lies_within(a, &ahead, 0, bound + 1) ? lesser(a, ahead, plus(whole, -1, ahead))
                                                    : unknown;
    }
    int64_t lowest;
    if (bound <= 0 || !find_extreme(a, &index, -1, &lowest) ||
        !lies_within(a, &index, 0, ga_min(lowest + MOST_PERIODS * bound, INT32_MAX)))
        return unknown;
    const ga_linear rest = plus(index, -(lowest / bound), whole);
    return by_sign(a, plus(rest, -1, whole), rest, unknown);
}

ga_linear ga_linear_address(const ga_linear_analysis *a, int operand) {
    ga_linear address = constant((int64_t)a->layout->data[operand]);
    for (int axis = 0; axis < a->layout->ndim; axis++) {
        const int64_t stride = a->layout->axes[axis].strides[operand];
        address.first += a->region->starts[axis] * stride;
        address.slopes[axis] = a->region->lengths[axis] > 1 ? stride : 0;
    }
    return address;
}

static ga_linear value_of(ga_linear_analysis *a, const ga_instruction *step) {
    if (step->op == GA_OP_POSITION) return ga_linear_address(a, step->args[0]);
    if (!fits(a, &(ga_linear){true}, step->dtype)) return unknown;
    if (step->op == GA_OP_SCALAR)
        return constant(
            ga_cast_scalar(a->task->scalars[step->args[0]], step->dtype, GA_I64).integer);
    if (ga_op_is_leaf(step->op) || !a->values[step->args[0]].known) return unknown;
    const ga_linear x = a->values[step->args[0]], no = constant(0), yes = constant(1);
    if (step->op == GA_OP_CAST)
        return step->dtype == GA_U32 ? by_sign(a, x, plus(x, 1LL << 32, yes), x) : x;
    if (ga_ops[step->op].arity < 2) return unknown;
    const ga_linear y = a->values[step->args[1]];
    switch (step->op) {
    case GA_OP_add: return plus(x, 1, y);
    case GA_OP_subtract: return plus(x, -1, y);
    case GA_OP_multiply:
        return ga_is_constant(&y)   ? plus(no, y.first, x)
               : ga_is_constant(&x) ? plus(no, x.first, y)
                                    : unknown;
    case GA_OP_less: return by_sign(a, plus(x, -1, y), yes, no);
    case GA_OP_equal: return by_sign(a, plus(x, -1, y), no, by_sign(a, plus(y, -1, x), no, yes));
    case GA_OP_minimum: return lesser(a, x, y);
    case GA_OP_maximum: return by_sign(a, plus(x, -1, y), y, x);
    case GA_OP_logical_and:
        return ga_is_constant(&x) && ga_is_constant(&y) ? constant(x.first && y.first) : unknown;
    case GA_OP_where: return ga_is_constant(&x) ? a->values[step->args[x.first ? 1 : 2]] : unknown;
    case GA_OP_wrap_index:
    case GA_OP_mirror_index:
    case GA_OP_modulo_index:
        return ga_is_constant(&y) ? mapped_index(a, step->op, x, y.first) : unknown;
    default: return unknown;
    }
}

void ga_analyse_region(ga_linear_analysis *a) {
    const ga_program *program = &a->task->program;
    a->cut_axis = -1;
    for (int i = 0; i < program->length && a->cut_axis < 0; i++) {
        a->values[i] = value_of(a, &program->code[i]);
        a->values[i].known = a->values[i].known && fits(a, &a->values[i], program->code[i].dtype);
    }
}
