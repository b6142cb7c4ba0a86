"""Gathers and searches that fuse. Nothing here checks a bound: callers clip their indices."""

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray

# A guide for a search takes some launches to make, and should stay in a cache.
_SHORTEST_GUIDED, _FEWEST_GUIDED_STEPS, _MOST_BUCKETS = 256, 1 << 26, 1 << 21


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


def _search_part(side: str, vector: ndarray, first: Any, length: Any, values: ndarray) -> ndarray:
    return _core.apply(f"search_{side}", vector.dtype, vector, first, length, values)


def _repays_a_guide(vector: ndarray, values: ndarray) -> bool:
    is_long = _SHORTEST_GUIDED <= vector.size <= min(2 * values.size, 2**31)
    steps = values.size * vector.size.bit_length()
    return is_long and steps >= _FEWEST_GUIDED_STEPS and vector.device.type != "cpu"


def _guided_search(side: str, vector: ndarray, values: ndarray) -> ndarray:
    """Cuts the vector's range into even buckets, and searches only the value's own.

    Any function that never falls would give the right answer, so rounding does no harm. If the
    range is not finite, one bucket gets all.
    """
    count, real = min(2 * vector.size, _MOST_BUCKETS), np.promote_types(vector.dtype, np.float32)
    lowest, highest = (end.astype(real) for end in (vector[0, ...], vector[-1, ...]))
    scale = count / (highest - lowest)
    _core.evaluate(scale)

    def bucket(x: ndarray) -> ndarray:
        height = (_core.apply("maximum", real, x, lowest) - lowest) * scale
        below_top = _core.apply("fmin", real, height, count)
        return _core.apply("maximum", real, below_top, 0).astype(np.int32)

    numbers = _core.positions((count + 2,), 0, (1,), vector.device).astype(np.int32)
    starts = _search_part("left", packed(bucket(vector)), 0, vector.size, numbers)
    # A bucket's start and length share a word, since scattered loads are what a search costs.
    half = 16 if vector.size < 1 << 16 else 32
    starts = starts.astype(f"u{half // 4}")
    _core.evaluate(starts)
    entry = fetch_from_vector((starts[1:] - starts[:-1]) << half | starts[:-1], bucket(values))
    return _search_part(side, vector, entry & (1 << half) - 1, entry >> half, values)


def search(side: str, vector: ndarray, values: ndarray) -> ndarray:
    """searchsorted, as a pending value, in a packed vector whose dtype holds the values."""
    if _repays_a_guide(vector, values) and vector.dtype.kind in "iuf":
        return _guided_search(side, vector, values.astype(vector.dtype, copy=False))
    return _search_part(side, vector, 0, vector.size, values)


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
