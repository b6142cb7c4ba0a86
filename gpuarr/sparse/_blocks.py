"""Matrices made of blocks, and the triangles and entries of one."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import array, is_scipy_sparse
from gpuarr._core import ndarray
from gpuarr._runtime._typing import DTypeLike
from gpuarr.sparse import _arithmetic, _inputs
from gpuarr.sparse._array import coo_array
from gpuarr.sparse._assembly import assemble, from_entries, issparse
from gpuarr.sparse._construct import eye_array, kron, of_their_kind
from gpuarr.sparse._inputs import checked_dtype, checked_shape
from gpuarr.sparse._matrix import as_matrix
from gpuarr.sparse._pattern import gather, places_of, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def _sparse_matrices(function: str, blocks: list[Any]) -> list[SparseArray]:
    """Each as a 2-D sparse array. A scalar has one element, and a vector is a row."""
    device = _inputs.device_of(function, *blocks)
    return [
        x._as_matrix() if issparse(x) else coo_array(array(x, copy=None, ndmin=2, device=device))
        for x in _arithmetic.operands(function, *blocks)
    ]


def _starts(lengths: list[int]) -> list[int]:
    return list(itertools.accumulate(lengths, initial=0))


def _laid_out(
    blocks: list[SparseArray],
    places: list[tuple[int, int]],
    heights: list[int],
    widths: list[int],
    dtype: Any,
) -> SparseArray:
    """A coo array with each block at its place in a grid."""
    tops, lefts = _starts(heights), _starts(widths)
    shape = checked_shape((tops[-1], lefts[-1]))
    if not blocks:
        return coo_array(shape, dtype=dtype)
    dtype = checked_dtype(np.result_type(*{x.dtype for x in blocks}) if dtype is None else dtype)
    rows, columns = [], []
    for block, (i, j) in zip(blocks, places, strict=True):
        row, column = block._coordinates()
        rows.append(wide(row) + tops[i])
        columns.append(wide(column) + lefts[j])
    values = concatenate([x.data.astype(dtype, copy=False) for x in blocks])
    index_dtypes = {x._pattern.dtype for x in blocks}
    return from_entries(shape, concatenate(rows), concatenate(columns), values, *index_dtypes)


def _is_sequence(x: Any) -> bool:
    return isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.dtype == object)


def _grid(function: str, blocks: Any, format: str | None, dtype: Any) -> SparseArray:
    if not (_is_sequence(blocks) and all(map(_is_sequence, blocks))) or (
        len({len(row) for row in blocks}) != 1
    ):
        raise ValueError(f"{function}: blocks must be 2-D, as lists of equal length in a list")
    places = [(i, j) for i, row in enumerate(blocks) for j, x in enumerate(row) if x is not None]
    matrices = _sparse_matrices(function, [blocks[i][j] for i, j in places])
    heights, widths = [0] * len(blocks), [0] * len(blocks[0])
    for (i, j), x in zip(places, matrices, strict=True):
        heights[i], widths[j] = heights[i] or x.shape[0], widths[j] or x.shape[1]
    for (i, j), x in zip(places, matrices, strict=True):
        if x.shape != (heights[i], widths[j]):
            raise ValueError(
                f"{function}: blocks[{i}][{j}] has shape {x.shape}, but its row and column of "
                f"blocks need {heights[i], widths[j]}"
            )
    formats = {x.format for x in matrices}
    if format is None and len(formats) == 1 and len(places) == len(heights) * len(widths):
        format = formats.pop()
    return _laid_out(matrices, places, heights, widths, dtype).asformat(format)


def block_array(
    blocks: Any, *, format: str | None = None, dtype: DTypeLike | None = None
) -> SparseArray:
    """An array from a grid of blocks, in which None stands for zeros."""
    return _grid("block_array", blocks, format, dtype)


def _array_if_any_is(blocks: Any, result: SparseArray) -> SparseArray:
    """SciPy's older functions give a matrix, unless they are given a sparse array."""
    if any(issparse(x) or is_scipy_sparse(x) for x in blocks):
        return of_their_kind(blocks, result)
    return as_matrix(result)


def bmat(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> SparseArray:
    """As block_array, but a sparse matrix unless a block is a sparse array."""
    result = _grid("bmat", blocks, format, dtype)
    return _array_if_any_is([x for row in blocks for x in row], result)


def block_diag(mats: Any, format: str | None = None, dtype: DTypeLike | None = None) -> SparseArray:
    """The matrices along the diagonal of a larger one. The default format is coo."""
    mats = list(mats)
    blocks = _sparse_matrices("block_diag", mats)
    if not blocks:
        raise ValueError("block_diag needs at least one matrix")
    heights, widths = ([x.shape[axis] for x in blocks] for axis in (0, 1))
    places = [(i, i) for i in range(len(blocks))]
    result = _laid_out(blocks, places, heights, widths, dtype).asformat(format)
    return _array_if_any_is(mats, result)


def kronsum(A: Any, B: Any, format: str | None = None) -> SparseArray:
    """kron(I, A) + kron(B, I), for square matrices. The default format is csr."""
    a, b = _sparse_matrices("kronsum", [A, B])
    if a.shape[0] != a.shape[1] or b.shape[0] != b.shape[1]:
        raise ValueError(f"kronsum needs square matrices, not shapes {a.shape} and {b.shape}")
    with a.device:
        outer, inner = (eye_array(x.shape[0], dtype=x.dtype) for x in (b, a))
    total = kron(outer, a, "csr") + kron(b, inner, "csr")
    return _array_if_any_is((A, B), total.asformat(format))


def _triangle(function: str, A: Any, k: int, format: str | None) -> SparseArray:
    x = _sparse_matrices(function, [A])[0]
    rows, columns = x._coordinates()
    above = wide(columns) - rows
    kept = places_of(above >= k if function == "triu" else above <= k)
    part = assemble(x.shape, x._pattern.taking(kept), x._transposed, gather(x.data, kept))
    return _array_if_any_is([A], part.asformat(format or "coo"))


def triu(A: Any, k: int = 0, format: str | None = None) -> SparseArray:
    """The entries on and above diagonal k. The default format is coo."""
    return _triangle("triu", A, k, format)


def tril(A: Any, k: int = 0, format: str | None = None) -> SparseArray:
    """The entries on and below diagonal k. The default format is coo."""
    return _triangle("tril", A, k, format)


def find(A: Any) -> tuple[ndarray, ndarray, ndarray]:
    """The rows, columns and values of the elements that are not zero, row by row."""
    x = _sparse_matrices("find", [A])[0]._canonical("coo")._without_zeros()
    rows, columns = x._coordinates()
    return rows.copy(), columns.copy(), x.data.copy()
