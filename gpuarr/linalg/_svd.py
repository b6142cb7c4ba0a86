"""The singular value decomposition, and what is computed from it.

Ranks, pseudo-inverses and least squares work in double precision, as NumPy's do: their default
cut-offs lie near or below the rounding errors of single precision.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import asarray, operands
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._indexing._taking import take_along_axis
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import isfinite, square
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argsort, sort
from gpuarr.linalg._eigen import eigh, eigvalsh
from gpuarr.linalg._factor import is_thin, thin_qr
from gpuarr.linalg._stacks import (
    adjoint,
    c_ordered,
    in_double,
    matrices,
    real_dtype,
    shaped_as,
    widened,
    working_dtype,
)
from gpuarr.linalg._svd_methods import SVDResult, general_svd

_FEW_COLUMNS = 16
_NOT_GIVEN: Any = object()


def _decompose(function: str, a: ndarray, full: bool, hermitian: bool) -> SVDResult:
    if not hermitian:
        return general_svd(function, a, full, True)
    values, vectors = eigh(a)
    order = argsort(abs(values))[..., ::-1]
    values = take_along_axis(values, order, -1)
    u = take_along_axis(vectors, order[..., None, :], -1)
    return SVDResult(u, abs(values), adjoint(where(values[..., None, :] < 0, -u, u)))


def singular_values(function: str, a: ndarray, hermitian: bool = False) -> ndarray:
    """Descending, in the precision of `a`, which is one that LAPACK has."""
    if hermitian:
        return c_ordered(sort(abs(eigvalsh(a)))[..., ::-1])
    return general_svd(function, a, False, False).S


def inexact_matrices(function: str, a: Any) -> ndarray:
    x = matrices(function, a)
    return x.astype(working_dtype(function, x), copy=False)


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the descending singular values S, and Vh, for which U @ diag(S) @ Vh == a; or S alone."""
    a = inexact_matrices("svd", a)
    if not compute_uv:
        return singular_values("svd", a, hermitian)
    u, s, vh = _decompose("svd", a, full_matrices, hermitian)
    return SVDResult(c_ordered(u, a.dtype), c_ordered(s), c_ordered(vh, a.dtype))


def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values, descending."""
    return singular_values("svdvals", inexact_matrices("svdvals", x))


def _for_each_matrix(function: str, bound: Any, s: ndarray) -> Any:
    """A tolerance, or one for each matrix, ready to meet the singular values."""
    if isinstance(bound, int | float | np.generic):
        return bound
    on_device = isinstance(bound, ndarray)
    bound = as_array(bound, function, s) if on_device else asarray(bound, device=s.device)
    return bound[..., None]


def _cutoff(function: str, s: ndarray, ratio: Any) -> ndarray:
    return s.max(-1, keepdims=True, initial=0) * _for_each_matrix(function, ratio, s)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """How many singular values exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank takes tol or rtol, not both")
    a = as_array(A, "matrix_rank")
    if a.ndim < 2:
        return int(a.any())
    a = inexact_matrices("matrix_rank", a)
    s = singular_values("matrix_rank", widened(a), hermitian)
    if tol is not None:
        s = s.astype(real_dtype(a.dtype), copy=False)
        return (s > _for_each_matrix("matrix_rank", tol, s)).sum(-1)
    if rtol is None:
        rtol = max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)
    return (s > _cutoff("matrix_rank", s, rtol)).sum(-1)


def pinv(
    a: ArrayLike, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN
) -> ndarray:
    """The pseudo-inverse, less the singular values up to `rcond` or `rtol` times the largest."""
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("pinv takes rcond or rtol, not both")
    a = matrices("pinv", a)
    if 0 in a.shape[-2:]:
        return empty(a.mT.shape, a.dtype, device=a.device)
    a = inexact_matrices("pinv", a)
    if rtol is None:
        rcond = max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)
    elif rcond is None:
        rcond = 1e-15 if rtol is _NOT_GIVEN else rtol
    u, s, vh = _decompose("pinv", widened(a), False, hermitian)
    inverted = where(s > _cutoff("pinv", s, rcond), 1 / s, 0)
    return c_ordered(adjoint(vh) @ (inverted[..., None] * adjoint(u)), a.dtype)


def _with_few_rows(a: ndarray, b: ndarray) -> tuple[ndarray, ndarray]:
    """A tall problem turned by a unitary matrix, which leaves all but a few of its rows zero."""
    (m, n), k = a.shape, b.shape[1]
    if not is_thin((m, n + k)):
        return a, b
    r = thin_qr(concatenate([a, b], 1), False)
    # One column of b that is not finite would spoil the others.
    return (r[:, :n], r[:, n:]) if isfinite(r).all() else (a, b)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: Any = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The shortest x that minimises |a @ x - b|, its squared residuals, and a's rank and S.

    There are residuals only if `a` is tall and has full rank.
    """
    a, b = operands("lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            "lstsq needs a matrix, and a vector or matrix with as many rows, "
            f"not shapes {a.shape} and {b.shape}"
        )
    dtype, (m, n) = working_dtype("lstsq", a, b), a.shape
    eps = float(np.finfo(np.float64).eps)
    ratio = eps * max(m, n) if rcond is None else float(rcond)
    wide = in_double(dtype)
    matrix, columns = (x.astype(wide, copy=False) for x in (a, b[:, None] if b.ndim == 1 else b))
    matrix, columns = _with_few_rows(matrix, columns)
    u, s, vh = general_svd("lstsq", matrix, False, True)
    # LAPACK takes any other ratio to mean the unit roundoff.
    kept = s > _cutoff("lstsq", s, ratio if 0 < ratio < 1 else eps / 2)

    def solve(b: ndarray) -> ndarray:
        return adjoint(vh) @ where(kept[:, None], adjoint(u) @ b / s[:, None], 0)

    x = solve(columns)
    if columns.shape[1] <= max(n, _FEW_COLUMNS):
        # LAPACK applies its rotations to b itself. A correction makes up for going through U.
        correction = solve(columns - matrix @ x)
        x = x + where(isfinite(correction), correction, 0)
    rank = as_scalar(kept.sum().astype(np.int32))
    if m > n and int(rank) == n:
        residuals = square(abs(columns - matrix @ x)).sum(0)
    else:
        residuals = empty(0, device=a.device)
    real = real_dtype(dtype)
    return shaped_as(b, c_ordered(x, dtype)), c_ordered(residuals, real), rank, c_ordered(s, real)
