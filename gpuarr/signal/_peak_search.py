"""The searches around peaks: kernels/signal/peaks.cu on a GPU, and SciPy on the cpu device.

Signals are packed int16, float32 or float64, and every index lies within them. Arrays for both
sides of the peaks have a row for the left and one for the right.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import arange, empty, zeros
from gpuarr._array._dtypes import kernel_suffix
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._lookup import packed, pick
from gpuarr._core import ndarray
from gpuarr._indexing._taking import put
from gpuarr._math._reductions import amax, amin
from gpuarr._math._ufuncs import maximum, minimum
from gpuarr._sorting._ordering import argsort
from gpuarr.signal._design import scipy_signal

_MODULE = "signal/peaks"
# These follow the kernels.
_THREADS, _BLOCK, _THINNED_TOGETHER, _KEPT = 128, 32, 32, 1


def _pyramid(x: ndarray, extreme: Any) -> ndarray:
    levels = [x[:0], x]
    while len(last := levels[-1]) >= _BLOCK:
        levels.append(extreme(last[: len(last) // _BLOCK * _BLOCK].reshape(-1, _BLOCK), 1))
    return concatenate(levels[:1] + levels[2:])


def _search(x: ndarray, peaks: ndarray, ends: ndarray, levels: ndarray | None) -> ndarray:
    found, lows = empty(ends.shape, np.int64, like=x), _pyramid(x, amin)
    highs = _pyramid(x, amax) if levels is None else lows
    inputs = x, lows, highs, len(x), packed(peaks), packed(ends), len(peaks), levels
    kernel, blocks = "search_" + kernel_suffix(x.dtype), -(-found.size // _THREADS)
    _core.launch_prebuilt(_MODULE, kernel, blocks, _THREADS, (found,), inputs)
    return found


def _bases_on_cpu(found: NDArray[Any], x: NDArray[Any], peaks: NDArray[Any], reach: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        found[...] = scipy_signal().peak_prominences(x, peaks, 2 * reach + 1)[1:]


def bases(x: ndarray, peaks: ndarray, reach: int) -> ndarray:
    """On each side, the lowest sample before a higher one than the peak, at most `reach` away."""
    if _core.gpu_limits(x):
        ends = stack([maximum(peaks - reach, 0), minimum(peaks + reach, len(x) - 1)])
        return _search(x, peaks, ends, None)
    found = empty((2, len(peaks)), np.int64, like=x)
    _core.call_on_cpu(_bases_on_cpu, (found,), (x, peaks, reach))
    return found


def _crossings_on_cpu(
    found: NDArray[Any],
    x: NDArray[Any],
    peaks: NDArray[Any],
    ends: NDArray[Any],
    levels: NDArray[Any],
) -> None:
    """Every search still under way looks at a stretch twice as long as the last."""
    for side, step in enumerate((-1, 1)):
        left, near, span = np.arange(len(peaks)), 0, 4
        while len(left):
            limits = ends[side, left, None]
            places = peaks[left, None] + step * np.arange(near, near + span)
            places = np.maximum(places, limits) if step < 0 else np.minimum(places, limits)
            stops = ~(x[places] > levels[left, None]) | (places == limits)
            found[side, left] = places[np.arange(len(left)), stops.argmax(1)]
            left, near = left[~stops.any(1)], near + span
            span = min(2 * span, len(x) // max(len(left), 1) + 4)


def crossings(x: ndarray, peaks: ndarray, ends: ndarray, levels: ndarray) -> ndarray:
    """On each side, the nearest sample that is not above the peak's level, or else the end."""
    if _core.gpu_limits(x):
        return _search(x, peaks, ends, packed(levels))
    found = empty(ends.shape, np.int64, like=x)
    _core.call_on_cpu(_crossings_on_cpu, (found,), (x, peaks, ends, levels))
    return found


def _thin_on_cpu(
    verdicts: NDArray[Any], peaks: NDArray[Any], ranks: NDArray[Any], distance: int
) -> None:
    spikes = np.zeros(peaks[-1] + 2)
    spikes[peaks] = ranks + 1
    verdicts[peaks.searchsorted(scipy_signal().find_peaks(spikes, distance=distance)[0])] = _KEPT


def spaced(x: ndarray, peaks: ndarray, distance: int) -> ndarray:
    """Marks the peaks that stay when each, from the highest down, drops those too close to it."""
    count = len(peaks)
    verdicts = zeros(count, np.int32, like=x)
    by_rank, ranks = argsort(pick(x, peaks), stable=True), empty(count, np.int64, like=x)
    put(ranks, by_rank, arange(count, like=x), mode="clip")
    if _core.gpu_limits(x):
        outputs = verdicts, zeros(1, np.uint32, like=x)
        inputs = packed(peaks), packed(by_rank), ranks, count, distance
        blocks = -(-count // _THINNED_TOGETHER)
        _core.launch_prebuilt(_MODULE, "thin", blocks, 32 * _THINNED_TOGETHER, outputs, inputs)
    elif count:
        _core.call_on_cpu(_thin_on_cpu, (verdicts,), (peaks, ranks, distance))
    return verdicts == _KEPT
