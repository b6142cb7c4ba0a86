"""Cuts signals into overlapping, windowed segments, and transforms them all in one FFT."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpuarr import fft
from gpuarr._array._creation import arange, ones
from gpuarr._array._remembered import remembered
from gpuarr._core import as_array, evaluate, ndarray, where
from gpuarr._math._elementwise import complex_parts
from gpuarr._math._ufuncs import multiply, sqrt
from gpuarr._runtime._typing import ArrayLike
from gpuarr.lib.stride_tricks import sliding_window_view
from gpuarr.signal import _trends
from gpuarr.signal._arguments import beside, coefficients
from gpuarr.signal._design import designed, scipy_signal

# A name for get_window, alone or with parameters, or the values.
Window: TypeAlias = str | tuple[Any, ...] | ArrayLike
Detrend: TypeAlias = str | bool | Callable[[ndarray], ndarray]

_DEFAULT_SEGMENT = 256
_LONGEST_KEPT_WINDOW = 1 << 14


def in_spectral_precision(*signals: ndarray) -> list[ndarray]:
    """SciPy's spectra are in single precision if that holds the samples, even small integers."""
    single = np.result_type(*(x.dtype for x in signals), np.complex64) == np.complex64
    real, complex_ = ("f4", "c8") if single else ("f8", "c16")
    return [x.astype(complex_ if x.dtype.kind == "c" else real, copy=False) for x in signals]


def window_of(function: str, window: Window, nperseg: int | None, like: ndarray) -> ndarray:
    """A window's name or its values, as a real vector beside `like` and of its precision."""
    dtype = np.finfo(like.dtype).dtype
    if nperseg is not None and (nperseg := int(nperseg)) < 1:
        raise ValueError(f"{function}: nperseg must be positive, not {nperseg}")
    if isinstance(window, str) and window == "boxcar" and nperseg:
        return ones(nperseg, dtype, like=like)
    if isinstance(window, str | tuple) and nperseg:
        is_short = nperseg <= _LONGEST_KEPT_WINDOW
        window = (
            designed("get_window", window, nperseg)
            if is_short
            else scipy_signal().get_window(window, nperseg)
        )
    values = coefficients(function, window)
    if values.ndim != 1 or values.size == 0 or values.dtype.kind == "c":
        raise ValueError(f"{function}: the window must be a real vector that is not empty")
    if nperseg not in (None, len(values)):
        raise ValueError(
            f"{function}: nperseg is {nperseg}, but the window has {len(values)} values"
        )
    return beside(like, values, dtype)


def fitting_window(
    function: str, window: Window, nperseg: int | None, x: ndarray, stacklevel: int
) -> ndarray:
    """window_of, for the signals x. A named window is shortened to fit them."""
    length = x.shape[-1]
    if isinstance(window, str | tuple):
        nperseg = _DEFAULT_SEGMENT if nperseg is None else int(nperseg)
        if nperseg > length:
            warnings.warn(
                f"{function}: nperseg={nperseg} is greater than the signal's length, so it is "
                f"taken as {length}",
                stacklevel=stacklevel,
            )
            nperseg = length
    values = window_of(function, window, nperseg, x)
    if len(values) > length:
        raise ValueError(f"{function}: the window is longer than the signal's {length} samples")
    return values


def window_gain(function: str, window: ndarray, scaling: str, fs: float) -> ndarray:
    """What divides the amplitudes, so that their squares are a density or a spectrum."""
    if scaling not in ("density", "spectrum"):
        raise ValueError(f'{function}: scaling is "density" or "spectrum", not {scaling!r}')
    if scaling == "spectrum":
        return abs(window.sum())
    return sqrt((window * window).sum() * float(fs))


def _scaled(window: ndarray, function: str, scaling: str, fs: float) -> ndarray:
    evaluate(scaled := window / window_gain(function, window, scaling, fs))
    return scaled


def hop(function: str, nperseg: int, noverlap: int | None) -> int:
    noverlap = nperseg // 2 if noverlap is None else int(noverlap)
    if noverlap >= nperseg:
        raise ValueError(f"{function}: noverlap={noverlap} must be less than nperseg={nperseg}")
    return nperseg - noverlap


def transform_length(function: str, nperseg: int, nfft: int | None) -> int:
    if nfft is not None and nfft < nperseg:
        raise ValueError(f"{function}: nfft={nfft} must be at least nperseg={nperseg}")
    return nperseg if nfft is None else int(nfft)


def squared_magnitude(z: ndarray) -> ndarray:
    real, imag = complex_parts(z)
    return real * real + imag * imag


class Segments(NamedTuple):
    """How signals are cut and transformed. Time is their last axis, and the window is scaled."""

    window: ndarray
    hop: int
    nfft: int
    detrend: Detrend
    is_onesided: bool

    def spectra(self, x: ndarray) -> ndarray:
        """The last axis gives way to one for the segments and one for the frequencies."""
        segments = sliding_window_view(x, len(self.window), -1)[..., :: self.hop, :]
        if callable(self.detrend):
            segments = as_array(self.detrend(segments), "detrend").astype(x.dtype, copy=False)
        elif self.detrend:
            segments = _trends.detrend(segments, type=str(self.detrend))
        windowed = multiply(segments, self.window, order="C")
        return (fft.rfft if self.is_onesided else fft.fft)(windowed, self.nfft)

    def folded(self, power: ndarray) -> ndarray:
        """Adds the power of the negative frequencies, if the spectra leave them out."""
        if not self.is_onesided:
            return power
        twice = 2 * arange(power.shape[-1], like=power)
        return where((twice == 0) | (twice == self.nfft), power, 2 * power)

    def frequencies(self, fs: float) -> ndarray:
        function = fft.rfftfreq if self.is_onesided else fft.fftfreq
        return function(self.nfft, 1 / float(fs), self.window.device)


def segments_of(
    function: str,
    window: ndarray,
    fs: float,
    noverlap: int | None,
    nfft: int | None,
    detrend: Detrend,
    is_onesided: bool,
    scaling: str,
) -> Segments:
    return Segments(
        remembered(window, _scaled, function, scaling, float(fs)),
        hop(function, len(window), noverlap),
        transform_length(function, len(window), nfft),
        detrend,
        is_onesided,
    )
