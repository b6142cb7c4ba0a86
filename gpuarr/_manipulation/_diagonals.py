"""Diagonals and triangles of matrices, and their indices."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import arange, counting, device_for, ones, zeros
from gpuarr._array._lookup import aligned, fetch
from gpuarr._array._transfer import array
from gpuarr._core import as_array, ndarray, where
from gpuarr._indexing._nonzero import nonzero
from gpuarr._manipulation._rearranging import resize
from gpuarr._math._ufuncs import sqrt
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, DTypeLike

# fmt: off
__all__ = [
    "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "fill_diagonal",
    "mask_indices", "trace", "tri", "tril", "tril_indices", "tril_indices_from", "triu",
    "triu_indices", "triu_indices_from",
]
# fmt: on


@method("diagonal")
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view of a diagonal in the plane of two axes. It becomes the last axis."""
    x = as_array(a, "diagonal")
    if x.ndim < 2:
        raise ValueError(f"a diagonal needs at least two dimensions, not shape {x.shape}")
    rows, columns = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    if rows == columns:
        raise ValueError("axis1 and axis2 cannot be the same")
    offset = operator.index(offset)
    top, left = max(-offset, 0), max(offset, 0)
    length = max(min(x.shape[rows] - top, x.shape[columns] - left), 0)
    others = [axis for axis in range(x.ndim) if axis not in (rows, columns)]
    view = _core.strided(
        x,
        [*(x.shape[axis] for axis in others), length],
        [*(x.strides[axis] for axis in others), x.strides[rows] + x.strides[columns]],
        top * x.strides[rows] + left * x.strides[columns] if length else 0,
    )
    view._read_only = True
    return view


