"""Eigenvalues and eigenvectors."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import concatenate
from gpuarr._core import ndarray, where
from gpuarr._math._elementwise import complex_parts, from_parts
from gpuarr._math._ufuncs import isfinite, isnan, maximum, sqrt
from gpuarr._runtime._precision import tf32
from gpuarr._runtime._typing import ArrayLike
from gpuarr.linalg import _lapack, _small
from gpuarr.linalg._lapack import HERMITIAN, JACOBI_SIDE, VECTORS
from gpuarr.linalg._safeguards import (
    epsilon,
    is_small,
    not_orthonormal,
    redo,
    refine,
    safe_to_square,
    squared_lengths,
)
from gpuarr.linalg._stacks import (
    MATRIX_AXES,
    adjoint,
    any_set,
    balancing_scale,
    c_ordered,
    diagonal_numbers,
    in_double,
    largest_part,
    main_diagonal,
    real_dtype,
    require_none,
    square_matrices,
    squared_sizes,
    triangle,
    widened,
    working_dtype,
)

_UNCONVERGED = "Eigenvalues did not converge"
# Up to this side, Jacobi's method is about as quick as QR iteration.
_TINY_SIDE = 8


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


def _lower_triangle(a: ndarray) -> ndarray:
    """All that is read of a Hermitian matrix, whose diagonal is real."""
    if a.dtype.kind == "c":
        a = where(diagonal_numbers(a) == 0, complex_parts(a)[0], a)
    return triangle(a, False)


def _whole(lower: ndarray) -> ndarray:
    return where(diagonal_numbers(lower) > 0, adjoint(lower), lower)


def _by_exact_jacobi(a: ndarray, with_vectors: bool) -> list[ndarray]:
    """For at most JACOBI_SIDE columns. Gives vectors if wanted, values and info."""
    _, z, values, info = _lapack.jacobi(_whole(a), HERMITIAN | VECTORS * with_vectors)
    return [adjoint(z), values, info] if with_vectors else [values, info]


def _shifted(a: ndarray, with_vectors: bool) -> list[ndarray]:
    """As _by_exact_jacobi, for any size.

    In a matrix of low rank, what syevd has left shrinks by a rounding error at each step, until it
    underflows. A shift keeps it large.
    """
    vectors, values, info = _lapack.syev(safe_to_square(a) + (diagonal_numbers(a) == 0) * 2.0, True)
    vectors = vectors.astype(a.dtype, copy=False)
    found = [values - 2, (info != 0) | not_orthonormal(vectors)]
    return [vectors, *found] if with_vectors else found


def _if_definite(a: ndarray) -> list[ndarray]:
    """Eigenvalues and info. Cholesky's factor keeps the small ones of a graded matrix."""
    factor, indefinite = _lapack.potrf(a, a.dtype)
    factor = where(indefinite[..., None, None] == 0, triangle(factor, False), 0)
    roots, info = _lapack.gesvd_values(factor)
    return [roots[..., ::-1] ** 2, indefinite | info]


def _takes_bisection(a: ndarray, with_vectors: bool) -> bool:
    return not with_vectors and _small.takes_spectrum(a)


def _takes_exact_jacobi(a: ndarray, with_vectors: bool) -> bool:
    return a.shape[-1] <= _TINY_SIDE and not _takes_bisection(a, with_vectors)


def _first_try(a: ndarray, with_vectors: bool) -> list[ndarray]:
    """Vectors, if they are wanted, values, and flags for where syev has failed or underflowed."""
    if _takes_exact_jacobi(a, with_vectors):
        *results, info = _by_exact_jacobi(a, with_vectors)
        return [*results, info != 0]
    if _takes_bisection(a, with_vectors):
        return [_small.spectrum(a, True), zeros(a.shape[:-2], bool, device=a.device)]
    if _small.takes_factors(a):
        vectors, values, _, failed = _small.decomposition(a, a.shape[-1], True)
        return [vectors, values, failed] if with_vectors else [values, failed]
    if with_vectors:
        vectors, values, info = _lapack.syev(a, True)
        return [vectors, values, (info != 0) | not_orthonormal(vectors)]
    _, values, info = _lapack.syev(where(diagonal_numbers(a) == 0, a, safe_to_square(a)), False)
    return [values, info != 0]


