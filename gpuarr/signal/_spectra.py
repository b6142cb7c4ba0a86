"""Estimates of a signal's power at each frequency."""

from typing import Any

import numpy as np

from gpuarr._array._creation import empty
from gpuarr._array._transfer import operands
from gpuarr._array._views import moveaxis
from gpuarr._core import ndarray
from gpuarr._manipulation._gathering import along
from gpuarr._math._elementwise import complex_parts, from_parts
from gpuarr._runtime._typing import ArrayLike
from gpuarr._statistics._quantiles import median
from gpuarr.signal._arguments import signal_and_axis
from gpuarr.signal._extension import extended
from gpuarr.signal._segments import (
    Detrend,
    Window,
    fitting_window,
    in_spectral_precision,
    segments_of,
    squared_magnitude,
)

Spectrum = tuple[ndarray, ndarray]


def _aligned(function: str, axis: int, *signals: Any) -> list[ndarray]:
    """The signals in one precision, with time last. Unless one is empty, they get one length."""
    arrays = in_spectral_precision(*operands(function, *signals))
    arrays = [moveaxis(*signal_and_axis(function, x, axis), -1) for x in arrays]
    np.broadcast_shapes(*(x.shape[:-1] for x in arrays))
    if any(x.size == 0 for x in arrays):
        return arrays
    length = max(x.shape[-1] for x in arrays)
    return [
        x if x.shape[-1] == length else extended(x, x.ndim - 1, 0, length - x.shape[-1], "constant")
        for x in arrays
    ]


def _nothing(signals: list[ndarray], axis: int) -> Spectrum:
    batch = np.broadcast_shapes(*(x.shape[:-1] for x in signals))
    nothing = empty((*batch, min(x.shape[-1] for x in signals)), like=signals[0])
    return moveaxis(nothing, -1, axis), moveaxis(nothing, -1, axis)


def _averaged(function: str, power: ndarray, average: str) -> ndarray:
    """Over the segments."""
    if average == "mean":
        return power.mean(-2)
    if average != "median":
        raise ValueError(f'{function}: average is "mean" or "median", not {average!r}')
    if power.dtype.kind == "c":
        return from_parts(*(_averaged(function, part, average) for part in complex_parts(power)))
    return median(power, -2) / _median_of_exponentials(power.shape[-2])


def _median_of_exponentials(count: int) -> float:
    """Its expected value for a mean of 1. An even count is taken as the odd one below it."""
    middle = (count + 1) // 2
    return float((1 / np.arange(middle, 2 * middle)).sum())


def _welch(
    function: str,
    given: list[Any],
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    return_onesided: bool,
    scaling: str,
    axis: int,
    average: str,
) -> Spectrum:
    signals = _aligned(function, axis, *given)
    if any(x.size == 0 for x in signals):
        return _nothing(signals, axis)
    is_onesided = return_onesided and all(x.dtype.kind != "c" for x in signals)
    window = fitting_window(function, window, nperseg, signals[0], stacklevel=4)
    segments = segments_of(function, window, fs, noverlap, nfft, detrend, is_onesided, scaling)
    first, *second = map(segments.spectra, signals)
    products = first.conj() * second[0] if second else squared_magnitude(first)
    power = segments.folded(_averaged(function, products, average))
    return segments.frequencies(fs), moveaxis(power, -1, axis)


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> Spectrum:
    """The frequencies, and the power at each, averaged over overlapping segments."""
    options = noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _welch("welch", [x], fs, window, nperseg, *options)


def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> Spectrum:
    """The frequencies, and the cross power conj(X) * Y, averaged over overlapping segments."""
    options = noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _welch("csd", [x] if y is x else [x, y], fs, window, nperseg, *options)


def periodogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window | None = "boxcar",
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> Spectrum:
    """The frequencies, and the power at each, from the whole signal as one segment."""
    x, time = signal_and_axis("periodogram", x, axis)
    x, window = x[along(time, slice(nfft))], "boxcar" if window is None else window
    options = nfft, detrend, return_onesided, scaling, axis, "mean"
    return _welch("periodogram", [x], fs, window, x.shape[time], 0, *options)


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
) -> Spectrum:
    """The frequencies, and at each the share of y's power that is linear in x."""
    given = operands("coherence", x, y)
    signals = _aligned("coherence", axis, *given)
    if any(x.size == 0 for x in signals):
        return _nothing(signals, axis)
    is_onesided = all(x.dtype.kind != "c" for x in signals)
    window = fitting_window("coherence", window, nperseg, signals[0], stacklevel=3)
    segments = segments_of("coherence", window, fs, noverlap, nfft, detrend, is_onesided, "density")
    spectra = [segments.spectra(x) for x in signals]
    ratio = squared_magnitude((spectra[0].conj() * spectra[1]).mean(-2))
    for own, spectrum in zip(given, spectra, strict=True):
        # A signal's own power leaves out the segments that reach into its padding.
        count = max(own.shape[axis] - len(window), 0) // segments.hop + 1
        ratio = ratio / squared_magnitude(spectrum[..., :count, :]).mean(-2)
    return segments.frequencies(fs), moveaxis(ratio, -1, axis)
