"""Reads and checks what a sparse matrix is made from. Only valid indices get into a Pattern."""

import operator
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import zeros_like
from gpuarr._array._joining import stack
from gpuarr._array._transfer import asarray
from gpuarr._core import TransferError, empty, ndarray
from gpuarr._runtime._device import Device
from gpuarr.sparse._pattern import INT32, Pattern, gather, index_dtype, places_of, wide


class Parts(NamedTuple):
    shape: tuple[int, ...]
    pattern: Pattern
    transposed: bool  # the matrix is the pattern's transpose
    data: ndarray


def checked_dtype(dtype: Any) -> np.dtype[Any]:
    dtype = np.dtype(dtype)
    if dtype == np.float16:
        raise ValueError("sparse arrays do not support dtype float16: use float32")
    return dtype


def checked_shape(shape: Any) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape))
    if len(lengths) not in (1, 2):
        raise ValueError(f"a sparse array has 1 or 2 dimensions, not shape {lengths}")
    if not all(0 <= length < 2**63 for length in lengths):
        raise ValueError(f"the lengths in shape {lengths} must lie between 0 and 2**63 - 1")
    return lengths


def as_matrix_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """A vector is stored as one row."""
    return (1, shape[0]) if len(shape) == 1 else (shape[0], shape[1])


def device_of(function: str, *objects: Any) -> Any:
    """The one device of those that have one, or None."""
    devices = {obj.device for obj in objects if isinstance(getattr(obj, "device", 0), Device)}
    if len(devices) > 1:
        names = " and ".join(sorted(map(str, devices)))
        raise TransferError(
            f"{function}: the arrays are on two devices, {names}. Move one with x.to_device()"
        )
    return next(iter(devices), None)


def _vector(name: str, obj: Any, device: Any, dtype: Any = None) -> ndarray:
    vector = asarray(obj, dtype, device=device)
    if vector.ndim != 1:
        raise ValueError(f"{name} must have 1 dimension, not shape {vector.shape}")
    return vector


def _indices(name: str, obj: Any, device: Any) -> ndarray:
    """A copy that the caller cannot reach."""
    vector = _vector(name, obj, device)
    if vector.dtype.kind not in "iu":
        if vector.size:
            raise ValueError(f"{name} must hold integers, not {vector.dtype}")
        return vector.astype(INT32)
    return vector.astype(index_dtype(vector.dtype), copy=vector is obj)


def _length_for(name: str, indices: ndarray, length: int | None) -> int:
    """The axis's length, which is inferred if None, once the indices are found to lie within it."""
    if indices.size == 0:
        if length is None:
            raise ValueError("cannot infer a shape from no entries: pass shape=")
        return length
    lowest, highest = stack([indices.min(), indices.max()]).tolist()
    if lowest < 0:
        raise ValueError(f"{name} holds the negative index {lowest}")
    if length is not None and highest >= length:
        raise ValueError(f"{name} holds the index {highest}, but its axis has length {length}")
    return highest + 1 if length is None else length


def from_coordinates(data: Any, coords: Any, shape: Any, dtype: Any, device: Any) -> Parts:
    if not hasattr(coords, "__len__") or len(coords) not in (1, 2):
        raise ValueError("the coordinates must be (row, col), or (index,) for a vector")
    coords = list(coords)
    device = device or device_of("coo_array", data, *coords)
    values = _vector("data", data, device, dtype)
    names = ("row", "col")[-len(coords) :]
    indices = [_indices(name, x, values.device) for name, x in zip(names, coords, strict=True)]
    if any(x.size != values.size for x in indices):
        sizes = " and ".join(str(x.size) for x in indices)
        raise ValueError(f"data has {values.size} entries, but the coordinates have {sizes}")
    if shape is not None and len(shape) != len(indices):
        raise ValueError(f"shape {shape} does not fit {len(indices)} arrays of coordinates")
    shape = checked_shape(map(_length_for, names, indices, shape or (None, None)))
    rows = indices[0] if len(shape) == 2 else zeros_like(indices[0])
    width = index_dtype(*(x.dtype for x in indices))
    pattern = Pattern(as_matrix_shape(shape), rows, indices[-1], width, compressed=False)
    return Parts(shape, pattern, False, values)


