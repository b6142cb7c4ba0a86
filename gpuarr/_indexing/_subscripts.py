"""x[index], where the index has arrays or masks.

The index is parsed into entries, and those become one pending array of byte offsets. Slices and
new axes count positions; each array adds its indices times a stride, and each mask the offsets
of its true elements. The arrays broadcast to one block of axes, which takes their place if they
stand side by side and otherwise comes first. An integer among arrays counts as one of them.
"""

import functools
import math
import operator
import sys
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._array._lookup import aligned, fetch
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import select
from gpuarr._indexing._offsets import (
    AxisIndex,
    Indices,
    as_indices,
    as_int64,
    as_values,
    checked_places,
    fitted,
    followed_by,
    on_device_of,
    store,
    store_where,
)
from gpuarr._runtime._registry import hook
from gpuarr._sharing._cuda_array import adopted

_MAX_DIMS = 64


def _parse_entry(entry: Any, x: ndarray) -> Any:
    """None, Ellipsis, a slice, an int, or an array of int64 or bool."""
    if entry is None or entry is ... or type(entry) in (slice, int):
        return entry
    entry = adopted(entry)
    is_array = isinstance(entry, ndarray | np.ndarray)
    if not is_array and not isinstance(entry, bool | np.bool) and hasattr(entry, "__index__"):
        try:
            return operator.index(entry)
        except TypeError:
            pass
    array = as_indices(entry, x, "indexing")
    if array.dtype.kind == "b" and (is_array or array.size):
        return array
    if array.dtype.kind in "iu" or not (is_array or array.size):
        return int(array) if array.ndim == 0 and isinstance(array, np.ndarray) else as_int64(array)
    if is_array:
        raise IndexError(
            f"arrays used as indices must be of integer (or boolean) type, not {array.dtype}"
        )
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), newaxis (`None`) and integer or boolean "
        f"arrays are valid indices, not {type(entry).__name__}"
        + (f" of {array.dtype}" if array.ndim else "")
    )


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, ndarray | np.ndarray) and entry.dtype.kind == "b"


def _axes_used(entry: Any) -> int:
    return 0 if entry is None or entry is ... else entry.ndim if _is_mask(entry) else 1


def _parse(x: ndarray, index: Any) -> list[Any]:
    """The entries, with exactly one Ellipsis among them."""
    entries = [
        _parse_entry(entry, x) for entry in (index if isinstance(index, tuple) else (index,))
    ]
    ellipses = sum(entry is ... for entry in entries)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if (used := sum(map(_axes_used, entries))) > x.ndim:
        raise IndexError(
            f"too many indices for array: array is {x.ndim}-dimensional, but {used} were indexed"
        )
    return entries if ellipses else [*entries, ...]


def _check_mask(x: ndarray, mask: Indices, first_axis: int) -> None:
    for axis, length in enumerate(mask.shape, first_axis):
        if length not in (0, x.shape[axis]):
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is "
                f"{x.shape[axis]} but size of corresponding boolean axis is {length}"
            )


def _true_offsets(mask: Indices, strides: tuple[int, ...]) -> Indices:
    if mask.ndim == 0 or mask.size == 0:
        return np.zeros(int(mask.size and bool(mask)), np.int64)
    if isinstance(mask, ndarray):
        return select(mask, _core.positions(mask.shape, 0, strides, mask))
    return functools.reduce(operator.add, map(operator.mul, mask.nonzero(), strides))


class _Selection(NamedTuple):
    offsets: ndarray
    distinct: bool


class _Walk:
    """Goes through the entries and x's axes together, and sorts what they select."""

    def __init__(self, x: ndarray, entries: list[Any]) -> None:
        self.x = x
        self.start = 0
        self.lengths: list[int] = []
        self.steps: list[int] = []
        self.arrays: list[AxisIndex] = []
        self.masked: list[Indices] = []
        skipped = x.ndim - sum(map(_axes_used, entries))
        axis, in_block, block_places = 0, False, []
        for entry in entries:
            follows_block, in_block = in_block, False
            if entry is None:
                self._add_axis(1, 0)
            elif entry is ...:
                for whole in range(axis, axis + skipped):
                    self._add_axis(x.shape[whole], x.strides[whole])
                axis += skipped
            elif isinstance(entry, slice):
                self._add_slice(entry, axis)
            else:
                in_block = True
                if not follows_block:
                    block_places.append(len(self.lengths))
                self._add_to_block(entry, axis)
            axis += _axes_used(entry)
        self.block_place = block_places[0] if len(block_places) == 1 else 0

    def _add_axis(self, length: int, step: int) -> None:
        self.lengths.append(length)
        self.steps.append(step if length > 1 else 0)

    def _add_slice(self, entry: slice, axis: int) -> None:
        kept, stride = range(self.x.shape[axis])[entry], self.x.strides[axis]
        self.start += kept.start * stride
        self._add_axis(len(kept), kept.step * stride)

    def _add_to_block(self, entry: Any, axis: int) -> None:
        x = self.x
        if _is_mask(entry):
            _check_mask(x, entry, axis)
            self.masked.append(_true_offsets(entry, x.strides[axis : axis + entry.ndim]))
        elif type(entry) is not int:
            self.arrays.append(AxisIndex(entry, axis, x.shape[axis]))
        elif -x.shape[axis] <= entry < x.shape[axis]:
            self.start += entry % x.shape[axis] * x.strides[axis]
        else:
            raise IndexError(
                f"index {entry} is out of bounds for axis {axis} with size {x.shape[axis]}"
            )


