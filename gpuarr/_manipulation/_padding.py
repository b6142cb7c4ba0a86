"""pad. Modes that only copy elements or constants are one pending shift; the rest go by axis."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import get_array_module
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._manipulation._gathering import (
    along,
    fortran_or_c,
)
from gpuarr._manipulation._rearranging import flip, repeat
from gpuarr._math._elementwise import around
from gpuarr._math._ufuncs import floor
from gpuarr._runtime._registry import namespace
from gpuarr._runtime._typing import ArrayLike

__all__ = ["pad"]

Widths = list[tuple[int, int]]
# What goes before and after an array along an axis, each from the outside inwards.
Borders = tuple[ndarray, ndarray]

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
# Each mode's one keyword and its default.
_OPTIONS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("edge", "wrap", "empty"), (None, None)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


def _pairs(name: str, value: Any, ndim: int) -> list[tuple[Any, Any]]:
    """A (before, after) for each axis. Values on the device stay there."""
    table: Any = value if isinstance(value, ndarray) else host_parameter(value)
    if table.size == 1:
        return [(table.reshape(())[()],) * 2] * ndim
    if table.shape == (1, 1, 2):
        table = table[0]
    try:
        table = get_array_module(table).broadcast_to(table, (ndim, 2))
    except ValueError:
        raise ValueError(
            f"pad: {name} of shape {table.shape} gives no pair for each of {ndim} axes"
        ) from None
    return [(table[axis, 0, ...][()], table[axis, 1, ...][()]) for axis in range(ndim)]


def _lengths(name: str, value: Any, ndim: int) -> Widths:
    lengths = np.round(host_parameter(value)).astype(np.intp)
    if (lengths < 0).any():
        raise ValueError(f"pad: {name} cannot be negative, as in {lengths.tolist()}")
    return [(int(before), int(after)) for before, after in _pairs(name, lengths, ndim)]


def _is_width(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_pair(value: Any) -> bool:
    return type(value) in (tuple, list) and len(value) == 2 and all(map(_is_width, value))


def _widths(pad_width: Any, ndim: int) -> Widths:
    if _is_width(pad_width):
        return [(pad_width, pad_width)] * ndim
    if (
        type(pad_width) in (tuple, list)
        and len(pad_width) == ndim > 0
        and all(map(_is_pair, pad_width))
    ):
        return list(map(tuple, pad_width))
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    pad_width = host_parameter(pad_width)
    if pad_width.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must be integers, not {pad_width.dtype}")
    return _lengths("pad_width", pad_width, ndim)


def _padded_shape(x: ndarray, widths: Widths) -> tuple[int, ...]:
    return tuple(length + sum(pair) for length, pair in zip(x.shape, widths, strict=True))


def _shifted(x: ndarray, widths: Widths, mode: str, fill: Any = False) -> ndarray:
    distances = [before for before, _ in widths]
    return _core.shifted(x, _padded_shape(x, widths), distances, mode, fortran_or_c(x), fill)


def _as_element(value: Any, x: ndarray) -> Any:
    if isinstance(value, ndarray):
        return value.astype(x.dtype)
    cell = np.empty(1, x.dtype)
    cell[:] = value
    return cell[0]


def _constant(x: ndarray, widths: Widths, constants: Any) -> ndarray:
    if x.size and type(constants) in (int, float):
        return _shifted(x, widths, "constant", _as_element(np.array(constants), x))
    values = _pairs("constant_values", constants, x.ndim)
    shape = _padded_shape(x, widths)
    result = _shifted(x, widths, "constant") if x.size else zeros(shape, x.dtype, device=x)
    for axis, (width, pair) in enumerate(zip(widths, values, strict=True)):
        if any(width):
            index = counting(shape[axis], x, x.ndim - axis - 1)
            before, after = (_as_element(value, x) for value in pair)
            result = where(index < width[0] + x.shape[axis], result, after)
            result = where(index < width[0], before, result)
    return result


def _ramp(x: ndarray, axis: int, edge: int, count: int, end: Any) -> ndarray:
    """From `end` towards the first or the last of x. It rounds as linspace does, in fewer steps."""
    work = result_type(x, end, 1.0)
    span = x[along(axis, slice(edge, edge + 1 or None))].astype(work, copy=False) - end
    places = counting(count, x, x.ndim - axis - 1).astype(work)
    step = span / count
    values = where((step == 0).any(), places / count * span, places * step) + end
    return floor(values) if x.dtype.kind in "iu" else values


def _ramps(x: ndarray, axis: int, width: tuple[int, int], ends: Any) -> Borders:
    return _ramp(x, axis, 0, width[0], ends[0]), _ramp(x, axis, -1, width[1], ends[1])


def _statistics(name: str, x: ndarray, axis: int, width: tuple[int, int], spans: Any) -> Borders:
    length = x.shape[axis]
    first, last = (length, length) if spans is None else (min(span, length) for span in spans)

    def statistic(part: slice) -> ndarray:
        # The median is in a higher layer.
        value = getattr(namespace(), name)(x[along(axis, part)], axis, keepdims=True)
        return (around(value) if x.dtype.kind in "iu" else value).astype(x.dtype, copy=False)

    front = statistic(slice(first))
    return front, front if first == last == length else statistic(slice(length - last, None))


def _odd_reflections(x: ndarray, axis: int, width: tuple[int, int], skipped: int) -> ndarray:
    """Mirrors through the end points. `skipped` is 1 where they are not themselves repeated."""
    period = x.shape[axis] - skipped
    if x.shape[axis] == 1:
        return repeat(x, 1 + sum(width), axis)
    missing = width
    while any(missing):
        # Only whole periods continue the pattern.
        available = (x.shape[axis] - skipped) // period * period
        counts = [min(count, available) for count in missing]
        before, after = (
            (2 * side[along(axis, slice(1))] - side[along(axis, slice(skipped, skipped + count))])
            for side, count in zip((x, flip(x, axis)), counts, strict=True)
        )
        x = concatenate([flip(before, axis), x, after], axis, dtype=x.dtype, casting="unsafe")
        missing = (missing[0] - counts[0], missing[1] - counts[1])
    return x


def _with_borders(
    x: ndarray, widths: Widths, borders: Callable[..., Borders], options: Any
) -> ndarray:
    """Copies x once. The borders along each axis then come from what has been filled so far."""
    padded = empty(_padded_shape(x, widths), x.dtype, fortran_or_c(x), device=x)
    middles = [slice(before, before + n) for (before, _), n in zip(widths, x.shape, strict=True)]
    padded[(*middles, ...)] = x
    for axis, (width, option) in enumerate(zip(widths, options, strict=True)):
        if any(width):
            slab, middle = padded[(..., *middles[axis + 1 :])], middles[axis]
            before, after = borders(slab[along(axis, middle)], axis, width, option)
            slab[along(axis, slice(middle.start))] = before
            slab[along(axis, slice(None, middle.stop - 1, -1))] = after
    return padded


def _by_function(x: ndarray, widths: Widths, function: Any, options: dict[str, Any]) -> ndarray:
    padded = _constant(x, widths, 0).copy(fortran_or_c(x))
    for axis, width in enumerate(widths):
        vectors = moveaxis(padded, axis, -1)
        for index in np.ndindex(vectors.shape[:-1]):
            function(vectors[(*index, ...)], width, axis, options)
    return padded


def _padded(x: ndarray, widths: Widths, mode: str, option: Any) -> ndarray:
    if mode in ("constant", "empty"):
        return _constant(x, widths, 0 if mode == "empty" else option)
    if x.size == 0:
        for axis, length in enumerate(x.shape):
            if length == 0 and any(widths[axis]):
                raise ValueError(f"pad: mode {mode!r} cannot extend the empty axis {axis}")
        return empty(_padded_shape(x, widths), x.dtype, device=x)
    if mode == "linear_ramp":
        return _with_borders(x, widths, _ramps, _pairs("end_values", option, x.ndim))
    if mode in _STATISTICS:
        spans = [None] * x.ndim if option is None else _lengths("stat_length", option, x.ndim)
        return _with_borders(x, widths, functools.partial(_statistics, _STATISTICS[mode]), spans)
    if option == "odd":
        for axis, width in enumerate(widths):
            x = _odd_reflections(x, axis, width, int(mode == "reflect")) if any(width) else x
        return x
    if option not in (None, "even"):
        raise ValueError(f"pad: reflect_type is 'even' or 'odd', not {option!r}")
    return _shifted(x, widths, mode)


def pad(array: ArrayLike, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> ndarray:
    """The array with a border. The modes and their keywords are NumPy's."""
    x = as_array(array, "pad")
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        return _by_function(x, widths, mode, kwargs)
    if mode not in _OPTIONS:
        raise ValueError(f"pad: mode {mode!r} is not one of {', '.join(sorted(_OPTIONS))}")
    keyword, option = _OPTIONS[mode]
    if keyword is not None:
        option = kwargs.pop(keyword, option)
    if kwargs:
        raise ValueError(f"pad: mode {mode!r} does not take {', '.join(kwargs)}")
    padded = _padded(x, widths, mode, option)
    return padded.astype(x.dtype, fortran_or_c(x), copy=padded is x)
