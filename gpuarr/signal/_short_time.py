"""The short-time Fourier transform, its inverse, and the spectrogram."""

import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr import fft
from gpuarr._array._creation import arange, counting, empty
from gpuarr._array._remembered import remembered
from gpuarr._array._transfer import ascontiguousarray
from gpuarr._array._views import broadcast_to, moveaxis
from gpuarr._core import as_array, evaluate, ndarray, where
from gpuarr._indexing._taking import fetch_along_axis
from gpuarr._manipulation._padding import pad
from gpuarr._numerics._calculus import unwrap
from gpuarr._numerics._pointwise import angle
from gpuarr._runtime._typing import ArrayLike
from gpuarr.lib.stride_tricks import as_strided
from gpuarr.signal._arguments import signal_and_axis
from gpuarr.signal._extension import PADTYPES, extended
from gpuarr.signal._segments import (
    Detrend,
    Segments,
    Window,
    fitting_window,
    hop,
    in_spectral_precision,
    segments_of,
    squared_magnitude,
    transform_length,
    window_gain,
    window_of,
)

Picture = tuple[ndarray, ndarray, ndarray]

_BOUNDARIES = (*PADTYPES, "zeros", None)
_MODES = ("psd", "complex", "magnitude", "angle", "phase")
# Where the squares of the overlapping windows sum to less, a sample cannot be recovered.
_LEAST_COVER = 1e-10


def _is_onesided(function: str, x: ndarray, return_onesided: bool) -> bool:
    if return_onesided and x.dtype.kind == "c":
        warnings.warn(f"{function}: the signal is complex, so both sides are given", stacklevel=3)
    return return_onesided and x.dtype.kind != "c"


def _time_last(detrend: Any, axis: int) -> Any:
    """The caller's own function expects time along `axis`."""
    if not callable(detrend):
        return detrend
    return lambda segments: moveaxis(detrend(moveaxis(segments, -1, axis)), axis, -1)


def _picture(segments: Segments, values: ndarray, axis: int, fs: float, first: float) -> Picture:
    """`first` is the middle of the first segment, in samples."""
    times = (arange(values.shape[-2], like=values) * segments.hop + first) / float(fs)
    return segments.frequencies(fs), times, moveaxis(values, -1, axis)


def _scaling(function: str, scaling: str) -> str:
    if scaling not in ("spectrum", "psd"):
        raise ValueError(f'{function}: scaling is "spectrum" or "psd", not {scaling!r}')
    return "density" if scaling == "psd" else scaling


def _nothing(x: ndarray) -> Picture:
    return empty(x.shape, like=x), empty(x.shape, like=x), empty(x.shape, like=x)


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> Picture:
    """The frequencies, the times, and the spectrum of each segment. Time becomes the last axis."""
    if mode not in _MODES:
        raise ValueError(f"spectrogram: mode is one of {_MODES}, not {mode!r}")
    x, time = signal_and_axis("spectrogram", x, axis)
    if x.size == 0:
        return _nothing(x)
    (x,) = in_spectral_precision(moveaxis(x, time, -1))
    window = fitting_window("spectrogram", window, nperseg, x, stacklevel=3)
    noverlap = len(window) // 8 if noverlap is None else noverlap
    options = _time_last(detrend, axis), _is_onesided("spectrogram", x, return_onesided), scaling
    segments = segments_of("spectrogram", window, fs, noverlap, nfft, *options)
    values = segments.spectra(x)
    if mode == "psd":
        values = segments.folded(squared_magnitude(values))
    elif mode == "magnitude":
        values = abs(values)
    elif mode != "complex":
        values = unwrap(angle(values)) if mode == "phase" else angle(values)
    return _picture(segments, values, time, fs, len(window) / 2)


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> Picture:
    """The frequencies, the times, and the transform of each segment. Time becomes the last axis."""
    scaling = _scaling("stft", scaling)
    if boundary not in _BOUNDARIES:
        raise ValueError(f"stft: boundary is one of {_BOUNDARIES}, not {boundary!r}")
    x, time = signal_and_axis("stft", x, axis)
    if x.size == 0:
        return _nothing(x)
    (x,) = in_spectral_precision(moveaxis(x, time, -1))
    window = fitting_window("stft", window, nperseg, x, stacklevel=3)
    options = _time_last(detrend, axis), _is_onesided("stft", x, return_onesided), scaling
    segments, size = segments_of("stft", window, fs, noverlap, nfft, *options), len(window)
    margin = 0 if boundary is None else size // 2
    rest = (size - x.shape[-1] - 2 * margin) % segments.hop % size if padded else 0
    if boundary in PADTYPES:
        x, margin = extended(x, x.ndim - 1, margin, margin, PADTYPES[boundary]), 0
    if margin or rest:
        x = extended(x, x.ndim - 1, margin, margin + rest, "constant")
    return _picture(segments, segments.spectra(x), time, fs, size / 2 if boundary is None else 0.0)


