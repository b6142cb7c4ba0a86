"""Cholesky's and Householder's factorisations, and determinants."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import counting
from gpuarr._array._joining import concatenate
from gpuarr._core import evaluate, ndarray, where
from gpuarr._manipulation._stacking import array_split, split
from gpuarr._math import _ufuncs
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import exp, log
from gpuarr._runtime._precision import tf32
from gpuarr._runtime._typing import ArrayLike
from gpuarr.linalg import _blocks, _lapack, _small
from gpuarr.linalg._stacks import (
    adjoint,
    any_set,
    c_ordered,
    diagonal_numbers,
    holds_nan,
    identities,
    in_double,
    main_diagonal,
    matrices,
    real_dtype,
    require_none,
    square_matrices,
    triangle,
    working_dtype,
)

_THIN_COLUMNS = 64
_BLOCK_ROWS, _SHRINKAGE = 256, 16
_ROUGHLY_ORTHONORMAL = 1 / 16


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


def cholesky_factor(a: ndarray, dtype: np.dtype[Any], upper: bool) -> tuple[ndarray, ndarray]:
    """And info, which is set for the matrices that are not positive definite."""
    if _small.takes_factors(a):
        return _small.cholesky(a.astype(dtype, copy=False), upper)
    if _blocks.takes(a, dtype):
        return _blocks.cholesky(a, dtype, upper)
    factor, info = _lapack.potrf(a.mT if upper else a, dtype)
    result = c_ordered(triangle(factor.mT if upper else factor, upper))
    evaluate(result)
    return result, info


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangle L for which L @ L^H == a, or else L^H. Reads only that triangle of `a`."""
    a = square_matrices("cholesky", a)
    result, info = cholesky_factor(a, working_dtype("cholesky", a), bool(upper))
    if any_set(info):
        # NumPy passes a NaN on, where the routines may stop at it.
        unknown = holds_nan(triangle(a, upper))
        require_none("cholesky", "Matrix is not positive definite", (info != 0) & ~unknown)
        result = c_ordered(triangle(where(unknown[..., None, None], np.nan, result), upper))
    return result


@tf32(False)
def orthogonal_factor(packed: ndarray, scales: ndarray, columns: int) -> ndarray:
    """The first columns of Q, from what geqrf gave.

    The product of the reflectors is I - V T V^H, where (I + diag(scales) U) T = diag(scales) and U
    is the strict upper triangle of V^H V. Unlike orgqr, that works on a whole stack at once.
    """
    if _small.takes_reflectors(packed, columns):
        shape = (packed.shape[:-2], packed.shape[-2], columns)
        return _small.times_q(packed, scales, identities(*shape, packed.dtype, packed.device))
    v = packed[..., : scales.shape[-1]]
    v = where(diagonal_numbers(v) < 0, v, diagonal_numbers(v) == 0)
    vh, weights = adjoint(v), scales[..., None]
    flags = _lapack.UPPER | _lapack.UNIT_DIAGONAL
    t_vh = _lapack.trsm(weights * (vh @ v), weights * vh[..., :columns], v.dtype, flags)
    return identities(v.shape[:-2], v.shape[-2], columns, v.dtype, v.device) - v @ t_vh


@tf32(False)
def qr_in_blocks(a: ndarray, count: int, with_q: bool) -> Any:
    """As qr's modes "reduced" and "r", from blocks of rows. Their Rs, stacked, have the same R."""
    blocks = array_split(a, count, -2)
    if not with_q:
        return qr(concatenate([qr(block, "r") for block in blocks], -2), "r")
    qs, rs = zip(*map(qr, blocks), strict=True)
    mixer, r = qr(concatenate(rs, -2))
    parts = zip(qs, split(mixer, count, -2), strict=True)
    return QRResult(concatenate([q @ part for q, part in parts], -2), r)