def block_shape(shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    """The shape that index arrays broadcast to."""
    block = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, -len(shape)):
            if block[axis] == 1:
                block[axis] = length
            elif length not in (1, block[axis]):
                raise IndexError(
                    "shape mismatch: indexing arrays could not be broadcast together with shapes "
                    + " ".join(map(str, shapes))
                )
    return tuple(block)


def _selection(x: ndarray, entries: list[Any], values: ndarray | None = None) -> _Selection:
    walk = _Walk(x, entries)
    block = block_shape([a.shape for a in (*walk.masked, *(a.indices for a in walk.arrays))])
    place, trailing = walk.block_place, len(walk.lengths) - walk.block_place
    shape = (*walk.lengths[:place], *block, *walk.lengths[place:])
    if len(shape) > _MAX_DIMS:
        raise IndexError(
            f"number of dimensions must be within [0, {_MAX_DIMS}], and the result has {len(shape)}"
        )
    if values is not None:
        fitted(values, shape)
    arrays = [a._replace(indices=followed_by(a.indices, trailing)) for a in walk.arrays]
    places = checked_places(arrays) if math.prod(block) else []
    if 0 in shape:
        return _Selection(_core.empty(shape, np.int64, device=x), True)

    terms = [followed_by(offsets, trailing) for offsets in walk.masked]
    terms += [at * x.strides[a.axis] for at, a in zip(places, arrays, strict=True)]
    # Host terms of one shape share an upload.
    on_host: dict[tuple[int, ...], Any] = {}
    for term in terms:
        if not isinstance(term, ndarray):
            on_host[term.shape] = on_host.get(term.shape, 0) + term
    summands = [term for term in terms if isinstance(term, ndarray)]
    summands += [on_device_of(x, term) for term in on_host.values()]
    if summands and not walk.lengths and not walk.start:
        return _Selection(functools.reduce(operator.add, summands), not walk.arrays)
    steps = (*walk.steps[:place], *(0,) * len(block), *walk.steps[place:])
    counted = _core.positions(shape, walk.start, steps, x)
    if summands:
        counted = counted + functools.reduce(operator.add, summands)
    return _Selection(counted, not walk.arrays)


def locate(target: ndarray, index: Any) -> tuple[ndarray, ndarray]:
    """An array, and the checked byte offsets from its first element of what the index selects."""
    offsets = _core.checked_offsets(target, index)
    return target, _selection(target, _parse(target, index)).offsets if offsets is None else offsets


def _lone_mask(x: ndarray, index: Any) -> ndarray | None:
    """The index, if it is one mask on the device that covers x's first axes."""
    mask = index[0] if isinstance(index, tuple) and len(index) == 1 else index
    if isinstance(mask, ndarray) and mask.dtype.kind == "b" and mask.shape == x.shape[: mask.ndim]:
        return _core.as_array(mask, "indexing", x)
    return None


@hook
def get_advanced(x: ndarray, index: Any) -> ndarray:
    mask = _lone_mask(x, index)
    if mask is not None and mask.ndim == x.ndim > 0:
        return select(mask, x)
    return fetch(*locate(aligned(x), index))


def _as_outer(x: ndarray, index: tuple[Any, ...]) -> tuple[ndarray, tuple[Any, ...]]:
    """A view and its index, for integers, slices and vectors that each select along their axis."""
    basic = [entry if isinstance(entry, slice | int) else slice(None) for entry in index]
    view = x[(*basic, ...)]
    kept = [entry for entry in index if not isinstance(entry, int)]
    if sum(not isinstance(entry, slice) for entry in kept) == 1:
        return view, tuple(slice(None) if isinstance(entry, slice) else entry for entry in kept)
    lines = zip(kept, view.shape, strict=True)
    return view, np.ix_(*(range(n) if isinstance(entry, slice) else entry for entry, n in lines))


@hook
def set_advanced(x: ndarray, index: Any, value: Any) -> None:
    # xarray means an outer index here, but passes it unchanged to any array but NumPy's.
    caller = sys._getframe().f_back if type(index) is tuple else None
    if caller and caller.f_code.co_qualname == "ArrayApiIndexingAdapter._oindex_set":
        x, index = _as_outer(x, index)
    if (offsets := _core.checked_offsets(x, index)) is not None:
        store(x, offsets, as_values(x, value))
        return
    entries, values = _parse(x, index), as_values(x, value)
    alone = not isinstance(index, tuple) or len(index) == 1
    if values.ndim > 1 and alone and _is_mask(entries[0]) and entries[0].shape == x.shape:
        raise TypeError(
            f"assignment through a mask takes a scalar or a vector, not shape {values.shape}"
        )
    if (mask := _lone_mask(x, index)) is not None:
        row = x.shape[mask.ndim :]
        # Every selected row gets the same values, so their number does not matter.
        if values.ndim <= len(row) or values.size == 1:
            store_where(x, followed_by(mask, len(row)), fitted(values, row))
            return
    offsets, distinct = _selection(x, entries, values)
    store(x, offsets, values, distinct)
