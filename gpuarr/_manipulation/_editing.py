"""Copies with elements added or taken away."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr._array._creation import counting, full, ones
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import array, asarray, operands
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._manipulation._gathering import along, fortran_or_c, with_length
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argsort, searchsorted, sort

__all__ = ["append", "delete", "insert", "trim_zeros"]


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """The array followed by the values. Both are flattened if `axis` is None."""
    parts = operands("append", arr, values)
    if axis is None and parts[0].ndim == parts[1].ndim == 1:
        axis = 0
    return concatenate(parts, axis)


def _array_and_axis(function: str, arr: Any, axis: int | None) -> tuple[ndarray, int]:
    x = as_array(arr, function)
    return (x.reshape(-1), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def _index_array(function: str, obj: Any) -> Any:
    """The indices, as an array on the side where they are."""
    if isinstance(obj, list | tuple) and any(isinstance(item, ndarray) for item in obj):
        obj = array(obj)
    indices: Any = obj if isinstance(obj, ndarray) else np.asarray(obj)
    if indices.size == 0 and isinstance(obj, list | tuple | range):
        return indices.astype(np.intp)
    if indices.dtype.kind not in "biu":
        kind = IndexError if function == "delete" else TypeError
        raise kind(f"{function}: indices must be integers or bools, not {indices.dtype}")
    return indices


def _out_of_bounds(index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def _spliced(x: ndarray, axis: int, start: int, stop: int, middle: ndarray | None) -> ndarray:
    """x with `middle`, or nothing, in place of a run along the axis."""
    before, after = x[along(axis, slice(start))], x[along(axis, slice(stop, None))]
    joined = concatenate([before, after] if middle is None else [before, middle, after], axis)
    return joined.astype(x.dtype, fortran_or_c(x), copy=False)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """A copy without the places along the axis that an integer, slice, list or mask names."""
    x, axis = _array_and_axis("delete", arr, axis)
    length = x.shape[axis]
    if isinstance(obj, slice):
        run = range(length)[obj]
        if len(run) == 0 or abs(run.step) == 1:
            start = min(run[0], run[-1]) if run else 0
            return _spliced(x, axis, start, start + len(run), None)
    else:
        obj = _index_array("delete", obj)
        if obj.dtype == bool:
            if obj.shape != (length,):
                raise ValueError(f"delete: a mask must have shape ({length},), not {obj.shape}")
            return x[along(axis, ~obj)]
        if obj.size == 1:
            index = obj.item()
            if not -length <= index < length:
                raise _out_of_bounds(index, axis, length)
            return _spliced(x, axis, index % length, index % length + 1, None)
    kept = ones(length, bool, device=x)
    kept[obj] = False
    return x[along(axis, kept)]


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """A copy with the values put before the places along the axis that `obj` names."""
    x, axis = _array_and_axis("insert", arr, axis)
    length = x.shape[axis]
    indices = _index_array("insert", range(length)[obj] if isinstance(obj, slice) else obj)
    if indices.ndim > 1 or (indices.dtype == bool and indices.ndim == 0):
        raise ValueError(f"insert: obj must be an integer or 1-D, not of shape {indices.shape}")
    if indices.dtype == bool:
        (indices,) = indices.nonzero()
    if isinstance(values, np.ndarray):
        values = as_array(values, "insert", x)
    values = array(values, x.dtype, copy=None, device=x.device)
    for bound in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -length <= bound <= length:
            raise _out_of_bounds(bound, axis, length)

    if indices.size == 1:
        index = bound + length if bound < 0 else bound
        values = array(values, copy=None, ndmin=x.ndim)
        values = values if indices.ndim else moveaxis(values, 0, axis)
        middle = full(with_length(x.shape, axis, values.shape[axis]), values)
        return _spliced(x, axis, index, index, middle)

    indices = asarray(indices, np.int64, device=x.device)
    indices = where(indices < 0, indices + length, indices)
    # Each lands further on by the number of those that go in before it.
    places = indices + argsort(argsort(indices, kind="stable"))
    total = length + len(places)
    result = empty(with_length(x.shape, axis, total), x.dtype, fortran_or_c(x), device=x)
    old = counting(length, x)
    result[along(axis, places)] = values
    result[along(axis, old + searchsorted(sort(indices), old, "right"))] = x
    return result


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Any = None) -> ndarray:
    """A view without the zeros at the front ("f") and back ("b") of the axes."""
    x = as_array(filt, "trim_zeros")
    trim = trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: trim is 'f', 'b' or 'fb', not {trim!r}")
    window = [slice(None)] * x.ndim
    for place in range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim):
        length = x.shape[place]
        filled = x.any(tuple(other for other in range(x.ndim) if other != place))
        counts = counting(length, x)
        start = int(where(filled, counts, length).min(initial=length))
        stop = int(where(filled, counts + 1, 0).max(initial=0))
        window[place] = (
            slice(start if "f" in trim else None, stop if "b" in trim else None)
            if stop
            else slice(0)
        )
    return x[(*window, ...)]
