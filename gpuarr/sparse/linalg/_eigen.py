"""A few eigenpairs of a Hermitian operator, by Lanczos' method with thick restarts."""

import math
import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import eye, zeros
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray
from gpuarr._runtime._device import Device
from gpuarr._sorting._ordering import argsort
from gpuarr.linalg._eigen import eigh, eigvalsh
from gpuarr.sparse._construct import device_generator, eye_array
from gpuarr.sparse.linalg._inverse import Inverse
from gpuarr.sparse.linalg._operator import (
    LinearOperator,
    Map,
    Matrix,
    as_operator,
    dense_operand,
    vector_map,
)
from gpuarr.sparse.linalg._vectors import (
    coefficients,
    download,
    magnitude,
    real_inner,
    working_dtype,
)

# A value that is so many times another swamps its digits. It is then locked, with those near it.
_SWAMPING_RATIO, _LOCKED_RANGE = 4096, 64


class ArpackError(RuntimeError):
    """eigsh failed. The name is SciPy's."""

    __module__ = "gpuarr.sparse.linalg"


class ArpackNoConvergence(ArpackError):
    """eigsh reached maxiter. `eigenvalues` and `eigenvectors` hold the pairs that converged."""

    __module__ = "gpuarr.sparse.linalg"

    def __init__(self, msg: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


def _ranking(values: NDArray[Any], which: str) -> NDArray[Any]:
    """The places of the values, the most wanted first."""
    if which == "BE":
        places = np.arange(values.size)
        return np.argsort(values)[np.argsort(np.minimum(2 * places + 1, 2 * places[::-1]))]
    keys = abs(values) if which[1] == "M" else values
    return np.argsort(-keys if which[0] == "L" else keys, kind="stable")


class _Lanczos:
    """Rows of a basis, orthonormal under `weigh`, and the operator's projection onto them.

    The first `locked` rows are eigenvectors that have converged, and take no further part.
    """

    def __init__(self, product: Map, weigh: Map, basis: ndarray, rng: Any) -> None:
        self.product, self.weigh, self.basis, self.rng = product, weigh, basis, rng
        self.limits = np.finfo(basis.dtype)
        self.width, self.locked = len(basis) - 1, 0
        self.projected = zeros((len(basis),) * 2, self.limits.dtype, device=basis)
        # The iteration squares its vectors, so it runs on the operator divided by this.
        self.gain = magnitude(product(self.random_vector()))

    def random_vector(self) -> ndarray:
        return self.rng.uniform(-1, 1, self.basis.shape[1]).astype(self.basis.dtype)

    def place(self, row: int, w: ndarray) -> float:
        """Stores w, made orthonormal. Gives the norm that was left of it, or 0 if none was."""
        known = self.basis[:row]
        # What one pass of Gram-Schmidt cancels, the next cannot, unless w is all rounding error.
        for _ in range(3):
            weighed = self.weigh(w)
            before = real_inner(w, weighed)
            if row:
                w = w - coefficients(known, weighed) @ known
            squared_before, squared = download(before, real_inner(w, self.weigh(w)))
            if not math.isfinite(squared_before):
                raise ArpackError("eigsh: the operator gave a vector that is not finite")
            if squared > max(squared_before / 2, 0):
                self.basis[row] = w / math.sqrt(squared)
                return math.sqrt(squared)
        return 0.0

    def extend(self, start: int) -> None:
        """Fills the basis after row `start`, which is coupled to all the rows before it."""
        basis, projected = self.basis, self.projected
        for row in range(start, self.width):
            v = basis[row]
            w = self.product(v) / self.gain
            alpha = real_inner(self.weigh(v), w)
            projected[row, row, ...] = alpha
            w = w - alpha * v
            if row > start:
                w = w - projected[row, row - 1, ...] * basis[row - 1]
            elif row:
                w = w - projected[row, :row] @ basis[:row]
            complete = row + 1 == basis.shape[1]
            beta = 0.0 if complete else self.place(row + 1, w)
            projected[row + 1, row, ...] = beta
            # An invariant subspace was found, so the search goes on elsewhere.
            if beta == 0 and not complete and self.place(row + 1, self.random_vector()) == 0:
                raise ArpackError("eigsh: the basis cannot grow. Is M positive definite?")

    def ritz_pairs(self) -> tuple[ndarray, ndarray]:
        """The projection's eigenvalues and eigenvectors, the locked ones first."""
        locked, width = self.locked, self.width
        active, rotation = eigh(self.projected[locked:width, locked:width], "L")
        if not locked:
            return active, rotation
        whole = eye(width, dtype=rotation.dtype)
        whole[locked:, locked:] = rotation
        return concatenate([self.projected.diagonal()[:locked], active]), whole

    def restart(self, places: NDArray[Any], values: ndarray, rotation: ndarray) -> ndarray:
        """Keeps only the Ritz pairs at these places, and gives the places on the device."""
        chosen = asarray(places, device=self.basis.device)
        self.basis[: places.size] = rotation.T[chosen] @ self.basis[: self.width]
        self.projected[...] = 0
        self.projected.reshape(-1)[:: self.width + 2][: places.size] = values[chosen]
        return chosen

    def swamping(
        self, sizes: NDArray[Any], converged: NDArray[Any], wanted: NDArray[Any]
    ) -> NDArray[Any]:
        """The places of the values to lock, so that far smaller ones can be found to rounding."""
        largest = sizes[self.locked :].max()
        places = np.flatnonzero(converged & (sizes * _LOCKED_RANGE > largest))
        places = places[places >= self.locked]
        others = np.setdiff1d(wanted[wanted >= self.locked], places)
        has_room = self.locked + places.size + others.size < self.width
        return (
            places if has_room and (sizes[others] * _SWAMPING_RATIO < largest).any() else places[:0]
        )

    def solve(
        self, k: int, which: str, tol: float, maxiter: int, locks: bool
    ) -> tuple[ndarray, ndarray]:
        """The wanted values that converged, and their vectors as rows.

        `locks` suits an inverse, whose rounding errors lie along its dominant eigenvectors.
        """
        basis, projected, width, kept = self.basis, self.projected, self.width, 0
        for cycle in range(1, maxiter + 1):
            self.extend(kept)
            values, rotation = self.ritz_pairs()
            couplings = projected[width, width - 1, ...] * rotation[-1]
            estimates, errors = stack([values, abs(couplings)]).to_host()
            ranking, sizes, locked = _ranking(estimates, which), abs(estimates), self.locked
            converged = errors <= np.maximum(
                tol * sizes, self.limits.eps * sizes[locked:].max() / 8
            )
            settled = ranking[:k][converged[ranking[:k]]]
            swamping = self.swamping(sizes, converged, ranking[:k]) if locks else ranking[:0]
            if cycle == maxiter:
                if swamping.size:
                    settled = np.intersect1d(settled, np.r_[:locked, swamping])
                break
            if swamping.size:
                self.restart(np.r_[:locked, swamping], values, rotation)
                kept = self.locked = locked + swamping.size
                self.place(kept, self.random_vector())
                continue
            if settled.size == k:
                break
            active = ranking[ranking >= locked]
            needed = np.count_nonzero(ranking[:k] >= locked)
            places = np.r_[:locked, active[: needed + (active.size - needed) // 3]]
            chosen, kept = self.restart(places, values, rotation), places.size
            basis[kept] = basis[width]
            projected[kept, :kept] = couplings[chosen]
        return values[settled] * self.gain, rotation.T[settled] @ basis[:width]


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
        lanczos = _Lanczos(product, weigh, basis, device_generator(rng))
        start = lanczos.random_vector() if v0 is None else (v0 / magnitude(v0)).astype(dtype)
        if lanczos.place(0, start) == 0:
            raise ArpackError("eigsh: the starting vector is zero, or M is not positive definite")
        values, vectors = lanczos.solve(k, which, tol, maxiter, locks=sigma is not None)
    values = restore(values)
    order = argsort(values)
    if values.size < k:
        message = f"eigsh: only {values.size} of {k} eigenvalues converged in {maxiter} restarts"
        raise ArpackNoConvergence(message, values[order], vectors[order].T)
    if return_eigenvectors:
        return values[order], vectors[order].T
    # Without vectors, SciPy puts the most wanted value last.
    return values[order] if which == "BE" or sigma is not None else values[::-1].copy()
