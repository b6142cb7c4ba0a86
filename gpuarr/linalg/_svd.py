"""The singular value decomposition, and what is computed from it.

Ranks, pseudo-inverses and least squares work in double precision, as NumPy's do: their default
cut-offs lie near or below the rounding errors of single precision.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr._array._creation import zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import asarray, operands
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._indexing._taking import take_along_axis
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import isfinite, isnan, square
from gpuarr._runtime._precision import tf32
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argsort, sort
from gpuarr.linalg import _lapack, _small
from gpuarr.linalg._eigen import eigh, eigvalsh
from gpuarr.linalg._factor import is_thin, orthogonal_factor, qr_in_blocks, thin_qr
from gpuarr.linalg._lapack import JACOBI_SIDE, ROUGH, VECTORS
from gpuarr.linalg._safeguards import (
    UNAFFECTED,
    epsilon,
    is_graded,
    is_small,
    loses_elements,
    not_an_svd,
    redo,
    refine,
    safe_to_square,
)
from gpuarr.linalg._stacks import (
    adjoint,
    any_set,
    balancing_scale,
    c_ordered,
    identities,
    in_double,
    largest_part,
    main_diagonal,
    matrices,
    real_dtype,
    require_none,
    shaped_as,
    triangle,
    widened,
    working_dtype,
)

_UNCONVERGED = "SVD did not converge"
# Up to this side, Jacobi's method is about as quick as QR iteration.
_TINY_SIDE = 8
_FEW_COLUMNS = 16
_NOT_GIVEN: Any = object()


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


@tf32(False)
def _left_vectors(packed: ndarray, scales: ndarray, u: ndarray, columns: int) -> ndarray:
    """That many columns of a matrix's U, from what geqrf gave and the U of its R."""
    n, q = u.shape[-1], orthogonal_factor(packed, scales, columns)
    return q @ u if columns == n else concatenate([q[..., :n] @ u, q[..., n:]], -1)


def _through_qr(function: str, a: ndarray, columns: int) -> SVDResult:
    """Brings a stack of tall, thin matrices down to a size that has a batched routine."""
    n = a.shape[-1]
    packed, scales = _lapack.geqrf(a, a.dtype)
    u, s, vh = _tall(function, triangle(packed[..., :n, :], True), n if columns else 0)
    return SVDResult(_left_vectors(packed, scales, u, columns) if columns else u, s, vh)


@tf32(False)
def _through_factors(function: str, factors: Any, columns: int) -> SVDResult:
    """From a matrix's Q and R, or for no columns from R alone."""
    if not columns:
        return _tall(function, factors, 0)
    q, r = factors
    u, s, vh = _tall(function, r, columns)
    return SVDResult(q @ u.astype(q.dtype, copy=False), s, vh)


def _by_qr_iteration(a: ndarray, columns: int) -> list[ndarray]:
    """LAPACK's method, in double precision. Gives U, S, Vh and info."""
    flags = VECTORS if columns else 0
    return _lapack.run("gesvd", in_double(a.dtype), safe_to_square(a), flags, columns)[1:]


def _by_small_qr_iteration(a: ndarray, columns: int) -> list[ndarray]:
    """As _by_qr_iteration, in the precision of `a`."""
    return _small.decomposition(a, columns or a.shape[-1], False)


def _by_bisection(a: ndarray, columns: int) -> list[ndarray]:
    """As _by_qr_iteration, for no columns."""
    return [a, _small.spectrum(a, False), a, zeros(a.shape[:-2], bool, device=a.device)]


def _by_exact_jacobi(a: ndarray, columns: int) -> list[ndarray]:
    """For at most JACOBI_SIDE columns. Gives S and info, or with columns U, S, Vh and info."""
    n = a.shape[-1]
    # The rows of R are much closer to orthogonal than those of a graded matrix.
    packed, scales = _lapack.geqrf(a, in_double(a.dtype))
    rows, z, s, info = _lapack.jacobi(triangle(packed[..., :n, :], True), VECTORS * bool(columns))
    if not columns:
        return [s, info]
    # Dividing the rows by their lengths would leave those that are zero without a direction.
    lengths, turns = _lapack.geqrf(adjoint(rows), rows.dtype)
    v = orthogonal_factor(lengths, turns, n)
    v = where(main_diagonal(lengths).real[..., None, :] < 0, -v, v)
    return [_left_vectors(packed, scales, adjoint(z), columns), s, adjoint(v), info]


