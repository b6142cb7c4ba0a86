"""Medians and quantiles.

The reduced axes become one, in which elements are found by rank. NaNs sort last, so to ignore them
is to count fewer elements in each row. Ranks are worked out on the device, where the counts are.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._lookup import packed, pick
from gpuarr._array._transfer import asarray, deliver, operands
from gpuarr._array._views import broadcast_shapes, broadcast_to
from gpuarr._core import as_array, evaluate, ndarray, where
from gpuarr._indexing._taking import take_along_axis
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._reductions import reduced_axes
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import ceil, floor, isfinite, isnan, maximum, minimum, rint
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr._sorting._ordering import argsort
from gpuarr._sorting._selection import at_ranks
from gpuarr._statistics._averages import aligned_weights

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_DISCRETE = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_PLOTTING_POSITIONS, *_DISCRETE)


def _as_rows(x: ndarray, axis: Any) -> ndarray:
    """The reduced axes as one, at the end."""
    axes = sorted(reduced_axes(x, axis))
    if axes == [x.ndim - 1]:
        return x
    kept = [i for i in range(x.ndim) if i not in axes]
    length = math.prod(x.shape[i] for i in axes)
    return x.transpose(kept + axes).reshape(*(x.shape[i] for i in kept), length)


def _counts(rows: ndarray, skip_nans: bool) -> ndarray:
    """How many elements of each row take part; at least 1, so that a row of NaNs gives NaN."""
    if skip_nans and rows.dtype.kind in "fc":
        return maximum((~isnan(rows)).sum(-1), 1)
    return asarray(rows.shape[-1], device=rows.device)


def _spoiled_by_nans(result: ndarray, last: ndarray, skip_nans: bool) -> ndarray:
    """`last` is the element of each row that sorts last."""
    if skip_nans or last.dtype.kind not in "fc":
        return result
    return where(isnan(last), last, result)


def _finished(
    function: str, result: ndarray, x: ndarray, axis: Any, keepdims: bool, out: Any
) -> ndarray:
    # Evaluating now lets go of any sorted copy.
    evaluate(result)
    if keepdims:
        axes = reduced_axes(x, axis)
        leading = result.shape[: result.ndim - x.ndim + len(axes)]
        result = result.reshape(
            (*leading, *(1 if i in axes else length for i, length in enumerate(x.shape)))
        )
    return deliver(function, as_scalar(result), out)


def _median(function: str, a: Any, axis: Any, out: Any, keepdims: bool, skip_nans: bool) -> ndarray:
    x = as_array(a, function)
    rows = _as_rows(x, axis)
    if rows.size == 0:
        return _finished(function, rows.mean(-1), x, axis, keepdims, out)
    counts = _counts(rows, skip_nans)
    *middle_two, last = at_ranks(rows, (counts - 1) >> 1)
    dtype = result_type(x, 1.0)
    low, high = (
        value.astype(np.result_type(dtype, np.float32), copy=False) for value in middle_two
    )
    middle = where(counts & 1, low, (low + high) / 2).astype(dtype, copy=False)
    return _finished(function, _spoiled_by_nans(middle, last, skip_nans), x, axis, keepdims, out)


def median(
    a: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The middle value along the axes, or the mean of the middle two."""
    return _median("median", a, axis, out, keepdims, skip_nans=False)


