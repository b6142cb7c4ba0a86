"""What the functions of this package share: reads at computed places, and slices of one axis."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpuarr import _core
from gpuarr._array._lookup import aligned, fetch
from gpuarr._core import ndarray
from gpuarr._runtime._typing import Order


def gathered(x: ndarray, shape: Any, sources: Mapping[int, ndarray]) -> ndarray:
    """A pending array of the shape, which reads x at `sources[axis]` along the axes given.

    Each source broadcasts to the shape and must be in range. Other axes are read as they are.
    """
    x = aligned(x)
    steps = [0 if axis in sources else stride for axis, stride in enumerate(x.strides)]
    offsets = _core.positions(shape, 0, steps, x)
    for axis, indices in sources.items():
        offsets = offsets + indices * x.strides[axis]
    return fetch(x, offsets)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index that applies to one axis alone."""
    return (*(slice(None),) * axis, index, ...)


def with_length(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def fortran_or_c(x: ndarray) -> Order:
    return "F" if x._f_contiguous and not x._c_contiguous else "C"
