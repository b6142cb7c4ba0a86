"""Runs one recursive filter over a batch of signals. kernels/signal/recursive.cu has the method."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import empty, empty_like
from gpuarr._array._dtypes import kernel_suffix
from gpuarr._array._lookup import packed
from gpuarr._core import ndarray
from gpuarr.signal._arguments import beside, element_strides, packed_integers
from gpuarr.signal._design import scipy_signal
from gpuarr.signal._transitions import Form, transition_powers

_MODULE = "signal/recursive"
# These follow the kernels.
SECTIONS_AT_ONCE = 4
_REGISTER_ORDER = 16
_CHUNK_THREADS, _RING_THREADS, _SCAN_THREADS = 64, 256, 256

# Chunks that fill a large GPU, when a thread takes each and when a block does.
_THREAD_CHUNKS, _BLOCK_CHUNKS = 1 << 16, 1 << 12
_SHORTEST_CHUNK = 128
# A shorter signal is done in one pass before a scan would be.
_SHORTEST_CUT = 1024
# For a high order, a signal must be this many times as long as its square to repay the powers.
_LENGTH_PER_ENTRY = 64


class Filter(NamedTuple):
    """Rows of sections, or the rows b and a, with a[0] == 1. They have the signal's dtype."""

    form: Form
    rows: NDArray[Any]

    @property
    def state_size(self) -> int:
        return 2 * len(self.rows) if self.form == "sections" else self.rows.shape[1] - 1


def _plan(filter: Filter, signals: int, length: int) -> tuple[int, NDArray[np.float64] | None]:
    """The length of a chunk, and if that cuts the signal, a matrix for each step of the scan."""
    size = filter.state_size
    if size <= _REGISTER_ORDER:
        wanted, shortest_cut = _THREAD_CHUNKS, _SHORTEST_CUT
    else:
        wanted, shortest_cut = _BLOCK_CHUNKS, _LENGTH_PER_ENTRY * size**2
    bits = (max(_SHORTEST_CHUNK, 16 * size, signals * length // wanted) - 1).bit_length()
    if length < shortest_cut or length <= 2 << bits:
        return length, None
    # The last chunk's end is not needed.
    steps = (((length - 1) >> bits) - 1).bit_length()
    rows = filter.rows
    powers = transition_powers(filter.form, rows.tobytes(), rows.dtype, range(bits, bits + steps))
    return length if powers is None else 1 << bits, powers


def _on_gpu(
    filter: Filter, y: ndarray, final: ndarray | None, x: ndarray, initial: ndarray | None
) -> None:
    (outer, length, inner), size = x.shape, filter.state_size
    chunk_length, powers = _plan(filter, outer * inner, length)
    per_signal = -(-length // chunk_length)
    count = outer * per_signal * inner
    strides = *element_strides(x), *element_strides(y)
    chunks = packed_integers(*x.shape, chunk_length, per_signal, size, *strides)
    inputs = x, initial, beside(x, filter.rows), chunks
    rings: tuple[ndarray, ...] = ()
    name, grid, block = str(filter.form), -(-count // _CHUNK_THREADS), _CHUNK_THREADS
    if size > _REGISTER_ORDER:
        rings = (empty((count, size + 1), x.dtype, like=x),)
        name, grid, block = "ring", count, min(-(-size // 32) * 32, _RING_THREADS)
    name += "_" + kernel_suffix(x.dtype)

    ends = None
    if powers is not None:
        ends, sums = (empty((count, *powers.shape[2:]), like=x) for _ in range(2))
        _core.launch_prebuilt(_MODULE, name, grid, block, (*rings, None, None, ends), inputs)
        carry, reals = "carry_" + kernel_suffix(np.finfo(x.dtype).dtype), powers.shape[1]
        blocks = -(-count * reals // _SCAN_THREADS)
        for step, matrix in enumerate(beside(x, powers)):
            arguments = ends, matrix, 1 << step, reals, chunks
            _core.launch_prebuilt(_MODULE, carry, blocks, _SCAN_THREADS, (sums,), arguments)
            ends, sums = sums, ends
    _core.launch_prebuilt(_MODULE, name, grid, block, (*rings, y, final, ends), inputs)


def _on_cpu(
    y: NDArray[Any],
    final: NDArray[Any] | None,
    x: NDArray[Any],
    initial: NDArray[Any] | None,
    filter: Filter,
) -> None:
    outer, _, inner = x.shape
    states = np.zeros((outer, inner, filter.state_size), x.dtype) if initial is None else initial
    if filter.form == "sections":
        states = np.moveaxis(states.reshape(outer, inner, -1, 2), 2, 0)
        y.mT[...], states = scipy_signal().sosfilt(filter.rows, x.mT, zi=states)
        states = np.moveaxis(states, 0, 2)
    else:
        y.mT[...], states = scipy_signal().lfilter(*filter.rows, x.mT, zi=states)
    if final is not None:
        final[...] = states.reshape(final.shape)


def run(filter: Filter, y: ndarray, x: ndarray, initial: ndarray | None) -> ndarray | None:
    """Filters x into y, which may be x. Both have the axes outer, time and inner.

    Given the initial states, with the axes outer, inner and delay, it gives the final ones.
    """
    initial = None if initial is None else packed(initial, x.dtype)
    if x.size == 0:
        return None if initial is None else initial.copy()
    final = None if initial is None else empty_like(initial)
    if _core.gpu_limits(x):
        _on_gpu(filter, y, final, x, initial)
    else:
        _core.call_on_cpu(_on_cpu, (y, final), (x, initial, filter))
    return final
