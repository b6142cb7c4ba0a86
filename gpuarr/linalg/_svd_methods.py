"""Chooses a method for each singular value decomposition, and a second where that fails."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from gpuarr._array._creation import counting, zeros
from gpuarr._array._joining import concatenate
from gpuarr._core import empty, ndarray, where
from gpuarr._math._ufuncs import isfinite, isnan, log, sqrt
from gpuarr._runtime._precision import tf32
from gpuarr.linalg import _blocks, _lapack, _small
from gpuarr.linalg._factor import (
    cholesky_factor,
    cholesky_qr,
    is_thin,
    orthogonal_factor,
    qr,
    qr_in_blocks,
    thin_qr,
)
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
    real_dtype,
    require_none,
    triangle,
    widened,
)

_UNCONVERGED = "SVD did not converge"
# Up to this side, Jacobi's method is about as quick as QR iteration.
_TINY_SIDE = 8
# With so many rows for each column, and so many multiplications, Cholesky's method finds R soonest.
_ROWS_PER_COLUMN, _MUCH_WORK = 4, 1 << 23
# From this side on, gesvdp gives values and vectors sooner than QR iteration gives values.
_POLAR_SIDE = 160
# For values alone, a block for each matrix pays only in a stack of so many.
_FEWEST_BLOCKS = 3
# Where the logarithms of the columns' angles spread more widely, two QRs save more of Jacobi's
# sweeps than they cost.
_WIDE_SPREAD = 1.2
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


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


def _suits_blocks(a: ndarray, columns: int) -> bool:
    """Whether _large tries _in_one_block first."""
    return bool(columns) or math.prod(a.shape[:-2]) >= _FEWEST_BLOCKS


def _takes_many_sweeps(a: ndarray) -> bool:
    """Judged by each column's angle to the span of those before it. Waits."""
    gram = adjoint(a) @ a
    factor, failed = cholesky_factor(gram, gram.dtype, True)
    sines = abs(main_diagonal(factor)) / sqrt(abs(main_diagonal(gram)))
    return bool((failed != 0) | (log(sines[1:]).std() > _WIDE_SPREAD))


@tf32(False)
def _preconditioned(a: ndarray, with_vectors: bool) -> list[Any]:
    """As _blocks.svd, on the triangle that two QRs leave (Drmac and Veselic, 2008).

    Their order does much of what pivoting would. Large rows and columns go first, or they would
    drown the small ones. Neighbouring columns are often alike, so those of a size are scattered.
    """
    sizes = abs(a)
    scatter = counting(a.shape[-1], a) * _GOLDEN_RATIO % 1
    rows = sizes.max(1).argsort(descending=True)
    order = (log(sizes.max(0)) + 2 * scatter).argsort(descending=True)
    a = a[rows[:, None], order]
    if not with_vectors:
        return _blocks.svd(adjoint(qr(adjoint(qr(a, "r")), "r")), False)
    left, r = qr(a)
    right, r = qr(adjoint(r))
    u, s, vh, failed = _blocks.svd(adjoint(r), True)
    return [left[rows.argsort()] @ u, s, vh @ adjoint(right[order.argsort()]), failed]


def _in_one_block(a: ndarray, columns: int) -> SVDResult | None:
    """By Jacobi's method. None if the matrices do not fit, or if it has failed on one."""
    if not (columns <= a.shape[-1] > JACOBI_SIDE and _blocks.takes_svd(a, bool(columns))):
        return None
    a = widened(a)
    method = _preconditioned if a.ndim == 2 and _takes_many_sweeps(a) else _blocks.svd
    *found, failed = method(a, bool(columns))
    return None if any_set(failed) else SVDResult(*found)


@tf32(False)
def _through_factors(function: str, factors: Any, columns: int) -> SVDResult:
    """From a matrix's Q and R, or for no columns from R alone."""
    q, r = factors if columns else (None, factors)
    # An R that a quick QR has found seldom takes many sweeps, so a block pays for values alone too.
    found = None if _suits_blocks(r, columns) else _in_one_block(r, columns)
    u, s, vh = found or _tall(function, r, columns)
    return SVDResult(u if q is None else q @ u.astype(q.dtype, copy=False), s, vh)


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
    n = a.shape[-1]
    if _suits_blocks(a, columns) and (found := _in_one_block(a, columns)):
        return found, None
    if columns or (n >= _POLAR_SIDE and not any_set(is_graded(a))):
        return _by_polar_decomposition(a, columns or n)
    u, s, vh, info = _by_qr_iteration(a, 0)
    if not any_set((info != 0) | (s[..., -1] < UNAFFECTED)):
        return SVDResult(u, s, vh), None
    refine(_lapack.gesvd_values, a, (s[..., -1] < UNAFFECTED) & loses_elements(a), s)
    return SVDResult(u, s, vh), info


def _by_polar_decomposition(a: ndarray, columns: int) -> tuple[SVDResult, ndarray | None]:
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
    if columns <= n <= m // _ROWS_PER_COLUMN and a.ndim == 2 and m * n * n >= _MUCH_WORK:
        factors = cholesky_qr(c_ordered(widened(a)), bool(columns))
        if factors is not None:
            return _through_factors(function, factors, columns)
    if n <= JACOBI_SIDE < m and math.prod(a.shape[:-2]) > 1:
        return _through_qr(function, a, columns)
    result, failed = (_thin if n <= JACOBI_SIDE else _large)(a, columns)
    if failed is not None:
        require_none(function, _UNCONVERGED, failed)
    return result


def general_svd(function: str, a: ndarray, full: bool, with_vectors: bool) -> SVDResult:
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
