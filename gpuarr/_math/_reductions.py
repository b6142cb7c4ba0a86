"""Reductions: the core's own, the moments, and mapreduce."""

from __future__ import annotations

import builtins
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._creation import full
from gpuarr._array._dtypes import finfo, result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import deliver, operands
from gpuarr._array._views import broadcast_shapes, broadcast_to, moveaxis
from gpuarr._core import all, any, argmax, argmin, as_array, max, min, ndarray, prod, sum
from gpuarr._math._elementwise import as_scalar, complex_parts
from gpuarr._math._ufuncs import isfinite, maximum, sqrt
from gpuarr._runtime._registry import method
from gpuarr._runtime._settings import transfers
from gpuarr._runtime._typing import ArrayLike, Axes, DTypeLike

# fmt: off
__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "mapreduce", "max", "mean", "min", "prod",
    "std", "sum", "var",
]
# fmt: on

amax, amin = max, min

for _reduction in (all, any, argmax, argmin, max, min, prod, sum):
    method(_reduction.__name__)(_reduction)


def initial_option(initial: Any) -> dict[str, Any]:
    """To a ufunc's reduce, initial=None would mean that it has no identity."""
    return {} if initial is None else {"initial": initial}


def reduced_axes(x: ndarray, axis: Any) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _count(x: ndarray, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        if axis is None:
            return x.size
        if type(axis) is int:
            return x.shape[normalize_axis_index(axis, x.ndim)]
        return math.prod(x.shape[i] for i in reduced_axes(x, axis))
    return sum(broadcast_to(as_array(where, "where", x), x.shape), axis, np.intp, keepdims=keepdims)


def _divided(total: ndarray, count: Any) -> ndarray:
    """total / count in total's dtype, rounded as if in double precision."""
    exact = total.dtype.char in "dD" or (
        total.dtype.char == "f" and type(count) is int and count < 2**24
    )
    if not exact and not isinstance(count, ndarray):
        count = np.float64(count)
    return (total / count).astype(total.dtype, copy=False)


@method("mean")
def mean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The average along the axes."""
    x = as_array(a, "mean")
    if dtype is None and out is None and where is True and x.size and x.dtype.kind in "fc":
        count = x.size if axis is None else _count(x, axis, keepdims, where)
        return _core.moment(1, x, axis, x.dtype, keepdims, count)
    count = _count(x, axis, keepdims, where)
    half = dtype is None and x.dtype == np.float16
    if dtype is None:
        dtype = np.float32 if half else np.float64 if x.dtype.kind in "biu" else None
    if dtype is None:
        dtype = result_type(x, out) if isinstance(out, ndarray) else x.dtype
    if where is True and x.size and np.dtype(dtype).char in "fdFD":
        # The core adds float16 in float32 too.
        result = _core.moment(
            1, x, axis, x.dtype if half and out is None else dtype, keepdims, count
        )
        return deliver("mean", result, out, "unsafe")
    result = _divided(sum(x, axis, dtype, keepdims=keepdims, where=where), count)
    return deliver(
        "mean", result.astype(x.dtype) if half and out is None else result, out, "unsafe"
    )


def squared_modulus(x: ndarray) -> ndarray:
    """abs(x) ** 2, with no square root on the way."""
    if x.dtype.kind != "c":
        return x * x
    real, imag = complex_parts(x)
    return real * real + imag * imag


def corrected_squares(
    distances: ndarray, count: Any, axis: Any, dtype: Any, keepdims: bool, where: Any
) -> ndarray:
    """The sum of squared distances from the exact mean, given distances from a rounded one.

    The distances' own sum measures the rounding (Bjorck's corrected two-pass method).
    """
    real = np.promote_types(finfo(dtype).dtype, np.float32)
    wide = np.promote_types(real, np.complex64) if distances.dtype.kind == "c" else real
    distances = distances.astype(wide, copy=False)
    if where is not True:
        # Sums with no mask of their own share a pass.
        distances = _core.where(as_array(where, "where", distances), distances, 0)
    excess = sum(distances, axis, keepdims=keepdims)
    squares = sum(squared_modulus(distances), axis, keepdims=keepdims)
    count = maximum(count, 1).astype(real)
    corrected = maximum(squares - squared_modulus(excess / count) * count, 0)
    return as_scalar(_core.where(isfinite(squares), corrected, squares))


def _squared_distances(
    x: ndarray, count: Any, axis: Any, dtype: Any, keepdims: bool, where: Any, centre: Any
) -> ndarray:
    if centre is None and dtype.kind in "fc" and x.size:
        wide = result_type(x, dtype, np.float32)
        centre = mean(x, axis, wide, keepdims=True, where=where)
        return corrected_squares(x - centre, count, axis, wide, keepdims, where)
    if centre is None:
        centre = mean(x, axis, dtype, keepdims=True, where=where)
    return sum(
        squared_modulus(x - centre),
        axis,
        finfo(dtype).dtype if dtype.kind == "c" else dtype,
        keepdims=keepdims,
        where=where,
    )


@method("var")
def var(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """The variance along the axes, in one pass over the data."""
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    x = as_array(a, "var")
    count = _count(x, axis, keepdims, where)
    freedom = count - (ddof if correction is None else correction)
    freedom = maximum(freedom, 0) if isinstance(freedom, ndarray) else builtins.max(freedom, 0)
    work = np.dtype(result_type(x, 1.0) if dtype is None else dtype)
    if mean is None and where is True and x.size and work.kind in "fc":
        # Never narrower than the data, whose mean would then swamp its spread.
        wide = result_type(finfo(work).dtype, x)
        result = _core.moment(2, x, axis, wide, keepdims, freedom)
    else:
        squares = _squared_distances(x, count, axis, work, keepdims, where, mean)
        result = _divided(squares, freedom)
    return deliver(
        "var",
        result.astype(finfo(work).dtype if dtype is None else work, copy=False),
        out,
        "unsafe",
    )


@method("std")
def std(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """The standard deviation along the axes."""
    variance = var(
        as_array(a, "std"),
        axis,
        dtype,
        None,
        ddof,
        keepdims,
        where=where,
        mean=mean,
        correction=correction,
    )
    return deliver("std", sqrt(variance).astype(variance.dtype, copy=False), out, "unsafe")


_PYTHON_OPERATORS: dict[Any, str] = {
    operator.add: "add",
    operator.mul: "multiply",
    operator.and_: "bitwise_and",
    operator.or_: "bitwise_or",
    operator.xor: "bitwise_xor",
    builtins.max: "maximum",
    builtins.min: "minimum",
}


def as_ufunc(op: Any) -> _core.ufunc | None:
    """gpuarr's ufunc for its own, NumPy's, SciPy's or Python's spelling of one."""
    if isinstance(op, np.ufunc):
        special = sys.modules.get("scipy.special")
        for name, ours in _core.ufuncs.items():
            if op is ours._numpy or op is getattr(special, name, None):
                return ours
    return op if isinstance(op, _core.ufunc) else _core.ufuncs.get(_PYTHON_OPERATORS.get(op, ""))


def call_on_device(function: Callable[..., Any], *arrays: ndarray) -> ndarray:
    """Calls a user's elementwise function on whole arrays, which records its ops."""
    name = getattr(function, "__name__", repr(function))
    try:
        with transfers("strict"):
            result = function(*arrays)
    except TypeError as error:
        raise TypeError(f"{name} cannot run on the device: {error}") from error
    if isinstance(result, tuple | list) or result is None:
        raise TypeError(f"{name} must return one array, not {type(result).__name__}")
    return as_array(result, name, arrays[0])


