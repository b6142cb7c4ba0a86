"""Functions that read or write elements by index or by mask."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import counting, flat_indices
from gpuarr._array._dtypes import result_type
from gpuarr._array._lookup import aligned, fetch, fetch_from_vector
from gpuarr._array._transfer import asarray, deliver
from gpuarr._core import as_array, empty, ndarray
from gpuarr._indexing._nonzero import select
from gpuarr._indexing._offsets import (
    AxisIndex,
    Indices,
    as_indices,
    as_int64,
    as_values,
    checked_places,
    flat_offsets,
    followed_by,
    on_device_of,
    store,
    store_where,
)
from gpuarr._indexing._subscripts import block_shape, locate
from gpuarr._math._elementwise import as_scalar, weak_operands
from gpuarr._math._scanning import cumsum
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, Axis, IndexMode


def _check_mode(mode: Any) -> IndexMode:
    if mode is None or mode in ("raise", "wrap", "clip"):
        return mode or "raise"
    kind = ValueError if isinstance(mode, str) else TypeError
    raise kind(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")


def _integers(obj: Any, x: ndarray, function: str) -> Indices:
    indices = as_indices(obj, x, function, np.int64)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"{function}: indices must be integers, not {indices.dtype}")
    return as_int64(indices)


def _in_range(x: ndarray, index: AxisIndex, mode: str) -> ndarray:
    """The indices on x's device, from 0 to length - 1."""
    indices, _, length = index
    if mode == "raise" or length == 0:
        return on_device_of(x, checked_places([index])[0])
    indices = on_device_of(x, indices)
    return indices % length if mode == "wrap" else indices.clip(0, length - 1)


def _along_axis(x: ndarray, places: ndarray, axis: int, rank: int) -> ndarray:
    """Offsets in x, for places along an axis that span `rank` axes of the selection."""
    offsets = places * x.strides[axis]
    if x.ndim == 1:
        return offsets
    shape = (*x.shape[:axis], *(1,) * rank, *x.shape[axis + 1 :])
    steps = (*x.strides[:axis], *(0,) * rank, *x.strides[axis + 1 :])
    return _core.positions(shape, 0, steps, x) + offsets


def fetch_along_axis(x: ndarray, places: ndarray, axis: int) -> ndarray:
    """take_along_axis, for int64 places that are known to be in range and not negative."""
    x = aligned(x)
    return fetch(x, _along_axis(x, places, axis, 1))


def _delivered(function: str, result: ndarray, out: Any) -> ndarray:
    if isinstance(out, ndarray) and not (
        np.can_cast(out.dtype, result.dtype) or np.can_cast(result.dtype, out.dtype, "same_kind")
    ):
        raise TypeError(f"{function}: cannot store {result.dtype} in an out of {out.dtype}")
    return deliver(function, as_scalar(result), out, "unsafe")


@method("take")
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: Any = None,
    out: ndarray | None = None,
    mode: IndexMode = "raise",
) -> ndarray:
    """The elements at the indices along an axis, or in the flattened array."""
    x = aligned(as_array(a, "take", indices if isinstance(indices, ndarray) else None))
    if axis is not None:
        axis = normalize_axis_index(axis, x.ndim or 1)
    mode, indices = _check_mode(mode), _integers(indices, x, "take")
    leading = x.ndim > 0 and (axis == 0 or x.ndim == 1)
    if leading and mode == "raise" and isinstance(indices, ndarray):
        offsets = locate(x, indices)[1]
    elif axis is None or x.ndim == 0:
        offsets = flat_offsets(x, _in_range(x, AxisIndex(indices, 0, x.size), mode))
    elif 0 in x.shape[:axis]:
        offsets = _along_axis(
            x, on_device_of(x, followed_by(indices, x.ndim - axis - 1)), axis, indices.ndim
        )
    else:
        index = AxisIndex(followed_by(indices, x.ndim - axis - 1), axis, x.shape[axis])
        offsets = _along_axis(x, _in_range(x, index, mode), axis, indices.ndim)
    return _delivered("take", fetch(x, offsets).astype(x.dtype, "C", copy=False), out)


