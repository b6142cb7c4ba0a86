"""Questions about shapes, dtypes, memory and error handling, answered on the host."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import (
    False_,
    ScalarType,
    True_,
    base_repr,
    binary_repr,
    dtypes,
    exceptions,
    format_float_positional,
    format_float_scientific,
    geterr,
    iterable,
    little_endian,
    mintypecode,
    typecodes,
    typename,
)

from gpuarr._array._elements import FlatIterator as flatiter
from gpuarr._array._views import broadcast_arrays, broadcast_shapes, shape
from gpuarr._core import may_overlap, ndarray
from gpuarr._runtime._typing import ArrayLike

# fmt: off
__all__ = [
    "False_", "ScalarType", "True_", "base_repr", "binary_repr", "broadcast", "common_type",
    "dtypes", "errstate", "exceptions", "flatiter", "format_float_positional",
    "format_float_scientific", "geterr", "isfortran", "iterable", "little_endian",
    "min_scalar_type", "mintypecode", "seterr", "shares_memory", "typecodes", "typename",
]
# fmt: on


class broadcast:
    """The shape that arrays broadcast to. Iterating over their elements needs allow_scalar()."""

    def __init__(self, *arrays: Any) -> None:
        self._arrays, self.numiter = arrays, len(arrays)
        self.shape = broadcast_shapes(*map(shape, arrays))
        self.size = math.prod(self.shape)
        self.ndim = self.nd = len(self.shape)

    def __iter__(self) -> Iterator[tuple[ndarray, ...]]:
        return zip(*(x.flat for x in broadcast_arrays(*self._arrays)), strict=True)


def common_type(*arrays: Any) -> type:
    """The inexact scalar type that holds the values of all the arrays."""
    return np.common_type(*(np.empty(0, x.dtype) for x in arrays))


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """The smallest dtype that holds a scalar's value. For any other array, its dtype."""
    if isinstance(a, ndarray):
        return a.dtype if a.ndim else np.min_scalar_type(a.to_host())
    return np.min_scalar_type(a)


def isfortran(a: Any) -> bool:
    """Whether the array is Fortran-contiguous and not C-contiguous."""
    return a.flags.fnc


def _footprint(x: ndarray) -> Any:
    """A NumPy array at the same addresses, for arithmetic on them. It must never be read."""
    interface = {
        "version": 3,
        "data": (x._address, True),
        "shape": x.shape,
        "strides": x.strides,
        "typestr": x.dtype.str,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Whether the arrays have a byte in common. Raises TooHardError past `max_work`."""
    if not (isinstance(a, ndarray) and isinstance(b, ndarray) and a.size and b.size):
        return False
    if a is b or (a._pending and not may_overlap(a, b)):
        return a is b
    if a._pending != b._pending or a.device != b.device:
        return False
    return np.shares_memory(_footprint(a), _footprint(b), max_work)


def _check_handling(function: str, choices: Iterable[Any]) -> None:
    for choice in choices:
        if choice in ("raise", "call", "log", "print"):
            raise ValueError(
                f"{function}: gpuarr's kernels do not report floating-point errors, so {choice!r} "
                "would have no effect. Test the result with isfinite()"
            )


class errstate(np.errstate):
    """NumPy's errstate, for "ignore" and "warn". Work on the device never warns."""

    def __init__(self, **handling: Any) -> None:
        _check_handling("errstate", handling.values())
        super().__init__(**handling)


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """NumPy's seterr, for "ignore" and "warn". Work on the device never warns."""
    _check_handling("seterr", (all, divide, over, under, invalid))
    return np.seterr(all, divide, over, under, invalid)
