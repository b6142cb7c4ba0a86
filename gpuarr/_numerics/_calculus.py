"""Differences, derivatives and integrals of sampled values."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._creation import counting, empty_like, full
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import flat, shifts_quickly
from gpuarr._array._transfer import asarray, operands
from gpuarr._array._views import ndim
from gpuarr._core import as_array, evaluate, ndarray, request_any, shifted, where
from gpuarr._math._elementwise import weak_operands
from gpuarr._math._reductions import reduced_axes
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import not_equal, subtract
from gpuarr._runtime._typing import ArrayLike, Axes

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]

_POWERS_OF_TWO = frozenset(2.0**exponent for exponent in range(-20, 21))
_MANY_POINTS = 1 << 21
# Whether the steps were equal between the latest of so many coordinates. It changes no result.
_were_equal = False


def _part(x: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def _along(vector: ndarray, axis: int, ndim: int) -> ndarray:
    return vector[(...,) + (None,) * (ndim - 1 - axis)]


def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> ndarray:
    """The n-th differences of neighbours along an axis."""
    x = as_array(a, "diff")
    if (n := operator.index(n)) < 0:
        raise ValueError(f"diff: the order cannot be negative, but is {n}")
    if n == 0:
        return x
    if x.ndim == 0:
        raise ValueError("diff needs at least one dimension")
    axis = normalize_axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        slab = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = operands("diff", *(part for part in (prepend, x, append) if part is not None))
        x = concatenate([p if p.ndim else full(slab, p) for p in parts], axis)
    difference = not_equal if x.dtype == bool else subtract
    for _ in range(n):
        x = difference(_part(x, axis, 1, None), _part(x, axis, None, -1))
    return x


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> ndarray:
    """The differences of consecutive elements, with optional values before and after them."""
    x = flat(as_array(ary, "ediff1d"))
    steps = x[1:] - x[:-1]
    if to_begin is None and to_end is None:
        return steps
    parts = operands("ediff1d", *(part for part in (to_begin, steps, to_end) if part is not None))
    return concatenate(parts, None, dtype=x.dtype)


def _coordinates(given: Any, f: ndarray, axis: int) -> ndarray:
    # Coordinates are parameters, so they may be on the host.
    points = given if isinstance(given, ndarray) else asarray(given, device=f.device)
    if points.shape != (f.shape[axis],):
        raise ValueError(
            f"gradient: coordinates of shape {points.shape} do not fit axis {axis} "
            f"of shape {f.shape}"
        )
    return points.astype(np.float64) if points.dtype.kind in "iu" else points


def _weighted(f: ndarray, axis: int, start: int, count: int, weights: Sequence[Any]) -> ndarray:
    """A three-point stencil, at `count` places from `start` on."""
    a, b, c = (w * _part(f, axis, start + i, start + i + count) for i, w in enumerate(weights))
    return a + b + c


def _inner_weights(g: ndarray, h: ndarray) -> tuple[ndarray, ...]:
    """The weights for the slope at the second of three points, whose steps are g and h."""
    return -h / (g * (span := g + h)), (h - g) / (g * h), g / (h * span)


def _neighbours(f: ndarray, axis: int) -> list[ndarray]:
    """Each point's predecessor and successor. An end point stands in for the one that it lacks."""
    return [
        shifted(f, f.shape, [distance * (k == axis) for k in range(f.ndim)], "edge", "K")
        for distance in (1, -1)
    ]


def _central_differences(f: ndarray, axis: int, step: Any) -> ndarray:
    """With the end points repeated, the one-sided differences there are the same expression."""
    behind, ahead = _neighbours(f, axis)
    # Dividing by a power of two, such as the default step, is multiplying by its reciprocal.
    scales = f.dtype.char in "fd" and isinstance(step, int | float) and step in _POWERS_OF_TWO
    ends, between = (1 / step, 0.5 / step) if scales else (step, 2.0 * step)
    factors, n, trailing = ends, f.shape[axis], (1,) * (f.ndim - axis - 1)
    if n > 2:
        inner = full((n - 2, *trailing), between, result_type(f, between), device=f)
        factors = shifted(inner, (n, *trailing), (1, *(0,) * len(trailing)), "constant", "C", ends)
    rises = ahead - behind
    return (rises * factors if scales else rises / factors).astype(f.dtype, copy=False)


def _by_chords_or_parabolas(f: ndarray, axis: int, points: ndarray, are_equal: ndarray) -> ndarray:
    """NumPy fits parabolas unless all the steps are equal. The device chooses, with no wait."""
    x, n = _along(points, axis, f.ndim), len(points)
    (behind, ahead), (before, after) = _neighbours(f, axis), _neighbours(x, 0)
    places = counting(n, f, x.ndim - 1)
    g, h, at_end = x - before, after - x, (places == 0) | (places == n - 1)
    by_chord, span = are_equal | at_end, where(at_end, after - before, g + h)
    # Equal steps would divide a zero, which takes a GPU longer, for weights that go unused.
    a, b, c = _inner_weights(g, where(by_chord, span, h))
    if f.size > n:
        evaluate(by_chord, span, a, b, c)
    slopes = where(by_chord, (ahead - behind) / span, a * behind + b * f + c * ahead)
    return slopes.astype(f.dtype, copy=False)