def nanmedian(
    a: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The median of the values that are not NaN."""
    return _median("nanmedian", a, axis, out, keepdims, skip_nans=True)


def _rank(method: str, n: ndarray, q: ndarray) -> ndarray:
    """Where quantile q lies among n sorted values, counted from 0. It may lie outside them."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return ceil(n * q - 1)
    if method == "closest_observation":
        return rint(n * q) - 1
    if method == "averaged_inverted_cdf":
        step = n * q - 1
        return where(step == floor(step), step + 0.5, ceil(step))
    rank = (n - 1) * q
    if method == "midpoint":
        return 0.5 * (floor(rank) + ceil(rank))
    rounding = {"lower": floor, "higher": ceil, "nearest": rint}.get(method)
    return rank if rounding is None else rounding(rank)


def _by_rank(rows: ndarray, q: ndarray, method: str, weak: bool, skip_nans: bool) -> ndarray:
    exact = method in _DISCRETE or (method == "linear" and q.dtype.kind != "f")
    q, counts = q.astype(result_type(q, 1.0), copy=False), _counts(rows, skip_nans)
    rank = _rank(method, counts.astype(q.dtype), q)
    below = floor(rank)
    index = below.astype(np.int64)
    low, following, last = at_ranks(rows, minimum(maximum(index, 0), counts - 1))
    if exact:
        return _spoiled_by_nans(low, last, skip_nans)
    high, share = where((index >= 0) & (index < counts - 1), following, low), rank - below
    dtype = result_type(rows, 1.0 if weak else q)
    gap = high - low
    # Measuring from the nearer end keeps the result between the two.
    between = where(
        share < 0.5, low + gap * share.astype(dtype), high - gap * (1 - share).astype(dtype)
    )
    return _spoiled_by_nans(between, last, skip_nans)


def _by_weight(
    function: str, rows: ndarray, weights: ndarray, q: ndarray, skip_nans: bool
) -> ndarray:
    """The first value at which the running share of the weights reaches q."""
    if (weights < 0).any():
        raise ValueError(f"{function}: the weights cannot be negative")
    order = argsort(rows)
    ordered = packed(take_along_axis(rows, order, -1))
    weights = take_along_axis(weights, order, -1)
    if skip_nans:
        # The first place of a row is NaN only if all are, and then its weight picks a NaN.
        weights = where(isnan(ordered), isnan(ordered[..., :1]), weights)
    running = cumsum(weights, -1, np.float64)
    total = running[..., -1:]
    if not (isfinite(total) & (total > 0)).all():
        raise ValueError(f"{function}: the weights must be finite, and not all zero")
    shares = packed(running / total, q.dtype if q.dtype.kind == "f" else None)

    # A binary search in every row at once, for the number of shares that fall short.
    length = rows.shape[-1]
    short = zeros(broadcast_shapes(q.shape, rows.shape[:-1]), np.int64, device=rows.device)
    for bit in reversed(range(length.bit_length())):
        trial = minimum(short + (1 << bit), length)
        share = pick(shares, trial - 1)
        short = where((share < q) | (share == 0), trial, short)
        evaluate(short)
    return _spoiled_by_nans(pick(ordered, minimum(short, length - 1)), ordered[..., -1], skip_nans)


def _fractions(function: str, q: Any, x: ndarray) -> ndarray:
    """The checked quantiles, on x's device. Those from the host are checked there."""
    whole = 100 if function.endswith("percentile") else 1
    on_device = isinstance(q, ndarray) or (
        isinstance(q, list | tuple) and any(isinstance(item, ndarray) for item in q)
    )
    given: Any = asarray(q) if on_device else np.asarray(q)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{function}: q must be real, not {given.dtype}")
    if given.ndim > 2:
        raise ValueError(f"{function}: q must be a number or a vector, not of shape {given.shape}")
    if not ((given >= 0) & (given <= whole)).all():
        raise ValueError(f"{function}: q must be in the range [0, {whole}]")
    return asarray(given / whole if whole != 1 else given, device=x.device)


def _quantile(
    function: str, a: Any, q: Any, axis: Any, out: Any, method: str, keepdims: bool, weights: Any
) -> ndarray:
    x, skip_nans = as_array(a, function), function.startswith("nan")
    if x.dtype.kind == "c":
        raise TypeError(f"{function} needs real numbers, not {x.dtype}")
    if method not in _METHODS:
        raise ValueError(f"{function}: method must be one of {_METHODS}, not {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{function}: weights need method='inverted_cdf', not {method!r}")
    fractions, rows = _fractions(function, q, x), _as_rows(x, axis)
    if skip_nans and x.size == 0:
        return deliver(function, x.mean(axis, keepdims=keepdims), out)
    if rows.shape[-1] == 0:
        raise IndexError(f"{function}: shape {x.shape} has no values along the reduced axes")
    if fractions.ndim:
        fractions = fractions[(...,) + (None,) * (rows.ndim - 1)]
    if weights is None:
        result = _by_rank(rows, fractions, method, is_weak(q), skip_nans)
    else:
        weights = aligned_weights(function, operands(function, x, weights)[1], x, axis)
        weights = _as_rows(broadcast_to(weights, x.shape), axis)
        result = _by_weight(function, rows, weights, fractions, skip_nans)
    return _finished(function, result, x, axis, keepdims, out)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The value below which the fraction q of the data lies, along the axes."""
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The value below which q per cent of the data lies, along the axes."""
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The quantiles of the values that are not NaN."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The percentiles of the values that are not NaN."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)
