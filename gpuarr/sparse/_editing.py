"""Assignment by index, and setdiag.

Where every place is stored already, only the values are written. Otherwise the array gets a new
pattern, and stops sharing its values with its transposes.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import counting, ones, zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import search
from gpuarr._array._transfer import asarray
from gpuarr._array._views import broadcast_to
from gpuarr._core import evaluate, ndarray, where
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._ufuncs import minimum
from gpuarr.sparse import _arithmetic, _indexing
from gpuarr.sparse._assembly import assemble, issparse
from gpuarr.sparse._inputs import as_matrix_shape
from gpuarr.sparse._pattern import Pattern, gather, places_of, stable_order, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def _put(x: SparseArray, rows: ndarray, columns: ndarray, values: ndarray) -> None:
    """x[rows, columns] = values, for valid indices that broadcast. The last at a place wins."""
    distinct = x._distinct()
    old, data = distinct._pattern, distinct._data
    height, width = old.shape
    if height * width >= 2**63:
        raise IndexError(f"shape {x.shape} is too large for assignment by index")
    if distinct._transposed:
        rows, columns = columns, rows
    wanted = wide(rows) * width + columns
    values = broadcast_to(values, wanted.shape).astype(x.dtype).reshape(-1)
    wanted = wanted.reshape(-1)
    if wanted.size == 0:
        return
    keys = wide(old.row_of_each()) * width + old.columns
    if old.count:
        places = minimum(search("left", keys, wanted), old.count - 1)
        if (gather(keys, places) == wanted).all():
            scatter_into(data, places * data.strides[0], values)
            x._become(distinct)
            return
    keys = concatenate([keys, wanted])
    order = stable_order(keys)
    keys = gather(keys, order)
    lasts = places_of(concatenate([keys[1:] != keys[:-1], ones(1, bool, device=data)]))
    rows, columns = divmod(gather(keys, lasts), width)
    pattern = Pattern(old.shape, rows, columns, old.dtype, compressed=False, canonical=True)
    data = gather(concatenate([data, values]), gather(order, lasts))
    evaluate(data)
    x._become(assemble(x.shape, pattern.in_layout(old.compressed), distinct._transposed, data))


def _cleared(x: SparseArray, rows: ndarray, columns: ndarray) -> ndarray:
    """The values of x, with zeros where these rows meet these columns."""
    inside: Any = True
    lengths = as_matrix_shape(x.shape)
    for chosen, stored, length in zip((rows, columns), x._coordinates(), lengths, strict=True):
        marks = zeros(length, bool, device=x.data)
        scatter_into(marks, chosen, ones((), bool, device=x.data))
        inside = inside & gather(marks, stored)
    return where(inside, x.dtype.type(0), x.data)


def _are_distinct(indices: ndarray) -> bool:
    ascending = gather(indices, stable_order(indices))
    return bool((ascending[1:] != ascending[:-1]).all())


def _put_block(x: SparseArray, rows: ndarray, columns: ndarray, block: SparseArray) -> None:
    """For distinct rows and columns, as many as the block has."""
    block = block._distinct()
    row, column = block._coordinates()
    # The block may be x itself, and a failure must leave x as it was.
    edited = x._with_data(_cleared(x, rows, columns))
    _put(edited, gather(rows, row), gather(columns, column), block.data)
    if edited._pattern is x._pattern:
        x.data[...] = edited.data
    else:
        x._become(edited)


def _as_indices(entry: _indexing.Entry, device: ndarray) -> ndarray:
    if isinstance(entry, ndarray):
        return entry
    line = range(entry, entry + 1) if isinstance(entry, int) else entry
    step = line.step if len(line) > 1 else 1
    return _core.positions((len(line),), line.start if line else 0, (step,), device)


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _dense_values(x: SparseArray, value: Any) -> ndarray:
    if issparse(value):
        return value.toarray()
    return value if isinstance(value, ndarray) else asarray(value, x.dtype, device=x.device)


def set_item(x: SparseArray, key: Any, value: Any) -> None:
    entries = _indexing.read_key(x, key, "writing")
    given = [0, *(entry for entry in entries if entry is not None)][-2:]
    value = _arithmetic.operands("assignment", x, value)[1]
    rows, columns = (_as_indices(entry, x.data) for entry in given)
    in_pairs = all(isinstance(entry, ndarray) for entry in given)
    if in_pairs and not _indexing.is_outer(rows, columns):
        shape = _indexing.shape_of_pairs(rows, columns)
    else:
        rows, columns = rows.reshape(-1), columns.reshape(-1)
        shape = rows.size, columns.size
        if isinstance(value, int | float | np.number) and value == 0:
            x.data[...] = _cleared(x, rows, columns)
            return
        fits = issparse(value) and _without_ones(value.shape) == _without_ones(shape)
        if fits and _are_distinct(rows) and _are_distinct(columns):
            _put_block(x, rows, columns, value.reshape(shape))
            return
        rows = rows[:, None]
    values = _dense_values(x, value)
    if _without_ones(values.shape) == _without_ones(shape):
        values = values.reshape(shape)
    _put(x, rows, columns, broadcast_to(values, shape))


def set_diagonal(x: SparseArray, values: Any, k: int) -> None:
    if x.ndim != 2:
        raise NotImplementedError("a 1-D sparse array has no diagonal to set")
    k = operator.index(k)
    if (k > 0 and k >= x.shape[1]) or (k < 0 and -k >= x.shape[0]):
        raise ValueError(f"the diagonal {k} lies outside a matrix of shape {x.shape}")
    values = _dense_values(x, _arithmetic.operands("setdiag", x, values)[1])
    if values.ndim > 1:
        raise ValueError(f"setdiag takes a scalar or a vector, not shape {values.shape}")
    length = min(x.shape[0] + min(k, 0), x.shape[1] - max(k, 0), *values.shape)
    at = counting(length, values)
    _put(x, at - min(k, 0), at + max(k, 0), values[:length] if values.ndim else values)
