"""Filters that smooth: by local polynomials, by medians, and by local variances."""

import functools
import math
import operator
import warnings
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from gpuarr import ndimage
from gpuarr._array._parameters import host_parameter
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, evaluate, ndarray, where
from gpuarr._manipulation._gathering import with_length
from gpuarr._manipulation._stacking import atleast_1d
from gpuarr._math._sliding import slide
from gpuarr._math._ufuncs import multiply
from gpuarr._runtime._typing import ArrayLike, ShapeLike
from gpuarr.signal._arguments import beside, on_axis, signal_and_axis

_SAVGOL_MODES = ("mirror", "constant", "nearest", "wrap", "interp")


@functools.lru_cache(maxsize=32)
def _local_fit(length: int, degree: int, deriv: int) -> tuple[NDArray[np.float64], ...]:
    """Matrices that take a window's samples to their polynomial, and that to its derivative.

    The second has a row for each sample, and a last one for the window's middle.
    """
    half = max(length - 1, 1) / 2
    places = np.append(np.arange(length) - (length - 1) / 2, 0) / half
    derivatives = legendre.legder(np.eye(degree + 1), deriv, 1 / half)
    fit = np.linalg.pinv(legendre.legvander(places[:-1], degree))
    return fit, legendre.legval(places, derivatives).T


def savgol_filter(
    x: ArrayLike,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
) -> ndarray:
    """At each sample, the value or a derivative of the polynomial that best fits its window."""
    if mode not in _SAVGOL_MODES:
        raise ValueError(f"savgol_filter: mode is one of {_SAVGOL_MODES}, not {mode!r}")
    x, axis = signal_and_axis("savgol_filter", x, axis)
    x = x if x.dtype.char in "fd" else x.astype(np.float64)
    length, degree = operator.index(window_length), operator.index(polyorder)
    if not 0 <= degree < length:
        raise ValueError(f"savgol_filter: polyorder={degree} must be below window_length={length}")
    if mode == "interp" and length > x.shape[axis]:
        raise ValueError(
            f'savgol_filter: in mode "interp", the window must fit the {x.shape[axis]} samples'
        )
    fit, values = _local_fit(length, degree, deriv)
    values = values / float(delta) ** deriv
    taps = on_axis((values[-1] @ fit).astype(x.dtype), axis, x.ndim)
    starts = with_length((0,) * x.ndim, axis, -((length - 1) // 2))
    y = slide(x, taps, starts=starts, mode="nearest" if mode == "interp" else mode, cval=cval)
    if mode == "interp" and (half := length // 2):
        samples, results = moveaxis(x, axis, -1), moveaxis(y, axis, -1)
        for window, edge in [
            (slice(length), slice(half)),
            (slice(-length, None), slice(-half, None)),
        ]:
            polynomial = (samples[..., None, window] * beside(x, fit)).sum(-1)
            results[..., edge] = (polynomial[..., None, :] * beside(x, values[:-1][edge])).sum(-1)
    return y


def _window_shape(function: str, size: Any, ndim: int) -> tuple[int, ...]:
    sizes = host_parameter(3 if size is None else size)
    lengths = sizes.tolist() if sizes.ndim else [sizes.item()] * ndim
    if sizes.shape not in ((), (ndim,)) or any(length < 1 for length in lengths):
        raise ValueError(f"{function}: the size is one positive length or {ndim}, not {size}")
    return tuple(map(operator.index, lengths))


def _median(function: str, x: ndarray, kernel_size: Any, warns: bool) -> ndarray:
    if x.dtype.kind not in "iu" and x.dtype.char not in "fd":
        raise ValueError(f"{function} takes integers, float32 or float64, not {x.dtype}")
    shape = _window_shape(function, kernel_size, x.ndim)
    if any(length % 2 == 0 for length in shape):
        raise ValueError(f"{function}: each length of the kernel must be odd, unlike {shape}")
    if warns and any(map(operator.gt, shape, x.shape)):
        message = f"{function}: the kernel is larger than the array, which is padded with zeros"
        warnings.warn(message, stacklevel=3)
    return ndimage.median_filter(x, shape, mode="constant")


def medfilt(volume: ArrayLike, kernel_size: ShapeLike | None = None) -> ndarray:
    """The median of the window around each element. Zeros lie beyond the edges."""
    return _median("medfilt", atleast_1d(as_array(volume, "medfilt")), kernel_size, True)


def medfilt2d(input: ArrayLike, kernel_size: ShapeLike | None = 3) -> ndarray:
    """medfilt of a matrix."""
    x = as_array(input, "medfilt2d")
    if x.ndim != 2:
        raise ValueError(f"medfilt2d takes a matrix, not the shape {x.shape}")
    return _median("medfilt2d", x, kernel_size, False)


def wiener(
    im: ArrayLike, mysize: ShapeLike | None = None, noise: ArrayLike | None = None
) -> ndarray:
    """Draws each element towards its window's mean, the more so where the window varies little.

    `noise` is the noise's variance, by default the mean of the windows' variances.
    """
    x = as_array(im, "wiener")
    shape, dtype = _window_shape("wiener", mysize, x.ndim), np.result_type(x.dtype, "f8")
    local_mean = functools.partial(slide, window=shape, dtype=dtype, divisor=math.prod(shape))
    # Step by step and in place, so that no more than two arrays are held.
    variance = local_mean(multiply(x, x, dtype=dtype))
    evaluate(variance)
    mean = local_mean(x)
    evaluate(mean)
    variance -= mean * mean
    noise = variance.mean() if noise is None else noise
    mean[...] = where(variance < noise, mean, (x - mean) * (1 - noise / variance) + mean)
    return mean
