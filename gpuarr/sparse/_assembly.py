"""Puts sparse arrays together from their parts, for the modules that their methods call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr.sparse._inputs import as_matrix_shape
from gpuarr.sparse._pattern import Pattern, index_dtype

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

# The type for each format. _array.py, which defines them, fills it.
ARRAY_TYPES: dict[str, type[SparseArray]] = {}


class Assembled:
    """A pattern, or its transpose, with a value for each entry. A vector is stored as one row."""

    _shape: tuple[int, ...]
    _pattern: Pattern
    _transposed: bool
    _values: ndarray


def issparse(x: Any) -> bool:
    """Whether x is one of gpuarr's sparse arrays or matrices. SciPy's are not."""
    return isinstance(x, Assembled)


def assemble(
    shape: tuple[int, ...], pattern: Pattern, transposed: bool, data: ndarray
) -> SparseArray:
    format = "coo" if not pattern.compressed else "csc" if transposed else "csr"
    array = object.__new__(ARRAY_TYPES[format])
    array._shape, array._pattern = shape, pattern
    array._transposed, array._values = transposed, data
    return array


def from_entries(
    shape: tuple[int, ...], rows: ndarray, columns: ndarray, data: ndarray, *widths: np.dtype[Any]
) -> SparseArray:
    """A coo array that takes over valid indices. They get at least the given dtypes."""
    pattern = Pattern(as_matrix_shape(shape), rows, columns, index_dtype(*widths), compressed=False)
    return assemble(shape, pattern, False, data)
