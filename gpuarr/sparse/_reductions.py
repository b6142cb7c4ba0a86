"""Sums, means, extremes and diagonals, as dense arrays."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr._array._creation import counting, full, zeros
from gpuarr._core import empty, ndarray, where
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import isnan, minimum
from gpuarr._numerics._calculus import diff
from gpuarr.sparse._pattern import accumulate, gather, places_of, sum_by, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def one_axis(x: SparseArray, axis: Any) -> int | None:
    """The axis of a matrix that is reduced, or None if all are."""
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if not axes:
        raise ValueError("a sparse array cannot be reduced over no axis")
    return None if len(axes) == x.ndim else axes[0]


def total(x: SparseArray, axis: Any, dtype: Any) -> ndarray:
    axis = one_axis(x, axis)
    dtype = np.zeros(0, x.dtype).sum(dtype=dtype).dtype
    if x.dtype.kind in "biu" or dtype.kind in "biu":
        # Duplicates add up in the array's own dtype, where True + True is True.
        x = x._distinct()
    if axis is None:
        return x.data.sum(dtype=dtype)
    # One after another, a long line of single-precision values would lose its last digits.
    running = np.result_type(dtype, np.float64) if dtype.kind in "fc" else dtype
    values = x.data.astype(dtype, copy=False).astype(running, copy=False)
    return sum_by(x._coordinates()[1 - axis], values, x.shape[1 - axis]).astype(dtype, copy=False)


def mean(x: SparseArray, axis: Any, dtype: Any) -> ndarray:
    axis = one_axis(x, axis)
    inexact = x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64)
    count = math.prod(x.shape) if axis is None else x.shape[axis]
    dtype = inexact if dtype is None else np.dtype(dtype)
    sums = total(x, axis, np.result_type(inexact, dtype))
    return as_scalar((sums / float(count)).astype(dtype, copy=False))


def _as_rows(x: SparseArray, axis: int | None, name: str) -> SparseArray:
    """A canonical csr matrix with a row for each result."""
    if (math.prod(x.shape) if axis is None else x.shape[axis]) == 0:
        raise ValueError(f"{name}: a sparse array of shape {x.shape} has no elements to compare")
    rows = x.reshape(1, -1) if axis is None else x if axis else x.T
    return rows._canonical("csr")


def _row_extremes(rows: SparseArray, ufunc: Any, explicit: bool) -> ndarray:
    values, indptr = rows.data, rows._pattern.rows
    found = zeros(rows.shape[0], values.dtype, device=values)
    offsets = wide(rows._coordinates()[0]) * values.itemsize
    # Any one of a row's values will do as a start.
    scatter_into(found, offsets, values)
    accumulate(found, offsets, values, ufunc)
    if explicit:
        return found
    return where(diff(indptr) < rows.shape[1], ufunc(found, values.dtype.type(0)), found)


def extreme(x: SparseArray, axis: Any, ufunc: Any, explicit: bool = False) -> ndarray:
    """By maximum, minimum, fmax or fmin. `explicit` looks only at the stored elements."""
    axis = one_axis(x, axis)
    if axis is not None or 0 in x.shape:
        return _row_extremes(_as_rows(x, axis, ufunc.__name__), ufunc, explicit)
    values, zero = x._distinct().data, x.dtype.type(0)
    if values.size == 0 or (values.size < math.prod(x.shape) and not explicit):
        return ufunc.reduce(values, initial=zero)
    return ufunc.reduce(values)


def place_of_extreme(x: SparseArray, axis: Any, ufunc: Any, explicit: bool) -> ndarray:
    """The first, by SciPy's rules. With no axis, it counts in C order.

    With no axis and `explicit`, it counts only the stored entries.
    """
    axis = one_axis(x, axis)
    rows = _as_rows(x, axis, f"arg{ufunc.__name__[:3]}")
    (count, length), values, indptr = rows.shape, rows.data, rows._pattern.rows
    if explicit and axis is None and values.size == 0:
        raise ValueError("a sparse array with no stored entries has no explicit extreme")
    if explicit and axis is None:
        return values.argmin() if ufunc is minimum else values.argmax()
    best = _row_extremes(rows, ufunc, explicit)
    row, column = map(wide, rows._coordinates())
    places = full(count, length, np.int64, device=values)
    is_best = (values == gather(best, row)) | isnan(values)
    accumulate(places, row * places.itemsize, where(is_best, column, length), minimum)
    if explicit:
        places = where(places == length, 0, places)
    else:
        # A row's entries are numbered by their columns until its first gap.
        before_gap = column == counting(values.size, values) - gather(indptr, row)
        first_gap = sum_by(row, before_gap.astype(np.int64), count)
        places = where(best == 0, minimum(places, first_gap), places)
        # SciPy takes an implicit zero unless the stored extreme beats it, which no NaN does.
        places = where(isnan(best) & (first_gap < length), first_gap, places)
    return as_scalar(places.reshape(())) if axis is None else places


def diagonal(x: SparseArray, k: int) -> ndarray:
    if x.ndim != 2:
        raise ValueError(f"diagonal needs 2 dimensions, not shape {x.shape}")
    k = operator.index(k)
    length = min(x.shape[0] + min(k, 0), x.shape[1] - max(k, 0))
    if length <= 0:
        return empty(0, x.dtype, device=x.data)
    rows, columns = x._coordinates()
    on_it = places_of(wide(columns) - rows == k)
    return sum_by(gather(columns, on_it) - max(k, 0), gather(x.data, on_it), length)
