"""The special functions that are no ufuncs in SciPy. They fuse all the same."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from gpuarr._array._dtypes import result_type
from gpuarr._array._transfer import asarray
from gpuarr._core import apply, as_array, ndarray, ufuncs, where
from gpuarr._math._elementwise import as_scalar, from_parts, weak_operands
from gpuarr._math._ufuncs import cos, isinf, positive, sin, sqrt
from gpuarr._runtime._typing import ArrayLike


def _operands(
    name: str, *given: Any, takes_complex: bool = False
) -> tuple[np.dtype[Any], list[ndarray]]:
    """The first of SciPy's dtypes that holds the operands, and those as arrays."""
    operands = weak_operands(name, *given)
    dtype = np.promote_types(result_type(*operands), np.float32)
    if dtype.kind == "c" and not takes_complex:
        raise TypeError(f"gpuarr's {name} takes real input, not {dtype}")
    device = next((x.device for x in operands if isinstance(x, ndarray)), None)
    return dtype, [asarray(x, device=device) for x in operands]


def _delivered(result: ndarray, out: Any) -> ndarray:
    return as_scalar(result) if out is None else positive(result, out=out)


def zeta(x: ArrayLike, q: ArrayLike | None = None, out: ndarray | None = None) -> ndarray:
    """Riemann's zeta function, or with `q` Hurwitz's: the sum of (k + q) ** -x from k = 0."""
    if q is None:
        dtype, operands = _operands("zeta", x, takes_complex=True)
        return _delivered(apply("riemann_zeta", dtype, *operands), out)
    dtype, operands = _operands("zeta", x, q)
    return _delivered(apply("hurwitz_zeta", dtype, *operands), out)


def polygamma(n: ArrayLike, x: ArrayLike) -> ndarray:
    """The n-th derivative of digamma, as float64."""
    _, (order, at) = _operands("polygamma", n, x)
    order, at = order.astype(np.float64), at.astype(np.float64, copy=False)
    if isinstance(n, int | np.integer) and 0 <= n <= 170:
        if n == 0:
            return ufuncs["digamma"](at)
        return zeta(n + 1.0, at) * (-((-1.0) ** n) * math.factorial(n))
    factor = (-1.0) ** (order + 1) * ufuncs["gamma"](order + 1)
    return where(order == 0, ufuncs["digamma"](at), factor * zeta(order + 1, at))


def multigammaln(a: ArrayLike, d: int) -> ndarray:
    """The logarithm of the gamma function in `d` dimensions. It waits to check `a`."""
    if np.ndim(d) or math.floor(d) != d:
        raise ValueError("d should be a positive integer (dimension)")
    dtype, (x,) = _operands("multigammaln", a)
    if (x <= (d - 1) / 2).any():
        raise ValueError(f"condition a > 0.5 * (d - 1) ({(d - 1) / 2}) not met")
    x = x.astype(dtype, copy=False)
    total = sum(ufuncs["gammaln"](x - j / 2) for j in range(operator.index(d)))
    return as_scalar(asarray(total, np.float64) + d * (d - 1) / 4 * math.log(math.pi))


def lambertw(z: ArrayLike, k: ArrayLike = 0, tol: float = 1e-8) -> ndarray:
    """Branch k of the w with w * exp(w) == z, as complex128. It meets any `tol` that it can."""
    float(tol)
    z, k = weak_operands("lambertw", z, k)
    at = as_array(z, "lambertw", k if isinstance(k, ndarray) else None)
    return as_scalar(apply("lambertw", np.complex128, at, asarray(k, np.int64, device=at.device)))


def spherical_jn(n: ArrayLike, z: ArrayLike, derivative: bool = False) -> ndarray:
    """The spherical Bessel function of the first kind, or its derivative, as float64."""
    _, (order, x) = _operands("spherical_jn", n, z)
    order, x = order.astype(np.int64), x.astype(np.float64, copy=False)
    # Below this, the first term of the series is exact, where J would underflow too early.
    tiny = abs(x) < 1e-100
    scale = math.sqrt(math.pi / 2) / sqrt(abs(x))
    value = ufuncs["jv"](order + 0.5, abs(x)) * scale
    near_zero: list[Any] = [1, x / 3, x * x / 15, x * x * x / 105]
    if derivative:
        value = order / abs(x) * value - ufuncs["jv"](order + 1.5, abs(x)) * scale
        near_zero = [-x / 3, 1 / 3, 2 * x / 15, x * x / 35, 4 * x * x * x / 945]
    value = where((x < 0) & (order % 2 != bool(derivative)), -value, value)
    value = where(tiny | isinf(x), 0, value)
    for low_order, term in enumerate(near_zero):
        value = where(tiny & (order == low_order), term, value)
    return as_scalar(where(order < 0, math.nan, value))


def sph_harm_y(
    n: ArrayLike, m: ArrayLike, theta: ArrayLike, phi: ArrayLike, *, diff_n: int = 0
) -> ndarray:
    """The spherical harmonic of degree n and order m, at polar angle theta and azimuth phi."""
    if diff_n != 0:
        raise NotImplementedError("gpuarr's sph_harm_y has no derivatives: diff_n must be 0")
    dtype, _ = _operands("sph_harm_y", theta, phi)
    _, (degree, order, polar, azimuth) = _operands("sph_harm_y", n, m, theta, phi)
    if degree.dtype.kind == "f" or order.dtype.kind == "f":
        raise TypeError("sph_harm_y: the degree and the order must be integers")
    size = apply("spherical_legendre", np.float64, degree, order, polar)
    angle = order * azimuth.astype(np.float64)
    value = from_parts(size * cos(angle), size * sin(angle))
    return as_scalar(value.astype(np.promote_types(dtype, np.complex64), copy=False))
