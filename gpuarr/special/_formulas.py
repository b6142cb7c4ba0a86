"""Special functions that are short formulas of other ufuncs, and so fuse as those do."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from gpuarr._array._dtypes import result_type
from gpuarr._array._transfer import asarray
from gpuarr._core import apply, as_array, ndarray, ufuncs, where
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts, weak_operands
from gpuarr._math._ufuncs import cos, exp, expm1, isinf, log, log1p, minimum, positive, sin, sqrt
from gpuarr._runtime._typing import ArrayLike


class Formula(Protocol):
    """Called as a ufunc is."""

    nin: int

    def __call__(self, *operands: Any, **options: Any) -> ndarray: ...


def _operands(name: str, *given: Any) -> tuple[np.dtype[Any], list[ndarray]]:
    """The first of SciPy's dtypes that holds the real operands, and those as arrays."""
    operands = weak_operands(name, *given)
    dtype = np.promote_types(result_type(*operands), np.float32)
    if dtype.kind == "c":
        raise TypeError(f"gpuarr's {name} takes real input, not {dtype}")
    device = next((x.device for x in operands if isinstance(x, ndarray)), None)
    return dtype, [asarray(x, device=device) for x in operands]


def _delivered(result: ndarray, out: Any) -> ndarray:
    return as_scalar(result) if out is None else positive(result, out=out)


def _formula(function: Callable[..., ndarray]) -> Formula:
    """Give a formula SciPy's rule for dtypes, and a ufunc's `out`, `where` and `dtype`."""
    name, nin = function.__name__, function.__code__.co_argcount

    @functools.wraps(function)
    def call(*given: Any, dtype: Any = None, **options: Any) -> ndarray:
        if not nin <= len(given) <= nin + 1:
            raise TypeError(
                f"{name}() takes from {nin} to {nin + 1} positional arguments but "
                f"{len(given)} were given"
            )
        loop, operands = _operands(name, *given[:nin])
        if dtype is not None:
            loop = np.dtype(dtype)
            if loop.char not in "fd":
                raise TypeError(f"gpuarr's {name} cannot compute as {loop}")
        result = function(*(x.astype(loop, copy=False) for x in operands))
        return positive(result, *given[nin:], **options)

    formula: Any = call
    formula.nin = nin
    return formula  # type: ignore[no-any-return]


@_formula
def chdtr(v: ndarray, x: ndarray) -> ndarray:
    """The chi-square distribution function, with `v` degrees of freedom."""
    return ufuncs["gammainc"](v / 2, x / 2)


@_formula
def chdtrc(v: ndarray, x: ndarray) -> ndarray:
    """The upper tail of the chi-square distribution, with `v` degrees of freedom."""
    return ufuncs["gammaincc"](v / 2, x / 2)


@_formula
def chdtri(v: ndarray, p: ndarray) -> ndarray:
    """The x at which chdtrc(v, x) is p."""
    return 2 * ufuncs["gammainccinv"](v / 2, p)


@_formula
def exprel(x: ndarray) -> ndarray:
    """(exp(x) - 1) / x, which is 1 at 0."""
    return where(x == 0, 1, expm1(x) / minimum(x, 1000))


def _power_transform(logarithm: ndarray, power: ndarray) -> ndarray:
    """expm1(power * logarithm) / power, which tends to the logarithm at power 0."""
    exponent, limits = power * logarithm, np.finfo(power.dtype)
    # Past overflow the 1 is nothing, and the power may bring the quotient back into range.
    huge = exponent > math.floor(math.log(limits.max))
    growth = expm1(where(huge, exponent / 2, exponent))
    value = growth / power * where(huge, growth, 1)
    return where((power == 0) | (abs(exponent) < limits.tiny), logarithm, value)


@_formula
def boxcox(x: ndarray, lmbda: ndarray) -> ndarray:
    """Box and Cox's transform: (x ** lmbda - 1) / lmbda, or log(x) where lmbda is 0."""
    return _power_transform(log(x), lmbda)


@_formula
def boxcox1p(x: ndarray, lmbda: ndarray) -> ndarray:
    """boxcox(1 + x, lmbda), with all the digits of a small x."""
    return _power_transform(log1p(x), lmbda)


@_formula
def kl_div(x: ndarray, y: ndarray) -> ndarray:
    """x * log(x / y) - x + y, a term of the Kullback-Leibler divergence."""
    entropy = ufuncs["rel_entr"](x, y)
    return where((x < 0) | (y < 0) | (y == 0) & (x > 0), entropy, entropy + (y - x))


@_formula
def huber(delta: ndarray, r: ndarray) -> ndarray:
    """Huber's loss: r ** 2 / 2 up to `delta`, and linear beyond."""
    loss = where(abs(r) <= delta, 0.5 * r * r, delta * (abs(r) - 0.5 * delta))
    return where(delta < 0, math.inf, loss)


@_formula
def log_expit(x: ndarray) -> ndarray:
    """log(expit(x)), with all its digits in both tails."""
    return minimum(x, 0) - log1p(exp(-abs(x)))


@_formula
def dawsn(x: ndarray) -> ndarray:
    """Dawson's integral."""
    return complex_parts(ufuncs["wofz"](x))[1] * (math.sqrt(math.pi) / 2)


def zeta(x: ArrayLike, q: ArrayLike | None = None, out: ndarray | None = None) -> ndarray:
    """Riemann's zeta function, or with `q` Hurwitz's: the sum of (k + q) ** -x from k = 0."""
    if q is None:
        dtype, operands = _operands("zeta", x)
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
    near_zero = [1, x / 3, x * x / 15, x * x * x / 105]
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
