"""A direct solver for banded matrices: Wright's cyclic reduction, by stacks of QR factorisations.

With its unknowns shifted by half the band, the matrix is a ring of blocks of equations,
left[i] @ x[i] + right[i] @ x[i + 1] = b[i]. Two neighbours share one block of unknowns, which a QR
factorisation removes from one of them. That halves the ring, and is stable for any matrix.
"""

from typing import NamedTuple

from gpuarr._array._creation import arange, ones_like, zeros
from gpuarr._array._joining import concatenate
from gpuarr._core import evaluate, ndarray
from gpuarr._manipulation._padding import pad
from gpuarr._manipulation._rearranging import roll
from gpuarr._manipulation._stacking import hstack
from gpuarr._math._ufuncs import frexp, ldexp
from gpuarr._runtime._precision import tf32
from gpuarr.linalg import _lapack
from gpuarr.linalg._factor import qr
from gpuarr.linalg._stacks import adjoint, main_diagonal
from gpuarr.sparse._array import SparseArray

# A band's factors, and the work on them, take so many elements for each row and unit of its side.
BAND_COPIES = 12


def block_side(matrix: SparseArray) -> int:
    """Twice the distance of the farthest entry from the diagonal, and at least 2."""
    rows, columns = matrix._coordinates()
    return 2 * int(abs(rows - columns).max(initial=1))


class _Level(NamedTuple):
    """For each pair of blocks, the equations that give the unknowns x[i + 1] which they share.

    triangle @ x[i + 1] + before @ x[i] + after @ x[i + 2] is the top half of mixer @ b.
    """

    mixer: ndarray
    triangle: ndarray
    before: ndarray
    after: ndarray


def _ring(matrix: SparseArray, side: int) -> tuple[ndarray, ndarray, ndarray]:
    """The blocks, padded by the identity, and the sizes by which their rows have been divided."""
    entries, size = matrix._distinct(), matrix.shape[0]
    count = -(-size // side)
    padding = arange(size, count * side, device=matrix.device)
    band = zeros((count * side, 2 * side), matrix.dtype, device=matrix.device)
    for rows, columns, data in [(*entries._coordinates(), entries.data), (padding, padding, 1)]:
        band[rows, columns + side // 2 - rows // side * side] = data
    # Householder's errors follow a column's largest element, and would swamp a small row.
    sizes = abs(band).max(1, keepdims=True)
    sizes = ldexp(ones_like(sizes), frexp(sizes)[1] - 1)
    blocks = (band / sizes).reshape(count, side, 2 * side)
    return blocks[..., :side], blocks[..., side:], sizes


class BandedSolver:
    """Called with a vector or a matrix b, gives the x for which matrix @ x == b."""

    @tf32(False)
    def __init__(self, matrix: SparseArray, side: int) -> None:
        left, right, self.sizes = _ring(matrix, side)
        self.side, self.levels = side, []
        while len(left) > 1:
            end = len(left) // 2 * 2
            q, r = qr(concatenate([right[:end:2], left[1::2]], 1), "complete")
            mixer = adjoint(q)
            before, after = mixer[..., :side] @ left[:end:2], mixer[..., side:] @ right[1::2]
            level = _Level(mixer, *(x[:, :side].copy() for x in (r, before, after)))
            evaluate(*level)
            self.levels.append(level)
            left = concatenate([before[:, side:], left[end:]])
            right = concatenate([after[:, side:], right[end:]])
        self.lu, self.rows, _ = _lapack.getrf(left + right, matrix.dtype)

    def pivots(self) -> list[ndarray]:
        """Views of all that a solve divides by."""
        return [main_diagonal(x) for x in (self.lu, *(level.triangle for level in self.levels))]

    @tf32(False)
    def __call__(self, b: ndarray) -> ndarray:
        side, tops = self.side, []
        width = b.size // len(b)
        padded = pad(b.reshape(len(b), width), ((0, len(self.sizes) - len(b)), (0, 0)))
        x = (padded / self.sizes).reshape(-1, side, width)
        for level in self.levels:
            end = 2 * len(level.mixer)
            mixed = level.mixer @ x[:end].reshape(-1, 2 * side, width)
            tops.append(mixed[:, :side])
            x = concatenate([mixed[:, side:], x[end:]])
        x = _lapack.getrs(self.lu, self.rows, x, x.dtype)
        for level, top in zip(self.levels[::-1], tops[::-1], strict=True):
            pairs = len(top)
            rest = top - level.before @ x[:pairs] - level.after @ roll(x, -1, 0)[:pairs]
            shared = _lapack.trsm(level.triangle, rest, x.dtype, _lapack.UPPER)
            x = concatenate([hstack([x[:pairs], shared]).reshape(-1, side, width), x[pairs:]])
        return roll(x.reshape(-1, width), -(side // 2), 0)[: len(b)].reshape(b.shape)
