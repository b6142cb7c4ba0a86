"""Counts values into bins: in shared memory where a GPU has room, or else by a scatter."""

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import flat_indices, zeros
from gpuarr._array._dtypes import kernel_suffix, result_type
from gpuarr._array._lookup import aligned, packed
from gpuarr._core import ndarray
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._ufuncs import add

# Threads that add to one cell wait for each other, so few bins are each spread over many cells:
# up to this many in all, while a cell has this many values on average.
_SPREAD_CELLS = 1 << 16
_VALUES_A_CELL = 64

# The same as in kernels/statistics/histogram.cu.
_THREADS, _CELL_BYTES, _WARP = 1024, 4, 32
_VALUE_DTYPES = [np.dtype(code) for code in ("u1", "u2", "i4", "i8", "f4", "f8")]
# Bins are spread over cells only while two blocks fit on a multiprocessor.
_SPREAD_BYTES = 32 << 10
# A scatter fuses with a pending value, which the kernel needs stored.
_MOST_STORED_BYTES = 1 << 28


def _fits_in_shared_memory(x: ndarray, bins: int, edge_bytes: int = 0) -> bool:
    limits = _core.gpu_limits(x)
    if not limits or not 0 < bins * _VALUES_A_CELL <= x.size:
        return False
    is_ready = not x._pending and (x._c_contiguous or x._f_contiguous)
    fits = bins * _CELL_BYTES + edge_bytes <= limits[1]
    return bool(fits and (is_ready or x.nbytes <= _MOST_STORED_BYTES))


def _count(kernel: str, x: ndarray, bins: int, *edges: ndarray) -> ndarray:
    x = aligned(x) if x._f_contiguous else packed(x)
    copies = min(1 << max((_SPREAD_BYTES // _CELL_BYTES // bins).bit_length() - 1, 0), _WARP)
    blocks = min(2 * _core.gpu_limits(x)[0], x.size // (4 * max(bins * copies, _THREADS)) + 1)
    totals = zeros(bins, np.intp, device=x.device)
    _core.launch_prebuilt(
        "statistics/histogram",
        kernel,
        blocks,
        _THREADS,
        (totals,),
        (x, *edges, x.size, bins, copies),
        bins * copies * _CELL_BYTES + sum(along.nbytes for along in edges),
    )
    return totals


def count_between(x: ndarray, edges: ndarray) -> ndarray | None:
    """The counts between ascending edges, or None if they must be found by a search and a tally."""
    if x.itemsize == 8 and result_type(x, edges).kind != "f":
        return None
    in_single = x.dtype.kind == "f" and result_type(x, edges).itemsize <= 4
    edge_dtype, bins = np.dtype(np.float32 if in_single else np.float64), len(edges) - 1
    if not _fits_in_shared_memory(x, bins, len(edges) * edge_dtype.itemsize):
        return None
    dtype = next(dtype for dtype in _VALUE_DTYPES if np.can_cast(x.dtype, dtype))
    kernel = f"count_{kernel_suffix(dtype)}_between_{kernel_suffix(edge_dtype)}"
    return _count(kernel, x.astype(dtype, copy=False), bins, packed(edges, edge_dtype))


def count_indices(index: ndarray, length: int) -> ndarray | None:
    """The count of each index below `length`, or None if they must be found by a tally."""
    if not _fits_in_shared_memory(index, length):
        return None
    index = index.astype(np.uint8) if index.dtype == bool else index
    return _count(f"count_indices_u{8 * index.itemsize}", index, length)


def tally(index: ndarray, length: int, weights: Any, where: Any = None) -> ndarray:
    """The count, or the sum of the weights, for each index. Those in `where` must be in range."""
    dtype = np.dtype(np.intp) if weights is None else result_type(weights, np.float64)
    if index.size == 0 or length == 0:
        return zeros(length, dtype, device=index.device)
    if weights is None and where is not None and length < 1 << 16:
        counts = count_indices(_core.where(where, index, length).astype(np.uint16), length)
        if counts is not None:
            return counts
    room = min(_SPREAD_CELLS, index.size // _VALUES_A_CELL) // length
    spreads = room > 1 and index.size > _SPREAD_CELLS and index.device.type == "cuda"
    copies = 1 << (room.bit_length() - 1) if spreads else 1
    if copies > 1:
        index = index * copies + (flat_indices(index.shape, index.device) & (copies - 1))
    totals = zeros(length * copies, dtype, device=index.device)
    scatter_into(totals, index * dtype.itemsize, 1 if weights is None else weights, add, where)
    return totals.reshape(length, copies).sum(1) if copies > 1 else totals
