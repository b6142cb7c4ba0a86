// The quick way to read the Python ints that subscripts and settings are made of.
#ifndef GA_BASE_INTEGERS_H
#define GA_BASE_INTEGERS_H
#include "base/errors.h"

#include <stdbool.h>

// False, with no exception, for anything but a Python int that is far from overflowing.
static inline bool ga_read_small_integer(PyObject *object, int64_t *value) {
    if (!PyLong_CheckExact(object)) return false;
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)object)) return false;
    *value = PyUnstable_Long_CompactValue((PyLongObject *)object);
    return true;
#else
    int overflow;
    *value = PyLong_AsLongAndOverflow(object, &overflow);
    return !overflow && *value == (int32_t)*value;
#endif
}

#endif
