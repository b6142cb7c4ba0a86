"""Sparse matrices, one above another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._array._joining import concatenate
from gpuarr._core import ndarray
from gpuarr.sparse._assembly import assemble
from gpuarr.sparse._inputs import as_matrix_shape, checked_dtype, checked_shape
from gpuarr.sparse._pattern import Pattern, index_dtype, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def stacked(blocks: list[SparseArray], dtype: Any) -> SparseArray:
    dtype = checked_dtype(np.result_type(*(x.dtype for x in blocks)) if dtype is None else dtype)
    compressed = all(x.format == "csr" for x in blocks)
    rows: list[ndarray] = []
    columns, height, count = [], 0, 0
    for block in blocks:
        if compressed:
            rows.append(wide(block._pattern.rows[1 if rows else 0 :]) + count)
        else:
            rows.append(wide(block._coordinates()[0]) + height)
        columns.append(block._pattern.columns if compressed else wide(block._coordinates()[1]))
        height, count = height + block.shape[0], count + block.nnz
    shape = as_matrix_shape(checked_shape((height, blocks[0].shape[1])))
    width = index_dtype(*(x._pattern.dtype for x in blocks))
    pattern = Pattern(shape, concatenate(rows), concatenate(columns), width, compressed=compressed)
    values = concatenate([x.data.astype(dtype, copy=False) for x in blocks])
    return assemble(shape, pattern, False, values)
