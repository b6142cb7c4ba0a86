"""Solves with one Hermitian operator many times, to rounding, as eigsh must.

A factorisation does so however ill-conditioned the matrix is, and so comes first if it is small.
Otherwise MINRES tries, and a larger factorisation stands behind it.
"""

import contextlib
import itertools
import math
from typing import Any

import numpy as np

from gpuarr._array._creation import eye, zeros_like
from gpuarr._array._joining import concatenate
from gpuarr._core import OutOfMemoryError, ndarray, where
from gpuarr.linalg import _lapack
from gpuarr.linalg._stacks import main_diagonal
from gpuarr.sparse._array import SparseArray
from gpuarr.sparse.linalg._banded import BAND_COPIES, BandedSolver, block_side
from gpuarr.sparse.linalg._minres import minres_steps
from gpuarr.sparse.linalg._operator import LinearOperator, Map, Matrix, vector_map
from gpuarr.sparse.linalg._vectors import length, magnitude

# The most elements that factors may take: at once if dense, at once if banded, and in need.
_DENSE_AT_ONCE, _BANDED_AT_ONCE, _IN_NEED = 2**24, 2**28, 2**29
_ALWAYS_DENSE_SIDE = 512
# MINRES's steps before a factorisation is in need, and for each row where none can be had.
_FIRST_STEPS, _STEPS_PER_ROW = 1000, 20
_CORRECTIONS = 4


def _minres(product: Map, b: ndarray, goal: float, steps: int) -> tuple[ndarray, float]:
    """x, and an estimate of the operator's norm, which is NaN if the residual missed `goal`."""
    x, norm = zeros_like(b), 0.0
    for step in itertools.islice(minres_steps(product, None, x, b), steps):
        x, norm = step.x, max(norm, math.hypot(*step.column[1:]))
        if not step.residual > goal:
            return x, norm
    return x, math.nan


def _iterate(product: Map, b: ndarray, steps: int) -> ndarray | None:
    """x with a residual as small as a factorisation's, or None.

    MINRES's own residual drifts from the true one with the square of the condition number, so the
    true one is solved for in turn.
    """
    eps, b_norm = float(np.finfo(b.dtype).eps), length(b)
    x, residual, goal, norm = zeros_like(b), b, eps * b_norm, 0.0
    if b_norm == 0:
        return x
    for _ in range(_CORRECTIONS):
        correction, seen = _minres(product, residual, goal, steps)
        if math.isnan(seen):
            break
        x, norm = x + correction, max(norm, seen)
        residual, goal = b - product(x), eps * (b_norm + norm * length(x))
        if length(residual) <= 8 * goal:
            return x
    return None


class Inverse:
    """Called with b, gives the x for which operator @ x == b. Errors give `name` and `remedy`."""

    def __init__(
        self,
        operator: LinearOperator,
        dtype: np.dtype[Any],
        name: str,
        remedy: str,
        may_be_singular: bool = False,
    ) -> None:
        self.dtype, self.name, self.remedy = dtype, name, remedy
        self.may_be_singular = may_be_singular
        self.size, self.product = operator.shape[0], vector_map(operator, dtype)
        self.matrix: Any = operator.A.astype(dtype) if isinstance(operator, Matrix) else None
        self.factors: Map | None = None
        self.scales: Any = 1
        self.steps = _FIRST_STEPS
        is_dense = isinstance(self.matrix, ndarray)
        self._factorise(math.inf if is_dense else _DENSE_AT_ONCE, _BANDED_AT_ONCE)
        if self.factors is None and self.matrix is not None:
            sizes = abs(self.matrix).sum(1)
            self.scales = where(sizes > 0, sizes, 1) ** -0.5

    def _dense(self) -> ndarray:
        if self.matrix is not None:
            return self.matrix.toarray() if isinstance(self.matrix, SparseArray) else self.matrix
        columns = eye(self.size, dtype=self.dtype)
        for column in columns:
            column[...] = self.product(column.copy())
        return columns.T

    def _factorise(self, most_dense: float, most_banded: float) -> None:
        size = self.size
        is_long = isinstance(self.matrix, SparseArray) and size > _ALWAYS_DENSE_SIDE
        side = block_side(self.matrix) if is_long else size
        if BAND_COPIES * size * side <= min(size**2, most_banded):
            banded = BandedSolver(self.matrix, side)
            self._lift_zeros(banded.pivots())
            self.factors = banded
        elif size**2 <= most_dense:
            lu, rows, _ = _lapack.getrf(self._dense(), self.dtype)
            self._lift_zeros([main_diagonal(lu)])
            self.factors = lambda b: _lapack.getrs(lu, rows, b[:, None], self.dtype)[:, 0]

    def _lift_zeros(self, pivots: list[ndarray]) -> None:
        """Whether a singular matrix's pivot comes out as zero, or as a rounding error, is luck."""
        sizes = abs(concatenate(pivots, axis=None))
        if sizes.all():
            return
        if not (self.may_be_singular and sizes.any()):
            raise ValueError(f"eigsh: {self.name} is singular")
        error = np.finfo(self.dtype).eps * where(sizes > 0, sizes, np.inf).min()
        for some in pivots:
            some[...] = where(some == 0, error, some)

    def __call__(self, b: ndarray) -> ndarray:
        if self.factors is not None:
            return self.factors(b)
        # MINRES squares its vectors, so they are scaled to about 1.
        scales, size = self.scales, magnitude(self.scales * b)
        x = _iterate(lambda v: scales * self.product(scales * v), scales * b / size, self.steps)
        if x is not None:
            return scales * x * size
        if self.steps != _FIRST_STEPS:
            raise ValueError(
                f"eigsh: MINRES does not converge on {self.name}, which is too large to factorise. "
                f"Pass {self.remedy}, an operator that solves with it"
            )
        self.steps += _STEPS_PER_ROW * self.size
        with contextlib.suppress(OutOfMemoryError):
            self._factorise(_IN_NEED, _IN_NEED)
        return self(b)