@method("trace")
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The sum along a diagonal."""
    return _core.sum(diagonal(as_array(a, "trace"), offset, axis1, axis2), -1, dtype, out)


def _diagonal_numbers(rows: int, columns: int, device: Any) -> ndarray:
    """For each element of a matrix, the diagonal that it lies on."""
    return _core.positions((rows, columns), 0, (-1, 1), device)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """Diagonal k of a matrix, or the matrix that has a vector on that diagonal."""
    x, k = as_array(v, "diag"), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not shape {x.shape}")
    side = len(x) + abs(k)
    if len(x) == 0:
        return zeros((side, side), x.dtype, device=x)
    x = aligned(x)
    on_diagonal = _diagonal_numbers(side, side, x) == k
    step = x.strides[0]
    offsets = _core.positions((side, side), 0, (step, 0) if k >= 0 else (0, step), x)
    values = fetch(x, where(on_diagonal, offsets, 0))
    return where(on_diagonal, values, x.dtype.type(0))


def diagflat(v: ArrayLike, k: int = 0) -> ndarray:
    """The matrix that has the flattened array on diagonal k."""
    return diag(as_array(v, "diagflat").reshape(-1), k)


def _check_hypercube(function: str, x: ndarray) -> None:
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"{function} needs two or more axes of one length, not shape {x.shape}")


def fill_diagonal(a: ndarray, val: ArrayLike, wrap: bool = False) -> None:
    """Write the values, repeated as needed, on the main diagonal.

    With `wrap`, the diagonal of a tall matrix starts again after each square and one more row.
    """
    _core.check_output("fill_diagonal", a)
    if a.ndim != 2:
        _check_hypercube("fill_diagonal", a)
    side = min(a.shape)
    starts = range(0, len(a), side + 1) if wrap and a.ndim == 2 else range(1)
    lengths = [min(side, len(a) - start) for start in starts]
    values = array(val, a.dtype, device=a.device)
    if values.size == 0 or side == 0:
        return
    if values.ndim:
        count = sum(lengths)
        values = values.reshape(-1) if values.size == count else resize(values, count)
    # The whole runs are written together, then the one that the last row cuts short.
    whole, step, gap = lengths.count(side), sum(a.strides), (side + 1) * a.strides[0]
    runs = _core.strided(a, (whole, side), (gap, step))
    runs[...] = values[: runs.size].reshape(runs.shape) if values.ndim else values
    if whole < len(lengths):
        rest = _core.strided(a, lengths[-1], step, whole * gap)
        rest[...] = values[runs.size :] if values.ndim else values


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    *,
    like: ndarray | None = None,
) -> ndarray:
    """Ones on and below diagonal k, and zeros above it."""
    numbers = _diagonal_numbers(max(N, 0), max(N if M is None else M, 0), device_for(None, like))
    return (numbers <= operator.index(k)).astype(dtype, copy=False)


def _triangle(function: str, m: Any, keeps: Callable[[ndarray], ndarray]) -> ndarray:
    x = as_array(m, function)
    if x.ndim == 0:
        raise TypeError(f"{function} needs an array of at least one dimension")
    numbers = _diagonal_numbers(x.shape[-min(x.ndim, 2)], x.shape[-1], x)
    return where(keeps(numbers), x, x.dtype.type(0))


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """A copy with zeros above diagonal k of the last two axes."""
    return _triangle("tril", m, lambda numbers: numbers <= operator.index(k))


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """A copy with zeros below diagonal k of the last two axes."""
    return _triangle("triu", m, lambda numbers: numbers >= operator.index(k))


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of length n."""
    return (arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[ndarray, ...]:
    """The indices of the array's main diagonal."""
    x = as_array(arr, "diag_indices_from")
    _check_hypercube("diag_indices_from", x)
    return (counting(len(x), x),) * x.ndim


def _in_trapezoid(places: ndarray, top: int) -> tuple[ndarray, ndarray]:
    """The rows and columns of elements, where the first row has `top` and each next one more."""

    def start(rows: ndarray) -> ndarray:
        return rows * (rows + (2 * top - 1)) >> 1

    # The root is rounded to the nearest row's start, so that its error cannot matter.
    nearest = (sqrt(2.0 * places + (top - 0.5) ** 2) - (top - 1)).astype(np.int64)
    rows = nearest - (start(nearest) > places)
    return rows, places - start(rows)


def _triangle_indices(n: int, k: int, m: int | None, upper: bool, device: Any = None) -> Any:
    n, k = max(operator.index(n), 0), operator.index(k)
    m = n if m is None else max(operator.index(m), 0)
    # An upper triangle is a lower one, read backwards.
    k = min(max(m - n - k if upper else k, -n), m)
    # Empty rows, then rows that grow by one, then full ones.
    empty, top = max(-k, 0), max(k, 0) + 1
    growing = max(min(n - empty, m - top + 1), 0)
    within = growing * (2 * top + growing - 1) // 2
    count = within + (n - empty - growing) * m
    places = counting(count, device)
    places = count - 1 - places if upper else places
    rows, columns = _in_trapezoid(places, top)
    if count > within:
        more, rest = (places - within) // m, places >= within
        rows = where(rest, more + growing, rows)
        columns = where(rest, places - within - more * m, columns)
    return (n - 1 - empty - rows, m - 1 - columns) if upper else (rows + empty, columns)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ndarray]:
    """The rows and columns on and below diagonal k of an n by m matrix."""
    return _triangle_indices(n, k, m, upper=False)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ndarray]:
    """The rows and columns on and above diagonal k of an n by m matrix."""
    return _triangle_indices(n, k, m, upper=True)


def _triangle_indices_from(function: str, arr: Any, k: int, upper: bool) -> Any:
    if arr.ndim != 2:
        raise ValueError(f"{function} takes a matrix, not shape {arr.shape}")
    return _triangle_indices(arr.shape[0], k, arr.shape[1], upper, device_for(None, arr))


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ndarray]:
    """tril_indices() for the matrix's shape."""
    return _triangle_indices_from("tril_indices_from", arr, k, upper=False)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ndarray]:
    """triu_indices() for the matrix's shape."""
    return _triangle_indices_from("triu_indices_from", arr, k, upper=True)


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[ndarray, ...]:
    """The indices at which mask_func(ones((n, n)), k) is not zero."""
    return nonzero(mask_func(ones((n, n), int), k))
