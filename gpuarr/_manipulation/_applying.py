"""A user's function, called on parts of an array."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._views import expand_dims, moveaxis
from gpuarr._core import as_array, empty, ndarray
from gpuarr._runtime._typing import ArrayLike

__all__ = ["apply_along_axis", "apply_over_axes", "ndenumerate"]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> ndarray:
    """Call the function on each vector along the axis; its results take that axis's place.

    Each call is launched on its own. A function that takes `axis=` is far quicker.
    """
    x = as_array(arr, "apply_along_axis")
    axis = normalize_axis_index(axis, x.ndim)
    vectors = moveaxis(x, axis, -1)
    outer = vectors.shape[:-1]
    results = None
    for index in np.ndindex(outer):
        result = as_array(func1d(vectors[(*index, ...)], *args, **kwargs), "apply_along_axis", x)
        if results is None:
            results = empty(outer + result.shape, result.dtype, device=x)
        results[(*index, ...)] = result
    if results is None:
        raise ValueError(f"apply_along_axis: shape {x.shape} has no vector along axis {axis}")
    added = results.ndim - len(outer)
    return moveaxis(results, range(len(outer), results.ndim), range(axis, axis + added))


def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Any) -> ndarray:
    """Call func(array, axis) for each axis in turn, and keep the axes that it reduces."""
    x = as_array(a, "apply_over_axes")
    for axis in np.atleast_1d(axes).tolist():
        axis = normalize_axis_index(axis, x.ndim)
        result = func(x, axis)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(f"apply_over_axes: func made shape {result.shape} of {x.shape}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], ndarray]]:
    """Each index with its element. Like `flat`, it needs allow_scalar()."""
    x = as_array(arr, "ndenumerate")
    return zip(np.ndindex(x.shape), x.flat, strict=True)
