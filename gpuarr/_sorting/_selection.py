"""Finds elements by their rank in each row. A GPU selects by digits, and the cpu device by NumPy.

Sorting is quicker for very short rows and for many ranks at once, and serves the other cases.
"""

import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import empty, full, zeros
from gpuarr._array._lookup import packed, pick
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import minimum
from gpuarr._sorting._rows import as_keys, from_keys, order_of_rows, sorted_rows

# The same as in kernels/selection/.
_ITEMS_PER_THREAD, _BIN_BYTES_PER_THREAD, _WARP, _MOST_THREADS = 16, 32, 32, 1024
_PROGRESS_WORDS, _GRID_DIGIT_BITS, _MOST_TILE_THREADS = 16 + 8192, 13, 256
_MOST_CANDIDATES = _MOST_THREADS * _ITEMS_PER_THREAD

# Each rank is a search of its own, which must repay itself: so many by the row's least length.
_MOST_RANKS = {0: 0, 96: 1, 512: 2, 4097: 8}
_LEAST_TO_PARTITION = 512
# One block is done with such a row before the launches that would share it out are.
_SHORT_FOR_A_BLOCK = 1 << 16


class Ranked(NamedTuple):
    value: ndarray
    following: ndarray  # of the next rank. It means nothing for the last.
    last: ndarray  # of the row, and so a NaN if the row has one


def _threads_for(length: int, most: int) -> int:
    return min(max(1 << ((length - 1) // _ITEMS_PER_THREAD).bit_length(), _WARP), most)


def _selects(rows: ndarray, rank_count: int) -> bool:
    most = max(count for least, count in _MOST_RANKS.items() if rows.shape[-1] >= least)
    return rows.dtype.kind != "c" and rows.size > 0 and 0 < rank_count <= most


def _select_on_cpu(found: NDArray[Any], keys: NDArray[Any], ranks: NDArray[Any]) -> None:
    """For one rank that all rows share. Only then is NumPy's selection quicker than its sort."""
    rank = ranks.item()
    parted = np.partition(keys, rank)
    found[0] = parted[:, rank]
    found[1] = np.fmin.reduce(parted[:, min(rank + 1, keys.shape[1] - 1) :], 1)
    found[2] = parted[:, rank:].max(1)


def _partition_on_cpu(result: NDArray[Any], keys: NDArray[Any], rank: int, indices: bool) -> None:
    result[...] = (np.argpartition if indices else np.partition)(keys, rank).reshape(result.shape)


def _select(keys: ndarray, ranks: ndarray) -> ndarray:
    """The three parts of Ranked, stacked, for a packed matrix and ranks of shape (n, rows or 1)."""
    (count, length), per_row, width = keys.shape, len(ranks), 8 * keys.itemsize
    found = empty((3, per_row, count), keys.dtype, device=keys.device)
    if not (limits := _core.gpu_limits(keys)):
        _core.call_on_cpu(_select_on_cpu, (found,), (keys, ranks))
        return found
    steps = (stride // ranks.itemsize for stride in broadcast_to(ranks, found.shape[1:]).strides)
    inputs = (keys, ranks, struct.pack("6q", length, per_row, count, *steps, ord(keys.dtype.kind)))
    searches = count * per_row
    blocks_each = limits[0] // searches
    if length <= _SHORT_FOR_A_BLOCK or (blocks_each < 2 and length < 2**31):
        kernel, grid, steps_needed = "search_in_block", (searches, 1), 1
        threads, outputs = _threads_for(length, _MOST_THREADS), [found]
    else:
        kernel, steps_needed = "step_in_grid", math.ceil(width / _GRID_DIGIT_BITS) + 1
        grid = (searches, max(min(blocks_each, length // _MOST_CANDIDATES), 1))
        progress = zeros((searches, _PROGRESS_WORDS), np.uint64, device=keys.device)
        candidates = empty((searches, _MOST_CANDIDATES), keys.dtype, device=keys.device)
        threads, outputs = _MOST_THREADS, [found, progress, candidates]
    for _ in range(steps_needed):
        _core.launch_prebuilt(
            "selection/ranks",
            f"{kernel}_u{width}",
            grid,
            threads,
            tuple(outputs),
            inputs,
            threads * _BIN_BYTES_PER_THREAD,
        )
    return found


def at_ranks(rows: ndarray, ranks: ndarray) -> Ranked:
    """`ranks` are int64, and in range. Their last axes are the rows' others, or have length 1."""
    stack, length = rows.shape[:-1], rows.shape[-1]
    leading = ranks.shape[: max(ranks.ndim - len(stack), 0)]
    per_row = math.prod(leading)
    if not (_selects(rows, per_row) and (ranks.size == 1 or _core.gpu_limits(rows))):
        ordered = packed(sorted_rows(rows))
        following = pick(ordered, minimum(ranks + 1, length - 1))
        return Ranked(pick(ordered, ranks), following, ordered[..., -1])
    keys = packed(as_keys(rows)[0]).reshape(-1, length)
    found = _select(keys, packed(ranks).reshape(per_row, -1)).reshape(3, *leading, *stack)
    return Ranked(*(from_keys(found[part, ...], rows.dtype) for part in range(3)))


def _partition_on_gpu(result: ndarray, keys: ndarray, rank: int, wants_indices: bool) -> None:
    length, device = keys.shape[1], keys.device
    pivots = _select(keys, full((1, 1), rank, np.int64, device=device))
    threads = _threads_for(length, _MOST_TILE_THREADS)
    tiles = math.ceil(length / (threads * _ITEMS_PER_THREAD))

    def launch(outputs: tuple[ndarray | None, ...], running: ndarray | None) -> None:
        inputs = (running, keys, pivots, length, tiles, ord(keys.dtype.kind))
        kernel = f"partition_u{8 * keys.itemsize}"
        _core.launch_prebuilt(
            "selection/partition", kernel, len(keys) * tiles, threads, outputs, inputs
        )

    running = None
    if tiles > 1:
        counts = empty((len(keys), tiles, 2), np.int64, device=device)
        launch((None, None, counts), None)
        running = packed(cumsum(counts, 1))
    launch((None, result, None) if wants_indices else (result, None, None), running)


def partitioned_rows(rows: ndarray, rank: int, wants_indices: bool) -> ndarray:
    """Each row with the element of that rank in its sorted place, or the indices that do this."""
    if rows.shape[-1] < _LEAST_TO_PARTITION or not _selects(rows, 1):
        return (order_of_rows if wants_indices else sorted_rows)(rows)
    keys = packed(as_keys(rows)[0]).reshape(-1, rows.shape[-1])
    result = empty(rows.shape, np.int64 if wants_indices else keys.dtype, device=rows.device)
    if _core.gpu_limits(keys):
        _partition_on_gpu(result, keys, rank, wants_indices)
    else:
        _core.call_on_cpu(_partition_on_cpu, (result,), (keys, rank, wants_indices))
    return result if wants_indices else from_keys(result, rows.dtype)
