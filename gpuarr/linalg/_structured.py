"""SciPy's matrices of a regular structure."""

from __future__ import annotations

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import operands
from gpuarr._array._views import broadcast_to
from gpuarr._core import empty, ndarray, strided
from gpuarr._runtime._typing import ArrayLike


def _vectors(function: str, *given: ArrayLike) -> list[ndarray]:
    """Stacks of vectors, broadcast to one stack."""
    lines = [x if x.ndim else x[None] for x in operands(function, *given)]
    stack = np.broadcast_shapes(*(x.shape[:-1] for x in lines))
    return [broadcast_to(x, (*stack, x.shape[-1])) for x in lines]


def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> ndarray:
    """The matrix with constant diagonals, first column c and first row r, by default conj(c)."""
    column, *rest = _vectors("toeplitz", c, *([] if r is None else [r]))
    row = rest[0] if rest else column.conj().astype(column.dtype, copy=False)
    values = concatenate([column[..., ::-1], row[..., 1:]], -1)
    shape = (*column.shape, row.shape[-1])
    if 0 in shape:
        return empty(shape, values.dtype, device=values)
    *steps, step = values.strides
    return strided(values, shape, (*steps, -step, step), (shape[-2] - 1) * step).copy()


def circulant(c: ArrayLike) -> ndarray:
    """The matrix with first column c, each of whose columns is the one before, rolled by one."""
    (column,) = _vectors("circulant", c)
    return toeplitz(column, concatenate([column[..., :1], column[..., :0:-1]], -1))


def block_diag(*arrs: ArrayLike) -> ndarray:
    """The matrices, or stacks of them, along the diagonal of a larger one. A vector is a row."""
    if not arrs:
        return empty((1, 0))
    blocks = [x if x.ndim > 1 else x.reshape(1, x.size) for x in operands("block_diag", *arrs)]
    stack = np.broadcast_shapes(*{x.shape[:-2] for x in blocks})
    sides = (sum(x.shape[axis] for x in blocks) for axis in (-2, -1))
    whole = zeros((*stack, *sides), np.result_type(*{x.dtype for x in blocks}), device=blocks[0])
    top = left = 0
    for block in blocks:
        height, width = block.shape[-2:]
        whole[..., top : top + height, left : left + width] = block
        top, left = top + height, left + width
    return whole
