"""Filters, spectra and peaks on the device, with the interface of scipy.signal."""

import typing as _typing

from gpuarr._runtime import _missing
from gpuarr.signal import _design
from gpuarr.signal._convolution import (
    choose_conv_method,
    convolve,
    convolve2d,
    correlate,
    correlate2d,
    correlation_lags,
    fftconvolve,
    oaconvolve,
)
from gpuarr.signal._filtering import lfilter, sosfilt
from gpuarr.signal._fourier import czt, hilbert, resample, zoom_fft
from gpuarr.signal._lomb_scargle import lombscargle
from gpuarr.signal._peaks import find_peaks, peak_prominences, peak_widths
from gpuarr.signal._resampling import decimate, resample_poly, upfirdn
from gpuarr.signal._short_time import istft, spectrogram, stft
from gpuarr.signal._smoothing import medfilt, medfilt2d, savgol_filter, wiener
from gpuarr.signal._spectra import coherence, csd, periodogram, welch
from gpuarr.signal._trends import detrend
from gpuarr.signal._waveforms import chirp, sawtooth, square
from gpuarr.signal._zero_phase import filtfilt, sosfiltfilt

# fmt: off
__all__ = [
    "chirp", "choose_conv_method", "coherence", "convolve", "convolve2d", "correlate",
    "correlate2d", "correlation_lags", "csd", "czt", "decimate", "detrend", "fftconvolve",
    "filtfilt", "find_peaks", "hilbert", "istft", "lfilter", "lombscargle", "medfilt", "medfilt2d",
    "oaconvolve", "peak_prominences", "peak_widths", "periodogram", "resample", "resample_poly",
    "savgol_filter", "sawtooth", "sosfilt", "sosfiltfilt", "spectrogram", "square", "stft",
    "upfirdn", "welch", "wiener", "zoom_fft",
]
# fmt: on


def __getattr__(name: str) -> _typing.Any:
    if name in _design.NAMES:
        return getattr(_design.scipy_signal(), name)
    raise _missing.missing_name(name, __name__)


def __dir__() -> list[str]:
    return sorted({*globals(), *_design.NAMES})
