"""Direct convolution. The windows are a view, and their products fuse into the sum."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import result_type
from gpuarr._array._transfer import operands
from gpuarr._core import empty, ndarray
from gpuarr._math._ufuncs import multiply
from gpuarr._runtime._typing import ArrayLike

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")


def _vectors(function: str, a: Any, v: Any) -> list[ndarray]:
    vectors = operands(function, a, v)
    if function == "convolve":
        vectors = [x if x.ndim else x[None] for x in vectors]
    if any(x.ndim != 1 or x.size == 0 for x in vectors):
        shapes = " and ".join(str(x.shape) for x in vectors)
        raise ValueError(f"{function} takes two vectors that are not empty, not shapes {shapes}")
    return vectors


def _sliding_products(function: str, signal: ndarray, taps: ndarray, mode: Any) -> ndarray:
    """The dot product of the taps with each window of a signal that is at least as long."""
    if not isinstance(mode, str | int):
        raise TypeError(f"{function}: mode must be one of {_MODES}, not {mode!r}")
    if mode not in (*_MODES, 0, 1, 2):
        raise ValueError(f"{function}: mode must be one of {_MODES}, not {mode!r}")
    n, m = len(signal), len(taps)
    margins = [(0, 0), (m // 2, (m - 1) // 2), (m - 1, m - 1)]
    before, after = margins[_MODES.index(mode) if isinstance(mode, str) else mode]
    dtype = result_type(signal, taps)
    work = np.dtype(np.float32) if dtype == np.float16 else dtype
    shape = (before + n + after - m + 1, m)

    inside: Any = True
    if before or after:
        padded = empty(before + n + after, signal.dtype, device=signal.device)
        padded[:before], padded[before : before + n], padded[before + n :] = 0, signal, 0
        signal = padded
        if dtype.kind in "fc":
            # An infinite tap times the padding would be NaN.
            places = _core.positions(shape, -before, (1, 1), signal.device)
            inside = places.astype(np.uint64) < np.uint64(n)
    windows = _core.strided(signal, shape, signal.strides * 2)
    products = multiply(windows, taps, dtype=work)
    return products.sum(1, work, where=inside).astype(dtype, copy=False)


def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> ndarray:
    """The linear convolution of two vectors, in len(a) * len(v) operations."""
    signal, taps = sorted(_vectors("convolve", a, v), key=len, reverse=True)
    return _sliding_products("convolve", signal, taps[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> ndarray:
    """The sums of a[k + i] * conj(v[i]), for each shift k."""
    x, y = _vectors("correlate", a, v)
    if len(x) >= len(y):
        return _sliding_products("correlate", x, y.conj(), mode)
    return _sliding_products("correlate", y.conj(), x, mode)[::-1].copy()
