"""Chains and powers of products, and the Array API's spellings of top-level functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array import _views
from gpuarr._array._transfer import deliver, operands
from gpuarr._array._views import size
from gpuarr._core import ndarray
from gpuarr._manipulation import _diagonals
from gpuarr._math._contraction import _tensors, _vectors
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._products import dot
from gpuarr._runtime._typing import ArrayLike, DTypeLike
from gpuarr.linalg._solve import identity_for, inv
from gpuarr.linalg._stacks import square_matrices


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """Each matrix to an integer power, by repeated squaring."""
    a, n = square_matrices("matrix_power", a), operator.index(n)
    if n == 0:
        return identity_for(a, a.dtype)
    result = base = inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


@functools.lru_cache(maxsize=64)
def _cheapest_splits(sides: tuple[int, ...]) -> NDArray[np.intp]:
    """For each run of matrices, where its last product falls. Matrix i is sides[i] x sides[i+1]."""
    lengths = np.array(sides, float)
    costs, splits = np.zeros((len(sides),) * 2), np.zeros((len(sides),) * 2, np.intp)
    for count in range(2, len(sides)):
        first = np.arange(len(sides) - count)[:, None]
        at, end = first + np.arange(1, count), first + count
        totals = costs[first, at] + costs[at, end] + lengths[first] * lengths[at] * lengths[end]
        costs[first, end] = totals.min(1, keepdims=True)
        splits[first, end] = first + 1 + totals.argmin(1, keepdims=True)
    return splits


def _product(chain: list[ndarray], splits: NDArray[np.intp], first: int, end: int) -> ndarray:
    if end - first == 1:
        return chain[first]
    at = splits.item(first, end)
    return _product(chain, splits, first, at) @ _product(chain, splits, at, end)


def multi_dot(arrays: Sequence[Any], *, out: ndarray | None = None) -> ndarray:
    """The product of a chain of matrices, in its cheapest order. Its ends may be vectors."""
    if len(arrays) < 2:
        raise ValueError(f"multi_dot needs at least two arrays, not {len(arrays)}")
    chain = operands("multi_dot", *arrays)
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    shapes = [x.shape for x in chain]
    chain[0] = chain[0][None] if chain[0].ndim == 1 else chain[0]
    chain[-1] = chain[-1][:, None] if chain[-1].ndim == 1 else chain[-1]
    if any(x.ndim != 2 for x in chain):
        raise LinAlgError(f"multi_dot needs matrices, or vectors at the ends, not shapes {shapes}")
    splits = _cheapest_splits((*map(len, chain), chain[-1].shape[1]))
    result = _product(chain, splits, 0, len(chain))
    shape = shapes[0][:-1] + shapes[-1][1:]
    if isinstance(out, ndarray) and out.shape == result.shape != shape:
        return deliver("multi_dot", result, out, "no").reshape(shape)
    return deliver("multi_dot", as_scalar(result.reshape(shape)), out, "no")


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The matrix product."""
    return _core.matmul(x1, x2)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes exchanged."""
    return _views.matrix_transpose(x)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> ndarray:
    """Sum products over pairs of axes."""
    return _tensors.tensordot(x1, x2, axes=axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The sum of conj(x1) * x2 along an axis."""
    return _vectors.vecdot(x1, x2, axis=axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors."""
    x, y = operands("outer", x1, x2)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"linalg.outer needs two vectors, not shapes {x.shape} and {y.shape}")
    return _tensors.outer(x, y)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross product of vectors of length 3."""
    x, y = operands("cross", x1, x2)
    if x.ndim and y.ndim and (size(x, axis), size(y, axis)) != (3, 3):
        raise ValueError(
            f"linalg.cross needs length 3 along axis {axis}, not shapes {x.shape} and {y.shape}"
        )
    return _tensors.cross(x, y, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix, as a view."""
    return _diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """The sum along a diagonal of each matrix."""
    return _diagonals.trace(x, offset, -2, -1, dtype)
