"""The cpu device's counterparts of the routines of csrc/vendor/lapack.h, which work in place.

NumPy exposes neither an LU factorisation nor a triangular solver. Those two halve their matrices,
so that nearly all their arithmetic is in matrix products.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from gpuarr._runtime._registry import hook
from gpuarr.linalg._lapack import ADJOINT, HERMITIAN, REAL, TRANSPOSE, UNIT_DIAGONAL, UPPER, VECTORS

Stack = NDArray[Any]


def _forward(lower: Stack, b: Stack, unit_diagonal: bool) -> None:
    half = lower.shape[-1] // 2
    if half:
        _forward(lower[:, :half, :half], b[:, :half], unit_diagonal)
        b[:, half:] -= lower[:, half:, :half] @ b[:, :half]
        _forward(lower[:, half:, half:], b[:, half:], unit_diagonal)
    elif not unit_diagonal:
        b /= lower


def _trsm(flags: int, a: Stack, b: Stack) -> None:
    if flags & (TRANSPOSE | ADJOINT):
        a, flags = a.mT.conj() if flags & ADJOINT else a.mT, flags ^ UPPER
    if flags & UPPER:
        a, b = a[:, ::-1, ::-1], b[:, ::-1]
    _forward(a, b, bool(flags & UNIT_DIAGONAL))


def _swap_rows(a: Stack, row: int, others: Stack) -> None:
    matrices = np.arange(len(a))
    a[matrices, others], a[:, row] = a[:, row].copy(), a[matrices, others]


def _eliminate(a: Stack, pivots: Stack, first: int, end: int) -> None:
    """Factorises the columns from `first` to `end`, which earlier ones have been applied to."""
    if end - first > 1:
        middle = (first + end) // 2
        left, right = slice(first, middle), slice(middle, end)
        _eliminate(a, pivots, first, middle)
        _forward(a[:, left, left], a[:, left, right], True)
        a[:, middle:, right] -= a[:, middle:, left] @ a[:, left, right]
        _eliminate(a, pivots, middle, end)
        return
    column = a[:, first:, first]
    pivots[:, first] = first + (abs(column.real) + abs(column.imag)).argmax(-1)
    _swap_rows(a, first, pivots[:, first])
    np.divide(column[:, 1:], column[:, :1], out=column[:, 1:], where=column[:, :1] != 0)


def _getrf(flags: int, a: Stack, pivots: Stack, info: Stack) -> None:
    side = pivots.shape[-1]
    _eliminate(a, pivots, 0, side)
    if a.shape[-1] > side:
        _forward(a[:, :, :side], a[:, :, side:], True)
    pivots += 1
    zero = a.diagonal(0, -2, -1) == 0
    info[:] = np.where(zero.any(-1), zero.argmax(-1) + 1, 0)


def _getrs(flags: int, lu: Stack, pivots: Stack, b: Stack) -> None:
    rows = range(lu.shape[-1])
    if flags:
        _trsm(flags | UPPER, lu, b)
        _trsm(flags | UNIT_DIAGONAL, lu, b)
    for row in reversed(rows) if flags else rows:
        _swap_rows(b, row, pivots[:, row] - 1)
    if not flags:
        _trsm(UNIT_DIAGONAL, lu, b)
        _trsm(UPPER, lu, b)


def _reporting(routine: Callable[..., None]) -> Callable[..., None]:
    """Gives a routine that raises the last operand `info` instead."""

    def report(flags: int, *operands: Stack) -> None:
        *others, info = operands
        try:
            routine(flags, *others)
            info[:] = 0
        except LinAlgError:
            info[:] = 1
            for part in (slice(len(info) // 2), slice(len(info) // 2, None)) * (len(info) > 1):
                report(flags, *(x[part] for x in operands))

    return report


def _gesv(flags: int, a: Stack, pivots: Stack, b: Stack) -> None:
    """Gives no factors, which nothing reads."""
    b[...] = np.linalg.solve(a, b)


def _small_solve(flags: int, a: Stack, b: Stack, x: Stack) -> None:
    x.mT[...] = np.linalg.solve(a.mT, b.mT)


def _potrf(flags: int, a: Stack) -> None:
    np.copyto(a, np.linalg.cholesky(a), where=np.tri(a.shape[-1], dtype=bool))


def _geqrf(flags: int, a: Stack, scales: Stack) -> None:
    a.mT[...], scales[...] = np.linalg.qr(a, "raw")


def _syev(flags: int, a: Stack, values: Stack) -> None:
    if flags & VECTORS:
        values[...], a[...] = np.linalg.eigh(a)
    else:
        values[...] = np.linalg.eigvalsh(a)


def _gesvd(flags: int, a: Stack, u: Stack, values: Stack, vh: Stack) -> None:
    if flags & VECTORS:
        u[...], values[...], vh[...] = np.linalg.svd(a, u.shape[-1] > a.shape[-1])
    else:
        values[...] = np.linalg.svdvals(a)


def _gesvd_giving_v(flags: int, a: Stack, u: Stack, values: Stack, v: Stack) -> None:
    _gesvd(flags, a, u, values, v.mT)
    np.conjugate(v, out=v)


def _geev(flags: int, a: Stack, values: Stack, vectors: Stack) -> None:
    if not flags & VECTORS:
        values[...] = np.linalg.eigvals(a)
        return
    values[...], found = np.linalg.eig(a)
    real = a.dtype.kind == "f"
    vectors[...] = np.where(values.imag[:, None] < 0, -found.imag, found.real) if real else found


def _small_eig(flags: int, a: Stack, values: Stack, vectors: Stack, room: Stack) -> None:
    a = a.real if flags & REAL else a
    if flags & VECTORS:
        values[...], vectors[...] = np.linalg.eig(a)
    else:
        values[...] = np.linalg.eigvals(a)


def _small_jacobi(flags: int, a: Stack, z: Stack, values: Stack) -> None:
    if flags & HERMITIAN and flags & VECTORS:
        values[...], z.mT[...] = np.linalg.eigh(a)
    elif flags & HERMITIAN:
        values[...] = np.linalg.eigvalsh(a)
    elif flags & VECTORS:
        z.mT[...], values[...], a[...] = np.linalg.svd(a)
        a *= values[..., None]
    else:
        values[...] = np.linalg.svdvals(a)
    np.conjugate(z, out=z)


_ROUTINES: dict[str, Callable[..., None]] = {
    "getrf": _getrf,
    "getrs": _getrs,
    "trsm": _trsm,
    "geqrf": _geqrf,
    "small_qr": _geqrf,
    "gesv": _reporting(_gesv),
    "small_solve": _reporting(_small_solve),
    "potrf": _reporting(_potrf),
    "geev": _reporting(_geev),
    "small_eig": _reporting(_small_eig),
    "small_jacobi": _reporting(_small_jacobi),
    "gesvd": _reporting(_gesvd),
    "gesvdp": _reporting(_gesvd_giving_v),
    **dict.fromkeys(["syevd", "syev"], _reporting(_syev)),
}


@hook
def cpu_lapack(routine: str, flags: int, operands: tuple[Stack, ...]) -> None:
    stacked = operands[0].ndim - 2
    count = int(np.prod(operands[0].shape[:stacked]))
    stacks = (x.reshape((count, *x.shape[stacked:]), copy=False) for x in operands)
    with np.errstate(all="ignore"):
        _ROUTINES[routine.removesuffix("_batched")](flags, *stacks)
