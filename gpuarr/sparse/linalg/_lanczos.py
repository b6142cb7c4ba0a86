"""Lanczos' method with thick restarts."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import eye, zeros
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import sqrt
from gpuarr.linalg._eigen import eigh
from gpuarr.sparse.linalg._operator import Map
from gpuarr.sparse.linalg._vectors import coefficients, download, magnitude, real_inner

# A value that is so many times another swamps its digits. It is then locked, with those near it.
_SWAMPING_RATIO, _LOCKED_RANGE = 4096, 64


class ArpackError(RuntimeError):
    """eigsh failed. The name is SciPy's."""

    __module__ = "gpuarr.sparse.linalg"


def _ranking(values: NDArray[Any], which: str) -> NDArray[Any]:
    """The places of the values, the most wanted first."""
    if which == "BE":
        places = np.arange(values.size)
        return np.argsort(values)[np.argsort(np.minimum(2 * places + 1, 2 * places[::-1]))]
    keys = abs(values) if which[1] == "M" else values
    return np.argsort(-keys if which[0] == "L" else keys, kind="stable")


class Lanczos:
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

    def direction(self, row: int, start: int) -> ndarray:
        """The operator's product with the row, less its parts along the rows coupled to that."""
        basis, projected, v = self.basis, self.projected, self.basis[row]
        w = self.product(v) / self.gain
        alpha = projected[row, row, ...] = real_inner(self.weigh(v), w)
        w = w - alpha * v
        if row > start:
            return w - projected[row, row - 1, ...] * basis[row - 1]
        return w - projected[row, :row] @ basis[:row] if row else w

    def run_ahead(self, start: int) -> int:
        """Extends the basis with one pass a row, and one wait. Gives the first row that failed."""
        basis, passed = self.basis, []
        for row in range(start, min(self.width, basis.shape[1] - 1)):
            w, known = self.direction(row, start), basis[: row + 1]
            before = real_inner(w, w)
            w = w - coefficients(known, w) @ known
            squared = real_inner(w, w)
            beta = self.projected[row + 1, row, ...] = sqrt(squared)
            passed.append(squared > before / 2)
            basis[row + 1] = where(passed[-1], w / beta, 0)
        return start + [*(download(*passed) if passed else ()), False].index(False)

    def extend(self, start: int, is_cheap: bool) -> None:
        """Fills the basis after row `start`, which is coupled to all the rows before it."""
        basis, projected = self.basis, self.projected
        for row in range(self.run_ahead(start) if is_cheap else start, self.width):
            w = self.direction(row, start)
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
        self, k: int, which: str, tol: float, maxiter: int, locks: bool, is_cheap: bool
    ) -> tuple[ndarray, ndarray]:
        """The wanted values that converged, and their vectors as rows.

        `locks` suits an inverse, whose rounding errors lie along its dominant eigenvectors.
        `is_cheap` suits a plain product with no weight, where a wait costs as much as a step.
        """
        basis, projected, width, kept = self.basis, self.projected, self.width, 0
        for cycle in range(1, maxiter + 1):
            self.extend(kept, is_cheap)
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
