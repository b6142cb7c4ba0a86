"""Symmetric tapering windows, as pending values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import arange, ones
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import cos, sqrt
from gpuarr._numerics._pointwise import i0

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _window(length: Any, shape: Callable[[ndarray, float], ndarray]) -> ndarray:
    """shape(n, end), for n from -end to end."""
    length = float(length)
    if length <= 1:
        return ones(int(length == 1))
    return shape(arange(1 - length, length, 2), length - 1)


def _cosine(n: ndarray, half_period: float) -> ndarray:
    """A product stands for the division, which would take a quarter of the time."""
    return cos(n * (np.pi / half_period))


def bartlett(M: Any) -> ndarray:
    """The triangular window that is 0 at its ends."""
    return _window(M, lambda n, end: 1 - abs(n / end))


def blackman(M: Any) -> ndarray:
    """The Blackman window."""
    return _window(M, lambda n, end: 0.42 + 0.5 * _cosine(n, end) + 0.08 * _cosine(n, end / 2))


def hamming(M: Any) -> ndarray:
    """The Hamming window."""
    return _window(M, lambda n, end: 0.54 + 0.46 * _cosine(n, end))


def hanning(M: Any) -> ndarray:
    """The Hann window."""
    return _window(M, lambda n, end: 0.5 + 0.5 * _cosine(n, end))


def kaiser(M: Any, beta: Any) -> ndarray:
    """The Kaiser window, which narrows as `beta` grows."""
    length, beta = float(M), float(beta)
    if length == 1:
        return ones(1)
    # Unlike the others, NumPy's has a point for a fraction of a length too.
    half, n = (length - 1) / 2, arange(0, length)
    # Products stand for the divisions, which would take as long as i0. The peak stays exactly 1.
    height = i0(sqrt(n * (2 * half - n)) * (beta / half))
    return where(n == half, 1, height * (1 / i0(beta)))