def _differences_at(f: ndarray, axis: int, points: ndarray) -> ndarray:
    global _were_equal
    middle = points[1:-1]
    differ = points[2:] - middle != middle - points[:-2]
    if len(points) < _MANY_POINTS:
        return _by_chords_or_parabolas(f, axis, points, ~differ.any())
    # Chords alone take half the time, so they are tried if they served last time, as in a loop.
    evaluate(any_differ := differ.any())
    answer, guess = request_any(any_differ), _were_equal
    if guess:
        evaluate(slopes := _central_differences(f, axis, points[1, ...] - points[0, ...]))
    if not guess or answer:
        evaluate(slopes := _by_chords_or_parabolas(f, axis, points, ~any_differ))
    _were_equal = not answer
    return slopes


def _slopes(f: ndarray, axis: int, steps: Any, edge_order: int) -> Sequence[ndarray]:
    """Of the parabola through each point and its neighbours: within, at the first and at the last.

    `steps` is one step, or uneven ones, shaped to broadcast with f.
    """
    n, even = f.shape[axis], ndim(steps) == 0

    def step(start: int, count: int = 1) -> Any:
        return steps if even else _part(steps, axis - f.ndim + steps.ndim, start, start + count)

    if even:
        inner = (_part(f, axis, 2, None) - _part(f, axis, None, -2)) / (2.0 * steps)
    else:
        inner = _weighted(f, axis, 0, n - 2, _inner_weights(step(0, n - 2), step(1, n - 2)))
    if edge_order == 1:
        first, last = (diff(_part(f, axis, i, i + 2), axis=axis) / step(i) for i in (0, n - 2))
    else:
        first = _weighted(f, axis, 0, 1, _end_weights(step(0), step(1), even))
        backward = _end_weights(step(n - 2), step(n - 3), even)
        last = _weighted(f, axis, n - 3, 1, [-w for w in reversed(backward)])
    return inner, first, last


def _assembled(f: ndarray, axis: int, slopes: Sequence[ndarray]) -> ndarray:
    result = empty_like(f)
    for (start, stop), values in zip(((1, -1), (0, 1), (-1, None)), slopes, strict=True):
        _part(result, axis, start, stop)[...] = values
    return result


def _derivative(f: ndarray, axis: int, spacing: Any, edge_order: int) -> ndarray:
    in_one_launch = edge_order == 1 and f.size and shifts_quickly(f, f.size)
    if ndim(spacing) == 0:
        steps = spacing[()] if isinstance(spacing, np.ndarray) else spacing
        if in_one_launch:
            return _central_differences(f, axis, steps)
        return _assembled(f, axis, _slopes(f, axis, steps, edge_order))
    points = _coordinates(spacing, f, axis)
    if in_one_launch and points.dtype != bool:
        return _differences_at(f, axis, points)
    steps = diff(points)
    if (steps == steps[0, ...]).all():
        return _derivative(f, axis, steps[0, ...], edge_order)
    if steps.dtype == bool:
        raise TypeError("gradient cannot subtract bool coordinates: cast them first")
    return _assembled(f, axis, _slopes(f, axis, _along(steps, axis, f.ndim), edge_order))


def _end_weights(g: Any, h: Any, even: bool) -> tuple[Any, ...]:
    """The weights for the slope at the first of three points, whose steps are g and h."""
    if even:
        return -1.5 / g, 2.0 / g, -0.5 / g
    return -(2.0 * g + h) / (g * (g + h)), (g + h) / (g * h), -g / (h * (g + h))


def gradient(f: Any, *varargs: Any, axis: Axes | None = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences. Spacings are steps or coordinates."""
    x = as_array(f, "gradient")
    if x.dtype == bool:
        raise TypeError("gradient cannot subtract bools: cast them first")
    axes = reduced_axes(x, axis)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: {len(spacings)} spacings were given for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    if any(x.shape[i] <= edge_order for i in axes):
        raise ValueError(
            f"gradient needs {edge_order + 1} values along each axis, but the shape is {x.shape}"
        )
    x = x.astype(result_type(x, 1.0), copy=False)
    slopes = tuple(
        _derivative(x, i, given, edge_order) for i, given in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: Any = 1.0, axis: int = -1) -> ndarray:
    """The integral along an axis, by the trapezoidal rule."""
    heights, points, widths = weak_operands("trapezoid", as_array(y, "trapezoid"), x, dx)
    along = normalize_axis_index(axis, heights.ndim)
    if points is not None and ndim(points) == 1:
        widths = _along(diff(points), along, heights.ndim)
    elif points is not None:
        widths = diff(points, axis=axis)
    sums = _part(heights, along, 1, None) + _part(heights, along, None, -1)
    return (widths * sums / 2.0).sum(axis)


def unwrap(
    p: ArrayLike, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi
) -> ndarray:
    """Add multiples of the period, so that no step exceeds `discont` or half the period."""
    x = as_array(p, "unwrap")
    steps = diff(x, axis=axis)
    axis = normalize_axis_index(axis, x.ndim)
    dtype = result_type(steps, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    # A step of exactly half a period keeps its sign. An odd whole period has no such step.
    tie = (wrapped == -half) & (steps > 0) & (half * 2 == period)
    small = abs(steps) < (period / 2 if discont is None else discont)
    corrections = where(small, 0, where(tie, half, wrapped) - steps)
    result = empty_like(x, dtype)
    _part(result, axis, 0, 1)[...] = _part(x, axis, 0, 1)
    _part(result, axis, 1, None)[...] = _part(x, axis, 1, None) + cumsum(corrections, axis)
    return result