def is_thin(shape: tuple[int, ...]) -> bool:
    """Whether thin_qr is the quickest way to a matrix's factors."""
    # Each of its rounds takes about as long as one block does, which grows with the cube of a side.
    is_narrow = len(shape) == 2 and 0 < shape[1] <= _THIN_COLUMNS
    return is_narrow and shape[0] >= max(_lapack.LITTLE_QR_ROWS, shape[1] ** 4 // 16)


@tf32(False)
def thin_qr(a: ndarray, with_q: bool) -> Any:
    """As qr_in_blocks, with all the blocks factorised at once, and their Rs likewise.

    The first rows stay as they are until the end. That makes the signs those of LAPACK, whose
    choice of them no unitary change to the later rows can alter.
    """
    n = a.shape[1]
    if not with_q and _small.takes_folding(a):
        a = c_ordered(a)
        evaluate(a)
        return thin_qr(concatenate([a[:n], _small.folded(a[n:])]), False)
    height = max(_BLOCK_ROWS, _SHRINKAGE * n)
    count = (len(a) - n) // height
    head = len(a) - count * height
    blocks = a[head:].reshape(count, height, n) if count else a
    packed, scales = _lapack.run("small_qr", a.dtype, blocks)
    r = triangle(packed[..., :n, :], True)
    if not count:
        return QRResult(orthogonal_factor(packed, scales, n), r) if with_q else r
    factors = thin_qr(concatenate([a[:head], r.reshape(-1, n)]), with_q)
    if not with_q:
        return factors
    rest = orthogonal_factor(packed, scales, n) @ factors.Q[head:].reshape(count, n, n)
    return QRResult(concatenate([factors.Q[:head], rest.reshape(-1, n)]), factors.R)


@tf32(False)
def cholesky_qr(a: ndarray, with_q: bool) -> Any:
    """As thin_qr, but R's diagonal is positive. None if the columns are nearly dependent. Waits.

    Cholesky's factor of A^H A is R, but loses twice the digits that Householder's would. Once more
    on the resulting Q makes up for that, if that Q is roughly orthonormal (Yamamoto and others).
    """

    def divided(x: ndarray, r: ndarray) -> ndarray:
        return _lapack.trsm(r, x.mT, x.dtype, _lapack.UPPER | _lapack.TRANSPOSE).mT

    first, info = cholesky_factor(adjoint(a) @ a, a.dtype, True)
    if any_set(info):
        return None
    q = divided(a, first)
    gram = adjoint(q) @ q
    if not abs(gram - (diagonal_numbers(gram) == 0)).sum(-1).max() < _ROUGHLY_ORTHONORMAL:
        return None
    second = cholesky_factor(gram, a.dtype, True)[0]
    return QRResult(divided(q, second), second @ first) if with_q else second @ first


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and an upper triangle R, for which Q @ R == a.

    "complete" makes Q square, "r" gives R alone, and "raw" gives LAPACK's reflectors and scales.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"qr: mode is 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    a = matrices("qr", a)
    dtype = working_dtype("qr", a)
    if mode in ("reduced", "r") and is_thin(a.shape):
        factors = thin_qr(a.astype(dtype, copy=False), mode == "reduced")
        return c_ordered(factors) if mode == "r" else QRResult(*map(c_ordered, factors))
    if mode in ("reduced", "r") and (count := _lapack.row_blocks(a, dtype)) > 1:
        return qr_in_blocks(a, count, mode == "reduced")
    packed, scales = _lapack.geqrf(a, dtype)
    if mode == "raw":
        return packed.mT, scales
    inner = a.shape[-2] if mode == "complete" else scales.shape[-1]
    r = c_ordered(triangle(packed[..., :inner, :], True))
    return r if mode == "r" else QRResult(c_ordered(orthogonal_factor(packed, scales, inner)), r)


def _sign_and_logarithm(a: ndarray, dtype: np.dtype[Any]) -> tuple[ndarray, ndarray]:
    """In double precision, since the logarithm's absolute error is the determinant's relative."""
    if _small.takes_determinants(a, dtype):
        return _small.determinants(a, dtype)
    if _blocks.takes(a, dtype):
        return _blocks.determinants(a, dtype)
    lu, pivots, info = _lapack.getrf(a, dtype)
    factors = main_diagonal(lu).astype(in_double(dtype), copy=False)
    signs = _ufuncs.sign(factors) if dtype.kind == "c" else where(factors < 0, -1.0, 1.0)
    swapped = pivots != counting(a.shape[-1], a.device) + 1
    sign, logarithm = where(swapped, -signs, signs).prod(-1), log(abs(factors)).sum(-1)
    # The LU can drop a NaN, or take it for a zero.
    unknown = holds_nan(a)
    return (
        where(unknown, np.nan if dtype.kind == "c" else 1.0, where(info != 0, 0, sign)),
        where(unknown, np.nan, where(info != 0, -np.inf, logarithm)),
    )


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its size."""
    a = square_matrices("slogdet", a)
    dtype = working_dtype("slogdet", a)
    sign, logarithm = _sign_and_logarithm(a, dtype)
    return SlogdetResult(
        as_scalar(c_ordered(sign, dtype)), as_scalar(c_ordered(logarithm, real_dtype(dtype)))
    )


def det(a: ArrayLike) -> ndarray:
    """The determinant of each matrix."""
    a = square_matrices("det", a)
    dtype = working_dtype("det", a)
    sign, logarithm = _sign_and_logarithm(a, dtype)
    return as_scalar(c_ordered(sign * exp(logarithm), dtype))
