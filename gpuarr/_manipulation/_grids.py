"""Coordinates: grids, ranges written as slices, and geometric sequences."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import index_exp, ndindex, s_

from gpuarr import _core
from gpuarr._array import _views
from gpuarr._array._creation import arange, counting, device_for, full, linspace
from gpuarr._array._dtypes import result_type
from gpuarr._array._elements import host_scalar
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._parameters import listed
from gpuarr._array._transfer import asarray, operands
from gpuarr._array._views import broadcast_arrays, broadcast_shapes, moveaxis
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._indexing._nonzero import nonzero
from gpuarr._manipulation._stacking import with_rank
from gpuarr._math._elementwise import weak_operands
from gpuarr._math._scanning import cumprod
from gpuarr._math._ufuncs import log10, power, sign
from gpuarr._runtime._device import Device
from gpuarr._runtime._typing import ArrayLike, DTypeLike, ShapeLike

# fmt: off
__all__ = [
    "c_", "fromfunction", "geomspace", "index_exp", "indices", "ix_", "logspace", "meshgrid",
    "mgrid", "ndindex", "ogrid", "r_", "s_", "vander",
]
# fmt: on


def _lone_axis(length: int, axis: int, ndim: int) -> list[int]:
    return [length if place == axis else 1 for place in range(ndim)]


def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """A coordinate array for each vector. With "xy" the first two axes change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [
        x.reshape(_lone_axis(x.size, axis, len(xi)))
        for x, axis in zip(operands("meshgrid", *xi), axes, strict=True)
    ]
    if not copy:
        return tuple(grids) if sparse else broadcast_arrays(*grids)
    shape = broadcast_shapes(*(x.shape for x in grids))
    return tuple(x.copy() if sparse else full(shape, x) for x in grids)


def _coordinates(shape: list[int], sparse: bool) -> list[ndarray]:
    """Pending int64 arrays, each of which counts along one axis."""
    ndim = len(shape)
    return [
        _core.positions(
            _lone_axis(length, axis, ndim) if sparse else shape,
            0,
            [int(place == axis) for place in range(ndim)],
        )
        for axis, length in enumerate(shape)
    ]


def indices(dimensions: ShapeLike, dtype: DTypeLike | None = int, sparse: bool = False) -> Any:
    """For each axis of a shape, every element's index along it."""
    grids = [x.astype(dtype, copy=False) for x in _coordinates(list(listed(dimensions)), sparse)]
    if sparse:
        return tuple(grids)
    return stack(grids) if grids else empty(0, dtype)


def fromfunction(
    function: Callable[..., Any],
    shape: ShapeLike,
    *,
    dtype: DTypeLike | None = float,
    like: ndarray | None = None,
    **kwargs: Any,
) -> Any:
    """Call the function once, with an array of coordinates for each axis."""
    with Device(device_for(None, like)):
        grids = [
            x.astype(dtype, copy=False) for x in _coordinates(list(listed(shape)), sparse=False)
        ]
    return function(*grids, **kwargs)


def ix_(*args: Any) -> tuple[ndarray, ...]:
    """Index arrays that select the cross product of several vectors of indices or bools."""
    device, grids = device_for(None, *args), []
    for axis, given in enumerate(args):
        x = asarray(given, device=device)
        if x.ndim != 1:
            raise ValueError(f"ix_ takes vectors, not shape {x.shape}")
        if x.size == 0 and not hasattr(given, "dtype"):
            x = x.astype(np.intp)
        if x.dtype == bool:
            (x,) = nonzero(x)
        grids.append(x.reshape(_lone_axis(x.size, axis, len(args))))
    return tuple(grids)


def _bounds(span: slice) -> tuple[Any, Any, Any]:
    start, stop, step = map(host_scalar, (span.start, span.stop, span.step))
    return 0 if start is None else start, stop, 1 if step is None else step


