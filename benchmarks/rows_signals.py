"""Filters, spectra, peaks and interpolation, beside CuPy's and SciPy's."""

import importlib
from typing import Any

import numpy as np
import scipy.signal

from benchmarks.row import Body, Row, uniform

_PACKAGES = {"gpuarr": "gpuarr", "numpy": "scipy", "cupy": "cupyx.scipy"}
SOS = scipy.signal.butter(8, 0.2, output="sos").astype(np.float32)
TAPS = scipy.signal.firwin(101, 0.2).astype(np.float32)


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def batch(*more: Any) -> Any:
    return lambda shrink: [noise(256 // shrink, 65_536 // shrink), *more]


def one_signal(*more: Any) -> Any:
    return lambda shrink: [noise(2**24 // shrink**2), *more]


def image(shrink: int) -> list[Any]:
    return [noise(4096 // shrink, 4096 // shrink)]


def volume_and_points(shrink: int) -> list[Any]:
    side = 256 // int(shrink**0.5)
    return [np.linspace(0.5, 1.5, side), noise(side, side, side), uniform(2**22 // shrink**2, 3)]


def samples_and_points(shrink: int) -> list[Any]:
    return [np.linspace(0.5, 1.5, 4096), noise(4096), uniform(4096 // shrink, 4096 // shrink)]


def scipy_row(name: str, module: str, inputs: Any, call: Body) -> Row:
    """`call` takes the library's counterpart of that module of SciPy's, and then the inputs."""

    def body(xp: Any, *arrays: Any) -> Any:
        return call(importlib.import_module(f"{_PACKAGES[xp.library]}.{module}"), *arrays)

    return Row(name, 1.0, inputs, body, {"torch": None, "jax": None}, jit=False)


def signal_row(name: str, inputs: Any, call: Body) -> Row:
    return scipy_row(f"`signal.{name}`", "signal", inputs, call)


ROWS = [
    signal_row("welch(X, nperseg=1024)", batch(), lambda s, x: s.welch(x, nperseg=1024)[1]),
    signal_row(
        "spectrogram(x, nperseg=512)", one_signal(), lambda s, x: s.spectrogram(x, nperseg=512)[2]
    ),
    signal_row(
        'convolve(x, taps, "same")',
        one_signal(TAPS),
        lambda s, x, taps: s.convolve(x, taps, "same"),
    ),
    signal_row(
        'fftconvolve(M, M[:65, :65], "same")',
        image,
        lambda s, m: s.fftconvolve(m, m[:65, :65], "same"),
    ),
    signal_row("find_peaks(x, height=2)", one_signal(), lambda s, x: s.find_peaks(x, height=2)[0]),
    signal_row(
        "resample_poly(X, 3, 2, axis=1)", batch(), lambda s, x: s.resample_poly(x, 3, 2, axis=1)
    ),
    signal_row(
        "lfilter(taps, one, X)",
        batch(TAPS, np.ones(1, np.float32)),
        lambda s, x, taps, one: s.lfilter(taps, one, x),
    ),
    signal_row("savgol_filter(X, 31, 3)", batch(), lambda s, x: s.savgol_filter(x, 31, 3)),
    signal_row("sosfilt(sos, X)", batch(SOS), lambda s, x, sos: s.sosfilt(sos, x)),
    signal_row("sosfilt(sos, x)", one_signal(SOS), lambda s, x, sos: s.sosfilt(sos, x)),
    signal_row("sosfiltfilt(sos, X)", batch(SOS), lambda s, x, sos: s.sosfiltfilt(sos, x)),
    scipy_row(
        "`RegularGridInterpolator((axis, axis, axis), V)(points)`",
        "interpolate",
        volume_and_points,
        lambda i, axis, v, points: i.RegularGridInterpolator((axis, axis, axis), v)(points),
    ),
    scipy_row(
        "`CubicSpline(knots, y)(M)`",
        "interpolate",
        samples_and_points,
        lambda i, knots, y, points: i.CubicSpline(knots, y)(points),
    ),
]
