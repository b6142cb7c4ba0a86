"""Test signals. Each is a pending expression, which fuses with whatever uses it."""

import math
from typing import Any

import numpy as np

from gpuarr._array._dtypes import result_type
from gpuarr._core import as_array, ndarray, where
from gpuarr._math._elementwise import from_parts, weak_operands
from gpuarr._math._ufuncs import cos, expm1, log, sin
from gpuarr._runtime._typing import ArrayLike


def _cycle(function: str, t: Any, fraction: Any) -> tuple[ndarray, Any, ndarray]:
    """The phase from 0 to 2π, the fraction, and whether the phase is in that part of the cycle."""
    t, fraction = weak_operands(function, as_array(t, function), fraction)
    if isinstance(fraction, ndarray):
        fraction = fraction.astype(result_type(t, fraction, 1.0), copy=False)
    else:
        fraction = np.result_type(t.dtype, 1.0).type(fraction)
    phase = t.astype(fraction.dtype, copy=False) % (2 * math.pi)
    return phase, fraction, phase < fraction * 2 * math.pi


def _for_valid(fraction: Any, values: ndarray) -> ndarray:
    is_invalid = (fraction < 0) | (fraction > 1)
    needs_no_test = not isinstance(is_invalid, ndarray) and not is_invalid
    return values if needs_no_test else where(is_invalid, math.nan, values)


def sawtooth(t: ArrayLike, width: ArrayLike = 1.0) -> ndarray:
    """Rises from -1 to 1 over the first `width` of each period of 2π, and falls over the rest."""
    phase, width, is_rising = _cycle("sawtooth", t, width)
    run = where(is_rising, phase, math.pi * (width + 1) - phase)
    ramp = run / where(is_rising, math.pi * width, math.pi * (1 - width))
    return _for_valid(width, ramp - is_rising)


def square(t: ArrayLike, duty: ArrayLike = 0.5) -> ndarray:
    """1 over the first `duty` of each period of 2π, and -1 over the rest."""
    phase, duty, is_high = _cycle("square", t, duty)
    one = phase.dtype.type(1)
    return _for_valid(duty, where(is_high, one, -one))


def _cycles(t: ndarray, f0: float, t1: float, f1: float, method: str, vertex_zero: bool) -> ndarray:
    """The integral of the frequency from 0 to t."""
    if method in ("linear", "lin", "li"):
        return t * (f0 + (f1 - f0) / (2 * t1) * t)
    if method in ("quadratic", "quad", "q"):
        bend = (f1 - f0) / (3 * t1**2)
        return t * (f0 + bend * t * t) if vertex_zero else f1 * t + bend * ((t1 - t) ** 3 - t1**3)
    if method in ("logarithmic", "log", "lo"):
        if f0 * f1 <= 0:
            raise ValueError("chirp: a logarithmic sweep needs f0 and f1 of one sign, and not zero")
        rate = math.log(f1 / f0) / t1
        return f0 / rate * expm1(rate * t) if rate else f0 * t
    if method in ("hyperbolic", "hyp"):
        if f0 == 0 or f1 == 0:
            raise ValueError("chirp: a hyperbolic sweep needs f0 and f1 other than zero")
        rate = (f0 - f1) / (f1 * t1)
        return f0 / rate * log(abs(1 + rate * t)) if rate else f0 * t
    raise ValueError(
        f'chirp: method is "linear", "quadratic", "logarithmic" or "hyperbolic", not {method!r}'
    )


def chirp(
    t: ArrayLike,
    f0: float,
    t1: float,
    f1: float,
    method: str = "linear",
    phi: float | ndarray = 0,
    vertex_zero: bool = True,
    *,
    complex: bool = False,
) -> ndarray:
    """A cosine whose frequency goes from f0 at time 0 to f1 at t1. It starts at `phi` degrees."""
    times = as_array(t, "chirp").astype(np.float64, copy=False)
    cycles = _cycles(times, float(f0), float(t1), float(f1), method, vertex_zero)
    phase = 2 * math.pi * cycles + phi * (math.pi / 180)
    return from_parts(cos(phase), sin(phase)) if complex else cos(phase)
