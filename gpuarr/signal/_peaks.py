"""Local maxima, and how far they stand out."""

import math
import warnings
from typing import Any

import numpy as np

from gpuarr._array._creation import full
from gpuarr._array._joining import stack
from gpuarr._array._lookup import packed, pick, places_among
from gpuarr._core import as_array, ndarray, where
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._manipulation._editing import append
from gpuarr._math._elementwise import clip
from gpuarr._math._ufuncs import maximum, minimum
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal import _peak_search
from gpuarr.signal._arguments import beside, coefficients

_WIDTH_NAMES = ("widths", "width_heights", "left_ips", "right_ips")


class PeakPropertyWarning(RuntimeWarning):
    """A peak has a prominence or a width of zero. The name is SciPy's."""


def _vector(function: str, x: Any) -> ndarray:
    signal = as_array(x, function)
    if signal.ndim != 1:
        raise ValueError(f"{function}: x must be a vector, not of shape {signal.shape}")
    return packed(signal, next((t for t in "hf" if np.can_cast(signal.dtype, t)), "d"))


def _heights(x: ndarray, places: ndarray) -> ndarray:
    """SciPy computes in float64. The signal itself only needs a dtype that holds it."""
    return pick(x, places).astype(np.float64, copy=False)


def _indices(function: str, x: ndarray, peaks: Any) -> ndarray:
    peaks = beside(x, coefficients(function, peaks))
    if peaks.size and not np.can_cast(peaks.dtype, np.int64):
        raise TypeError(f"{function}: peaks must be indices, not of dtype {peaks.dtype}")
    if peaks.ndim != 1:
        raise ValueError(f"{function}: peaks must be a vector, not of shape {peaks.shape}")
    peaks = peaks.astype(np.int64, copy=False)
    if ((peaks < 0) | (peaks >= len(x))).any():
        raise ValueError(f"{function}: a peak is not an index of the {len(x)} samples")
    return peaks


def _reach(function: str, x: ndarray, wlen: float | None) -> int:
    if wlen is not None and not wlen > 1:
        raise ValueError(f"{function}: wlen must be greater than 1, not {wlen}")
    return len(x) + 1 if wlen is None else math.ceil(min(wlen, 2 * len(x) + 2)) // 2


def _warn_of_zeros(values: ndarray, name: str) -> None:
    if (values == 0).any():
        warnings.warn(f"some peaks have a {name} of 0", PeakPropertyWarning, stacklevel=4)


def _prominences(x: ndarray, peaks: ndarray, reach: int) -> tuple[ndarray, ndarray, ndarray]:
    left, right = _peak_search.bases(x, peaks, reach)
    prominences = _heights(x, peaks) - maximum(_heights(x, left), _heights(x, right))
    _warn_of_zeros(prominences, "prominence")
    return prominences, left, right


