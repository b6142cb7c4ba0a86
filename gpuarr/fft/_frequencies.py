"""Which frequency each bin holds, and spectra with zero frequency in the middle."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._creation import arange
from gpuarr._array._parameters import listed
from gpuarr._core import as_array, ndarray, where
from gpuarr._manipulation._rearranging import roll
from gpuarr._runtime._typing import ArrayLike, Axes, DeviceLike, DTypeLike


def _bins(function: str, n: Any, d: Any, device: Any, halved: bool) -> ndarray:
    if not isinstance(n, int | np.integer) or n < 0:
        raise ValueError(f"{function}: n must be a positive integer, not {n!r}")
    if device is None and isinstance(d, ndarray):
        device = d.device
    return arange(n // 2 + 1 if halved else n, device=device)


def _frequencies(function: str, bins: ndarray, span: Any, dtype: Any) -> ndarray:
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise TypeError(f"{function}: dtype must be a real floating type, not {np.dtype(dtype)}")
    frequencies = bins * (1.0 / span)
    return frequencies if dtype is None else frequencies.astype(dtype, copy=False)


def fftfreq(
    n: int, d: Any = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each of fft's bins, for n samples that are d apart."""
    bins = _bins("fftfreq", n, d, device, halved=False)
    return _frequencies("fftfreq", where(bins > (n - 1) // 2, bins - int(n), bins), n * d, dtype)


def rfftfreq(
    n: int, d: Any = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each of rfft's bins, for n samples that are d apart."""
    return _frequencies("rfftfreq", _bins("rfftfreq", n, d, device, halved=True), n * d, dtype)


def _rolled_halfway(x: ndarray, axes: Any, direction: int) -> ndarray:
    axes = listed(axes)
    chosen = tuple(range(x.ndim) if axes is None else axes if np.iterable(axes) else [axes])
    if not chosen:
        return x.copy("K")
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: ArrayLike, axes: Axes | None = None) -> ndarray:
    """The spectrum with zero frequency in the middle of the axes, by default of all."""
    return _rolled_halfway(as_array(x, "fftshift"), axes, 1)


def ifftshift(x: ArrayLike, axes: Axes | None = None) -> ndarray:
    """The inverse of fftshift."""
    return _rolled_halfway(as_array(x, "ifftshift"), axes, -1)