def _reduce_by_halves(op: Callable[..., Any], x: ndarray, axis: Any, initial: Any) -> ndarray:
    """Combines neighbours, so `op` must be associative but need not commute."""
    axes = sorted(reduced_axes(x, axis))
    kept = [length for i, length in enumerate(x.shape) if i not in axes]
    x = moveaxis(x, axes, range(len(axes))).reshape(math.prod(x.shape[i] for i in axes), *kept)
    if initial is not None:
        x = concatenate([full((1, *kept), initial, result_type(x, initial), like=x), x])
    if len(x) == 0:
        raise ValueError("mapreduce of no elements needs initial=")
    while len(x) > 1:
        paired = len(x) // 2 * 2
        x = concatenate([call_on_device(op, x[:paired:2], x[1:paired:2]), x[paired:]])
    return as_scalar(x[0, ...].copy())


def mapreduce(
    f: Callable[..., Any],
    op: Any,
    *arrays: Any,
    axis: Axes | None = None,
    out: ndarray | None = None,
    initial: Any = None,
) -> ndarray:
    """Reduce f(*arrays) with `op`, in one pass and with no temporary array.

    `f` is any elementwise function built from gpuarr's ops. `op` is a binary ufunc. It may also be
    an associative function of two arrays, which takes a pass for each halving.
    """
    if not arrays:
        raise TypeError("mapreduce needs at least one array")
    inputs = operands("mapreduce", *arrays)
    values = call_on_device(f, *inputs)
    shape = broadcast_shapes(values.shape, *(x.shape for x in inputs))
    if values.shape != shape:
        values = broadcast_to(values, shape)
    ufunc = as_ufunc(op)
    if ufunc is None:
        return deliver("mapreduce", _reduce_by_halves(op, values, axis, initial), out, "unsafe")
    return ufunc.reduce(values, axis, out=out, **initial_option(initial))