def _widths(
    x: ndarray, peaks: ndarray, rel_height: float, prominences: ndarray, *bases: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    if rel_height < 0:
        raise ValueError(f"rel_height must not be negative, as {rel_height} is")
    levels = _heights(x, peaks) - prominences * float(rel_height)
    places = []
    found = _peak_search.crossings(x, peaks, stack(bases), levels)
    for outside, inwards in zip(found, (1, -1), strict=True):
        below, above = _heights(x, outside), _heights(x, clip(outside + inwards, 0, len(x) - 1))
        fraction = where((below < levels) & (below != above), (levels - below) / (above - below), 0)
        places.append(outside + inwards * fraction)
    widths = places[1] - places[0]
    _warn_of_zeros(widths, "width")
    return widths, levels, places[0], places[1]


def peak_prominences(
    x: ArrayLike, peaks: ArrayLike, wlen: float | None = None
) -> tuple[ndarray, ndarray, ndarray]:
    """How far each peak stands above the higher of its two bases, and the bases' indices."""
    x = _vector("peak_prominences", x)
    peaks = _indices("peak_prominences", x, peaks)
    return _prominences(x, peaks, _reach("peak_prominences", x, wlen))


def _given_prominences(x: ndarray, peaks: ndarray, data: Any) -> tuple[ndarray, ndarray, ndarray]:
    prominences, left, right = (beside(x, coefficients("peak_widths", part)) for part in data)
    if not peaks.shape == prominences.shape == left.shape == right.shape:
        raise ValueError(f"peak_widths: prominence_data must have the peaks' shape, {peaks.shape}")
    left, right = (_indices("peak_widths", x, base) for base in (left, right))
    if ((left > peaks) | (right < peaks)).any():
        raise ValueError("peak_widths: a peak does not lie between its bases in prominence_data")
    return prominences.astype(np.float64, copy=False), left, right


def peak_widths(
    x: ArrayLike,
    peaks: ArrayLike,
    rel_height: float = 0.5,
    prominence_data: Any = None,
    wlen: float | None = None,
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Each peak's width at `rel_height` of its prominence down, that level, and the two ends."""
    x = _vector("peak_widths", x)
    peaks = _indices("peak_widths", x, peaks)
    if prominence_data is None:
        found = _prominences(x, peaks, _reach("peak_widths", x, wlen))
    else:
        found = _given_prominences(x, peaks, prominence_data)
    return _widths(x, peaks, rel_height, *found)


def _bounds(condition: Any, x: ndarray) -> list[Any]:
    """The least and the greatest value: each None, a number, or an array as long as x."""
    is_pair = np.ndim(condition) == 1 if hasattr(condition, "shape") else np.iterable(condition)
    if is_pair and len(condition) == 2:
        condition = condition.tolist() if hasattr(condition, "shape") else condition
    else:
        condition = condition, None
    bounds = [
        None if bound is None else beside(x, coefficients("find_peaks", bound), np.float64)
        for bound in condition
    ]
    if any(bound is not None and bound.shape not in ((), x.shape) for bound in bounds):
        raise ValueError(f"find_peaks: an array of bounds must have the shape of x, {x.shape}")
    return bounds


def _local_maxima(x: ndarray, lowest: np.float64 | None) -> tuple[ndarray, ndarray]:
    """The first and the last index of each run of equal samples between lower ones."""
    middle = x[1:-1]
    begins = (x[:-2] < middle) & (middle >= x[2:])
    first = flatnonzero(begins if lowest is None else begins & (middle >= lowest)) + 1
    if not (pick(x, first) == pick(x, first + 1)).any():
        return first, first
    # Only the ends of longer runs are listed, which are usually few.
    run_ends = flatnonzero((x[:-2] == middle) & (middle != x[2:])) + 1
    run_ends = append(run_ends, full(1, len(x) - 1, like=x))
    run_end = pick(run_ends, places_among(run_ends, first, "left"))
    last = where(pick(x, first) == pick(x, first + 1), run_end, first)
    falls = pick(x, minimum(last + 1, len(x) - 1)) < pick(x, last)
    return first[falls], last[falls]


class _Candidates:
    """Peaks and their properties, from which each condition takes some away."""

    def __init__(self, x: ndarray, peaks: ndarray) -> None:
        self.x, self.peaks = x, peaks
        self.properties: dict[str, ndarray] = {}

    def keep(self, mask: ndarray) -> None:
        kept = flatnonzero(mask)
        self.peaks = pick(packed(self.peaks), kept)
        self.properties = {name: pick(packed(v), kept) for name, v in self.properties.items()}

    def require(self, condition: Any, least: ndarray, greatest: ndarray | None = None) -> None:
        low, high = (
            pick(packed(bound), self.peaks) if bound is not None and bound.ndim else bound
            for bound in _bounds(condition, self.x)
        )
        tests = [] if low is None else [least >= low]
        tests += [] if high is None else [(least if greatest is None else greatest) <= high]
        if tests:
            self.keep(tests[0] & tests[-1])


def find_peaks(
    x: ArrayLike,
    height: Any = None,
    threshold: Any = None,
    distance: float | None = None,
    prominence: Any = None,
    width: Any = None,
    wlen: float | None = None,
    rel_height: float = 0.5,
    plateau_size: Any = None,
) -> tuple[ndarray, dict[str, ndarray]]:
    """The indices of the local maxima that meet the conditions, and the properties that those test.

    A condition is a least value, or a pair of the least and the greatest.
    """
    x = _vector("find_peaks", x)
    if distance is not None and distance < 1:
        raise ValueError(f"find_peaks: distance must be at least 1, not {distance}")
    # A plain least height is tested in the first pass, which then keeps far fewer.
    lowest = np.float64(height) if isinstance(height, int | float) else None
    first, last = _local_maxima(x, lowest)
    found = _Candidates(x, first if last is first else (first + last) >> 1)

    def heights(offset: int = 0) -> ndarray:
        return _heights(x, found.peaks + offset)

    if plateau_size is not None:
        sizes = last - first + 1
        found.properties.update(
            plateau_sizes=sizes, left_edges=first.copy(), right_edges=last.copy()
        )
        found.require(plateau_size, sizes)
    if height is not None:
        found.properties["peak_heights"] = heights()
        if lowest is None:
            found.require(height, heights())
    if threshold is not None:
        left, right = heights() - heights(-1), heights() - heights(1)
        found.properties.update(left_thresholds=left, right_thresholds=right)
        found.require(threshold, minimum(left, right), maximum(left, right))
    if distance is not None:
        found.keep(_peak_search.spaced(x, found.peaks, math.ceil(min(distance, len(x) + 1))))
    if prominence is not None or width is not None:
        names = ("prominences", "left_bases", "right_bases")
        values = _prominences(x, found.peaks, _reach("find_peaks", x, wlen))
        found.properties.update(zip(names, values, strict=True))
        if prominence is not None:
            found.require(prominence, values[0])
        if width is not None:
            widths = _widths(x, found.peaks, rel_height, *map(found.properties.__getitem__, names))
            found.properties.update(zip(_WIDTH_NAMES, widths, strict=True))
            found.require(width, widths[0])
    return found.peaks, found.properties
