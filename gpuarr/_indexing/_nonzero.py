"""The elements that a mask selects, and their indices."""

from __future__ import annotations

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import flat_indices
from gpuarr._array._joining import stack
from gpuarr._core import as_array, empty, ndarray
from gpuarr._runtime._registry import hook, method
from gpuarr._runtime._typing import ArrayLike, Axes

__all__ = ["argwhere", "count_nonzero", "flatnonzero", "nonzero"]


def select(mask: ndarray, values: ndarray) -> ndarray:
    """The values at which the mask holds, in C order. They broadcast to it. Waits for the count."""
    mask = mask.astype(bool, copy=False)
    selected: ndarray = _core.select(mask, values, _core.count_true(mask))
    return selected


def flatnonzero(a: ArrayLike) -> ndarray:
    """The indices of the nonzero elements in the flattened array."""
    x = as_array(a, "flatnonzero")
    return select(x if x.dtype == bool else x != 0, flat_indices(x.shape, x.device))


@hook
@method("nonzero")
def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """The indices of the nonzero elements: a vector for each axis."""
    x = as_array(a, "nonzero")
    if x.ndim == 0:
        raise ValueError("nonzero needs at least one dimension: use atleast_1d(x).nonzero()")
    rest, later = flatnonzero(x), []
    for length in x.shape[:0:-1]:
        later.append(rest % length)
        rest = rest // length
    return (rest, *reversed(later))


def argwhere(a: ArrayLike) -> ndarray:
    """The indices of the nonzero elements: a row for each element."""
    x = as_array(a, "argwhere")
    if x.ndim == 0:
        return empty((int(bool(x)), 0), np.intp, device=x.device)
    return stack(nonzero(x), axis=1)


def count_nonzero(a: ArrayLike, axis: Axes | None = None, *, keepdims: bool = False) -> ndarray:
    """The number of nonzero elements along the axes."""
    x = as_array(a, "count_nonzero")
    count: ndarray = _core.sum(x if x.dtype == bool else x != 0, axis, keepdims=keepdims)
    return count