def _overlap_added(segments: ndarray, step: int) -> ndarray:
    """Sums the rows, each `step` samples later than the one before, into stretches of `step`."""
    *batch, count, size = segments.shape
    layers = -(-size // step)
    widths = [(0, 0)] * len(batch) + [(layers - 1, layers - 1), (0, layers * step - size)]
    rows = ascontiguousarray(pad(segments, widths))[..., layers - 1 :, :]
    # Stretch i of the sum takes stretch j of row i - j.
    *outer, row, item = rows.strides
    shape = (*batch, count + layers - 1, layers, step)
    return as_strided(rows, shape, (*outer, row, step * item - row, item)).sum(-2)


def _samples(stretches: ndarray, count: int, size: int, margin: int) -> ndarray:
    """What `count` segments cover, less a margin at each end."""
    *batch, length, step = stretches.shape
    end = size + (count - 1) * step
    return stretches.reshape(*batch, length * step)[..., margin : end - margin]


def _synthesis(
    window: ndarray, scaling: str, fs: float, count: int, step: int, margin: int
) -> tuple[ndarray, ndarray, bool]:
    """The scaled window, each stretch's divisors, and whether any sample is not covered. Waits."""
    cover = _overlap_added(broadcast_to(window * window, (count, len(window))), step)
    is_covered = cover > _LEAST_COVER
    scaled, divisors = (
        window * window_gain("istft", window, scaling, fs),
        where(is_covered, cover, 1),
    )
    evaluate(scaled, divisors, is_covered)
    return scaled, divisors, not _samples(is_covered, count, len(window), margin).all()


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[ndarray, ndarray]:
    """The times, and the signal whose stft is nearest to Zxx."""
    spectra = as_array(Zxx, "istft")
    if spectra.ndim < 2:
        raise ValueError(f"istft needs axes of frequency and time, not the shape {spectra.shape}")
    time, frequency = normalize_axis_tuple((time_axis, freq_axis), spectra.ndim, "the axes")
    spectra = moveaxis(
        spectra.astype(np.result_type(spectra.dtype, 1j), copy=False), (time, frequency), (-2, -1)
    )
    natural = 2 * (spectra.shape[-1] - 1) if input_onesided else spectra.shape[-1]
    window = window_of("istft", window, natural if nperseg is None else nperseg, spectra)
    size = len(window)
    if nfft is None:
        nfft = size if input_onesided and size == natural + 1 else natural
    nfft, step = transform_length("istft", size, nfft), hop("istft", size, noverlap)
    scaling = _scaling("istft", scaling)

    segments = (fft.irfft if input_onesided else fft.ifft)(spectra, nfft)[..., :size]
    count, margin, layers = segments.shape[-2], size // 2 if boundary else 0, -(-size // step)
    # Away from the ends, each stretch has the same cover, so a few segments show all of it.
    few = min(count, 2 * layers)
    scaled, divisors, has_gaps = remembered(
        window, _synthesis, scaling, float(fs), few, step, margin
    )
    place = counting(count + layers - 1, window, 1)
    divisors = fetch_along_axis(divisors, place - (place - layers).clip(0, count - few), 0)
    x = _samples(_overlap_added(segments * scaled, step) / divisors, count, size, margin)
    if has_gaps:
        warnings.warn(
            "istft: the windows leave some samples uncovered (the NOLA condition fails), so those "
            "are not recovered",
            stacklevel=2,
        )
    x = moveaxis(x, -1, time - (frequency < time))
    # As in SciPy, the times follow the first axis.
    return arange(len(x), like=x) / float(fs), x