def _thin(a: ndarray, columns: int) -> tuple[SVDResult, ndarray | None]:
    """For at most JACOBI_SIDE columns. Gives flags for the failures too, if there may be any."""
    bisects = not columns and _small.takes_spectrum(a)
    if a.shape[-1] <= _TINY_SIDE and not bisects:
        *found, info = _by_exact_jacobi(a, columns)
        return SVDResult(*found) if columns else SVDResult(a, found[0], a), info
    quick = _by_small_qr_iteration if _small.takes_factors(a) else _by_qr_iteration
    u, s, vh, info = (_by_bisection if bisects else quick)(a, columns)
    result = SVDResult(u, s, vh)
    if not any_set((info != 0) | is_small(s[..., -1], a)):
        return result, None
    chosen = (info != 0) | isnan(s).any(-1) | (is_small(s[..., -1], a) & is_graded(a))
    method = functools.partial(_by_exact_jacobi, columns=columns)
    return result, redo(method, a, chosen, result if columns else [s])


def _large(a: ndarray, columns: int) -> tuple[SVDResult, ndarray | None]:
    """As _thin, for more columns."""
    if not columns:
        u, s, vh, info = _by_qr_iteration(a, 0)
        if not any_set((info != 0) | (s[..., -1] < UNAFFECTED)):
            return SVDResult(u, s, vh), None
        refine(_lapack.gesvd_values, a, (s[..., -1] < UNAFFECTED) & loses_elements(a), s)
        return SVDResult(u, s, vh), info
    # Much faster than QR iteration, but it may give up on a matrix that is nearly singular. In
    # single precision it would give up on most.
    wide = safe_to_square(a)
    flags = VECTORS | ROUGH * (wide.dtype != a.dtype)
    u, s, v, info = _lapack.run("gesvdp", wide.dtype, wide, flags, columns)[1:]
    chosen = (info != 0) | not_an_svd(wide, u, s, v, epsilon(a))
    result = SVDResult(u, s, adjoint(v))
    if not any_set(chosen):
        return result, None
    return result, redo(functools.partial(_by_qr_iteration, columns=columns), a, chosen, result)


def _tall(function: str, a: ndarray, columns: int) -> SVDResult:
    """With that many columns of U, perhaps in double precision. With none, only S is meant."""
    m, n = a.shape[-2:]
    if columns <= n and is_thin(a.shape):
        return _through_factors(function, thin_qr(widened(a), bool(columns)), columns)
    if columns <= n and (count := _lapack.row_blocks(a, in_double(a.dtype))) > 1:
        return _through_factors(function, qr_in_blocks(a, count, bool(columns)), columns)
    if n <= JACOBI_SIDE < m and math.prod(a.shape[:-2]) > 1:
        return _through_qr(function, a, columns)
    result, failed = (_thin if n <= JACOBI_SIDE else _large)(a, columns)
    if failed is not None:
        require_none(function, _UNCONVERGED, failed)
    return result


def _general(function: str, a: ndarray, full: bool, with_vectors: bool) -> SVDResult:
    stack, (m, n) = a.shape[:-2], a.shape[-2:]
    if a.size == 0:
        inner = min(m, n)
        return SVDResult(
            identities(stack, m, m if full else inner, a.dtype, a.device),
            empty((*stack, inner), real_dtype(a.dtype), device=a.device),
            identities(stack, n if full else inner, n, a.dtype, a.device),
        )
    largest = largest_part(a)
    require_none(
        function, f"{_UNCONVERGED}: the matrix has an inf or NaN", ~isfinite(largest[..., 0, 0])
    )
    scale = balancing_scale(largest)
    columns = (max(m, n) if full else min(m, n)) if with_vectors else 0
    u, s, vh = _tall(function, (a if m >= n else a.mT) * scale, columns)
    # gesvdp can give -0.
    s = c_ordered(abs(s) / scale[..., 0], real_dtype(a.dtype))
    return SVDResult(u, s, vh) if m >= n else SVDResult(vh.mT, s, u.mT)


def _decompose(function: str, a: ndarray, full: bool, hermitian: bool) -> SVDResult:
    if not hermitian:
        return _general(function, a, full, True)
    values, vectors = eigh(a)
    order = argsort(abs(values))[..., ::-1]
    values = take_along_axis(values, order, -1)
    u = take_along_axis(vectors, order[..., None, :], -1)
    return SVDResult(u, abs(values), adjoint(where(values[..., None, :] < 0, -u, u)))


def singular_values(function: str, a: ndarray, hermitian: bool = False) -> ndarray:
    """Descending, in the precision of `a`, which is one that LAPACK has."""
    if hermitian:
        return c_ordered(sort(abs(eigvalsh(a)))[..., ::-1])
    return _general(function, a, False, False).S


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
    u, s, vh = _general("lstsq", matrix, False, True)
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
