"""NumPy's sorting and searching functions. Every sort is stable, whatever its `kind`."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import zeros_like
from gpuarr._array._lookup import fetch_from_vector, places_among
from gpuarr._array._transfer import operands
from gpuarr._core import as_array, ndarray
from gpuarr._indexing._offsets import as_indices, on_device_of
from gpuarr._math._elementwise import as_scalar
from gpuarr._runtime._claims import updates
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, Axis, Side, SortKind
from gpuarr._sorting._rows import in_order, mirrored, order_by, order_of_rows, sorted_rows
from gpuarr._sorting._selection import partitioned_rows


def _check_options(kind: Any, order: Any, stable: Any, descending: Any) -> None:
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    if kind is not None:
        if stable is not None or descending is not None:
            raise ValueError("`kind` cannot be given together with `stable` or `descending`")
        np.empty(0).sort(kind=kind)


def _with_axis(function: str, a: Any, axis: Any) -> tuple[ndarray, int]:
    x = as_array(a, function)
    if axis is None:
        return x.reshape(-1), 0
    return x, normalize_axis_index(axis, x.ndim)


def _exchanged(x: ndarray, axis: int) -> ndarray:
    """Exchanges the axis with the last."""
    return x if axis == x.ndim - 1 else x.swapaxes(axis, -1)


def _sorted(x: ndarray, axis: int, descending: Any) -> ndarray:
    return _exchanged(sorted_rows(_exchanged(x, axis), bool(descending)), axis)


def _in_c_order(order: ndarray, axis: int) -> ndarray:
    return _exchanged(order, axis).astype(np.int64, "C", copy=False)


def _laid_out_as(x: ndarray, axis: int, result: ndarray) -> ndarray:
    if axis == x.ndim - 1 and (x.ndim == 1 or x._c_contiguous):
        return result
    return _core.create(None, x, None, "K", None, None, result)


def sort(
    a: ArrayLike,
    axis: Axis | None = -1,
    kind: SortKind | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    """A copy, sorted along an axis or flattened. NaNs come last in either direction."""
    _check_options(kind, order, stable, descending)
    x, axis = _with_axis("sort", a, axis)
    return _laid_out_as(x, axis, _sorted(x, axis, descending))


@method("sort")
@updates("x")
def _sort_in_place(
    x: ndarray,
    axis: int = -1,
    kind: Any = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> None:
    """Sort along an axis, in place."""
    _check_options(kind, order, stable, descending)
    _core.check_output("sort", x)
    x[...] = _sorted(x, normalize_axis_index(axis, x.ndim), descending)


@method("argsort")
def argsort(
    a: ArrayLike,
    axis: Axis | None = -1,
    kind: SortKind | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    """The indices that sort the array along an axis. Equal elements keep their order."""
    _check_options(kind, order, stable, descending)
    x = as_array(a, "argsort")
    x, axis = _with_axis("argsort", x if x.ndim else x.reshape(1), axis)
    return _in_c_order(order_of_rows(_exchanged(x, axis), bool(descending)), axis)


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    """The indices that sort by several keys, of which the last counts most."""
    if not hasattr(keys, "__getitem__") or len(keys) == 0:
        raise TypeError("lexsort needs a sequence of at least one key")
    if isinstance(keys, ndarray):
        keys = [keys[i, ...] for i in range(len(keys))]
    arrays = operands("lexsort", *keys)
    first = arrays[0]
    for key in arrays:
        if key.shape != first.shape:
            raise ValueError(f"all keys need to be the same shape: {first.shape} and {key.shape}")
    axis = normalize_axis_index(axis, first.ndim or 1)
    if first.ndim == 0:
        return as_scalar(zeros_like(first, np.int64))
    return _in_c_order(order_by(_exchanged(key, axis) for key in arrays), axis)


def sort_complex(a: ArrayLike) -> ndarray:
    """Sorted along the last axis, as complex numbers."""
    x = sort(as_array(a, "sort_complex"))
    if x.dtype.kind == "c":
        return x
    return x.astype(np.complex64 if x.dtype.char in "bhBH" else np.complex128)


def _partitioned(
    x: ndarray,
    kth: Any,
    axis: int,
    kind: Any,
    order: Any,
    descending: Any,
    wants_indices: bool = False,
) -> ndarray:
    """With the axis last. For several kth, or one that is on the device, the rows are sorted."""
    _check_options(None, order, None, None)
    if kind != "introselect":
        raise ValueError(f"the only kind of partition is 'introselect', not {kind!r}")
    places = as_indices(kth, x, "partition")
    if places.dtype.kind == "b":
        raise ValueError("Booleans unacceptable as partition index")
    if places.dtype.kind not in "iu":
        raise TypeError(f"Partition index must be integer, not {places.dtype}")
    if places.ndim > 1:
        raise ValueError(f"kth must be an integer or a vector, not of shape {places.shape}")
    length = x.shape[axis]
    if x.size and ((places < -length) | (places >= length)).any():
        raise ValueError(f"kth(={kth}) out of bounds ({length})")
    rows = _exchanged(mirrored(x) if descending else x, axis)
    if x.size and isinstance(places, np.ndarray) and places.size == 1:
        result = partitioned_rows(rows, places.item() % length, wants_indices)
    else:
        result = order_of_rows(rows) if wants_indices else sorted_rows(rows)
    return mirrored(result) if descending and not wants_indices else result


def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: Axis | None = -1,
    kind: Any = "introselect",
    order: None = None,
    descending: bool | None = None,
) -> ndarray:
    """A copy with the kth elements in their sorted places."""
    x, axis = _with_axis("partition", a, axis)
    rows = _partitioned(x, kth, axis, kind, order, descending)
    return _laid_out_as(x, axis, _exchanged(rows, axis))


@method("partition")
@updates("x")
def _partition_in_place(
    x: ndarray,
    kth: Any,
    axis: int = -1,
    kind: Any = "introselect",
    order: None = None,
    descending: bool | None = None,
) -> None:
    """Put the kth elements in their sorted places."""
    axis = normalize_axis_index(axis, x.ndim)
    _core.check_output("partition", x)
    x[...] = _exchanged(_partitioned(x, kth, axis, kind, order, descending), axis)


@method("argpartition")
def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: Axis | None = -1,
    kind: Any = "introselect",
    order: None = None,
    descending: bool | None = None,
) -> ndarray:
    """The indices that partition the array."""
    x = as_array(a, "argpartition")
    x, axis = _with_axis("argpartition", x if x.ndim else x.reshape(1), axis)
    return _in_c_order(
        _partitioned(x, kth, axis, kind, order, descending, wants_indices=True), axis
    )


def top_k(
    a: ArrayLike,
    k: int,
    /,
    *,
    axis: Axis | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> tuple[ndarray, ndarray]:
    """The k largest or smallest values along an axis, and their indices. NaNs come last."""
    if (k := operator.index(k)) < 0:
        raise ValueError(f"top_k: k cannot be negative, but is {k}")
    if mode not in ("largest", "smallest"):
        raise ValueError(f'top_k: mode is "largest" or "smallest", not {mode!r}')
    x, axis = _with_axis("top_k", a, axis)
    rows, descending = _exchanged(x, axis), mode == "largest"
    places = argpartition(rows, max(k - 1, 0), descending=descending)[..., :k].copy()
    if sorted:
        places = in_order(places, order_of_rows(in_order(rows, places), descending))
    return _exchanged(in_order(rows, places), axis), _exchanged(places, axis)


def _arranged(x: ndarray, sorter: Any) -> ndarray:
    order = as_indices(sorter, x, "searchsorted")
    if order.ndim != 1 or order.dtype.kind not in "iu":
        raise TypeError(
            f"sorter must be a vector of integers, not {order.dtype} of shape {order.shape}"
        )
    if order.shape != x.shape:
        raise ValueError(f"sorter.size must equal a.size: {order.size} and {x.size}")
    # A copy, which no other thread can change between its check and its use.
    order = order.astype(np.int64)
    if ((order < 0) | (order >= x.size)).any():
        raise ValueError(f"Sorter index out of range for size {x.size}")
    return fetch_from_vector(x, on_device_of(x, order))


@method("searchsorted")
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Side = "left", sorter: ArrayLike | None = None
) -> ndarray:
    """Where each value would go in a sorted vector: before its equals, or after them."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right', not {side!r}")
    x, values = operands("searchsorted", a, np.uint64(v) if type(v) is int and v >= 2**63 else v)
    if x.ndim != 1:
        raise ValueError(f"searchsorted searches a vector, not shape {x.shape}")
    if sorter is not None:
        x = _arranged(x, sorter)
    return as_scalar(places_among(x, values, side).astype(np.int64, "C", copy=False))
