"""Polynomials as vectors of coefficients, the highest power first."""

import warnings
from types import ModuleType
from typing import Any

import numpy as np

from gpuarr._array import _creation
from gpuarr._array._creation import arange, eye, ones, zeros_like
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import array, operands
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._manipulation._grids import vander
from gpuarr._math._elementwise import array_equal, isclose
from gpuarr._math._operators import Polynomial
from gpuarr._math._ufuncs import add, sqrt, subtract
from gpuarr._numerics._convolution import convolve
from gpuarr._sorting._ordering import sort

__all__ = [
    "poly",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]


def _linalg() -> ModuleType:
    # Its import would slow `import gpuarr`.
    from gpuarr import linalg

    return linalg


def _as_given(p: ndarray, *given: Any) -> Any:
    kind: Any = next((type(one) for one in given if isinstance(one, Polynomial)), None)
    return kind(p) if kind else p


def coefficients_of(function: str, *objects: Any) -> list[ndarray]:
    vectors = [p if p.ndim else p[None] for p in operands(function, *objects)]
    for p in vectors:
        if p.ndim != 1:
            raise ValueError(f"{function}: coefficients must be a vector, not of shape {p.shape}")
    return vectors


def _inexact(x: ndarray) -> ndarray:
    return x.astype(result_type(x, 1.0), copy=False)


def _from_first(p: ndarray, matters: ndarray) -> ndarray:
    """p from the first coefficient that matters, or else just its last."""
    places = arange(len(p), device=p.device)
    return p[int(where(matters, places, len(p) - 1).min(initial=len(p))) :]


def without_leading_zeros(p: ndarray) -> ndarray:
    return _from_first(p, p != 0) if len(p) else _creation.zeros(1, p.dtype, like=p)


def _order(function: str, m: Any) -> int:
    if (order := int(m)) < 0:
        raise ValueError(f"{function}: the order cannot be negative, but is {order}")
    return order


def polyval(p: Any, x: Any) -> Any:
    """The polynomial's value at each x, by Horner's rule. Host coefficients are accepted."""
    terms: Any
    if isinstance(x, Polynomial):
        inner: Any = x
        (p,), composed = coefficients_of("polyval", p), inner * 0
        for i in range(len(p)):
            composed = composed * inner + p[i, ...]
        return composed
    if isinstance(p, np.ndarray | np.poly1d) and np.ndim(p) == 1:
        # They travel as kernel arguments.
        terms, x = np.asarray(p), as_array(x, "polyval")
    else:
        p, x = operands("polyval", p, x)
        terms = [p[i, ...] for i in range(len(p))]
    value = zeros_like(x)
    for term in terms:
        value = value * x + term
    return value


