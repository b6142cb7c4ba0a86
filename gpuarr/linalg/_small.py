"""Kernels for stacks of small matrices, where a GPU has them. Some lanes of a warp take each."""

import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import kernel_suffix
from gpuarr._array._lookup import packed
from gpuarr._core import empty, ndarray
from gpuarr.linalg._stacks import real_dtype

_WARP, _THREADS, _SOLVE_THREADS = 32, 256, 128
# By the dtype's kind. A row of a system must fit in registers.
SYSTEM_SIDE = {"f": 32, "c": 16}
# Small blocks leave little of the shared memory unused.
_SHARING_THREADS, _SHARED_BYTES = 64, 16 << 10
# Beyond these, matrix products apply reflectors sooner.
_MOST_REFLECTORS, _MOST_REFLECTED = 64, 1 << 16
_ROWS_PER_LANE = 8
# A thread folds so many rows, of so few columns, into a triangle. It takes many to fill a GPU.
_FOLDED_ROWS, _FOLDED_COLUMNS, _FEWEST_FOLDED = 64, 8, 1 << 16


def _lanes_for(side: int) -> int:
    return 1 << (side - 1).bit_length()


def _takes(a: ndarray, side: int) -> bool:
    fits = max(a.shape[-2:]) <= side and math.prod(a.shape[:-2]) * _WARP < 2**31
    return fits and a.size > 0 and _core.gpu_limits(a) is not None


def takes_determinants(a: ndarray, dtype: np.dtype[Any]) -> bool:
    return _takes(a, SYSTEM_SIDE[dtype.kind])


def determinants(a: ndarray, dtype: np.dtype[Any]) -> tuple[ndarray, ndarray]:
    """Their signs, and the float64 logarithms of their sizes."""
    stack, n = a.shape[:-2], a.shape[-1]
    count, lanes = math.prod(stack), max(_lanes_for(n), 4)
    signs, logarithms = (empty(stack, kind, device=a.device) for kind in (dtype, np.float64))
    _core.launch_prebuilt(
        "linalg/small_solve",
        f"small_solve_{lanes}_{kernel_suffix(dtype)}",
        math.ceil(count * lanes / _SOLVE_THREADS),
        _SOLVE_THREADS,
        (signs, logarithms),
        (packed(a, dtype), None, None, None, count, n, 0),
    )
    return signs, logarithms


def takes_factors(a: ndarray) -> bool:
    """Whether cholesky and decomposition do."""
    return _takes(a, _WARP)


def _launch_sharing(
    name: str, outputs: tuple[ndarray | None, ...], a: ndarray, options: tuple[int, ...], room: int
) -> None:
    """For a kernel with a lane for each row, and `room` elements of shared memory a matrix."""
    count, lanes = math.prod(a.shape[:-2]), _lanes_for(a.shape[-2])
    per_block = max(min(_SHARING_THREADS // lanes, _SHARED_BYTES // (room * a.itemsize)), 1)
    _core.launch_prebuilt(
        f"linalg/{name}",
        f"{name}_{kernel_suffix(a.dtype)}",
        math.ceil(count / per_block),
        per_block * lanes,
        outputs,
        (packed(a), count, *options, lanes, room),
        per_block * room * a.itemsize,
    )


def _room(m: int, n: int) -> int:
    """A matrix in shared memory has rows of an odd length."""
    return m * (n | 1)


def _room_to_reduce(m: int, n: int) -> int:
    return _room(m, n) + 5 * _lanes_for(m)


def cholesky(a: ndarray, upper: bool) -> tuple[ndarray, ndarray]:
    """The factors, and flags for the matrices that are not positive definite."""
    n = a.shape[-1]
    factors = empty(a.shape, a.dtype, device=a.device)
    failed = empty(a.shape[:-2], bool, device=a.device)
    _launch_sharing("small_cholesky", (factors, failed), a, (n, upper), _room(n, n))
    return factors, failed


def takes_spectrum(a: ndarray) -> bool:
    # Bisection is one long chain of steps, which only other matrices can overlap.
    return _takes(a, _WARP if math.prod(a.shape[:-2]) > 1 else _WARP // 2)


def spectrum(a: ndarray, hermitian: bool) -> ndarray:
    """Ascending eigenvalues from the lower triangle, or else descending singular values.

    The matrices are balanced, and not wide.
    """
    stack, (m, n) = a.shape[:-2], a.shape[-2:]
    values = empty((*stack, n), real_dtype(a.dtype), device=a.device)
    _launch_sharing("small_spectrum", (values,), a, (m, n, hermitian), _room_to_reduce(m, n))
    return values


def decomposition(a: ndarray, columns: int, hermitian: bool) -> list[Any]:
    """So many left vectors, the values as `spectrum` has them, Vh, and flags for the failures.

    For Hermitian matrices the vectors are eigenvectors, and Vh is None.
    """
    stack, (m, n) = a.shape[:-2], a.shape[-2:]
    values = empty((*stack, n), real_dtype(a.dtype), device=a.device)
    failed = empty(stack, bool, device=a.device)
    u = empty((*stack, m, columns), a.dtype, device=a.device)
    vh = None if hermitian else empty((*stack, n, n), a.dtype, device=a.device)
    room = _room_to_reduce(m, n) + _room(m, m) + (0 if hermitian else _room(n, n))
    _launch_sharing("small_vectors", (values, failed, u, vh), a, (m, n, columns), room)
    return [u, values, vh, failed]


def takes_folding(a: ndarray) -> bool:
    fits = a.dtype == np.float64 and a.shape[1] <= _FOLDED_COLUMNS and len(a) >= _FEWEST_FOLDED
    return fits and _core.gpu_limits(a) is not None


def folded(a: ndarray) -> ndarray:
    """Far fewer rows with the same R, but for its signs."""
    (m, n), threads = a.shape, _THREADS // 2
    count = math.ceil(m / _FOLDED_ROWS)
    triangles = empty((count * n, n), a.dtype, device=a.device)
    blocks, inputs = math.ceil(count / threads), (packed(a), m, n, count)
    _core.launch_prebuilt("linalg/thin_qr", "fold_rows", blocks, threads, (triangles,), inputs)
    return triangles


def takes_reflectors(reflectors: ndarray, columns: int) -> bool:
    m, n = reflectors.shape[-2:]
    is_small = n <= _MOST_REFLECTORS and m * n <= _MOST_REFLECTED and columns <= _MOST_REFLECTORS
    return is_small and _takes(reflectors, _MOST_REFLECTED)


def times_q(reflectors: ndarray, scales: ndarray, x: ndarray) -> ndarray:
    """Q @ x, from what geqrf returned. x has the same stack, and as many rows."""
    (m, n), columns = reflectors.shape[-2:], x.shape[-1]
    count, lanes = math.prod(x.shape[:-2]), min(_lanes_for(math.ceil(m / _ROWS_PER_LANE)), _WARP)
    product = x.mT.astype(reflectors.dtype, "C")
    _core.launch_prebuilt(
        "linalg/small_qr",
        f"apply_q_{kernel_suffix(product.dtype)}",
        math.ceil(count * columns * lanes / _THREADS),
        _THREADS,
        (product,),
        (packed(reflectors.mT), packed(scales), count, m, n, columns, lanes),
    )
    return product.mT
