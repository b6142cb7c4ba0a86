"""Chooses among the routines of csrc/vendor/lapack.h.

Each takes stacks in any layout, leaves them alone, and gives new column-major ones. Only the LU
of a complex stack waits. An `info` has an integer for each matrix, which is 0 on success.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._views import moveaxis
from gpuarr._core import ndarray
from gpuarr.linalg import _blocks
from gpuarr.linalg._safeguards import redo
from gpuarr.linalg._small import SYSTEM_SIDE
from gpuarr.linalg._stacks import HEADROOM, any_set, main_diagonal, poisoned, widened

UPPER, TRANSPOSE, ADJOINT, UNIT_DIAGONAL, VECTORS, REAL, ROUGH = 1, 2, 4, 8, 16, 32, 64
HERMITIAN = 128

# The kernels for small matrices take no longer side.
JACOBI_SIDE = 32
# The other batched routines give a matrix only a block of threads, so large ones do better in turn.
_BATCHED_SIDE, _BATCHED_SIDE_PER_MATRIX = 512, 32
_BATCHED_COLUMNS, _MANY_SIDES = 2**16, 512
# One kernel solves small systems. It gives each only a warp, so cuBLAS does better with many sides.
_SMALL_COLUMNS = 32
# Another finds eigenvalues with one thread for each matrix, which only a long enough stack repays.
_THREAD_SIDE, _THREAD_ELEMENTS_PER_MATRIX = 32, 32
# A lone QR of so few multiplications is not worth loading cuSOLVER for.
_LITTLE_QR_WORK, LITTLE_QR_ROWS = 1 << 17, 512
# cuSOLVER can read out of bounds in a column of so many bytes.
_TOO_LONG = 2**31


def run(routine: str, dtype: Any, a: ndarray, flags: int = 0, k: int = 0) -> list[ndarray]:
    """A routine whose only input is `a`."""
    return _core.lapack(routine, dtype, a.shape[:-2], (*a.shape[-2:], k), flags, (a,))


def is_batched(stack: tuple[int, ...], side: int) -> bool:
    count = math.prod(stack)
    return count > 1 and side <= min(_BATCHED_SIDE, _BATCHED_SIDE_PER_MATRIX * count)


def _has_unsafe_square(x: ndarray) -> ndarray:
    limits, size = np.finfo(x.dtype), abs(x)
    return (size < float(limits.tiny / limits.eps) ** 0.5) | (size > float(limits.max / 4) ** 0.5)


def getrf(a: ndarray, dtype: Any) -> list[ndarray]:
    """L and U in one matrix, the pivots counted from 1, and info."""
    if a.shape[-2] != a.shape[-1] or not is_batched(a.shape[:-2], a.shape[-1]):
        return run("getrf", dtype, a)
    results = run("getrf_batched", dtype, a)
    if dtype.kind != "c":
        return results
    # cuBLAS chooses a complex pivot by its squared size, which can overflow or underflow.
    diagonal = main_diagonal(results[0])
    unsafe = _has_unsafe_square(diagonal)
    if any_set(unsafe):

        def surely(x: ndarray) -> list[ndarray]:
            found = run("getrf" if dtype == np.complex128 else "getrf_batched", np.complex128, x)
            return [*found, found[-1]]

        # A zero among the pivots of a matrix of ordinary sizes is a true one.
        extreme = (_has_unsafe_square(a.astype(dtype)) & (a != 0)).any((-2, -1))
        redo(surely, a, (unsafe & ((diagonal != 0) | extreme[..., None])).any(-1), results)
    return results


def potrf(a: ndarray, dtype: Any) -> list[ndarray]:
    """Cholesky's factor in the lower triangle, from the same triangle of `a`, and info."""
    return run("potrf_batched" if is_batched(a.shape[:-2], a.shape[-1]) else "potrf", dtype, a)


def row_blocks(a: ndarray, dtype: Any) -> int:
    """Into how many blocks of rows geqrf and the SVDs need a matrix cut, to work in that dtype."""
    length = a.shape[-2] * dtype.itemsize
    return 1 if length < _TOO_LONG else 2 * length // _TOO_LONG


def geqrf(a: ndarray, dtype: Any) -> list[ndarray]:
    """R with Householder's vectors below it, and their scales."""
    side = max(a.shape[-1], math.isqrt(a.shape[-2] * a.shape[-1]))
    is_little = a.shape[-2] * a.shape[-1] ** 2 <= _LITTLE_QR_WORK and a.shape[-2] <= LITTLE_QR_ROWS
    return run("small_qr" if is_little or is_batched(a.shape[:-2], side) else "geqrf", dtype, a)


def syev(a: ndarray, vectors: bool) -> list[ndarray]:
    """Eigenvectors if wanted, ascending eigenvalues, and info, from the lower triangle."""
    is_stack = math.prod(a.shape[:-2]) > 1 and a.shape[-1] <= _BATCHED_SIDE
    routine = "syev_batched" if is_stack else "syevd"
    return run(routine, a.dtype, a, VECTORS if vectors else 0)


