"""The distinct elements of an array: a sort and a comparison of neighbours, or a table."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._creation import counting, empty_like
from gpuarr._array._lookup import fetch_from_vector
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, empty, ndarray
from gpuarr._indexing._nonzero import select
from gpuarr._indexing._offsets import store
from gpuarr._indexing._taking import fetch_along_axis
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import isnan
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ranks import are_many
from gpuarr._sorting._rows import order_by, order_of_rows, sorted_rows
from gpuarr._sorting._tables import table_of


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def run_starts(ordered: ndarray, equal_nan: bool = False) -> ndarray:
    """Where an element of a sorted vector, or a row of a matrix, differs from the one before."""
    starts = empty(len(ordered), bool, device=ordered)
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(axis=1)
    elif equal_nan and ordered.dtype.kind in "fc":
        differs = differs & ~isnan(ordered[:-1])
    starts[:1] = True
    starts[1:] = differs
    return starts


def _inverse(starts: ndarray, order: ndarray) -> ndarray:
    inverse = empty(len(order), np.int64, device=order)
    store(inverse, order * inverse.itemsize, cumsum(starts) - 1, distinct=True)
    return inverse


def _run_lengths(firsts: ndarray, total: int) -> ndarray:
    lengths = empty_like(firsts)
    lengths[:-1] = firsts[1:] - firsts[:-1]
    lengths[-1:] = total - firsts[-1:]
    return lengths


def _order_of_items(items: ndarray) -> ndarray:
    if items.ndim == 1:
        return order_of_rows(items)
    if items.size == 0:
        return counting(len(items), items)
    return order_by(items[:, column] for column in reversed(range(items.shape[1])))


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis. They always come sorted."""
    x = as_array(ar, "unique")
    if axis is not None:
        axis = normalize_axis_index(axis, x.ndim)
    if axis is None or x.ndim == 1:
        items, slice_shape = x.reshape(-1), None
    else:
        moved = moveaxis(x, axis, 0)
        slice_shape = moved.shape[1:]
        items = moved.reshape(len(moved), math.prod(slice_shape))

    is_plain = slice_shape is None and not return_index and not return_counts
    if is_plain and x.dtype.kind in "iu" and are_many(x) and (table := table_of(items, x.size)):
        values = table.members()
        return (values, table.places(items).reshape(x.shape)) if return_inverse else values

    if return_index or return_inverse or slice_shape is not None:
        order = _order_of_items(items)
        ordered = fetch_along_axis(items, order if items.ndim == 1 else order[:, None], 0)
    else:
        ordered = sorted_rows(items)
    starts = run_starts(ordered, equal_nan)
    if return_index or return_counts or slice_shape is not None:
        firsts = select(starts, counting(len(items), x))
        values = fetch_along_axis(ordered, firsts if items.ndim == 1 else firsts[:, None], 0)
    else:
        values = select(starts, ordered)
    if slice_shape is not None:
        values = moveaxis(values.reshape(len(values), *slice_shape), 0, axis or 0)

    results = [values]
    if return_index:
        results.append(fetch_from_vector(order, firsts))
    if return_inverse:
        inverse = _inverse(starts, order)
        results.append(inverse.reshape(x.shape) if slice_shape is None else inverse)
    if return_counts:
        results.append(_run_lengths(firsts, len(items)))
    return tuple(results) if len(results) > 1 else values


def unique_values(x: ArrayLike) -> ndarray:
    """The distinct elements, sorted. Each NaN is distinct."""
    return unique(x, equal_nan=False)


def unique_counts(x: ArrayLike) -> UniqueCountsResult:
    """The distinct elements, sorted, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike) -> UniqueInverseResult:
    """The distinct elements, sorted, and the indices into them that rebuild x."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike) -> UniqueAllResult:
    """The distinct elements, sorted, with their first places, the inverse and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))
