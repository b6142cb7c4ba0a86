"""Direct solvers for sparse square systems."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import _core
from gpuarr._array._creation import counting, full, ones_like, zeros
from gpuarr._array._transfer import to_device
from gpuarr._core import evaluate, ndarray, where
from gpuarr._math._ufuncs import frexp, isfinite, ldexp, maximum, sin
from gpuarr._runtime._precision import tf32
from gpuarr.linalg import _lapack
from gpuarr.linalg._stacks import in_double
from gpuarr.sparse import _arithmetic
from gpuarr.sparse._array import SparseArray, csr_array
from gpuarr.sparse._assembly import issparse
from gpuarr.sparse._construct import of_their_kind
from gpuarr.sparse._pattern import accumulate, gather, places_of, wide
from gpuarr.sparse.linalg._banded import BAND_COPIES, BandedSolver, block_side
from gpuarr.sparse.linalg._fronts import Analysis, FrontalSolver, host_graph
from gpuarr.sparse.linalg._operator import Map, dense_operand

# Up to these, a dense or a banded factorisation takes less time than a dissection.
_DENSE_SIZE, _NARROW_SIDE = 2048, 8
_EPS = float(np.finfo(float).eps)
# Refinement aims at the first backward error, and has failed if it stops short of the second.
_AIMED_ERROR, _TOLERATED_ERROR, _REFINEMENTS = 2 * _EPS, 256 * _EPS, 12
_ORDERINGS = (None, "COLAMD", "MMD_ATA", "MMD_AT_PLUS_A", "NATURAL")


class MatrixRankWarning(UserWarning):
    """spsolve was given a singular matrix."""

    __module__ = "gpuarr.sparse.linalg"


class _Singular(RuntimeError):
    def __init__(self) -> None:
        super().__init__("the matrix is exactly singular, or is not finite")


def _scales(lines: ndarray, values: ndarray, size: int) -> ndarray:
    """For each row or column, the power of two that brings its largest element near 1."""
    largest = accumulate(zeros(size, device=values), wide(lines) * 8, abs(values), maximum)
    if not ((largest > 0) & isfinite(largest)).all():
        raise _Singular
    return ldexp(ones_like(largest), -maximum(frexp(largest)[1], -1000))


def _pivoted(matrix: SparseArray) -> Map:
    """A factorisation that is stable for any matrix: of its band, or of all of it."""
    size, side = matrix.shape[0], block_side(matrix)
    if size > _DENSE_SIZE and BAND_COPIES * side < size:
        banded = BandedSolver(matrix, side)
        if not all(pivots.all() for pivots in banded.pivots()):
            raise _Singular
        return banded
    lu, rows, info = _lapack.getrf(matrix.toarray(), matrix.dtype)
    if info:
        raise _Singular
    return lambda b: _lapack.getrs(lu, rows, b, matrix.dtype)


class _Solver:
    """Factorises a canonical csr array in double precision, and refines each solution."""

    @tf32(False)
    def __init__(self, A: SparseArray, dtype: np.dtype[Any]) -> None:
        size, (rows, columns) = A.shape[0], A._coordinates()
        values = A.data.astype(in_double(dtype))
        self.row_scales = _scales(rows, values, size)
        values = values * gather(self.row_scales, rows)
        self.column_scales = _scales(columns, values, size)
        self.matrix = A._with_data(values * gather(self.column_scales, columns))
        evaluate(self.matrix.data, self.row_scales, self.column_scales)
        self.norm = abs(self.matrix).sum(1).max(initial=0)
        self.is_stable = size <= _DENSE_SIZE or block_side(A) <= _NARROW_SIDE
        if self.is_stable:
            self.factors = _pivoted(self.matrix)
            return
        analysis = A._pattern.remembered(Analysis, lambda: Analysis(A._pattern))
        if not analysis.levels:
            raise _Singular
        self.factors = FrontalSolver(analysis, self.matrix.data)
        # A singular matrix shows only when refinement fails, as it does for almost any vector.
        self(sin(counting(size, values) ** 2.0 + 1)[:, None])

    @functools.cached_property
    def stable_factors(self) -> Map:
        """For a matrix whose pivots lie outside their fronts. It is ordered for a narrow band."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        order = reverse_cuthill_mckee(host_graph(self.matrix._pattern))
        there, back = (to_device(x, self.matrix.device) for x in (order, np.argsort(order)))
        factors = _pivoted(self.matrix[there][:, there])
        return lambda b: factors(b[there])[back]

    def _refined(self, factors: Map, b: ndarray) -> tuple[ndarray, float]:
        """x, and the largest backward error of the columns in which b is finite."""
        x, before, b_norms = factors(b), math.inf, abs(b).max(0)
        for _ in range(_REFINEMENTS):
            residual = b - self.matrix @ x
            errors = abs(residual).max(0) / (self.norm * abs(x).max(0) + b_norms)
            error = float(where(isfinite(b_norms) & (b_norms > 0), errors, 0).max())
            if not _AIMED_ERROR < error < before / 2:
                break
            x, before = x + factors(residual), error
        return x, error

    @tf32(False)
    def __call__(self, b: ndarray) -> ndarray:
        if b.size == 0:
            return b.copy()
        b = (b * self.row_scales[:, None]).astype(self.matrix.dtype, copy=False)
        x, error = self._refined(self.factors, b)
        if not (self.is_stable or error <= _TOLERATED_ERROR):
            x, _ = self._refined(self.stable_factors, b)
        return x * self.column_scales[:, None]


