"""Knyazev's locally optimal block preconditioned conjugate gradients, for extreme eigenpairs.

Each step finds the best vectors in the span of the current ones, their preconditioned residuals and
their last changes. That basis is kept orthonormal, and sheds the directions that have become
dependent, so the iteration goes on to rounding without a restart.
"""

import math
import warnings
from typing import Any

import numpy as np

from gpuarr._array._creation import eye
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import sqrt
from gpuarr._runtime._precision import tf32
from gpuarr.linalg._eigen import eigh
from gpuarr.linalg._stacks import adjoint, squared_sizes
from gpuarr.sparse.linalg._operator import Map, Matrix, as_operator, dense_operand, vector_map
from gpuarr.sparse.linalg._vectors import working_dtype

# Vectors, and their products with B.
_Block = tuple[ndarray, ndarray]


def _block_map(name: str, given: Any, X: ndarray, dtype: np.dtype[Any]) -> Map:
    """The product with a block of vectors. None is the identity."""
    if given is None:
        return lambda block: block
    if callable(given) and not hasattr(given, "shape"):
        return lambda block: dense_operand("lobpcg", given(block), block).astype(dtype)
    matrix = as_operator("lobpcg", given, X)
    if matrix.shape != (len(X),) * 2:
        raise ValueError(f"lobpcg: shapes of {name} {matrix.shape} and X {X.shape} do not fit")
    if isinstance(matrix, Matrix):
        return vector_map(matrix, dtype)
    return lambda block: matrix.matmat(block).astype(dtype)


def _orthonormal(V: ndarray, weigh: Map, against: list[_Block]) -> _Block:
    """A basis under B of what V adds to the orthonormal blocks. The second pass mends the first."""
    eps = float(np.finfo(V.dtype).eps)
    for least_share in (16 * eps, math.sqrt(eps)):
        for known, weighed in against:
            V = V - known @ (adjoint(weighed) @ V)
        gram = adjoint(V) @ weigh(V)
        lengths = sqrt(abs(gram.diagonal()))
        scales = where(lengths > 0, 1 / lengths, 0)
        values, vectors = eigh(gram * scales[:, None] * scales)
        first = int((values <= least_share * len(values)).sum())
        V = V @ (scales[:, None] * vectors[:, first:] / sqrt(values[first:]))
    return V, weigh(V)


def _ritz_pairs(basis: ndarray, image: ndarray, k: int, largest: bool) -> tuple[ndarray, ndarray]:
    """The k wanted values of the projection, the most extreme first, and their weights."""
    values, weights = eigh(adjoint(basis) @ image)
    wanted = slice(None, -k - 1, -1) if largest else slice(k)
    return values[wanted].copy(), weights[:, wanted].copy()


@tf32(False)
def lobpcg(
    A: Any,
    X: Any,
    B: Any = None,
    M: Any = None,
    Y: Any = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Any, ...]:
    """The largest or smallest eigenvalues of A x = w B x, and their vectors, from the guesses X.

    M is a preconditioner, and the vectors are kept orthogonal to the columns of Y. If a residual
    is above `tol` after `maxiter` steps (20 by default), it warns and gives the best step.
    """
    X = dense_operand("lobpcg", X)
    if X.ndim != 2 or not 0 < X.shape[1] <= len(X):
        raise ValueError(f"lobpcg: X must be a matrix with a column for each pair, not {X.shape}")
    size, k = X.shape
    dtype = working_dtype(X.dtype, *(getattr(x, "dtype", None) for x in (A, B)))
    product, weigh, precondition = (
        _block_map(name, x, X, dtype) for name, x in (("A", A), ("B", B), ("M", M))
    )
    tol = math.sqrt(np.finfo(dtype).eps) * size if tol is None or tol <= 0 else tol
    maxiter, constraints = 20 if maxiter is None else maxiter, []
    if Y is not None:
        Y = dense_operand("lobpcg", Y, X)
        if Y.ndim != 2 or len(Y) != size:
            raise ValueError(f"lobpcg: shapes of Y {Y.shape} and X {X.shape} do not fit")
        constraints = [_orthonormal(Y.astype(dtype), weigh, [])]
    elif size < 5 * k:
        X = eye(size, dtype=dtype, like=X)
    basis, weighed = _orthonormal(X.astype(dtype), weigh, constraints)
    if basis.shape[1] < k:
        raise ValueError("lobpcg: the columns of X are linearly dependent")
    image, value_history, norm_history = product(basis), [], []
    best: tuple[float, ndarray, ndarray] = (math.inf, basis, basis)
    for step in range(maxiter + 2):
        values, weights = _ritz_pairs(basis, image, k, largest)
        X, AX = basis @ weights, image @ weights
        BX = X if B is None else weighed @ weights
        residuals = AX - BX * values
        norms = sqrt(squared_sizes(residuals).sum(0))
        value_history.append(values)
        norm_history.append(norms)
        sizes = norms.to_host()
        if verbosityLevel:
            print(f"lobpcg: step {step}, eigenvalues {values}, residual norms {sizes}")
        if sizes.max() <= best[0]:
            best = float(sizes.max()), values, X
        if sizes.max() <= tol or step > maxiter:
            break
        active = asarray(np.flatnonzero(sizes > tol), device=X.device)
        search = precondition(residuals[:, active])
        if step:
            search = concatenate([search, basis[:, k:] @ weights[k:, active]], 1)
        search, weighed_search = _orthonormal(search, weigh, [*constraints, (X, BX)])
        if search.shape[1] == 0:
            break
        basis, image = concatenate([X, search], 1), concatenate([AX, product(search)], 1)
        weighed = basis if B is None else concatenate([BX, weighed_search], 1)
    if best[0] > tol:
        message = f"lobpcg: after {step} steps a residual is {best[0]:.3g}, above tol={tol:.3g}"
        warnings.warn(message, UserWarning, stacklevel=3)
    histories = (value_history, retLambdaHistory), (norm_history, retResidualNormsHistory)
    return *best[1:], *(history for history, wanted in histories if wanted)
