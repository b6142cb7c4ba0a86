"""Elements, slices, and rows or columns chosen by index arrays or masks."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr import _core
from gpuarr._array import _views
from gpuarr._array._creation import zeros
from gpuarr._array._joining import stack
from gpuarr._array._lookup import search
from gpuarr._array._transfer import array
from gpuarr._core import ScalarIndexingError, ndarray, where
from gpuarr._math._ufuncs import minimum
from gpuarr._runtime._scalar_warning import count_element
from gpuarr._runtime._scope import ALLOW_SCALAR
from gpuarr._runtime._settings import SCALAR_WARN
from gpuarr.sparse import _inputs
from gpuarr.sparse._assembly import assemble, from_entries, issparse
from gpuarr.sparse._pattern import Pattern, expand_runs, gather, offsets_of, places_of, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

Entry = int | range | ndarray


def _out_of_range(index: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of range for an axis of length {length}")


def _read_entry(entry: Any, length: int, device: Any) -> Entry:
    """Checked, and counted from the front."""
    if isinstance(entry, slice):
        return range(*entry.indices(length))
    if not isinstance(entry, ndarray | np.ndarray | list | tuple | range | int | np.integer):
        raise IndexError(
            "a sparse array takes integers, slices, and dense arrays of integers or bools as "
            f"indices, not {type(entry).__name__}"
        )
    if not isinstance(entry, list | tuple | range) and getattr(entry, "ndim", 0) == 0:
        index = operator.index(entry)
        if not -length <= index < length:
            raise _out_of_range(index, length)
        return index % length
    _inputs.device_of("indexing", entry, device)
    indices = array(entry, device=device)
    if indices.dtype == bool:
        if indices.shape != (length,):
            raise IndexError(f"a mask of shape {indices.shape} does not fit a length of {length}")
        return places_of(indices)
    if indices.size:
        if indices.dtype.kind not in "iu":
            raise IndexError(f"an index array must hold integers or bools, not {indices.dtype}")
        for index in stack([indices.min(), indices.max()]).tolist():
            if not -length <= index < length:
                raise _out_of_range(index, length)
    indices = wide(indices)
    return where(indices < 0, indices + length, indices)


def spelt_out(x: SparseArray, key: Any) -> list[Any]:
    """An entry for each axis, and a None for each new one."""
    entries = list(key) if isinstance(key, tuple) else [key]
    if len(entries) == 1 and getattr(entries[0], "dtype", None) == np.bool_:
        mask = entries[0]
        if mask.shape == x.shape and (x.ndim == 2 or issparse(mask)):
            return list(mask.nonzero())
    gaps = [i for i, entry in enumerate(entries) if entry is Ellipsis] or [len(entries)]
    missing = x.ndim - sum(entry is not Ellipsis and entry is not None for entry in entries)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for a sparse array of shape {x.shape}")
    entries[gaps[0] : gaps[0] + 1] = [slice(None)] * missing
    return entries


def _pass_guard(entries: list[Any], doing: str) -> None:
    on_host = all(
        isinstance(entry, int | np.integer) or (isinstance(entry, np.ndarray) and entry.ndim == 0)
        for entry in entries
    )
    if on_host and _core.get_setting(ALLOW_SCALAR) == SCALAR_WARN:
        count_element()
    if on_host and not _core.get_setting(ALLOW_SCALAR):
        raise ScalarIndexingError(
            f"{doing} one element of a sparse array is refused, because a loop that does so crawls "
            "on a GPU. Work on slices or A.data, download with A.to_host(), or permit it "
            "inside `with gpuarr.allow_scalar():`"
        )


def read_key(x: SparseArray, key: Any, doing: str) -> list[Entry | None]:
    """Checked entries, under the scalar guard."""
    given = spelt_out(x, key)
    axes = iter(x.shape)
    entries = [None if entry is None else _read_entry(entry, next(axes), x.data) for entry in given]
    _pass_guard(given, doing)
    return entries


def shape_of_pairs(rows: Any, columns: Any) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(_views.shape(rows), _views.shape(columns))
    except ValueError as error:
        raise IndexError(f"the index arrays do not broadcast together: {error}") from None


def take_rows(x: SparseArray, rows: ndarray) -> SparseArray:
    """The rows of a csr array at valid indices, which may repeat."""
    old = x._pattern
    starts = gather(old.rows, rows)
    indptr = offsets_of(gather(old.rows, rows + 1) - starts)
    _, sources = expand_runs(starts, indptr, indptr.item(-1))
    shape = rows.size, old.shape[1]
    pattern = Pattern(shape, indptr, gather(old.columns, sources), old.dtype, compressed=True)
    return assemble(shape, pattern, False, gather(x.data, sources))


def _choose_rows(x: SparseArray, rows: range | ndarray) -> SparseArray:
    if isinstance(rows, ndarray):
        if rows.ndim != 1:
            raise IndexError(f"an index of shape {rows.shape} would give more than 2 dimensions")
        return take_rows(x.tocsr(), rows)
    if rows == range(x.shape[0]):
        return x
    start, step = rows.start if rows else 0, rows.step if len(rows) > 1 else 1
    if x.format == "csr":
        return take_rows(x, _core.positions((len(rows),), start, (step,), x.data))
    row, column = x._coordinates()
    row, rest = divmod(wide(row) - start, step)
    kept = places_of((rest == 0) & (row >= 0) & (row < len(rows)))
    row, column, values = (gather(part, kept) for part in (row, column, x.data))
    return from_entries((len(rows), x.shape[1]), row, column, values, x._pattern.dtype)


def _elements(x: SparseArray, rows: Any, columns: Any) -> ndarray:
    """x[rows, columns] for index arrays, as a dense array."""
    shape = shape_of_pairs(rows, columns)
    if x.nnz == 0:
        return zeros(shape, x.dtype, device=x.data)
    if x.shape[0] * x.shape[1] >= 2**63:
        raise IndexError(f"shape {x.shape} is too large for pairs of index arrays: use slices")
    x = x._canonical("coo")
    row, column = x._coordinates()
    keys, wanted = wide(row) * x.shape[1] + column, rows * x.shape[1] + columns
    places = minimum(search("left", keys, wanted), x.nnz - 1)
    return where(gather(keys, places) == wanted, gather(x.data, places), x.dtype.type(0))


def is_outer(rows: ndarray, columns: ndarray) -> bool:
    """Whether they are a column and a row, as from ix_."""
    return rows.shape == (rows.size, 1) and columns.shape in ((columns.size,), (1, columns.size))


def _selected(x: SparseArray, entries: list[Entry]) -> Any:
    rows, columns = [0, *entries][-2:]
    matrix = x._as_matrix()
    if isinstance(rows, int) and isinstance(columns, int):
        row, column = x._coordinates()
        here = (row == rows) & (column == columns)
        return where(here, x.data, x.dtype.type(0)).sum(dtype=x.dtype)
    if isinstance(rows, ndarray) and isinstance(columns, ndarray):
        if not is_outer(rows, columns):
            found = _elements(matrix, rows, columns)
            return found if found.ndim == 1 and x.format != "coo" else type(x)(found)
        rows, columns = rows.reshape(-1), columns.reshape(-1)
    lines = [range(at, at + 1) if isinstance(at, int) else at for at in (rows, columns)]
    # The compressed axis goes first, since that needs no pass over all the entries.
    for axis in (1, 0) if x.format == "csc" else (0, 1):
        matrix = _choose_rows(matrix.T, lines[1]).T if axis else _choose_rows(matrix, lines[0])
    if matrix.data is x.data:
        matrix = matrix.copy()
    if isinstance(rows, int) or isinstance(columns, int):
        return matrix._as_vector().asformat(x.format if x.ndim == 1 else "coo")
    return matrix.asformat(x.format)


def get_item(x: SparseArray, key: Any) -> Any:
    entries = read_key(x, key, "reading")
    chosen = [entry for entry in entries if entry is not None]
    found = _selected(x, chosen)
    if len(chosen) == len(entries):
        return found
    shape = [1 if entry is None else len(entry) for entry in entries if not isinstance(entry, int)]
    if len(shape) > 2:
        raise IndexError(f"a new axis would give a sparse array {len(shape)} dimensions")
    found = found.reshape(shape)
    return type(x)(found) if len(shape) == 2 or x.format == "coo" else found
