"""Stand-ins for the functions of NumPy and SciPy that are no ufuncs."""

import math
import operator
from typing import Any

import numpy as np

from gpuarr._core import ufuncs
from gpuarr._vectorize._stand_ins import (
    array_of,
    flat,
    fold,
    is_held_as,
    is_sequence,
    op,
    stands_for,
)

_binom, _digamma, _gamma = ufuncs["binom"], ufuncs["digamma"], ufuncs["gamma"]


@stands_for("numpy.array", "numpy.asarray", "numpy.asanyarray")
def _array(items: Any, dtype: Any = None) -> Any:
    return array_of(items, dtype)


@stands_for("numpy.real")
def _real(val: Any) -> Any:
    return val.real


@stands_for("numpy.imag")
def _imag(val: Any) -> Any:
    return val.imag


@stands_for("numpy.isreal")
def _isreal(x: Any) -> Any:
    return np.equal(x.imag, 0)


@stands_for("numpy.iscomplex")
def _iscomplex(x: Any) -> Any:
    return np.not_equal(x.imag, 0)


@stands_for("numpy.angle")
def _angle(z: Any, deg: bool = False) -> Any:
    angle = np.arctan2(z.imag, z.real)
    return angle * (180 / math.pi) if deg else angle


@stands_for("numpy.clip")
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for ufunc, bound in zip((np.maximum, np.minimum) * 2, (a_min, a_max, min, max), strict=True):
        a = a if bound is None else ufunc(a, bound)
    return a


@stands_for("numpy.round", "numpy.around")
def _round(a: Any, decimals: Any = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    if not is_sequence(a) and is_held_as(a, "biu"):
        return a if decimals >= 0 else int(np.rint(a / scale) * scale)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


@stands_for("numpy.sinc")
def _sinc(x: Any) -> Any:
    angle = np.where(x == 0, 1e-20, math.pi * x)
    return np.sin(angle) / angle


@stands_for("numpy.i0")
def _i0(x: Any) -> Any:
    return op("i0", float, x)


@stands_for("numpy.isclose")
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@stands_for("numpy.nan_to_num")
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if is_held_as(x, "c"):
        real, imag = (_nan_to_num(part, copy, nan, posinf, neginf) for part in (x.real, x.imag))
        return complex(real, imag)
    if not is_held_as(x, "f"):
        return x
    largest = np.nextafter(abs(x), 0)
    if x == math.inf:
        return largest if posinf is None else posinf
    if x == -math.inf:
        return -largest if neginf is None else neginf
    return nan if x != x else x


@stands_for("numpy.select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = np.where(condition, choice, default)
    return default


@stands_for("numpy.polyval")
def _polyval(p: Any, x: Any) -> Any:
    return fold(lambda total, coefficient: total * x + coefficient, array_of(p, None), 0)


@stands_for("numpy.polynomial.polynomial.polyval")
def _ascending_polyval(x: Any, c: Any) -> Any:
    return _polyval(c[::-1], x) * 1.0


@stands_for("numpy.interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    assert len(xp) == len(fp)
    y = fp[0] if left is None else left
    for i in range(len(xp) - 1):
        if not x < xp[i]:
            y = (fp[i + 1] - fp[i]) / np.float64(xp[i + 1] - xp[i]) * (x - xp[i]) + fp[i]
    if x >= xp[-1]:
        y = fp[-1] if right is None or x == xp[-1] else right
    return y * np.float64(1)


@stands_for("numpy.searchsorted")
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    follows = {"left": operator.le, "right": operator.lt}[side]
    return np.int64(len(a) - sum(follows(v, item) for item in a))


def _reduce(ufunc: Any, a: Any) -> Any:
    items = flat(array_of(a, None))
    return fold(ufunc, items[1:], items[0])


@stands_for("numpy.max", "numpy.amax")
def _max(a: Any) -> Any:
    return _reduce(np.maximum, a)


@stands_for("numpy.min", "numpy.amin")
def _min(a: Any) -> Any:
    return _reduce(np.minimum, a)


@stands_for("numpy.sum")
def _sum(a: Any) -> Any:
    return np.add(0, sum(flat(a)))


@stands_for("numpy.prod")
def _prod(a: Any) -> Any:
    return np.multiply(1, math.prod(flat(a)))


@stands_for("numpy.mean")
def _mean(a: Any) -> Any:
    return _sum(a) / len(flat(a))


@stands_for("numpy.any")
def _any(a: Any) -> Any:
    return any(flat(a))


@stands_for("numpy.all")
def _all(a: Any) -> Any:
    return all(flat(a))


@stands_for("numpy.dot", "numpy.matmul")
def _dot(a: Any, b: Any) -> Any:
    if not (is_sequence(a) and is_sequence(b)):
        return np.multiply(a, b)
    if is_sequence(a[0]):
        return array_of([_dot(row, b) for row in a], None)
    return sum(np.multiply(x, y) for x, y in zip(a, b, strict=True))


@stands_for("numpy.cross")
def _cross(a: Any, b: Any) -> Any:
    (x, y, z), (u, v, w) = a, b
    return array_of((y * w - z * v, z * u - x * w, x * v - y * u), None)


@stands_for("numpy.linalg.norm", "scipy.linalg.norm")
def _norm(x: Any) -> Any:
    return np.sqrt(sum(abs(item) ** 2 for item in flat(x)))


@stands_for("scipy.special.factorial")
def _factorial(n: Any) -> Any:
    return 0.0 if n < 0 else _gamma(n + 1.0)


@stands_for("scipy.special.comb")
def _comb(N: Any, k: Any) -> Any:
    return _binom(N * 1.0, k) if 0 <= k <= N else 0.0


@stands_for("scipy.special.zeta")
def _zeta(x: Any, q: Any = None) -> Any:
    if q is None:
        return op("riemann_zeta", complex if is_held_as(x, "c") else float, x)
    return op("hurwitz_zeta", float, x, float(q))


@stands_for("scipy.special.polygamma")
def _polygamma(n: Any, x: Any) -> Any:
    return _digamma(x * 1.0) if n == 0 else (-1.0) ** (n + 1) * _factorial(n) * _zeta(n + 1, x)


@stands_for("scipy.special.lambertw")
def _lambertw(z: Any, k: Any = 0) -> Any:
    return op("lambertw", complex, z, k)


def _standardised(x: Any, loc: Any, scale: Any) -> Any:
    return (x - loc) / scale if scale > 0 else math.nan


@stands_for("scipy.stats.norm.pdf")
def _normal_density(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return math.exp(-(_standardised(x, loc, scale) ** 2) / 2) / math.sqrt(math.tau) / scale


@stands_for("scipy.stats.norm.cdf")
def _normal_below(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return op("ndtr", float, _standardised(x, loc, scale))


@stands_for("scipy.stats.norm.sf")
def _normal_above(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return op("ndtr", float, -_standardised(x, loc, scale))


@stands_for("scipy.stats.norm.ppf")
def _normal_quantile(q: Any, loc: Any = 0, scale: Any = 1) -> Any:
    return op("ndtri", float, q) * scale + loc if scale > 0 else math.nan
