"""Reductions and scans that pass over NaNs. The test for NaN fuses into each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import finfo, result_type
from gpuarr._array._transfer import deliver, operands
from gpuarr._core import as_array, ndarray
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts
from gpuarr._math._reductions import (
    corrected_squares,
    initial_option,
    reduced_axes,
    squared_modulus,
)
from gpuarr._math._scanning import cumprod, cumsum
from gpuarr._math._ufuncs import fmax, fmin, isnan, sqrt
from gpuarr._runtime._typing import ArrayLike, Axes, DTypeLike

__all__ = [
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]

_SAMPLED = 8


def _filled(function: str, a: Any, value: float) -> ndarray:
    x = as_array(a, function)
    return _core.where(isnan(x), value, x) if x.dtype.kind in "fc" else x


def nansum(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum, with NaNs as 0."""
    return _filled("nansum", a, 0).sum(
        axis, dtype, out, keepdims, where=where, **initial_option(initial)
    )


def nanprod(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product, with NaNs as 1."""
    return _filled("nanprod", a, 1).prod(
        axis, dtype, out, keepdims, where=where, **initial_option(initial)
    )


def nancumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running sum, with NaNs as 0."""
    return cumsum(_filled("nancumsum", a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running product, with NaNs as 1."""
    return cumprod(_filled("nancumprod", a, 1), axis, dtype, out)


def nanmin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The smallest value that is not NaN, or NaN if there is none."""
    return fmin.reduce(
        as_array(a, "nanmin"), axis, None, out, keepdims, where=where, **initial_option(initial)
    )


def nanmax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The largest value that is not NaN, or NaN if there is none."""
    return fmax.reduce(
        as_array(a, "nanmax"), axis, None, out, keepdims, where=where, **initial_option(initial)
    )


def _position(
    function: str,
    search: Callable[..., ndarray],
    loser: float,
    a: Any,
    axis: int | None,
    out: ndarray | None,
    keepdims: bool,
) -> ndarray:
    x = as_array(a, function)
    if x.dtype.kind not in "fc" or not x.size:
        return search(x, axis, out, keepdims=keepdims)
    # A few values of each slice mostly show that it has a number, and so spare a pass.
    along = reduced_axes(x, axis) if x.ndim else ()
    steps = [max(n // _SAMPLED, 1) if i in along else 1 for i, n in enumerate(x.shape)]
    sample = x[(*(slice(None, None, step) for step in steps), ...)]
    in_doubt = _core.request_any(isnan(sample).all(axis))
    filled, positions = _filled(function, x, loser), None
    # The search runs while the host waits, unless it would change an array of the caller's.
    if out is None:
        _core.evaluate(positions := search(filled, axis, keepdims=keepdims))
    if in_doubt and isnan(x).all(axis).any():
        raise ValueError(f"{function}: All-NaN slice encountered")
    return search(filled, axis, out, keepdims=keepdims) if positions is None else positions


def nanargmin(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The position of the smallest value that is not NaN."""
    return _position("nanargmin", _core.argmin, np.inf, a, axis, out, keepdims)


def nanargmax(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The position of the largest value that is not NaN."""
    return _position("nanargmax", _core.argmax, -np.inf, a, axis, out, keepdims)


def _check_inexact(function: str, dtype: Any, out: Any) -> None:
    for name, given in (("dtype", dtype), ("out", getattr(out, "dtype", None))):
        if given is not None and np.dtype(given).kind not in "fc":
            raise TypeError(f"{function} of floats needs a float {name}, not {np.dtype(given)}")


def _count(x: ndarray, axis: Any, keepdims: bool, where: Any) -> ndarray:
    return (~isnan(x)).sum(axis, np.intp, keepdims=keepdims, where=where)


def nanmean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean of the values that are not NaN."""
    x = as_array(a, "nanmean")
    if x.dtype.kind not in "fc":
        return x.mean(axis, dtype, out, keepdims, where=where)
    _check_inexact("nanmean", dtype, out)
    if dtype is None and isinstance(out, ndarray):
        dtype = result_type(x, out)
    total = nansum(x, axis, dtype, keepdims=keepdims, where=where)
    mean = (total / _count(x, axis, keepdims, where)).astype(total.dtype, copy=False)
    return deliver("nanmean", mean, out, "unsafe")


def nanvar(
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
    """The variance of the values that are not NaN."""
    x = as_array(a, "nanvar")
    if x.dtype.kind not in "fc":
        return x.var(
            axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction
        )
    _check_inexact("nanvar", dtype, out)
    if correction is not None and ddof != 0:
        raise ValueError("nanvar takes ddof or correction, not both")
    counts = _count(x, axis, True, where)
    count = counts if keepdims else counts.squeeze(axis)
    if mean is None:
        wide = result_type(x, np.float32, x.dtype if dtype is None else dtype)
        centre = (nansum(x, axis, wide, keepdims=True, where=where) / counts).astype(wide)
        distances = _core.where(isnan(x), 0, x - centre)
        total = corrected_squares(distances, count, axis, wide, keepdims, where)
    else:
        distances = _core.where(isnan(x), 0, (x - mean).astype(x.dtype, copy=False))
        total = squared_modulus(distances).sum(axis, dtype, keepdims=keepdims, where=where)
    freedom = count - (ddof if correction is None else correction)
    variance = _core.where(freedom > 0, total / freedom, np.nan)
    variance = variance.astype(finfo(x.dtype).dtype if dtype is None else dtype, copy=False)
    return deliver("nanvar", as_scalar(variance), out, "unsafe")


def nanstd(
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
    """The standard deviation of the values that are not NaN."""
    x = as_array(a, "nanstd")
    _check_inexact("nanstd", None, out)
    variance = nanvar(
        x, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction
    )
    return deliver("nanstd", sqrt(variance).astype(variance.dtype, copy=False), out, "unsafe")


def _made_finite(x: ndarray, nan: Any, posinf: Any, neginf: Any) -> ndarray:
    limits = np.finfo(x.dtype)
    result = x
    for found, given in (
        (isnan(x), nan),
        (x == np.inf, limits.max if posinf is None else posinf),
        (x == -np.inf, limits.min if neginf is None else neginf),
    ):
        value = operands("nan_to_num", x, given)[1]
        value = value.astype(x.dtype, casting="same_kind", copy=False)
        result = _core.where(found, value, result)
    if result.shape != x.shape:
        raise ValueError(f"nan_to_num: the replacements do not broadcast to shape {x.shape}")
    return result


def nan_to_num(
    x: ArrayLike, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> ndarray:
    """Replace NaNs, by default with 0, and infinities, by default with the dtype's limits."""
    x = as_array(x, "nan_to_num")
    if x.dtype.kind not in "fc":
        return as_scalar(x.copy("K")) if copy else x
    if x.dtype.kind == "c":
        result = from_parts(*(_made_finite(part, nan, posinf, neginf) for part in complex_parts(x)))
    else:
        result = as_scalar(_made_finite(x, nan, posinf, neginf))
    return result if copy or x._stands_for_scalar else deliver("nan_to_num", result, x)