class Grid:
    """Coordinates for slices. An imaginary step is a number of points, and includes the stop."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            start, stop, step = _bounds(key)
            return self[key,][0] if np.iscomplexobj(step) else arange(start, stop, step)
        lengths, lines, numbers = [], [], [0]
        for start, stop, step in map(_bounds, key):
            if np.iscomplexobj(step):
                numbers += [start, stop, abs(step)]
                lengths.append(int(abs(step)))
                step = 1 if lengths[-1] == 1 else (stop - start) / float(lengths[-1] - 1)
            else:
                numbers += [start, stop, step]
                lengths.append(math.ceil((stop - start) / step))
            lines.append((start, step))
        dtype = np.result_type(*numbers)
        grids = [
            counts.astype(dtype, copy=False) * step + start
            for counts, (start, step) in zip(_coordinates(lengths, self.sparse), lines, strict=True)
        ]
        return tuple(grids) if self.sparse else stack(grids, dtype=dtype)


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)


class Concatenator:
    """Joins arrays, numbers and slices.

    A leading string "axis,ndmin,place" gives the axis, the least rank of each part, and where a
    part of lower rank has its own axes.
    """

    def __init__(self, name: str, *settings: int) -> None:
        self._name, self._settings = name, settings

    def _settings_from(self, directive: str) -> tuple[int, ...]:
        try:
            given = tuple(map(int, directive.split(",")))
        except ValueError:
            raise ValueError(
                f"{self._name}: a directive is up to three integers, such as '0,2', not "
                f"{directive!r}. gpuarr has no matrix class"
            ) from None
        return (*given, *self._settings[len(given) :])[:3]

    def __getitem__(self, key: Any) -> ndarray:
        items = list(key) if isinstance(key, tuple) else [key]
        directed = bool(items) and isinstance(items[0], str)
        axis, ndmin, place = self._settings_from(items.pop(0)) if directed else self._settings
        if any(isinstance(item, str) for item in items):
            raise ValueError(f"{self._name}: a directive must come first")
        with Device(device_for(None, *items)):
            values = weak_operands(
                self._name, *(_range_of(x) if isinstance(x, slice) else x for x in items)
            )
            dtype = result_type(*values)
            parts = [asarray(x, dtype) for x in values]
        for number, (item, part) in enumerate(zip(items, parts, strict=True)):
            parts[number] = widened = with_rank(part, ndmin)
            added = ndmin - part.ndim
            if added > 0 and place != -1 and part.ndim:
                if isinstance(item, slice):
                    parts[number] = widened.swapaxes(-1, place)
                else:
                    first = place + added + 1 if place < 0 else place
                    order = [*range(added)]
                    order[first:first] = range(added, ndmin)
                    parts[number] = widened.transpose(order)
        return concatenate(parts, axis)


def _range_of(span: slice) -> ndarray:
    start, stop, step = _bounds(span)
    if np.iscomplexobj(step):
        return linspace(start, stop, int(abs(step)))
    return arange(start, stop, step)


r_, c_ = Concatenator("r_", 0, 1, -1), Concatenator("c_", -1, 2, 0)


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`num` values from base ** start to base ** stop, with evenly spaced exponents."""
    device = device_for(None, start, stop, base)
    if not isinstance(base, int | float) and _views.ndim(base):
        ndim = max(map(_views.ndim, (start, stop, base)))
        start, stop, base = (
            with_rank(asarray(x, device=device), ndim) for x in (start, stop, base)
        )
    values = power(base, linspace(start, stop, num, endpoint, device=device))
    values = values if axis == 0 else moveaxis(values, 0, axis)
    return values if dtype is None else values.astype(dtype, copy=False)


def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`num` values from `start` to `stop`, each a constant multiple of the one before."""
    device = device_for(None, start, stop)
    first, last = (asarray(x, device=device) for x in (start, stop))
    for given, end in ((start, first), (stop, last)):
        if not (given != 0 if np.isscalar(given) else end.all()):
            raise ValueError("geomspace: a geometric sequence cannot include zero")
    work = result_type(first, last, 1.0, np.dtype(dtype))
    first, last = first.astype(work), last.astype(work)
    # Turned so that it starts on the positive real axis, where the logarithm is plain.
    direction = sign(first)
    first, last = first / direction, last / direction
    values = logspace(log10(first), log10(last), num, endpoint, dtype=work)
    places = counting(num, values, values.ndim - 1)
    if endpoint:
        values = where(places == num - 1, last, values)
    values = where(places == 0, first, values) * direction
    values = values if axis == 0 else moveaxis(values, 0, axis)
    return values if dtype is None else values.astype(dtype, copy=False)


# One launch stores so many columns together.
_STACKED_COLUMNS = 8


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The matrix whose columns are the first N powers of a vector, by default highest first."""
    x = as_array(x, "vander")
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not shape {x.shape}")
    columns = len(x) if N is None else operator.index(N)
    dtype = np.promote_types(x.dtype, int)
    if 0 < columns <= _STACKED_COLUMNS:
        repeated = [x.astype(dtype, copy=False)] * (columns - 1)
        parts = [
            full(len(x), 1, dtype, device=x.device),
            *itertools.accumulate(repeated, operator.mul),
        ]
        return stack(parts if increasing else parts[::-1], -1)
    factors = where(counting(columns, x) == 0, dtype.type(1), x[:, None])
    powers = cumprod(factors, 1)
    return powers if increasing else powers[:, ::-1].copy()
