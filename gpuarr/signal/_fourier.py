"""Operations on a whole signal's spectrum."""

import math
import operator
from typing import Any

import numpy as np

from gpuarr import fft
from gpuarr._array._creation import arange, zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._parameters import listed
from gpuarr._array._views import moveaxis
from gpuarr._core import ndarray, where
from gpuarr._manipulation._gathering import along
from gpuarr._manipulation._rearranging import roll
from gpuarr._math._elementwise import from_parts
from gpuarr._math._ufuncs import cos, sin
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal._arguments import beside, coefficients, fft_dtype, on_axis, signal_and_axis
from gpuarr.signal._design import scipy_signal


def _bins(x: ndarray, axis: int) -> ndarray:
    return on_axis(arange(x.shape[axis], like=x), axis, x.ndim)


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> ndarray:
    """The analytic signal: x, plus 1j times its Hilbert transform."""
    x, axis = signal_and_axis("hilbert", x, axis)
    if x.dtype.kind == "c":
        raise ValueError(f"hilbert needs a real signal, not {x.dtype}")
    length = x.shape[axis] if N is None else operator.index(N)
    if length <= 0:
        raise ValueError(f"hilbert: N must be positive, not {length}")
    spectrum = fft.rfft(x, length, axis)
    has_no_mirror = 2 * _bins(spectrum, axis) % length == 0
    return fft.ifft(where(has_no_mirror, spectrum, 2 * spectrum), length, axis)


def _spectral_window(window: Any, x: ndarray, length: int) -> ndarray:
    """A weight for each bin, in the order of fftfreq."""
    if callable(window):
        window = window(fft.fftfreq(length, device=x.device))
    elif not hasattr(window, "shape"):
        window = np.fft.fftshift(scipy_signal().get_window(window, length))
    weights = beside(x, coefficients("resample", window))
    if weights.shape != (length,):
        raise ValueError(f"resample: the window must have shape ({length},), not {weights.shape}")
    return weights


def _resampled_real(x: ndarray, count: int, weights: ndarray | None) -> ndarray:
    length = x.shape[-1]
    shorter = min(length, count)
    spectrum = fft.rfft(x)[..., : shorter // 2 + 1]
    bins = arange(spectrum.shape[-1], like=x)
    # An even length's last bin stands for two bins of any greater length.
    shared = 1.0 if count == length else 2.0 if count < length else 0.5
    gains = where(2 * bins == shorter, shared / length, 1 / length)
    if weights is not None:
        gains = gains * (weights + roll(weights[::-1], 1))[: len(bins)] / 2
    gains = gains.astype(spectrum.dtype if gains.dtype.kind == "c" else x.dtype)
    return fft.irfft(spectrum * gains, count, norm="forward")


def _resampled_spectrum(spectrum: ndarray, count: int) -> ndarray:
    length = spectrum.shape[-1]
    half, is_odd = divmod(min(length, count), 2)
    kept = zeros((*spectrum.shape[:-1], count), spectrum.dtype, like=spectrum)
    kept[..., : half + 1] = spectrum[..., : half + 1]
    negative = half if is_odd else half - 1
    kept[..., count - negative :] = spectrum[..., length - negative :]
    if not is_odd and count < length:
        kept[..., half : half + 1] += spectrum[..., length - half, None]
    elif not is_odd and count > length:
        kept[..., half, None] = kept[..., count - half, None] = spectrum[..., half, None] / 2
    return fft.ifft(kept / length, norm="forward")


def resample(
    x: ArrayLike,
    num: int,
    t: ArrayLike | None = None,
    axis: int = 0,
    window: Any = None,
    domain: str = "time",
) -> Any:
    """`num` samples of the periodic, band-limited signal through x. Given t, also their times."""
    x, axis = signal_and_axis("resample", x, axis)
    if domain not in ("time", "freq"):
        raise ValueError(f'resample: domain is "time" or "freq", not {domain!r}')
    length, count = x.shape[axis], operator.index(num)
    if count < 1 or length < 1:
        raise ValueError(f"resample cannot make {count} samples from {length}")
    weights = None if window is None else _spectral_window(window, x, length)
    x = moveaxis(x.astype(fft_dtype(x), copy=False), axis, -1)
    if domain == "time" and x.dtype.kind != "c":
        y = _resampled_real(x, count, weights)
    else:
        spectrum = fft.fft(x) if domain == "time" else x
        y = _resampled_spectrum(spectrum if weights is None else spectrum * weights, count)
    y = moveaxis(y, -1, axis)
    if t is None:
        return y
    times = beside(x, coefficients("resample", t)[:2])
    return y, times[:1] + (times[1:] - times[:1]) * (length / count) * arange(count, like=x)


def _count(function: str, name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{function}: {name} must be a positive integer, not {value!r}")
    return int(value)


def _phasor(half_turns: ndarray) -> ndarray:
    angle = math.pi * (half_turns % 2)
    return from_parts(cos(angle), sin(angle))


def _bluestein(x: ndarray, axis: int, count: int, start: ndarray, chirp: ndarray) -> ndarray:
    """The sums of x[j] * start[j] * w ** (j * k), where chirp[k] is w ** (k * k / 2).

    Since 2 j k = j² + k² - (k - j)², they are a convolution with the chirp's reciprocal.
    """
    length = x.shape[axis]
    size = fft.next_fast_len(length + count - 1, real=True)
    response = fft.fft(1 / concatenate([chirp[1:length][::-1], chirp[:count]]), size)
    spectrum = fft.fft(x * on_axis(start * chirp[:length], axis, x.ndim), size, axis)
    sums = fft.ifft(spectrum * on_axis(response, axis, x.ndim), axis=axis)
    wanted = sums[along(axis, slice(length - 1, length - 1 + count))]
    return wanted * on_axis(chirp[:count], axis, x.ndim)


def _chirp_indices(function: str, x: ndarray, axis: int, m: int | None) -> tuple[int, ndarray]:
    length = _count(function, "the signal's length", x.shape[axis])
    count = length if m is None else _count(function, "m", m)
    return count, arange(max(length, count), like=x)


def czt(
    x: ArrayLike,
    m: int | None = None,
    w: complex | None = None,
    a: complex = 1 + 0j,
    *,
    axis: int = -1,
) -> ndarray:
    """The z-transform at the m points a * w ** -k. By default they are those of the FFT."""
    x, axis = signal_and_axis("czt", x, axis)
    count, k = _chirp_indices("czt", x, axis, m)
    chirp = _phasor(-(k * k % (2 * count)) / count) if w is None else complex(w) ** (k * k / 2)
    return _bluestein(x, axis, count, complex(a) ** -k[: x.shape[axis]], chirp)


def zoom_fft(
    x: ArrayLike,
    fn: ArrayLike,
    m: int | None = None,
    *,
    fs: float = 2,
    endpoint: bool = False,
    axis: int = -1,
) -> ndarray:
    """The Fourier transform at m frequencies from fn[0] to fn[1], or from 0 to a single `fn`."""
    x, axis = signal_and_axis("zoom_fft", x, axis)
    count, k = _chirp_indices("zoom_fft", x, axis, m)
    band = (np.ravel(listed(fn)) / fs).tolist()
    if len(band) not in (1, 2):
        raise ValueError(f"zoom_fft: fn is one frequency or two, not {len(band)}")
    low, high = [0.0, *band][-2:]
    spacing = (high - low) / (max(count - 1, 1) if endpoint else count)
    start = _phasor(-2 * low * k[: x.shape[axis]])
    return _bluestein(x, axis, count, start, _phasor(-spacing * (k * k)))