def _is_small_row(a: ndarray, scale: ndarray, with_vectors: bool) -> ndarray:
    """For each row, whether it is so small that the matrix counts as graded."""
    if _takes_exact_jacobi(a, with_vectors):
        # The first try has found all their digits.
        return zeros(a.shape[:-1], bool, device=a.device)
    sizes = abs(_whole(_lower_triangle(a))).max(-1, initial=0) * scale[..., 0]
    return (sizes > 0) & is_small(sizes * sizes, a)


def _second_try(a: ndarray, results: list[ndarray], spoilt: ndarray, graded: ndarray) -> ndarray:
    """Corrects the results of the first. Gives flags for the failures."""
    values, with_vectors = results[-1], len(results) == 2
    spoilt = spoilt | isnan(values).any(-1)
    doubtful = graded & is_small(abs(values), values).any(-1)
    if a.shape[-1] <= JACOBI_SIDE:
        method = functools.partial(_by_exact_jacobi, with_vectors=with_vectors)
        return redo(method, a, spoilt | doubtful, results)
    failed = redo(functools.partial(_shifted, with_vectors=with_vectors), a, spoilt, results)
    refine(_if_definite, a, doubtful, values)
    return failed


def _hermitian(function: str, a: Any, uplo: str, with_vectors: bool) -> list[ndarray]:
    if uplo.upper() not in ("L", "U"):
        raise ValueError(f"{function}: UPLO must be 'L' or 'U', not {uplo!r}")
    a = square_matrices(function, a)
    dtype = working_dtype(function, a)
    a = (a if uplo.upper() == "L" else adjoint(a)).astype(dtype, copy=False)
    largest = largest_part(_lower_triangle(a))
    # Zeros stand in for a matrix that is not finite, on which an iteration need not end.
    finite, scale = isfinite(largest), balancing_scale(largest)
    balanced = where(finite, _lower_triangle(a) * scale, 0)
    *results, spoilt = _first_try(balanced, with_vectors)
    small_rows = _is_small_row(a, scale, with_vectors)
    if any_set(small_rows | isnan(results[-1]) | spoilt[..., None] | ~finite[..., 0]):
        require_none(function, f"{_UNCONVERGED}: the matrix has a NaN", isnan(largest[..., 0, 0]))
        failed = _second_try(balanced, results, spoilt, small_rows.any(-1))
        require_none(function, _UNCONVERGED, failed)
        results = [
            where(finite if x.ndim == a.ndim else finite[..., 0], x, np.nan) for x in results
        ]
    *vectors, values = results
    values = c_ordered(values / scale[..., 0], real_dtype(dtype))
    return [values, *(c_ordered(x, dtype) for x in vectors)]


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Ascending eigenvalues, and eigenvectors as columns, from a triangle of a Hermitian matrix."""
    return EighResult(*_hermitian("eigh", a, UPLO, True))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """Ascending eigenvalues, from a triangle of a Hermitian matrix."""
    return _hermitian("eigvalsh", a, UPLO, False)[0]


def _unpacked(values: ndarray, packed: ndarray) -> ndarray:
    """A conjugate pair's real part is in its first column, and the imaginary part in its second."""
    before = concatenate([packed[..., :1], packed[..., :-1]], -1)
    after = concatenate([packed[..., 1:], packed[..., -1:]], -1)
    side = values.imag[..., None, :]
    return from_parts(
        where(side < 0, before, packed),
        where(side > 0, after, where(side < 0, -packed, 0)),
    )


