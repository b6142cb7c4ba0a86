"""Gathers and searches that fuse. Nothing here checks a bound: callers clip their indices."""

from typing import Any

import gpuarr as ga
from gpuarr import _core
from gpuarr._core import ndarray


def packed(x: ndarray, dtype: Any = None) -> ndarray:
    """x, C-contiguous and aligned, as the fused reads need it."""
    x = x.astype(x.dtype if dtype is None else dtype, "C", copy=False)
    return x if x._items_aligned else x.copy()


def pick(rows: ndarray, index: ndarray) -> ndarray:
    """rows[..., index] of packed rows, where `index` broadcasts with rows.shape[:-1]."""
    offsets = index * rows.itemsize
    if rows.ndim > 1:
        offsets = offsets + _core.positions(rows.shape[:-1], 0, rows.strides[:-1], rows.device)
    return _core.apply("fetch", rows.dtype, rows, offsets)


def places_among(ascending: ndarray, values: ndarray, side: str) -> ndarray:
    """searchsorted, as a pending value."""
    dtype = ga.result_type(ascending, values)
    return _core.apply(
        f"search_{side}",
        dtype,
        packed(ascending, dtype),
        len(ascending),
        values.astype(dtype, copy=False),
    )


def flat(x: ndarray) -> ndarray:
    """The elements as a vector. Unlike a reshape, this leaves a pending vector pending."""
    return x if x.ndim == 1 else x.reshape(-1)
