"""Small elementwise functions and tests that are not ufuncs in NumPy either."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._creation import zeros_like
from gpuarr._array._dtypes import result_type
from gpuarr._array._transfer import operands
from gpuarr._array._views import broadcast_shapes
from gpuarr._core import as_array, ndarray, ufuncs, where
from gpuarr._math._elementwise import as_scalar, complex_parts
from gpuarr._math._ufuncs import arctan2, equal, sin, trunc
from gpuarr._runtime._typing import ArrayLike

__all__ = [
    "angle",
    "array_equiv",
    "fix",
    "i0",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "real_if_close",
    "sinc",
]


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """The argument of each complex number, from -pi to pi, or in degrees."""
    x = as_array(z, "angle")
    real, imag = complex_parts(x) if x.dtype.kind == "c" else (x, 0)
    radians = arctan2(imag, real)
    return radians * (180 / np.pi) if deg else radians


def sinc(x: ArrayLike) -> ndarray:
    """sin(pi x) / (pi x), which is 1 at 0."""
    turns = np.pi * as_array(x, "sinc")
    return as_scalar(where(turns == 0, 1, sin(turns) / turns))


def _real(function: str, a: Any) -> ndarray:
    x = as_array(a, function)
    if x.dtype.kind == "c":
        raise TypeError(f"{function} needs real numbers, not {x.dtype}")
    return x


def i0(x: ArrayLike) -> ndarray:
    """The modified Bessel function of the first kind, of order 0."""
    x = _real("i0", x)
    dtype = result_type(x, 1.0)
    return ufuncs["i0"](x.astype(np.result_type(dtype, np.float32))).astype(dtype, copy=False)


def fix(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Round toward zero."""
    return trunc(as_array(x, "fix"), out=out)


def isposinf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Where the value is +inf."""
    return equal(_real("isposinf", x), np.inf, out=out)


def isneginf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Where the value is -inf."""
    return equal(_real("isneginf", x), -np.inf, out=out)


def iscomplex(x: ArrayLike) -> ndarray:
    """Where the imaginary part is not zero."""
    z = as_array(x, "iscomplex")
    return complex_parts(z)[1] != 0 if z.dtype.kind == "c" else as_scalar(zeros_like(z, bool))


def isreal(x: ArrayLike) -> ndarray:
    """Where the imaginary part is zero."""
    return ~iscomplex(as_array(x, "isreal"))


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """The real parts if all imaginary parts are below `tol`, which above 1 counts epsilons."""
    z = as_array(a, "real_if_close")
    if z.dtype.kind != "c":
        return z
    limit = np.finfo(z.dtype).eps * tol if tol > 1 else tol
    return z.real if (abs(z.imag) < limit).all() else z


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether the shapes broadcast and all the elements are equal. Waits for the answer."""
    if a1 is None or a2 is None:
        return a1 is a2
    x, y = operands("array_equiv", a1, a2)
    try:
        broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return False
    return bool((x == y).all())