def _by_geev(a: ndarray, flags: int) -> list[ndarray]:
    values, vectors, info = _lapack.geev(a, flags)
    return [values, _unpacked(values, vectors) if flags and a.dtype.kind == "f" else vectors, info]


def _reversed(a: ndarray, flags: int) -> list[ndarray]:
    """With its rows and columns in reverse, a matrix leads the iteration along another path."""
    values, vectors, info = _by_geev(widened(a[..., ::-1, ::-1]), flags)
    return [values, vectors[..., ::-1, :], info] if flags else [values, info]


def _length(x: ndarray) -> ndarray:
    return sqrt(squared_sizes(x).sum(MATRIX_AXES))


def _paired(values: ndarray, columns: ndarray) -> ndarray:
    """The columns, exactly real or in conjugate pairs as a real matrix's eigenvalues are."""
    return _unpacked(values, where(values.imag[..., None, :] < 0, -columns.imag, columns.real))


@tf32(False)
def _polished(a: ndarray, values: ndarray, vectors: ndarray) -> tuple[ndarray, ndarray]:
    """Takes a Newton step where the residual is large and that lessens it. Waits.

    geev's residual is small for the matrix as it balanced it, but may not be for the original.
    """
    largest = maximum(largest_part(a), np.finfo(a.dtype).tiny)
    matrix, row = a / largest, values[..., None, :] * (1 / largest)
    residual = matrix @ vectors - vectors * row
    error = _length(residual)
    is_large = error > 4 * (a.shape[-1] + 16) * epsilon(a) * _length(matrix)
    if not any_set(is_large):
        return values, vectors
    coupling, gaps = _lapack.gesv(vectors, residual, vectors.dtype)[0], row - row.mT
    # A large weight means two values that are equal but for rounding.
    is_safe = abs(coupling) < epsilon(a) ** 0.25 * abs(gaps)
    shifts = main_diagonal(coupling)[..., None, :]
    better = vectors + vectors @ where(is_safe, coupling / gaps, 0)
    better = better / sqrt(squared_lengths(better))[..., None, :]
    if a.dtype.kind == "f":
        shifts, better = _paired(values, shifts), _paired(values, better)
    improved = is_large & (_length(matrix @ better - better * (row + shifts)) < error)
    return (
        where(improved[..., None], values + (shifts * largest)[..., 0, :], values),
        where(improved[..., None, None], better, vectors),
    )


def _general(function: str, a: Any, flags: int) -> tuple[ndarray, ndarray]:
    a = square_matrices(function, a)
    dtype = working_dtype(function, a)
    small = _lapack.takes_small_eig(a)
    a = a.astype(in_double(dtype) if small else dtype, copy=False)
    largest = largest_part(a)
    require_none(function, "Array must not contain infs or NaNs", ~isfinite(largest[..., 0, 0]))
    # Only as far down as LAPACK does: a tiny element matters if the one across from it is huge.
    limits = np.finfo(a.dtype)
    scale = balancing_scale(largest, -limits.minexp // 2 - limits.nmant)
    a = a * scale
    values, vectors, info = (_lapack.small_eig if small else _by_geev)(a, flags)
    if any_set(info):
        results = [values, vectors] if flags else [values]
        failed = redo(functools.partial(_reversed, flags=flags), a, info != 0, results)
        require_none(function, _UNCONVERGED, failed)
    if flags and a.size and not small:
        values, vectors = _polished(a, values, vectors)
    return c_ordered(values * (1 / scale[..., 0]), np.promote_types(dtype, np.complex64)), vectors


def eig(a: ArrayLike) -> EigResult:
    """Eigenvalues, in no set order, and right eigenvectors as columns. Both are complex."""
    values, vectors = _general("eig", a, VECTORS)
    return EigResult(values, c_ordered(vectors, values.dtype))


def eigvals(a: ArrayLike) -> ndarray:
    """Complex eigenvalues, in no set order."""
    return _general("eigvals", a, 0)[0]
