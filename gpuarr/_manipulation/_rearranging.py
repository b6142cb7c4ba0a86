"""The same elements, repeated or in another order."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._array._lookup import places_among, shifts_quickly
from gpuarr._array._parameters import host_parameter, listed
from gpuarr._array._transfer import array, asarray
from gpuarr._array._views import broadcast_shapes, moveaxis, swapaxes
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._manipulation._gathering import gathered, with_length
from gpuarr._manipulation._stacking import with_rank
from gpuarr._math._elementwise import as_scalar
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, Axes, ShapeLike

__all__ = ["flip", "fliplr", "flipud", "repeat", "resize", "roll", "rollaxis", "rot90", "tile"]


def _copied_through(x: ndarray, axes: list[tuple[int, int]], shape: Any) -> ndarray:
    """A new array of the shape, from the view of x with these (length, stride) pairs."""
    result = empty(shape, x.dtype, device=x)
    if result.size:
        lengths = [length for length, _ in axes if length != 1]
        strides = [stride for length, stride in axes if length != 1]
        result.reshape(lengths)[...] = _core.strided(x, lengths, strides)
    return result


def tile(A: Any, reps: ShapeLike) -> ndarray:
    """The whole array, repeated along each axis."""
    counts = [operator.index(count) for count in np.atleast_1d(host_parameter(reps)).tolist()]
    if any(count < 0 for count in counts):
        raise ValueError(f"tile: reps cannot be negative, as in {counts}")
    x = with_rank(as_array(A, "tile"), len(counts))
    if all(count == 1 for count in counts):
        return array(x)
    counts = [1] * (x.ndim - len(counts)) + counts
    shape = list(map(operator.mul, counts, x.shape))
    if (
        x.size
        and "TL" not in __import__("os").environ
        and (x.ndim < 2 or abs(x.strides[-1]) <= x.itemsize)
        and shifts_quickly(x, math.prod(shape))
    ):
        return _core.shifted(x, shape, [0] * x.ndim, "wrap", "C")
    axes = []
    for count, length, stride in zip(counts, x.shape, x.strides, strict=True):
        axes += [(count, 0), (length, stride)]
    return _copied_through(x, axes, shape)


def _repeat_unevenly(x: ndarray, counts: Any, axis: int) -> ndarray:
    ends = counts.cumsum()
    if isinstance(counts, ndarray):
        total = int(where(counts.min() < 0, -1, ends[-1, ...]))
    else:
        total = -1 if counts.min() < 0 else int(ends[-1])
    if total < 0:
        raise ValueError("repeat: repeats cannot be negative")
    ends = asarray(ends, device=x.device)
    places = counting(total, x, x.ndim - axis - 1)
    sources = places_among(ends, places, "right")
    return gathered(x, with_length(x.shape, axis, total), {axis: sources})


@method("repeat")
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """Each element, repeated in place. The array is flattened if `axis` is None."""
    x = as_array(a, "repeat")
    if axis is None or x.ndim == 0:
        x = x.reshape(-1)
    axis = normalize_axis_index(0 if axis is None else axis, x.ndim)
    if isinstance(repeats, ndarray | np.ndarray):
        counts = repeats.astype(np.int64, casting="safe", copy=False)
    else:
        counts = host_parameter(repeats).astype(np.int64)
    if counts.ndim > 1 or counts.size not in (1, x.shape[axis]):
        raise ValueError(
            f"repeat: repeats of shape {counts.shape} do not fit axis {axis} of shape {x.shape}"
        )
    if counts.size > 1:
        return _repeat_unevenly(x, counts, axis)
    count = counts.item() if counts.size else 0
    if count < 0:
        raise ValueError(f"repeat: repeats cannot be negative, as {count} is")
    axes = list(zip(x.shape, x.strides, strict=True))
    axes.insert(axis + 1, (count, 0))
    return _copied_through(x, axes, with_length(x.shape, axis, x.shape[axis] * count))


def resize(a: ArrayLike, new_shape: ShapeLike) -> ndarray:
    """An array of the new shape, filled with the elements of `a` over and over."""
    x = as_array(a, "resize").reshape(-1)
    shape = broadcast_shapes(new_shape)
    if x.size == 0:
        return zeros(shape, x.dtype, device=x)
    return _core.shifted(x, math.prod(shape), 0, "wrap", "C").reshape(shape)


def roll(a: ArrayLike, shift: Any, axis: Axes | None = None) -> ndarray:
    """Move elements along the axes. Those that leave at one end come back at the other."""
    if (rolled := _core.roll(a, shift, axis)) is not None:
        return rolled
    x = as_array(a, "roll")
    if axis is None:
        return roll(x if x.ndim == 1 else x.reshape(-1), shift, 0).reshape(x.shape)
    pairs = np.broadcast(
        host_parameter(shift), normalize_axis_tuple(listed(axis), x.ndim, allow_duplicate=True)
    )
    if pairs.ndim > 1:
        raise ValueError("roll: shift and axis must be scalars or 1-D sequences")
    shifts = [0] * x.ndim
    for distance, moved in pairs:
        shifts[moved] = (shifts[moved] + int(distance)) % max(x.shape[moved], 1)
    if x.size == 0 or not any(shifts):
        return array(x)
    return _core.shifted(x, x.shape, shifts, "wrap", "K")


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> ndarray:
    """A view with the axis moved to lie before axis `start`."""
    x = as_array(a, "rollaxis")
    axis = normalize_axis_index(axis, x.ndim)
    if not -x.ndim <= start <= x.ndim:
        raise np.exceptions.AxisError(
            f"rollaxis: start {start} is out of bounds for {x.ndim} dimensions"
        )
    start = start + x.ndim if start < 0 else start
    return moveaxis(x, axis, start - (axis < start))


def flip(m: ArrayLike, axis: Axes | None = None) -> ndarray:
    """A view that runs backward along the axes, by default all."""
    x = as_array(m, "flip")
    if axis is None and x.ndim > 0:
        return x[(slice(None, None, -1),) * x.ndim]
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(listed(axis), x.ndim)
    if x.ndim == 0:
        return as_scalar(x.copy())
    return x[tuple(slice(None, None, -1 if place in axes else 1) for place in range(x.ndim))]


def fliplr(m: ArrayLike) -> ndarray:
    """A view with the columns in reverse."""
    return flip(as_array(m, "fliplr"), 1)


def flipud(m: ArrayLike) -> ndarray:
    """A view with the rows in reverse."""
    return flip(as_array(m, "flipud"), 0)


def rot90(m: ArrayLike, k: int = 1, axes: Any = (0, 1)) -> ndarray:
    """A view turned by k right angles, from the first of the axes toward the second."""
    x = as_array(m, "rot90")
    if len(axes) != 2:
        raise ValueError(f"rot90 turns in the plane of two axes, not {len(axes)}")
    first, second = normalize_axis_tuple(tuple(listed(axes)), x.ndim, "axes")
    turns = operator.index(k) % 4
    flipped = flip(x, [(), (second,), (first, second), (first,)][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped
