// Elementwise calls record a node, and give a pending array.
#ifndef GA_LAZY_RECORD_H
#define GA_LAZY_RECORD_H
#include "base/spec.h"
#include "lazy/array.h"

// An operand: an array, or else `positions`, or else a scalar.
typedef struct {
    ga_array *array;
    const ga_view *positions; // int64 values: `data` plus each index times its stride
    ga_dtype dtype;
    ga_scalar scalar;
} ga_value;

static inline ga_value ga_array_value(ga_array *array) {
    return (ga_value){.array = array, .dtype = array->view.dtype};
}

static inline ga_value ga_scalar_value(ga_scalar scalar, ga_dtype dtype) {
    return (ga_value){.dtype = dtype, .scalar = scalar};
}

// Releases orphans if they have grown too large. It comes before each new pending array.
int ga_limit_orphans(void);

// The operands are on `device` and broadcast to `spec`, which has the op's result dtype.
// May evaluate them, or other arrays, to keep the graph within its caps.
int ga_record(ga_array *result, ga_device *device, const ga_view *spec, ga_op op, ga_dtype loop,
              const ga_value *operands);
// Also copies, broadcasts and fills.
int ga_record_cast(ga_array *result, ga_device *device, const ga_view *spec, ga_value source);
// A copy of the element that lies `offset` bytes into a stored array.
int ga_record_element(ga_array *result, const ga_array *source, int64_t offset);
// ga_record with the spec that NumPy would choose.
int ga_apply(ga_array *result, ga_device *device, ga_op op, ga_dtype loop,
             const ga_value *operands);

// Records a call of a routine, which is a capsule of a ga_routine, on `count` operands.
int ga_record_routine(ga_array *result, ga_device *device, const ga_view *spec, PyObject *routine,
                      const ga_value *operands, int count);

// A stored copy of `source`, with that spec.
int ga_array_copy(ga_array *array, ga_array *source, const ga_view *spec);
// Evaluates `source`, and makes a dense array of its values: a view of it if `order` allows, and
// otherwise a copy. `order` is 'C', 'F' or 'K'.
int ga_array_dense(ga_array *array, ga_array *source, ga_dtype dtype, char order);

#endif