def jacobi(a: ndarray, flags: int) -> list[ndarray]:
    """Z @ a with orthogonal rows, the unitary Z, those rows' descending lengths, and info.

    With HERMITIAN, Z @ a @ Z^H is diagonal, and its ascending diagonal stands in for the lengths.
    `a` is balanced and at most JACOBI_SIDE square. The results have double precision.
    """
    a = widened(a)
    rows, z, values, info = run("small_jacobi", a.dtype, a * HEADROOM, flags)
    return [rows / HEADROOM, z, values / HEADROOM, info]


def gesvd_values(a: ndarray) -> list[ndarray]:
    """The descending singular values of matrices that are not wide, and info."""
    return run("gesvd", a.dtype, a)[2::2]


def takes_small_eig(a: ndarray) -> bool:
    side, count = a.shape[-1], math.prod(a.shape[:-2])
    return side <= _THREAD_SIDE and side**2 <= _THREAD_ELEMENTS_PER_MATRIX * count


def geev(a: ndarray, flags: int) -> list[ndarray]:
    """Eigenvalues, eigenvectors and info. Vectors of a real dtype are packed, as LAPACK's are."""
    return run("geev", a.dtype, a, flags)[1:]


def small_eig(a: ndarray, flags: int) -> list[ndarray]:
    """Eigenvalues and eigenvectors in complex128, and info."""
    flags |= REAL * (a.dtype.kind == "f")
    values, vectors, _, info = run("small_eig", np.complex128, a, flags, 2 * a.shape[-1])
    return [values, vectors, info]


def _with_columns_joined(solve: Callable[[ndarray], ndarray], b: ndarray) -> ndarray:
    """Solves a stack of right-hand sides as one wide matrix."""
    columns = moveaxis(b, -2, 0)
    solved = solve(columns.reshape(len(columns), math.prod(columns.shape[1:])))
    return moveaxis(solved.reshape(columns.shape), 0, -2)


def _substitute(
    routine: str, dtype: Any, flags: int, factors: tuple[ndarray, ...], b: ndarray
) -> ndarray:
    if factors[0].ndim == 2 < b.ndim:
        return _with_columns_joined(lambda x: _substitute(routine, dtype, flags, factors, x), b)
    stack, (n, k) = factors[0].shape[:-2], b.shape[-2:]
    if stack != b.shape[:-2]:
        stack = np.broadcast_shapes(stack, b.shape[:-2])
    if is_batched(stack, n) and k < _BATCHED_COLUMNS:
        routine += "_batched"
    return _core.lapack(routine, dtype, stack, (n, n, k), flags, (*factors, b))[0]


def getrs(lu: ndarray, pivots: ndarray, b: ndarray, dtype: Any, flags: int = 0) -> ndarray:
    """Solves with what getrf gave. Every pivot must name a row."""
    return _substitute("getrs", dtype, flags, (lu, pivots), b)


def gesv(a: ndarray, b: ndarray, dtype: Any) -> tuple[ndarray, ndarray]:
    """The solutions, and info for each matrix of `a`. One with a NaN fails, or gives NaNs."""
    stack, (n, k) = a.shape[:-2], b.shape[-2:]
    batched = is_batched(stack, n)
    in_one_call = b.shape[:-2] in (stack, ()) and 0 < k < _BATCHED_COLUMNS
    if in_one_call and n <= SYSTEM_SIDE[dtype.kind] and k <= _SMALL_COLUMNS:
        x, info = _core.lapack("small_solve", dtype, stack, (n, n, k), 0, (a.mT, b.mT))
        return x.mT, info
    if in_one_call and _blocks.takes(a, dtype, k):
        return _blocks.solve(a, b, dtype)
    if not in_one_call or (batched and dtype.kind == "c"):
        lu, pivots, info = getrf(a, dtype)
        x = getrs(lu, pivots, b, dtype)
    else:
        routine = "gesv_batched" if batched else "gesv"
        _, _, x, info = _core.lapack(routine, dtype, stack, (n, n, k), 0, (a, b))
    # cuSOLVER's LU can drop a NaN. The batched one, cuBLAS's, can only take it for a zero.
    return x if batched else poisoned(a, x), info


def trsm(a: ndarray, b: ndarray, dtype: Any, flags: int = 0) -> ndarray:
    """Solves with a triangle of `a`."""
    n, k = b.shape[-2:]
    # For these, cuBLAS takes up to twice as long on the transpose of a lower triangle.
    is_squarish = max(_MANY_SIDES, n // 2) <= k <= 2 * n
    is_better_copied = is_squarish and dtype == np.float32 and flags & (UPPER | TRANSPOSE) == UPPER
    if a._c_contiguous and not flags & ADJOINT and not is_better_copied:
        # Its transpose is column-major, and so needs no copy.
        a, flags = a.mT, flags ^ UPPER ^ TRANSPOSE
    return _substitute("trsm", dtype, flags, (a,), b)
