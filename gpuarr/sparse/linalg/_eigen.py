"""A few eigenpairs of a Hermitian operator."""

import operator
import warnings
from typing import Any

from gpuarr._array._creation import zeros
from gpuarr._core import ndarray
from gpuarr._runtime._device import Device
from gpuarr._sorting._ordering import argsort
from gpuarr.linalg._eigen import eigh, eigvalsh
from gpuarr.sparse._construct import device_generator, eye_array
from gpuarr.sparse.linalg._inverse import Inverse
from gpuarr.sparse.linalg._lanczos import ArpackError, Lanczos
from gpuarr.sparse.linalg._operator import (
    LinearOperator,
    Map,
    Matrix,
    as_operator,
    dense_operand,
    vector_map,
)
from gpuarr.sparse.linalg._vectors import magnitude, working_dtype


class ArpackNoConvergence(ArpackError):
    """eigsh reached maxiter. `eigenvalues` and `eigenvectors` hold the pairs that converged."""

    __module__ = "gpuarr.sparse.linalg"

    def __init__(self, msg: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


def _shifted(
    A: LinearOperator, M: LinearOperator | None, shift: float, dtype: Any
) -> LinearOperator:
    """A - shift M, as a matrix if they are matrices."""
    M = M or Matrix(eye_array(A.shape[0], dtype=dtype))
    if not (isinstance(A, Matrix) and isinstance(M, Matrix)):
        return A - shift * M
    a, m = (x.A.astype(dtype) for x in (A, M))
    return Matrix(a - shift * m)


def _transformed(
    A: LinearOperator, others: list[LinearOperator | None], sigma: Any, mode: str, dtype: Any
) -> tuple[Map, Map, Map]:
    """The operator to iterate with, its inner product's weight, and the way back to A's values.

    `others` are M, Minv and OPinv.
    """

    def same(x: ndarray) -> ndarray:
        return x

    m, m_inverse, shifted_inverse = (vector_map(x, dtype) if x else None for x in others)
    a, M, weigh = vector_map(A, dtype), others[0], m or same
    if sigma is None:
        if shifted_inverse is not None or (m is None and m_inverse is not None):
            raise ValueError("eigsh: OPinv needs a sigma, and Minv needs an M")
        undo = same if M is None else m_inverse or Inverse(M, dtype, "M", "Minv")
        return lambda x: undo(a(x)), weigh, same
    if m_inverse is not None:
        raise ValueError("eigsh: Minv cannot be given with a sigma")
    if mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"eigsh: mode is 'normal', 'buckling' or 'cayley', not {mode!r}")
    shift = float(sigma)
    solve = shifted_inverse or Inverse(
        _shifted(A, M, shift, dtype), dtype, "A - sigma M", "OPinv", may_be_singular=True
    )
    if mode == "normal":
        return lambda x: solve(weigh(x)), weigh, lambda t: shift + 1 / t
    if mode == "buckling":
        return lambda x: solve(a(x)), a, lambda t: shift * t / (t - 1)
    return lambda x: solve(a(x) + shift * weigh(x)), weigh, lambda t: shift * (t + 1) / (t - 1)


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """k eigenvalues of a Hermitian A, ascending, and their vectors as columns: A x = w M x.

    `which` asks for the largest or smallest ("L", "S") by magnitude or algebraically ("M", "A"),
    or for both ends ("BE"). With sigma it speaks of 1 / (w - sigma), so "LM" finds those nearest.
    """
    A = as_operator("eigsh", A, v0)
    size, k = A.shape[0], operator.index(k)
    matrix = A.A if isinstance(A, Matrix) else None
    if A.shape[1] != size:
        raise ValueError(f"eigsh: expected a square matrix, not shape {A.shape}")
    if k <= 0:
        raise ValueError(f"eigsh: k must be at least 1, not {k}")
    if k >= size:
        if not isinstance(matrix, ndarray) or M is not None:
            raise TypeError(f"eigsh needs k < {size}. For all eigenvalues use gpuarr.linalg.eigh")
        warnings.warn(f"eigsh: k >= {size}, so eigh finds all eigenvalues", RuntimeWarning, 2)
        return tuple(eigh(matrix)) if return_eigenvectors else eigvalsh(matrix)
    if which not in ("LM", "SM", "LA", "SA", "BE"):
        raise ValueError(f"eigsh: which is 'LM', 'SM', 'LA', 'SA' or 'BE', not {which!r}")
    ncv = min(max(2 * k + 1, 20) if ncv is None else ncv, size)
    maxiter = 10 * size if maxiter is None else maxiter
    if ncv <= k or maxiter <= 0:
        raise ValueError(f"eigsh needs ncv > k and maxiter > 0, not {ncv=}, {k=} and {maxiter=}")
    others = [None if x is None else as_operator("eigsh", x, v0) for x in (M, Minv, OPinv)]
    if any(x.shape != A.shape for x in others if x):
        raise ValueError(f"eigsh: M, Minv and OPinv must have A's shape, {A.shape}")
    dtype = working_dtype(A.dtype, others[0].dtype if others[0] else None)
    if v0 is not None:
        v0 = dense_operand("eigsh", v0, 0 if matrix is None else matrix)
        if v0.shape != (size,):
            raise ValueError(f"eigsh: v0 has shape {v0.shape}, but A has shape {A.shape}")

    with Device(getattr(v0 if matrix is None else matrix, "device", None)):
        product, weigh, restore = _transformed(A, others, sigma, mode, dtype)
        basis = zeros((ncv + 1, size), dtype)
        lanczos = Lanczos(product, weigh, basis, device_generator(rng))
        start = lanczos.random_vector() if v0 is None else (v0 / magnitude(v0)).astype(dtype)
        if lanczos.place(0, start) == 0:
            raise ArpackError("eigsh: the starting vector is zero, or M is not positive definite")
        values, vectors = lanczos.solve(
            k, which, tol, maxiter, locks=sigma is not None, is_cheap=sigma is None and M is None
        )
    values = restore(values)
    order = argsort(values)
    if values.size < k:
        message = f"eigsh: only {values.size} of {k} eigenvalues converged in {maxiter} restarts"
        raise ArpackNoConvergence(message, values[order], vectors[order].T)
    if return_eigenvectors:
        return values[order], vectors[order].T
    # Without vectors, SciPy puts the most wanted value last.
    return values[order] if which == "BE" or sigma is not None else values[::-1].copy()
