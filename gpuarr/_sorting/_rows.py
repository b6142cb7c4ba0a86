"""Stable sorts along the last axis, for every dtype.

The core sorts integers and floats of 4 or 8 bytes, ascending. Other dtypes and the descending order
are mapped onto that by elementwise ops.
"""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._core import ndarray
from gpuarr._indexing._counting import count_indices
from gpuarr._indexing._scattering import scatter_into
from gpuarr._indexing._taking import fetch_along_axis
from gpuarr._math._scanning import cumsum, scan
from gpuarr._math._ufuncs import maximum
from gpuarr._runtime._registry import hook
from gpuarr._sorting._ranks import (
    are_many,
    are_told_by_ranks,
    complex64_of,
    merged,
    ranks_of,
    span_of,
    word_for,
)

# The same as in kernels/sort/sort.h. Such rows are sorted by comparisons, whatever their bits.
_SHORT_ROW = 4096


def _stable_order(keys: NDArray[Any]) -> NDArray[Any]:
    """NumPy's unstable sorts are vectorised, so two of them are quicker than its stable one."""
    length = keys.shape[-1]
    if length < 32 or keys.size < 2048 or length > 2**31:
        return keys.argsort(kind="stable")
    order = keys.argsort()
    ordered = np.take_along_axis(keys, order, -1)
    rises = (ordered[..., 1:] != ordered[..., :-1]) & ~np.isnan(ordered[..., :-1])
    if rises.all():
        return order
    # Sorts each run of equal keys by its indices.
    order[..., 1:] |= rises.cumsum(-1) << 32
    order.sort()
    return order & 0xFFFFFFFF


@hook
def cpu_sort_rows(keys: NDArray[Any], result: NDArray[Any], wants_places: bool) -> None:
    if wants_places:
        result[...] = _stable_order(keys)
        return
    result[...] = keys
    result.sort()
    if keys.dtype.kind == "f":
        # Only zeros and NaNs can tie and yet differ. This is far quicker than a stable sort.
        result[result == 0] = keys[keys == 0]
        result[np.isnan(result)] = keys[np.isnan(keys)]


def mirrored(x: ndarray) -> ndarray:
    """Reverses the order of the numbers, and undoes itself. NaNs stay last."""
    return -x if x.dtype.kind in "fc" else ~x


def _lowest(dtype: np.dtype[Any]) -> int:
    return int(np.iinfo(dtype).min) if dtype.kind == "i" else 0


def as_keys(x: ndarray) -> tuple[ndarray, int]:
    """Keys that the core takes, and the number of bits that they use."""
    if x.itemsize >= 4:
        return x, 8 * x.itemsize
    if x.dtype.kind == "f":
        return x.astype(np.float32, "C"), 32
    return x.astype(np.uint32, "C") + -_lowest(x.dtype), 8 * x.itemsize


def from_keys(keys: ndarray, dtype: np.dtype[Any]) -> ndarray:
    if keys.dtype != dtype and dtype.kind == "i":
        keys = keys - -_lowest(dtype)
    return keys.astype(dtype, copy=False)


def _is_bound_by_bits(x: ndarray) -> bool:
    return are_many(x) and x.shape[-1] > _SHORT_ROW


def _order_of_ranks(ranks: ndarray, bits: int) -> ndarray:
    length = ranks.shape[-1]
    index_bits = (length - 1).bit_length()
    if bits + index_bits > 64 or not _is_bound_by_bits(ranks):
        return _core.sort_rows(ranks.astype(word_for(bits), "C", copy=False), bits, True)
    # An index travels in its key's word, below the bits that are sorted.
    word = word_for(bits + index_bits)
    entries = ranks.astype(word, "C") << index_bits | counting(length, ranks).astype(word)
    entries = _core.sort_rows(entries, bits + index_bits, False, index_bits)
    return (entries & (1 << index_bits) - 1).astype(np.int64)


def order_by(keys: Iterable[ndarray]) -> ndarray:
    """The places that sort each row by keys of one shape, of which the last counts most."""
    order = None
    for ranks, bits in merged(itertools.chain.from_iterable(map(ranks_of, keys))):
        if order is None:
            order = _order_of_ranks(ranks, bits)
        else:
            order = in_order(order, _order_of_ranks(in_order(ranks, order), bits))
    if order is None:
        raise TypeError("sorting needs at least one key")
    return order


def in_order(x: ndarray, order: ndarray) -> ndarray:
    return fetch_along_axis(x, order, x.ndim - 1)


def order_of_rows(x: ndarray, descending: bool = False) -> ndarray:
    x = mirrored(x) if descending else x
    if x.dtype.kind == "c" or (_is_bound_by_bits(x) and x.dtype != np.float64):
        return order_by([x])
    return _core.sort_rows(*as_keys(x), True)


def _sorted_integers(x: ndarray) -> ndarray:
    # A pending copy, which no other thread can change between its measure and its use.
    x = x.copy()
    span = span_of(x)
    offsets = span.offsets(x)
    if x.size == x.shape[-1] and span.bits <= 16:
        narrow = np.uint8 if span.bits <= 8 else np.uint16
        counts = count_indices(offsets.astype(narrow, copy=False), span.length)
        if counts is not None:
            # Each value marks the start of its run, which a running maximum fills.
            marks = zeros(x.size, narrow, device=x.device)
            starts = (cumsum(counts) - counts) * marks.itemsize
            scatter_into(marks, starts, counting(span.length, x), where=counts > 0, unique=True)
            return span.elements(scan(maximum, marks, 0).reshape(x.shape))
    if x.itemsize >= 4 and span.bits > 8 * (x.itemsize - 1):
        return _core.sort_rows(*as_keys(x), False)
    keys = offsets.astype(word_for(span.bits), "C", copy=False)
    return span.elements(_core.sort_rows(keys, span.bits, False))


def sorted_rows(x: ndarray, descending: bool = False) -> ndarray:
    if descending:
        return mirrored(sorted_rows(mirrored(x)))
    if x.dtype == np.complex64 and _is_bound_by_bits(x) and are_told_by_ranks(x):
        ((ranks, bits),) = merged(ranks_of(x))
        return complex64_of(_core.sort_rows(ranks, bits, False))
    if x.dtype.kind == "c":
        return in_order(x, order_of_rows(x))
    if x.dtype.kind in "iu" and _is_bound_by_bits(x):
        return _sorted_integers(x)
    return from_keys(_core.sort_rows(*as_keys(x), False), x.dtype)
