"""Gathers and searches that fuse. Nothing here checks a bound: callers clip their indices."""

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray


def aligned(x: ndarray) -> ndarray:
    """x, or a copy of it if a kernel could not load its elements whole."""
    return x if x._items_aligned else x.copy("K")


def packed(x: ndarray, dtype: Any = None) -> ndarray:
    """x, C-contiguous and aligned, as the fused reads need it."""
    return aligned(x.astype(x.dtype if dtype is None else dtype, "C", copy=False))


def fetch(x: ndarray, offsets: ndarray) -> ndarray:
    """The elements of an aligned array at int64 byte offsets from its first, as a pending value."""
    return _core.apply("fetch", x.dtype, x, offsets)


def fetch_from_vector(vector: ndarray, indices: ndarray) -> ndarray:
    """vector[indices], for integers in range(len(vector))."""
    vector = aligned(vector)
    return fetch(vector, indices.astype(np.int64, copy=False) * vector.strides[0])


def pick(rows: ndarray, index: ndarray) -> ndarray:
    """rows[..., index] of packed rows, where `index` broadcasts with rows.shape[:-1]."""
    offsets = index * rows.itemsize
    if rows.ndim > 1:
        offsets = offsets + _core.positions(rows.shape[:-1], 0, rows.strides[:-1], rows.device)
    return fetch(rows, offsets)


def search(side: str, vector: ndarray, values: ndarray) -> ndarray:
    """searchsorted, as a pending value, in a packed vector whose dtype holds the values."""
    return _core.apply(f"search_{side}", vector.dtype, vector, vector.size, values)


def places_among(ascending: ndarray, values: ndarray, side: str) -> ndarray:
    """searchsorted, as a pending value, in any vector."""
    dtype = np.promote_types(ascending.dtype, values.dtype)
    return search(side, packed(ascending, dtype), values)


def flat(x: ndarray) -> ndarray:
    """The elements as a vector. Unlike a reshape, this leaves a pending vector pending."""
    return x if x.ndim == 1 else x.reshape(-1)


def shifts_quickly(x: ndarray, size: int) -> bool:
    """Whether a pending shift of x into that many elements is as quick as copies of its slices.

    Its index arithmetic hides behind a launch, or behind a GPU's memory traffic for wide items.
    """
    return size <= 2**15 or (x.itemsize >= 4 and x.device.type != "cpu")