def _cycled(values: ndarray, shape: tuple[int, ...]) -> ndarray:
    """The values in C order, repeated or cut to fill the shape."""
    if values.shape == shape or values.ndim == 0:
        return values
    if values.size in (1, math.prod(shape)):
        return values.reshape(() if values.size == 1 else shape)
    return fetch_from_vector(values.reshape(-1), flat_indices(shape, values) % values.size)


@method("put")
def _put(x: ndarray, indices: Any, values: Any, mode: Any = "raise") -> None:
    """Write the values, repeated as needed, at indices into the flattened array."""
    _core.check_output("put", x)
    mode, indices, values = _check_mode(mode), _integers(indices, x, "put"), as_values(x, values)
    if indices.size and not x.size:
        raise IndexError("put: cannot replace elements of an empty array")
    if indices.size and values.size:
        if x.ndim == 1 and mode == "raise" and isinstance(indices, ndarray):
            offsets = locate(x, indices)[1]
        else:
            offsets = flat_offsets(x, _in_range(x, AxisIndex(indices, 0, x.size), mode))
        store(x, offsets, _cycled(values, offsets.shape))


def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: IndexMode = "raise") -> None:
    """Write the values, repeated as needed, at indices into the flattened array."""
    _put(a, ind, v, mode)


def _locate_along_axis(function: str, x: ndarray, indices: Any, axis: Any) -> ndarray:
    indices = as_indices(indices, x, function)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"{function}: `indices` must be an integer array, not {indices.dtype}")
    if indices.ndim != (1 if axis is None else x.ndim):
        raise ValueError(
            f"{function}: indices of shape {indices.shape} do not have the number of dimensions of "
            + ("a flattened array" if axis is None else f"an array of shape {x.shape}")
        )
    indices = as_int64(indices)
    if axis is None:
        return flat_offsets(x, _in_range(x, AxisIndex(indices, 0, x.size), "raise"))
    axis = normalize_axis_index(axis, x.ndim)
    shape = block_shape([(*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape])
    if 0 in shape:
        return empty(shape, np.int64, device=x)
    return _along_axis(x, _in_range(x, AxisIndex(indices, axis, x.shape[axis]), "raise"), axis, 1)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: Axis | None = -1) -> ndarray:
    """From each line along the axis, the elements that its own line of indices names."""
    x = aligned(as_array(arr, "take_along_axis", indices if isinstance(indices, ndarray) else None))
    return fetch(x, _locate_along_axis("take_along_axis", x, indices, axis))


def put_along_axis(arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: Axis | None) -> None:
    """Write the values where take_along_axis would read."""
    _core.check_output("put_along_axis", arr)
    store(arr, _locate_along_axis("put_along_axis", arr, indices, axis), as_values(arr, values))


def _as_mask(obj: Any, x: ndarray, function: str) -> Indices:
    return as_indices(obj, x, function).astype(bool, copy=False)


def compress(
    condition: ArrayLike, a: ArrayLike, axis: Axis | None = None, out: ndarray | None = None
) -> ndarray:
    """The slices along an axis for which the condition holds."""
    x = as_array(a, "compress", condition if isinstance(condition, ndarray) else None)
    mask = _as_mask(condition, x, "compress")
    if mask.ndim != 1:
        raise ValueError(f"compress: the condition must be a vector, not of shape {mask.shape}")
    if not isinstance(mask, ndarray):
        return take(x, np.flatnonzero(mask), axis, out)
    if axis is None and mask.size == x.size:
        return _delivered("compress", select(mask, x.reshape(-1)), out)
    return take(x, select(mask, counting(mask.size, x)), axis, out)