def _square(function: str, A: Any, *others: Any) -> SparseArray:
    """As a canonical csr array. A conversion is kept, and so is what is learnt from it."""
    A = _arithmetic.operands(function, A, *others)[0]
    A = A if issparse(A) else csr_array(A)
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(f"{function}: the matrix must be square, not of shape {A.shape}")
    return A._canonical("csr", keep=True)


def _columns(function: str, A: SparseArray, b: ndarray) -> ndarray:
    if b.ndim not in (1, 2) or len(b) != A.shape[0]:
        raise ValueError(f"{function}: shapes of A {A.shape} and b {b.shape} do not fit")
    return b[:, None] if b.ndim == 1 else b


def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """The x for which A @ x == b: a vector if b has one column, and else sparse if b is.

    A singular matrix gives NaNs, with a warning. The order of elimination is always gpuarr's own.
    """
    if permc_spec not in _ORDERINGS:
        raise ValueError(f"spsolve: permc_spec is one of {_ORDERINGS}, not {permc_spec!r}")
    matrix = _square("spsolve", A, b)
    given = _arithmetic.operands("spsolve", matrix, b)[1]
    dense = given.toarray() if issparse(given) else dense_operand("spsolve", given)
    columns = _columns("spsolve", matrix, dense)
    dtype = np.result_type(np.float32, matrix.dtype, columns.dtype)
    try:
        x = _Solver(matrix, dtype)(columns).astype(dtype, copy=False)
    except _Singular:
        warnings.warn("spsolve: the matrix is exactly singular", MatrixRankWarning, stacklevel=2)
        x = full(columns.shape, np.nan, dtype, device=columns)
    if columns.shape[1] == 1:
        return x[:, 0]
    if not issparse(given):
        return x
    format = "csr" if getattr(A, "format", None) == "csr" else "csc"
    return of_their_kind([A], csr_array(x).asformat(format))


def factorized(A: Any) -> Callable[[Any], ndarray]:
    """Factorise A, and give the function that solves A @ x == b for a vector or a matrix b."""
    matrix = _square("factorized", A)
    dtype = np.result_type(np.float32, matrix.dtype)
    solver = _Solver(matrix, dtype)

    def solve(b: Any) -> ndarray:
        b = dense_operand("factorized", b, matrix)
        columns = _columns("factorized", matrix, b).astype(dtype, casting="safe", copy=False)
        return solver(columns).astype(dtype, copy=False).reshape(b.shape)

    return solve


def _substitute_on_cpu(x: Any, data: Any, indices: Any, indptr: Any, b: Any, **kind: bool) -> None:
    from scipy import sparse

    matrix = sparse.csr_array((data, indices, indptr), (len(b),) * 2, copy=True)
    triangle = (sparse.tril if kind["lower"] else sparse.triu)(matrix, format="csr")
    x[...] = sparse.linalg.spsolve_triangular(triangle, b, **kind)


def _has_full_diagonal(matrix: SparseArray) -> bool:
    def find_places() -> ndarray:
        rows, columns = matrix._coordinates()
        return places_of(rows == columns)

    places = matrix._pattern.remembered("diagonal", find_places)
    return len(places) == matrix.shape[0] and bool(gather(matrix.data, places).all())


def spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> ndarray:
    """Solve with the lower or upper triangle of A. Nothing is overwritten."""
    matrix = _square("spsolve_triangular", A, b)
    b = dense_operand("spsolve_triangular", b, matrix)
    columns = _columns("spsolve_triangular", matrix, b)
    dtype = np.result_type(np.float32, matrix.dtype, b.dtype)
    if not (unit_diagonal or _has_full_diagonal(matrix)):
        raise LinAlgError("spsolve_triangular: A is singular, with a zero on its diagonal")
    if b.size == 0 or matrix.nnz == 0:
        return b.astype(dtype)
    values, pattern = matrix.data.astype(dtype, copy=False), matrix._pattern
    if b.device.type != "cpu":
        x = _core.sparse_substitute(pattern.plan(dtype), values, columns, lower, unit_diagonal)
        return x.reshape(b.shape)
    x = zeros(b.shape, dtype, device=b)
    substitute = functools.partial(_substitute_on_cpu, lower=lower, unit_diagonal=unit_diagonal)
    parts = values, pattern.columns, pattern.rows, b.astype(dtype, copy=False)
    _core.call_on_cpu(substitute, (x,), parts)
    return x
