"""signal and interpolate, beside CuPy's. Each row's name is the expression that it times."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.signal

from benchmarks.row import uniform
from benchmarks.scipy_expressions import expression_row


@functools.lru_cache(maxsize=1)
def noise(shrink: int) -> Any:
    return np.random.default_rng(0).standard_normal((4096 // shrink) ** 2, np.float32)


def side(shrink: int) -> int:
    return int(256 / shrink ** (2 / 3))


INPUTS: dict[str, Callable[[int], Any]] = {
    "x": noise,
    "X": lambda shrink: np.resize(noise(shrink), (max(256 // shrink, 1), 65_536 // shrink)),
    "M": lambda shrink: noise(shrink).reshape(4096 // shrink, -1),
    "V": lambda shrink: uniform(*[side(shrink)] * 3),
    "sos": lambda shrink: scipy.signal.butter(8, 0.2, output="sos").astype("f4"),
    "taps": lambda shrink: scipy.signal.firwin(101, 0.2).astype("f4"),
    "one": lambda shrink: np.ones(1, "f4"),
    "axis": lambda shrink: np.linspace(0.5, 1.5, side(shrink)),
    "points": lambda shrink: uniform(2**22 // shrink**2, 3),
    "knots": lambda shrink: np.linspace(-6, 6, 4096),
    "y": lambda shrink: uniform(4096),
}

signal_row = functools.partial(expression_row, "signal", INPUTS)
interpolate_row = functools.partial(expression_row, "interpolate", INPUTS)

ROWS = [
    signal_row("welch(X, nperseg=1024)[1]"),
    signal_row("spectrogram(x, nperseg=512)[2]"),
    signal_row('convolve(x, taps, "same")'),
    signal_row('fftconvolve(M, M[:65, :65], "same")'),
    signal_row("find_peaks(x, height=2)[0]"),
    signal_row("resample_poly(X, 3, 2, axis=1)"),
    signal_row("upfirdn(taps, x, 2, 3)"),
    signal_row("lfilter(taps, one, X)"),
    signal_row("savgol_filter(X, 31, 3)"),
    signal_row("sosfilt(sos, X)"),
    signal_row("sosfilt(sos, x)"),
    signal_row("sosfiltfilt(sos, X)"),
    interpolate_row("RegularGridInterpolator((axis, axis, axis), V)(points)"),
    interpolate_row("CubicSpline(knots, y)(M)"),
]