def _count_in(indptr: ndarray, available: int) -> int:
    falls = (indptr[1:] < indptr[:-1]).any()
    first, last, fell = stack([wide(indptr[0, ...]), indptr[-1, ...], falls]).tolist()
    if first != 0:
        raise ValueError(f"indptr must start with 0, not {first}")
    if fell:
        raise ValueError("indptr must be a non-decreasing sequence")
    if last > available:
        raise ValueError(f"indptr ends with {last}, but there are only {available} entries")
    return last


def from_compressed(parts: Any, by_column: bool, shape: Any, dtype: Any, device: Any) -> Parts:
    device = device or device_of("csc_array" if by_column else "csr_array", *parts)
    values = _vector("data", parts[0], device, dtype)
    indices = _indices("indices", parts[1], values.device)
    indptr = _indices("indptr", parts[2], values.device)
    if indices.size != values.size:
        raise ValueError(f"data has {values.size} entries, but indices has {indices.size}")
    lines, length = max(indptr.size - 1, 0), None
    if shape is not None:
        lines, length = as_matrix_shape(shape)[:: -1 if by_column else 1]
    if indptr.size != lines + 1:
        raise ValueError(f"indptr has {indptr.size} elements, but must have {lines + 1}")
    count = _count_in(indptr, values.size)
    if count < values.size:
        values, indices = values[:count], indices[:count].copy()
    length = _length_for("indices", indices, length)
    width = index_dtype(indices.dtype, indptr.dtype)
    pattern = Pattern((lines, length), indptr, indices, width, compressed=True)
    return Parts(shape or pattern.shape[:: -1 if by_column else 1], pattern, by_column, values)


def from_scipy(matrix: Any, device: Any) -> Parts:
    """SciPy checks little, and its indices are writable, so they are checked here."""
    shape = checked_shape(matrix.shape)
    if matrix.format == "coo":
        return from_coordinates(matrix.data, matrix.coords, shape, None, device)
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    parts = matrix.data, matrix.indices, matrix.indptr
    return from_compressed(parts, matrix.format == "csc", shape, None, device)


def from_dense(dense: ndarray) -> Parts:
    shape = checked_shape(dense.shape)
    rows, columns = as_matrix_shape(shape)
    flat = dense.reshape(-1)
    places = places_of(flat != 0)
    row, column = divmod(places, max(columns, 1))
    pattern = Pattern((rows, columns), row, column, INT32, compressed=False, canonical=True)
    values = gather(flat, places)
    # Otherwise the values would keep the dense array alive.
    _core.evaluate(values)
    return Parts(shape, pattern, False, values)


def without_entries(shape: tuple[int, ...], dtype: Any, device: Any = None) -> Parts:
    rows, columns = (empty(0, INT32, device=device) for _ in range(2))
    pattern = Pattern(as_matrix_shape(shape), rows, columns, INT32, compressed=False)
    return Parts(shape, pattern, False, empty(0, dtype, device=device))


def from_tuple(parts: tuple[Any, ...], format: str, shape: Any, dtype: Any) -> Parts:
    """A shape, (data, coords) or (data, indices, indptr)."""
    if all(isinstance(part, int | np.integer) for part in parts):
        return without_entries(checked_shape(parts), float if dtype is None else dtype)
    if len(parts) == 2:
        return from_coordinates(parts[0], parts[1], shape, dtype, None)
    if len(parts) == 3 and format != "coo":
        return from_compressed(parts, format == "csc", shape, dtype, None)
    raise (TypeError if format == "coo" else ValueError)(
        f"{format}_array cannot be made from this tuple of {len(parts)} items: pass a shape, "
        "(data, (row, col)), or for csr and csc (data, indices, indptr)"
    )
