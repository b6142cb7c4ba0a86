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

_THREADS, _LONGEST_SIDE, _STATIC_BYTES = 512, 128, 1024
# With more matrices, or with more bytes in each, the libraries are much the quicker.
_MOST_MATRICES, _MOST_BYTES = 128, 136 << 10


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
