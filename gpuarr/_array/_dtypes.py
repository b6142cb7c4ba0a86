"""NumPy's dtypes and constants, and the questions that are asked of an array's dtype."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np
from numpy import (
    bool,
    bool_,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    e,
    euler_gamma,
    float16,
    float32,
    float64,
    floating,
    generic,
    half,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    isdtype,
    issubdtype,
    long,
    longlong,
    nan,
    newaxis,
    number,
    pi,
    promote_types,
    short,
    signedinteger,
    single,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
)

from gpuarr._core import ndarray
from gpuarr._runtime._typing import Casting

# fmt: off
__all__ = [
    "bool", "bool_", "byte", "can_cast", "cdouble", "complex64", "complex128", "complexfloating",
    "csingle", "double", "dtype", "e", "euler_gamma", "finfo", "float16", "float32", "float64",
    "floating", "generic", "half", "iinfo", "inexact", "inf", "int8", "int16", "int32", "int64",
    "int_", "intc", "integer", "intp", "iscomplexobj", "isdtype", "isrealobj", "isscalar",
    "issubdtype", "long", "longlong", "nan", "newaxis", "number", "pi", "promote_types",
    "result_type", "short", "signedinteger", "single", "ubyte", "uint", "uint8", "uint16", "uint32",
    "uint64", "uintc", "uintp", "ulong", "ulonglong", "unsignedinteger", "ushort",
]
# fmt: on


def _dtype_if_array(x: Any) -> Any:
    return x.dtype if isinstance(x, ndarray) else x


def is_weak(x: Any) -> builtins.bool:
    """Whether x is a Python number, or stands for one, and so adapts to the other operands."""
    if type(x) is ndarray:
        return x._stands_for_number and x.dtype.kind != "b"
    return type(x) in (int, float, complex)


def _for_promotion(x: Any) -> Any:
    if not isinstance(x, ndarray):
        return x
    return x.dtype.type().item() if x._stands_for_number else x.dtype


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype that NumPy's promotion gives."""
    return np.result_type(*map(_for_promotion, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Casting = "safe") -> builtins.bool:
    """Whether the rule allows the cast."""
    return np.can_cast(_dtype_if_array(from_), to, casting)


def finfo(dtype: Any) -> np.finfo[Any]:
    """The limits of a float dtype."""
    return np.finfo(_dtype_if_array(dtype))


def iinfo(int_type: Any) -> np.iinfo[Any]:
    """The limits of an integer dtype."""
    return np.iinfo(_dtype_if_array(int_type))


def iscomplexobj(x: Any) -> builtins.bool:
    """Whether x has a complex dtype."""
    if isinstance(x, list | tuple):
        return any(map(iscomplexobj, x))
    return x.dtype.kind == "c" if isinstance(x, ndarray) else np.iscomplexobj(x)


def isrealobj(x: Any) -> builtins.bool:
    """Whether x has no complex dtype."""
    return not iscomplexobj(x)


def isscalar(element: Any) -> builtins.bool:
    """Whether it is a scalar, or an array that stands where NumPy would have one."""
    return element._stands_for_scalar if isinstance(element, ndarray) else np.isscalar(element)


def kernel_suffix(dtype: np.dtype[Any]) -> str:
    """The name that kernels/ has for a numeric dtype, such as "f32"."""
    return f"{dtype.kind}{8 * dtype.itemsize}"
