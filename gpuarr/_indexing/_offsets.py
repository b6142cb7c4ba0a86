"""From indices to byte offsets, and the reads and writes at those offsets.

Kernels check nothing, so every index passes through checked_places or is reduced into range first.
An index stays where it was given: one on the host is checked there, and costs no wait.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._transfer import _arrays_within, as_assigned, asarray, host_array
from gpuarr._core import ndarray
from gpuarr._indexing._scattering import scatter_into
from gpuarr._runtime._claims import updates
from gpuarr._sharing._cuda_array import adopted

Indices: TypeAlias = ndarray | NDArray[Any]


class AxisIndex(NamedTuple):
    indices: Indices  # int64
    axis: int
    length: int


def as_indices(obj: Any, x: ndarray, function: str, dtype: Any = None) -> Indices:
    """An array on x's device or on the host. `dtype` applies to plain numbers and lists of them."""
    listed = isinstance(obj, list | tuple)
    if listed and any(isinstance(item, ndarray) for item in _arrays_within(obj)):
        obj = asarray(obj)
    if isinstance(obj := adopted(obj), ndarray):
        return _core.as_array(obj, function, x)
    return host_array(obj, None if isinstance(obj, np.ndarray) else dtype)


def as_int64(indices: Indices) -> Indices:
    return indices.astype(np.int64, copy=False)


def _from_front(index: AxisIndex) -> tuple[AxisIndex, bool]:
    """A new value, and whether it has to be checked."""
    indices, axis, length = index
    if isinstance(indices, ndarray) and _core.is_known_below(copied := +indices, length):
        return AxisIndex(copied, axis, length), False
    where: Any = _core.where if isinstance(indices, ndarray) else np.where
    return AxisIndex(where(indices < 0, indices + length, indices), axis, length), True


def _outside(place: AxisIndex) -> Any:
    return (place.indices >= place.length) | (place.indices < 0)


def _raise_if_outside(place: AxisIndex) -> None:
    outside = _outside(place)
    if outside.any():
        culprit = place.indices.item(int(outside.argmax()))
        raise IndexError(
            f"index {culprit - place.length if culprit < 0 else culprit} is out of bounds for "
            f"axis {place.axis} with size {place.length}"
        )


def checked_places(indexes: Sequence[AxisIndex]) -> list[Indices]:
    """The indices, counted from the start, or an IndexError. Those on the device share one wait.

    What is checked is the new value, which no other thread can write to before it is used.
    """
    places = []
    by_shape: dict[tuple[int, ...], list[AxisIndex]] = {}
    for place, needs_check in map(_from_front, indexes):
        places.append(place)
        if not isinstance(place.indices, ndarray):
            _raise_if_outside(place)
        elif place.indices.size and needs_check:
            by_shape.setdefault(place.indices.shape, []).append(place)
    flags = [
        functools.reduce(operator.or_, map(_outside, group)).any() for group in by_shape.values()
    ]
    if flags and functools.reduce(operator.or_, flags):
        for place in places:
            _raise_if_outside(place)
    return [place.indices for place in places]


def followed_by(array: Any, axes: int) -> Any:
    """The array with that many more axes of length 1."""
    return array.reshape(array.shape + (1,) * axes) if axes and array.ndim else array


def on_device_of(x: ndarray, array: Indices) -> ndarray:
    return array if isinstance(array, ndarray) else asarray(array, device=x)


def flat_offsets(x: ndarray, flat: ndarray) -> ndarray:
    """The offsets of x's elements, given their numbers in C order."""
    if x._c_contiguous:
        return flat * x.itemsize
    (_, slowest), *others = (axis for axis in zip(x.shape, x.strides, strict=True) if axis[0] != 1)
    offsets: Any = 0
    for length, stride in reversed(others):
        offsets, flat = offsets + flat % length * stride, flat // length
    return offsets + flat * slowest


def as_values(x: ndarray, value: Any) -> ndarray:
    """The right-hand side of an assignment to x, on its device and in its dtype."""
    if isinstance(value, ndarray) and not value._stands_for_number:
        return _core.as_array(value, "assignment", x).astype(x.dtype, copy=False)
    if type(value) in (bool, int, float, complex, ndarray):
        return _core.create((), None, x.dtype, "C", x, None, value)
    return as_assigned(value, x.dtype, str(x.device))


def fitted(values: ndarray, shape: tuple[int, ...]) -> ndarray:
    """The values without spare leading axes. They must broadcast to the shape."""
    if values.shape in ((), shape):
        return values
    spare = max(values.ndim - len(shape), 0)
    kept = values.shape[spare:]
    if math.prod(kept) != values.size or any(
        have not in (1, want) for have, want in zip(kept[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(
            f"shape mismatch: value array of shape {values.shape} could not be broadcast to "
            f"indexing result of shape {shape}"
        )
    return values.reshape(kept) if spare else values


@updates("x")
def store_where(x: ndarray, mask: ndarray, values: ndarray) -> None:
    """Writes the values where the mask holds. Both broadcast to x."""
    if x._may_overlap_itself:
        # An element that is written back unchanged could undo its twin's write.
        scatter_into(x, _core.positions(x.shape, 0, x.strides, x), values, where=mask)
    else:
        x[...] = _core.where(mask, values, x)


def store(x: ndarray, offsets: ndarray, values: ndarray, distinct: bool = False) -> None:
    """Writes the values at valid offsets. Where an offset repeats, the last value wins."""
    scatter_into(
        x, offsets, fitted(values, offsets.shape), unique=distinct and not x._may_overlap_itself
    )
