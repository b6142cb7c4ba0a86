#include "lazy/initial.h"

// A product's initial value joins its first factor, as in NumPy. The factors' own product may be
// out of range where the result is not.
static int multiply_from_initial(ga_array *result, ga_array *source, ga_reduction r) {
    ga_device *device = source->device;
    ga_stack_view storage[3];
    const ga_view *spec = ga_spec_like(&storage[0], &source->view, r.dtype, 'K'),
                  *flags = ga_spec_like(&storage[1], &source->view, GA_BOOL, 'K');
    // The sum of an element's indices along the reduced axes.
    ga_view *indices = ga_view_copy(&storage[2], spec);
    indices->data = NULL;
    indices->dtype = GA_I64;
    for (int axis = 0; axis < spec->ndim; axis++)
        indices->strides[axis] = (r.axes & ga_axis_bit(axis)) != 0;
    const ga_value initial = *r.initial,
                   one = ga_scalar_value(ga_neutral_scalar(r.op, r.dtype), r.dtype),
                   mask = r.mask ? ga_array_value(r.mask)
                                 : ga_scalar_value((ga_scalar){.integer = 1}, GA_BOOL);
    r.initial = NULL;
    r.mask = NULL;
    r.may_defer = false;

    ga_array factors = {.flags = GA_TRANSIENT}, is_later = factors, first = factors, all = factors;
    const bool failed = ga_record(&factors, device, spec, GA_OP_where, r.dtype,
                                  (ga_value[]){mask, ga_array_value(source), one}) < 0 ||
                        ga_record_cast(&is_later, device, flags,
                                       (ga_value){.positions = indices, .dtype = GA_I64}) < 0 ||
                        ga_record(&first, device, spec, r.op, r.dtype,
                                  (ga_value[]){initial, ga_array_value(&factors)}) < 0 ||
                        ga_record(&all, device, spec, GA_OP_where, r.dtype,
                                  (ga_value[]){ga_array_value(&is_later), ga_array_value(&factors),
                                               ga_array_value(&first)}) < 0 ||
                        ga_reduce(result, &all, &r) < 0;
    ga_array_clear(&all);
    ga_array_clear(&first);
    ga_array_clear(&is_later);
    ga_array_clear(&factors);
    return failed ? -1 : 0;
}

static int reduce_from_initial(ga_array *result, ga_array *source, const ga_reduction *r) {
    if (r->op == GA_OP_multiply && ga_dtype_in(r->dtype, GA_INEXACT) && ga_size(&source->view) > 0)
        return multiply_from_initial(result, source, *r);
    return ga_reduce(result, source, r);
}

// Masked elements count as the neutral one, which these ops do not pass over exactly:
// hypot(-2, 0) is 2, -0.0 + 0 is 0, and a complex infinity times 1 has a NaN part.
static bool neutral_changes_initial(const ga_reduction *r) {
    return r->op == GA_OP_hypot || r->op == GA_OP_gcd || r->op == GA_OP_logaddexp ||
           r->op == GA_OP_logaddexp2 || (r->op == GA_OP_add && ga_dtype_in(r->dtype, GA_INEXACT)) ||
           (r->op == GA_OP_multiply && ga_dtype_in(r->dtype, GA_COMPLEXES));
}

// The initial value stays untouched wherever the mask selects nothing.
static int reduce_selected(ga_array *result, ga_array *source, const ga_reduction *r) {
    const ga_reduction any = {GA_REDUCE_OP, GA_OP_logical_or, GA_BOOL, r->axes, r->keepdims};
    ga_array total = {0}, mask = {0}, selected = {0};
    ga_stack_view storage;
    int status = reduce_from_initial(&total, source, r);
    if (status == 0)
        status = ga_record_cast(&mask, source->device,
                                ga_spec_like(&storage, &source->view, GA_BOOL, 'K'),
                                ga_array_value(r->mask));
    if (status == 0) status = ga_reduce(&selected, &mask, &any);
    if (status == 0)
        status = ga_record(
            result, source->device, ga_spec_like(&storage, &total.view, r->dtype, 'K'), GA_OP_where,
            r->dtype, (ga_value[]){ga_array_value(&selected), ga_array_value(&total), *r->initial});
    ga_array_clear(&selected);
    ga_array_clear(&mask);
    ga_array_clear(&total);
    return status;
}

// float16 is rounded once, after the initial value has joined the total.
static int reduce_halves(ga_array *result, ga_array *source, ga_reduction r) {
    ga_stack_view storage;
    ga_array halves = {.flags = GA_TRANSIENT}, total = halves;
    r.dtype = GA_F32;
    int status =
        ga_record_cast(&halves, source->device, ga_spec_like(&storage, &source->view, GA_F16, 'K'),
                       ga_array_value(source));
    if (status == 0) status = ga_reduce_with_initial(&total, &halves, &r);
    if (status == 0)
        status =
            ga_record_cast(result, source->device, ga_spec_like(&storage, &total.view, GA_F16, 'K'),
                           ga_array_value(&total));
    ga_array_clear(&total);
    ga_array_clear(&halves);
    return status;
}

int ga_reduce_with_initial(ga_array *result, ga_array *source, const ga_reduction *r) {
    if (!r->initial || r->reducer != GA_REDUCE_OP) return ga_reduce(result, source, r);
    if (r->dtype == GA_F16) return reduce_halves(result, source, *r);
    if (r->mask && neutral_changes_initial(r)) return reduce_selected(result, source, r);
    return reduce_from_initial(result, source, r);
}