@method("compress")
def _compress(x: ndarray, condition: Any, axis: Any = None, out: Any = None) -> ndarray:
    """The slices along an axis for which the condition holds."""
    return compress(condition, x, axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """The elements for which the condition holds, with both flattened."""
    x = as_array(arr, "extract", condition if isinstance(condition, ndarray) else None)
    mask = _as_mask(condition, x, "extract")
    return x[mask] if mask.shape == x.shape else compress(mask.reshape(-1), x)


def _mask_over(function: str, x: ndarray, mask: Any) -> ndarray:
    _core.check_output(function, x)
    mask = _as_mask(mask, x, function)
    if mask.size != x.size:
        raise ValueError(
            f"{function}: mask and data must be the same size, not {mask.shape} and {x.shape}"
        )
    return on_device_of(x, mask if mask.shape == x.shape else mask.reshape(x.shape))


def _safe_values(function: str, x: ndarray, values: Any) -> ndarray:
    is_array = isinstance(values, np.ndarray) or (
        isinstance(values, ndarray) and not values._stands_for_scalar
    )
    if is_array and not np.can_cast(values.dtype, x.dtype):
        raise TypeError(
            f"{function}: cannot cast values from {values.dtype} to {x.dtype} according to "
            "the rule 'safe'"
        )
    return as_values(x, values)


def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write the values in turn, repeated as needed, where the mask holds."""
    mask, values = _mask_over("place", arr, mask), _safe_values("place", arr, vals).reshape(-1)
    if values.size == 0:
        if mask.any():
            raise ValueError("place: cannot insert from an empty array")
        return
    if values.size == 1:
        values = values.reshape(())
    else:
        values = fetch_from_vector(values, (cumsum(mask).reshape(arr.shape) - 1) % values.size)
    store_where(arr, mask, values)


def putmask(a: ndarray, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where the mask holds, write the value of the same flat index, with the values repeated."""
    mask, values = _mask_over("putmask", a, mask), _safe_values("putmask", a, values)
    if values.size:
        store_where(a, mask, _cycled(values, a.shape))


def _choices_made(which: Any, model: ndarray, count: int, mode: str) -> ndarray:
    indices = as_indices(which, model, "choose", np.int64)
    if not np.can_cast(indices.dtype, np.int64):
        raise TypeError(f"choose: cannot cast indices from {indices.dtype} to int64 safely")
    indices = as_int64(indices)
    if mode != "raise":
        return _in_range(model, AxisIndex(indices, 0, count), mode)
    if ((indices < 0) | (indices >= count)).any():
        raise ValueError(f"invalid entry in choice array: there are {count} choices")
    # Another thread may have written to them since.
    return on_device_of(model, indices).clip(0, count - 1)


def choose(
    a: ArrayLike, choices: Any, out: ndarray | None = None, mode: IndexMode = "raise"
) -> ndarray:
    """At each place, the element of the choice that `a` names there."""
    mode = _check_mode(mode)
    if len(choices) == 0:
        raise ValueError("choose needs at least one choice")
    if isinstance(choices, ndarray | np.ndarray):
        stack = aligned(as_array(choices, "choose", a if isinstance(a, ndarray) else None))
        offsets = _choices_made(a, stack, len(stack), mode) * stack.strides[0]
        offsets = _core.positions(stack.shape[1:], 0, stack.strides[1:], stack) + offsets
        result = fetch(stack, offsets)
    else:
        leading = [a] if isinstance(a, ndarray) else []
        options = weak_operands("choose", *leading, *choices)
        model = next((x for x in options if isinstance(x, ndarray)), None)
        options = options[len(leading) :]
        dtype = result_type(*options)
        first, *others = (asarray(option, dtype, device=model) for option in options)
        which = _choices_made(a, first, len(options), mode)
        result = _core.where(which == 0, first, first)
        for number, option in enumerate(others, 1):
            result = _core.where(which == number, option, result)
    return deliver("choose", as_scalar(result), out, "unsafe")


@method("choose")
def _choose(x: ndarray, *choices: Any, out: Any = None, mode: Any = "raise") -> ndarray:
    """At each place, the element of the choice that this array names there."""
    return choose(x, choices[0] if len(choices) == 1 else choices, out, mode)
