"""Kernels for matrices that fit a block's shared memory, where a GPU has them.

The libraries take several launches for such a matrix, and a fifth of a second to load.
"""

import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import kernel_suffix
from gpuarr._array._lookup import packed
from gpuarr._array._views import broadcast_to
from gpuarr._core import empty, ndarray
from gpuarr.linalg._stacks import in_double

_THREADS, _LONGEST_SIDE, _STATIC_BYTES = 512, 128, 1024
# With more matrices, or with more bytes in each, the libraries are much the quicker.
_MOST_MATRICES, _MOST_BYTES = 128, 136 << 10
# In the SVD, eight lanes rotate each pair of rows.
_WARP, _ROWS_PER_WARP = 32, 8


def _shared_bytes(n: int, width: int, dtype: np.dtype[Any]) -> int:
    return n * (width | 1) * dtype.itemsize


def takes(a: ndarray, dtype: np.dtype[Any], columns: int = 0) -> bool:
    """Square matrices, with so many right-hand sides."""
    n, limits = a.shape[-1], _core.gpu_limits(a)
    if not limits or n > _LONGEST_SIDE or not 0 < a.size <= _MOST_MATRICES * n * n:
        return False
    return _shared_bytes(n, n + columns, dtype) <= min(limits[1] - _STATIC_BYTES, _MOST_BYTES)


def _launch(
    name: str, outputs: tuple[ndarray | None, ...], a: ndarray, others: tuple[Any, ...], width: int
) -> None:
    side = _LONGEST_SIDE if a.shape[-1] > _LONGEST_SIDE // 2 else _LONGEST_SIDE // 2
    _core.launch_prebuilt(
        "linalg/block_factors",
        f"block_{name}_{side}_{kernel_suffix(a.dtype)}",
        math.prod(a.shape[:-2]),
        _THREADS,
        outputs,
        (a, *others),
        _shared_bytes(a.shape[-1], width, a.dtype),
    )


def solve(a: ndarray, b: ndarray, dtype: np.dtype[Any]) -> tuple[ndarray, ndarray]:
    """The solutions, and LAPACK's info. `b` broadcasts to the stack of `a`."""
    stack, (n, k) = a.shape[:-2], b.shape[-2:]
    x, info = empty((*stack, n, k), dtype, like=a), empty(stack, np.int32, like=a)
    b = b if b.shape == x.shape else broadcast_to(b, x.shape)
    _launch("solve", (None, None, x, info), packed(a, dtype), (packed(b, dtype), n, k), n + k)
    return x, info


def determinants(a: ndarray, dtype: np.dtype[Any]) -> tuple[ndarray, ndarray]:
    """Their signs, and the float64 logarithms of their sizes."""
    n = a.shape[-1]
    signs, logarithms = (empty(a.shape[:-2], kind, like=a) for kind in (dtype, np.float64))
    _launch("solve", (signs, logarithms, None, None), packed(a, dtype), (None, n, 0), n)
    return signs, logarithms


def cholesky(a: ndarray, dtype: np.dtype[Any], upper: bool) -> tuple[ndarray, ndarray]:
    """The factors, and flags for the matrices that are not positive definite."""
    n = a.shape[-1]
    factors, failed = empty(a.shape, dtype, like=a), empty(a.shape[:-2], bool, like=a)
    _launch("cholesky", (factors, failed), packed(a, dtype), (n, upper), n)
    return factors, failed


def _pitch(a: ndarray, with_vectors: bool) -> int:
    """Of the rows in the SVD's shared memory. Neighbours then start in opposite banks."""
    length = a.shape[-2] + a.shape[-1] * with_vectors
    return (length + 7) // 16 * 16 + 8


def _svd_bytes(a: ndarray, with_vectors: bool) -> int:
    return a.shape[-1] * (_pitch(a, with_vectors) + 1) * in_double(a.dtype).itemsize


def takes_svd(a: ndarray, with_vectors: bool) -> bool:
    limits = _core.gpu_limits(a)
    if not limits or a.shape[-1] > _LONGEST_SIDE:
        return False
    return _svd_bytes(a, with_vectors) <= limits[1] - _STATIC_BYTES


def svd(a: ndarray, with_vectors: bool) -> list[Any]:
    """The reduced U, S and Vh in double precision, and flags for the matrices that failed.

    The matrices are balanced, and not wide. With no vectors, `a` stands in for them.
    """
    stack, n, dtype = a.shape[:-2], a.shape[-1], in_double(a.dtype)
    u, vh = (
        empty(shape, dtype, like=a) if with_vectors else None for shape in (a.shape, (*stack, n, n))
    )
    outputs = u, empty((*stack, n), np.float64, like=a), vh, empty(stack, bool, like=a)
    _core.launch_prebuilt(
        "linalg/block_svd",
        f"block_svd_{kernel_suffix(dtype)}",
        math.prod(stack),
        math.ceil(n / _ROWS_PER_WARP) * _WARP,
        outputs,
        (packed(a, dtype), *a.shape[-2:], _pitch(a, with_vectors)),
        _svd_bytes(a, with_vectors),
    )
    return [a if x is None else x for x in outputs]
