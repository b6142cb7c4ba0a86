"""Piecewise linear interpolation: the search and the lookups fuse into one kernel."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._creation import empty_like
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import packed, pick, places_among
from gpuarr._array._transfer import asarray, operands
from gpuarr._core import ndarray, where
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts
from gpuarr._math._ufuncs import isnan, maximum, minimum
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argsort

__all__ = ["interp"]


def _on_line(x: ndarray, x0: ndarray, x1: ndarray, y0: ndarray, y1: ndarray) -> ndarray:
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # An infinity at one end may still leave an answer from the other.
    from_right = slope * (x - x1) + y1
    return where(isnan(y), where(isnan(from_right) & (y0 == y1), y0, from_right), y)


def _one_period(xp: ndarray, fp: ndarray, period: Any) -> tuple[ndarray, ndarray]:
    """The table within [0, period), in order, and one more point on either side."""
    xp = xp % period
    order = argsort(xp)
    xp, fp = xp[order], fp[order]
    return (
        concatenate([xp[-1:] - period, xp, xp[:1] + period]),
        concatenate([fp[-1:], fp, fp[:1]]),
    )


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: Any = None,
) -> ndarray:
    """The values at x of the lines that join the points (xp, fp). `xp` must rise."""
    x, xp, fp = operands("interp", x, xp, fp)
    if x.size == 0 and xp.shape == fp.shape == (0,):
        return empty_like(x, result_type(fp, np.float64))
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, at least 1: {xp.shape}, {fp.shape}"
        )
    x, xp = (v.astype(np.float64, casting="safe", copy=False) for v in (x, xp))
    if period is not None:
        if period == 0:
            raise ValueError("interp: the period cannot be zero")
        x, left, right = x % abs(period), None, None
        xp, fp = _one_period(xp, fp, abs(period))
    xp, fp = packed(xp), packed(fp, result_type(fp, np.float64))

    passed = places_among(xp, x, "right")
    below, above = maximum(passed - 1, 0), minimum(passed, len(xp) - 1)
    x0, x1, y0, y1 = pick(xp, below), pick(xp, above), pick(fp, below), pick(fp, above)
    if fp.dtype.kind == "c":
        parts = zip(complex_parts(y0), complex_parts(y1), strict=True)
        y = from_parts(*(_on_line(x, x0, x1, *ends) for ends in parts))
    else:
        y = _on_line(x, x0, x1, y0, y1)
    # Outside the table, both neighbours are its end.
    y = where((x == x0) | (below == above), y0, y)
    for outside, value in ((x < x0, left), (x > x1, right)):
        if value is not None:
            value = asarray(value, device=x.device).astype(y.dtype, casting="safe")
            y = where(outside, value.reshape(()) if value.ndim else value, y)
    return as_scalar(where(isnan(x), x, y) if len(xp) > 1 else y)