def _same_degree(function: str, a1: Any, a2: Any) -> list[ndarray]:
    vectors = coefficients_of(function, a1, a2)
    length = max(map(len, vectors))
    return [
        p
        if len(p) == length
        else concatenate([_creation.zeros(length - len(p), p.dtype, like=p), p])
        for p in vectors
    ]


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    return _as_given(add(*_same_degree("polyadd", a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return _as_given(subtract(*_same_degree("polysub", a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials, without their leading zeros."""
    factors = coefficients_of("polymul", a1, a2)
    return _as_given(convolve(*map(without_leading_zeros, factors)), a1, a2)


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder, by long division."""
    dividend, divisor = map(_inexact, coefficients_of("polydiv", u, v))
    if len(dividend) == 0 or len(divisor) == 0:
        raise IndexError("polydiv: a polynomial needs at least one coefficient")
    rest = dividend.astype(result_type(dividend, divisor))
    steps = len(dividend) - len(divisor) + 1
    quotient = _creation.zeros(max(steps, 1), rest.dtype, like=rest)
    inverse = 1.0 / divisor[:1]
    for k in range(steps):
        quotient[k : k + 1] = inverse * rest[k : k + 1]
        rest[k : k + len(divisor)] -= quotient[k : k + 1] * divisor
    return _as_given(quotient, u, v), _as_given(_from_first(rest, ~isclose(rest, 0)), u, v)


def polyder(p: Any, m: int = 1) -> Any:
    """The m-th derivative."""
    (q,) = coefficients_of("polyder", p)
    for _ in range(_order("polyder", m)):
        q = q[:-1] * arange(len(q) - 1, 0, -1, like=q)
    return _as_given(q, p)


def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    """The m-th antiderivative. `k` has the constant of each integration, or one for all."""
    (q,), order = coefficients_of("polyint", p), _order("polyint", m)
    constants = array(0.0 if k is None else k, ndmin=1, device=q.device)
    if len(constants) == 1 and order > 1:
        constants = constants * ones(order, like=q)
    if len(constants) < order:
        raise ValueError(f"polyint: {order} integrations need 1 or {order} constants in k")
    for i in range(order):
        q = concatenate([q / arange(len(q), 0, -1, like=q), constants[i : i + 1]])
    return _as_given(q, p)


def poly(seq_of_zeros: Any) -> Any:
    """The monic polynomial with these roots, or a square matrix's characteristic polynomial."""
    zeros = as_array(seq_of_zeros, "poly")
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] > 0:
        zeros = _linalg().eigvals(zeros)
    (zeros,) = coefficients_of("poly", zeros)
    if len(zeros) == 0:
        return 1.0
    zeros = zeros.astype(np.mintypecode(zeros.dtype.char), copy=False)
    p = _creation.zeros(len(zeros) + 1, zeros.dtype, like=zeros)
    p[:1] = 1
    for k in range(len(zeros)):
        p[1 : k + 2] -= zeros[k : k + 1] * p[: k + 1]
    if p.dtype.kind == "c" and array_equal(sort(zeros), sort(zeros.conj())):
        return p.real.copy()
    return p


def roots(p: Any) -> ndarray:
    """The roots, as the eigenvalues of the companion matrix."""
    (p,) = coefficients_of("roots", p)
    if not p.any():
        return empty(0, device=p.device)
    p = _inexact(_from_first(p, p != 0))
    trimmed = _from_first(p[::-1], p[::-1] != 0)[::-1]
    found = empty(0, device=p.device)
    if len(trimmed) > 1:
        companion = eye(len(trimmed) - 1, k=-1, dtype=p.dtype, like=p)
        companion[0] = -trimmed[1:] / trimmed[:1]
        found = _linalg().eigvals(companion)
        if p.dtype.kind != "c" and not found.imag.any():
            found = found.real
    return concatenate([found, _creation.zeros(len(p) - len(trimmed), found.dtype, like=p)])


def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of least squared error. The columns of a matrix `y` are fitted each alone."""
    x, y, *weights = map(_inexact, operands("polyfit", x, y, *([] if w is None else [w])))
    terms = _order("polyfit", deg) + 1
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit needs x of shape (N,) and y of (N,) or (N, K), not {x.shape} and {y.shape}"
        )
    if weights and weights[0].shape != x.shape:
        raise TypeError(f"polyfit: w has shape {weights[0].shape}, but x has {x.shape}")
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    per_row = (...,) + (None,) * (y.ndim - 1)
    design = vander(x, terms)
    if weights:
        design *= weights[0][:, None]
        y = (y * weights[0][per_row]).astype(y.dtype, casting="same_kind", copy=False)
    # Columns of equal length make the problem better conditioned.
    lengths = sqrt((design * design).sum(0))
    design = design / lengths
    solution, residuals, rank, singular_values = _linalg().lstsq(design, y, rcond)
    p = solution / lengths[per_row]
    if full:
        return p, residuals, rank, singular_values, rcond
    if rank < terms:
        warnings.warn(
            f"polyfit: the data settle only {rank} of the {terms} coefficients",
            np.exceptions.RankWarning,
            stacklevel=2,
        )
    if not cov:
        return p
    covariance = (_linalg().inv(design.T @ design) / (lengths[:, None] * lengths))[per_row]
    if cov == "unscaled":
        return p, covariance
    if len(x) <= terms:
        raise ValueError(f"polyfit: a scaled covariance needs more than {terms} points")
    return p, covariance * (residuals / (len(x) - terms))
