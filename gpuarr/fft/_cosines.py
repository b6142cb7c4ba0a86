"""The four cosine transforms and the four sine transforms of a real array, along one axis.

Types II to IV take one FFT of the same length, after Makhoul's reordering: the even samples in
order, and then the odd ones backwards. Each function gives SciPy's unscaled sums times `scale`.
`edge` is √2 for the orthogonal variants, which weigh the end samples differently, and otherwise 1.
"""

import math

from gpuarr._core import evaluate, ndarray, positions, where
from gpuarr._manipulation._gathering import along, gathered, with_length
from gpuarr._manipulation._rearranging import flip
from gpuarr._math._elementwise import clip, complex_parts, from_parts
from gpuarr._math._ufuncs import cos, minimum, sin
from gpuarr.fft._transforms import fft, irfft, rfft


def _indices(x: ndarray, axis: int, length: int | None = None) -> ndarray:
    """0, 1, 2, ... along the axis, shaped to broadcast with x."""
    shape = with_length((1,) * x.ndim, axis, x.shape[axis] if length is None else length)
    return positions(shape, 0, with_length((0,) * x.ndim, axis, 1), x)


def _at(x: ndarray, axis: int, indices: ndarray) -> ndarray:
    return gathered(x, with_length(x.shape, axis, indices.shape[axis]), {axis: indices})


def _alternating(x: ndarray, axis: int) -> ndarray:
    return where(_indices(x, axis) & 1, -x, x)


def _reordered(x: ndarray, axis: int, negates_odd: bool) -> ndarray:
    n, twice = x.shape[axis], 2 * _indices(x, axis)
    samples = _at(x, axis, minimum(twice, 2 * n - 1 - twice))
    return where(twice < n, samples, -samples) if negates_odd else samples


def _turn(angle: ndarray, size: ndarray | float, like: ndarray) -> tuple[ndarray, ndarray]:
    """The parts of size * exp(1j * angle), rounded once to the real dtype of `like`."""
    parts = (cos(angle) * size).astype(like.dtype), (sin(angle) * size).astype(like.dtype)
    evaluate(*parts)
    return parts


def _cosine_1(x: ndarray, axis: int, scale: float, edge: float) -> ndarray:
    last = x.shape[axis] - 1
    j, k = _indices(x, axis, 2 * last), _indices(x, axis)
    even = _at(x, axis, minimum(j, 2 * last - j))
    sums = complex_parts(rfft(where(j % last == 0, even * edge, even), axis=axis))[0] * scale
    return where(k % last == 0, sums / edge, sums)


def _sine_1(x: ndarray, axis: int, scale: float) -> ndarray:
    half = x.shape[axis] + 1
    j = _indices(x, axis, 2 * half)
    samples = _at(x, axis, clip(minimum(j, 2 * half - j) - 1, 0, half - 2))
    odd = where(j % half == 0, 0, where(j < half, -samples, samples))
    return rfft(odd, axis=axis).imag[along(axis, slice(1, half))] * scale


def _type_2(x: ndarray, axis: int, scale: float, edge: float, is_sine: bool) -> ndarray:
    n, k = x.shape[axis], _indices(x, axis)
    k = n - 1 - k if is_sine else k
    spectrum = rfft(_reordered(x, axis, is_sine), axis=axis)
    real, imag = complex_parts(_at(spectrum, axis, minimum(k, n - k)))
    # The upper bins are the conjugates of the lower.
    angle = where(2 * k > n, -k, k) * (math.pi / (2 * n))
    cosine, sine = _turn(angle, where(k == 0, 2 * scale / edge, 2 * scale), x)
    return cosine * real + sine * imag


def _type_3(x: ndarray, axis: int, scale: float, edge: float, is_sine: bool) -> ndarray:
    x = flip(x, axis) if is_sine else x
    n, j = x.shape[axis], _indices(x, axis)
    k = _indices(x, axis, n // 2 + 1)
    low, high = _at(x, axis, k), where(k == 0, 0, _at(x, axis, minimum(n - k, n - 1)))
    cosine, sine = _turn(k * (math.pi / (2 * n)), where(k == 0, scale * edge, scale), x)
    spectrum = from_parts(cosine * low + sine * high, sine * low - cosine * high)
    reordered = irfft(spectrum, n, axis, "forward")
    sums = _at(reordered, axis, where(j & 1, n - 1 - (j >> 1), j >> 1))
    return _alternating(sums, axis) if is_sine else sums


def _type_4(x: ndarray, axis: int, scale: float, is_sine: bool) -> ndarray:
    n, k = x.shape[axis], _indices(x, axis)
    samples = _reordered(flip(x, axis) if is_sine else x, axis, True)
    cosine, sine = _turn(k * (-math.pi / n), 1.0, x)
    real, imag = complex_parts(fft(from_parts(cosine * samples, sine * samples), axis=axis))
    cosine, sine = _turn((2 * k + 1) * (math.pi / (4 * n)), 2 * scale, x)
    sums = cosine * real + sine * imag
    return _alternating(sums, axis) if is_sine else sums


def transform(
    x: ndarray, axis: int, type: int, is_sine: bool, scale: float, edge: float
) -> ndarray:
    if type == 1:
        return _sine_1(x, axis, scale) if is_sine else _cosine_1(x, axis, scale, edge)
    if type == 4:
        return _type_4(x, axis, scale, is_sine)
    return (_type_2 if type == 2 else _type_3)(x, axis, scale, edge, is_sine)
