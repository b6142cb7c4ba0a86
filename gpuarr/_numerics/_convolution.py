"""Convolution of two vectors, in the quickest of three ways that keeps NumPy's answer.

A sliding window suits most. A few long sums are a reduction. Long windows over many outputs take
FFTs, unless those would blur an integer or spread an infinity.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._joining import stack
from gpuarr._array._transfer import operands
from gpuarr._core import ndarray, where
from gpuarr._math._sliding import slide, work_dtype
from gpuarr._math._ufuncs import absolute, isnan, maximum, multiply, rint, square
from gpuarr._runtime._typing import ArrayLike

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")

# Costs count the products of a sliding window. On a GPU it takes so many outputs to keep it busy.
_GPU_OUTPUTS, _CPU_OUTPUTS = 1 << 18, 64
# A reduction pays more for each product, and only windows that are longer than this repay it.
_REDUCED_PRODUCT_COST, _SHORT_WINDOW = 32, 256
_FFT_SAMPLE_COST, _GPU_FFT_CALL_COST, _CPU_FFT_CALL_COST = 1024, 1 << 32, 1 << 20
# While the product of the vectors' norms is below this, FFTs in float64 err by far less than 1/2.
EXACT_NORMS = 2.0**44


def _vectors(function: str, a: Any, v: Any) -> list[ndarray]:
    vectors = operands(function, a, v)
    if function == "convolve":
        vectors = [x if x.ndim else x[None] for x in vectors]
    if any(x.ndim != 1 or x.size == 0 for x in vectors):
        shapes = " and ".join(str(x.shape) for x in vectors)
        raise ValueError(f"{function} takes two vectors that are not empty, not shapes {shapes}")
    return vectors


def _kept(function: str, mode: Any, long: int, short: int, leans_late: bool = False) -> range:
    """The mode's part of the full convolution."""
    if not isinstance(mode, str | int):
        raise TypeError(f"{function}: mode must be one of {_MODES}, not {mode!r}")
    if mode not in (*_MODES, 0, 1, 2):
        raise ValueError(f"{function}: mode must be one of {_MODES}, not {mode!r}")
    centre = (short - 1 + leans_late) // 2
    parts = [range(short - 1, long), range(centre, centre + long), range(long + short - 1)]
    return parts[_MODES.index(mode) if isinstance(mode, str) else mode]


def _by_reduction(signal: ndarray, taps: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """Mode "valid". The windows are a view, and their products fuse into the sum."""
    work = np.dtype(np.float32) if dtype == np.float16 else dtype
    shape = (len(signal) - len(taps) + 1, len(taps))
    windows = _core.strided(signal, shape, signal.strides * 2)
    return multiply(windows, taps[::-1], dtype=work).sum(1, work).astype(dtype, copy=False)


def _reached_by_nan(x: ndarray, other_length: int, kept: range) -> ndarray:
    so_far = isnan(x).cumsum()
    until, before = (
        slide(so_far, (1,), starts=[kept.start - lag], shape=[len(kept)], mode="nearest")
        for lag in (0, other_length)
    )
    before[: max(other_length - kept.start, 0)] = 0
    return until > before


def _survey(x: ndarray) -> list[ndarray]:
    """Its squared norm, its largest distance from a whole number, and its least real part."""
    x = x.astype(np.float64 if x.dtype.kind in "biu" else work_dtype(x.dtype), copy=False)
    return [square(absolute(x)).sum(), absolute(x - rint(x)).max(), x.real.min()]


def _surveys(x: ndarray, y: ndarray) -> list[list[float]]:
    """Each of those figures for both vectors, in one download."""
    return stack(_survey(x) + _survey(y)).to_host().reshape(2, -1).T.tolist()


def _by_fft(signal: ndarray, taps: ndarray, kept: range, dtype: np.dtype[Any]) -> ndarray | None:
    """None where FFTs would change the answer by more than their rounding. It waits to know."""
    # It loads gpuarr.fft, which `import gpuarr` leaves until its first use.
    from gpuarr._numerics._overlap_save import convolved

    x, y = signal, taps
    squares, fractions, least = _surveys(x, y)
    if any(nans := list(map(math.isnan, squares))):
        x, y = (where(isnan(v), 0, v) if has else v for v, has in zip((x, y), nans, strict=True))
        squares, fractions, least = _surveys(x, y)
    norms = math.sqrt(squares[0]) * math.sqrt(squares[1])
    stays_whole = not any(fractions) and norms < EXACT_NORMS
    work = np.promote_types(dtype, np.float64 if stays_whole else np.float32)
    may_overflow = not norms * (len(signal) + len(taps)) < np.finfo(work).max / 4
    if may_overflow or (dtype.kind in "biu" and not stays_whole):
        return None
    result = convolved(x.astype(work, copy=False), y.astype(work, copy=False), {0: kept})
    if stays_whole:
        # Through int64, a sum wraps round as NumPy's does. Adding 0 takes the sign off a zero.
        result = rint(result).astype(np.int64) if dtype.kind in "biu" else rint(result) + 0
    elif dtype.kind == "f" and min(least) >= 0:
        result = maximum(result, 0)
    nan = complex(np.nan, np.nan) if dtype.kind == "c" else np.nan
    for v, other, has_nans in zip((signal, taps), (taps, signal), nans, strict=True):
        if has_nans:
            result = where(_reached_by_nan(v, len(other), kept), nan, result)
    return result.astype(dtype, "C")


def _convolution(signal: ndarray, taps: ndarray, kept: range) -> ndarray:
    """The taps are no longer than the signal."""
    dtype = np.promote_types(signal.dtype, taps.dtype)
    on_gpu = _core.gpu_limits(signal) is not None
    sliding_cost = len(taps) * max(len(kept), _GPU_OUTPUTS if on_gpu else _CPU_OUTPUTS)
    is_valid = len(kept) == len(signal) - len(taps) + 1
    reducing_cost = len(taps) * len(kept) * _REDUCED_PRODUCT_COST if is_valid else math.inf
    fft_cost = (len(signal) + len(taps)) * _FFT_SAMPLE_COST
    fft_cost += _GPU_FFT_CALL_COST if on_gpu else _CPU_FFT_CALL_COST
    if fft_cost < min(sliding_cost, reducing_cost):
        result = _by_fft(signal, taps, kept, dtype)
        if result is not None:
            return result
    if reducing_cost < sliding_cost and len(taps) > _SHORT_WINDOW:
        return _by_reduction(signal, taps, dtype)
    starts = [kept.start + 1 - len(taps)]
    return slide(signal, taps[::-1], starts=starts, shape=[len(kept)], mode="omit")


def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> ndarray:
    """The linear convolution of two vectors."""
    signal, taps = sorted(_vectors("convolve", a, v), key=len, reverse=True)
    return _convolution(signal, taps, _kept("convolve", mode, len(signal), len(taps)))


def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> ndarray:
    """The sums of a[k + i] * conj(v[i]), for each shift k."""
    x, y = _vectors("correlate", a, v)
    y = (y.conj() if y.dtype.kind == "c" else y)[::-1]
    signal, taps = sorted((x, y), key=len, reverse=True)
    return _convolution(signal, taps, _kept("correlate", mode, len(signal), len(taps), signal is y))
