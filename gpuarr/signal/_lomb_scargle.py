"""The spectrum of unevenly spaced samples, by a least-squares fit at each frequency."""

import warnings
from typing import Any

import numpy as np

from gpuarr._array._creation import full
from gpuarr._array._transfer import operands
from gpuarr._core import ndarray
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts
from gpuarr._math._ufuncs import cos, exp, maximum, sin
from gpuarr._numerics._pointwise import angle
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal._arguments import beside, coefficients
from gpuarr.signal._segments import squared_magnitude

_LEAST_VARIANCE = float(np.finfo(np.float64).epsneg)


def _fourier_sums(values: ndarray, times: ndarray, frequencies: ndarray) -> ndarray:
    """One fused reduction, so the table of all phases is never stored."""
    phases = frequencies[:, None] * times
    return from_parts(values * cos(phases), values * sin(phases)).sum(1)


def _unit_weights(weights: Any, y: ndarray) -> ndarray:
    if weights is None:
        return full(y.shape, 1 / len(y), like=y)
    weights = beside(y, coefficients("lombscargle", weights), np.float64)
    if weights.shape != y.shape:
        raise ValueError(f"lombscargle: weights must have shape {y.shape}, not {weights.shape}")
    total = weights.sum()
    if not (weights >= 0).all() & (total > 0):
        raise ValueError("lombscargle: weights must not be negative, nor all zero")
    return weights / total


def lombscargle(
    x: ArrayLike,
    y: ArrayLike,
    freqs: ArrayLike,
    *,
    precenter: bool | None = None,
    normalize: bool | str = False,
    weights: ArrayLike | None = None,
    floating_mean: bool = False,
) -> ndarray:
    """The power of the sinusoid that best fits the samples y at times x, at angular frequencies."""
    x, y = (v.astype(np.float64, copy=False) for v in operands("lombscargle", x, y))
    freqs = beside(y, coefficients("lombscargle", freqs), np.float64)
    if not (x.ndim == freqs.ndim == 1 and x.shape == y.shape and x.size and freqs.size):
        raise ValueError(
            "lombscargle takes vectors that are not empty, with x and y of one length, not the "
            f"shapes {x.shape}, {y.shape} and {freqs.shape}"
        )
    if normalize not in (False, True, "power", "normalize", "amplitude"):
        raise ValueError(
            f'lombscargle: normalize is "power", "normalize" or "amplitude", not {normalize!r}'
        )
    weights = _unit_weights(weights, y)
    if precenter is not None:
        message = "lombscargle: as in SciPy, precenter is deprecated. Pass y - y.mean()"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
        y = y - y.mean() if precenter else y
    y = y - (weights * y).sum() if floating_mean else y

    # The covariance of cosine and sine has the trace `total`. Turned by half the angle of
    # `anisotropy` it is diagonal, and its two variances differ by the modulus of that.
    anisotropy = _fourier_sums(weights, x, 2 * freqs)
    total: ndarray | float = 1.0
    if floating_mean:
        mean = _fourier_sums(weights, x, freqs)
        anisotropy, total = anisotropy - mean * mean, 1 - squared_magnitude(mean)
    turn = exp(0.5j * angle(anisotropy))
    on_cos, on_sin = complex_parts(_fourier_sums(weights * y, x, freqs) * turn.conj())
    a = on_cos / maximum((total + abs(anisotropy)) / 2, _LEAST_VARIANCE)
    b = on_sin / maximum((total - abs(anisotropy)) / 2, _LEAST_VARIANCE)
    if normalize == "amplitude":
        result = from_parts(a, b) * turn
    elif normalize in (True, "normalize"):
        result = (a * on_cos + b * on_sin) / (weights * y * y).sum()
    else:
        result = (a * on_cos + b * on_sin) * (len(x) / 2)
    return result if len(freqs) > 1 else as_scalar(result.reshape(()))
