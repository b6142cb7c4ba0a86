"""Elementwise operations, and the transfer guard for all that takes a sparse operand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._array._creation import counting, zeros_like
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import as_operand, is_scipy_sparse, to_device
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray
from gpuarr._math import _ufuncs
from gpuarr._math._ufuncs import equal, not_equal, subtract
from gpuarr._runtime._settings import transfer_mode
from gpuarr.sparse import _inputs
from gpuarr.sparse._assembly import ARRAY_TYPES, Assembled, assemble, from_entries, issparse
from gpuarr.sparse._dense import matrix as dense_matrix
from gpuarr.sparse._pattern import gather, wide

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

_NUMBERS = (int, float, complex, np.number, np.bool_)
_DENSE = (ndarray, np.ndarray, dense_matrix, list, tuple, range)


def is_scalar(obj: Any) -> bool:
    return isinstance(obj, _NUMBERS) or (isinstance(obj, ndarray | np.ndarray) and obj.ndim == 0)


def is_operand(obj: Any) -> bool:
    """Whether an operator should handle the object, rather than give its own methods the turn."""
    return isinstance(obj, (*_NUMBERS, *_DENSE, Assembled)) or is_scipy_sparse(obj)


def operands(function: str, *objects: Any) -> list[Any]:
    """Sparse arrays, dense arrays and numbers on one device, under the transfer guard.

    A sparse matrix becomes the array with the same parts.
    """
    device = _inputs.device_of(function, *objects)
    results = []
    for position, obj in enumerate(objects):
        if is_scipy_sparse(obj) and transfer_mode() == "auto":
            obj = to_device(obj, device)
        elif not isinstance(obj, (*_NUMBERS, ndarray, Assembled)):
            obj = as_operand(obj, device and str(device), function, position)
        results.append(obj._as_array() if issparse(obj) else obj)
    return results


def uploaded(function: str, left: Any, right: SparseArray) -> Any:
    """SciPy's left operand, under the transfer guard. Its kind decides what the operator does."""
    if transfer_mode() != "auto":
        as_operand(left, str(right.device), function, 0)
    return to_device(left, right.device)


def _dense(x: Any) -> Any:
    return x.toarray() if issparse(x) else x


def _supported(values: ndarray) -> ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


def map_values(function: Any, x: SparseArray) -> SparseArray:
    """For an elementwise function that takes 0 to 0."""
    x = x._distinct()
    return x._with_data(_supported(function(x.data)))


def compressed_format(x: SparseArray) -> str:
    """The format of a result whose first operand is x."""
    return "csc" if x.format == "csc" else "csr"


def _combine(ufunc: Any, a: SparseArray, b: SparseArray) -> SparseArray:
    """ufunc(a, b) wherever either has an entry, without the zeros that result."""
    if a.shape != b.shape:
        raise ValueError(f"{ufunc.__name__}: inconsistent shapes {a.shape} and {b.shape}")
    format = compressed_format(a)
    # As in SciPy, a conversion adds duplicates in their own dtype, before any promotion.
    a, b = a.asformat(format), b.asformat(format)
    dtype = np.result_type(a.dtype, b.dtype)
    left, right = a.data.astype(dtype, copy=False), b.data.astype(dtype, copy=False)
    pattern = a._pattern
    if pattern is not b._pattern:
        rows, columns = (
            concatenate([wide(x), wide(y)])
            for x, y in zip(pattern.coordinates(False), b._pattern.coordinates(False), strict=True)
        )
        left, right = (
            concatenate([left, zeros_like(right)]),
            concatenate([zeros_like(left), right]),
        )
        widths = pattern.dtype, b._pattern.dtype
        pattern = from_entries(pattern.shape, rows, columns, left, *widths)._pattern
    way = pattern.regrouped(False, True)
    values = ufunc(way.apply(left), way.apply(right))
    return assemble(a.shape, way.pattern, format == "csc", values)._without_zeros()


def add(ufunc: Any, a: Any, b: Any) -> Any:
    """For add and subtract. With a dense operand, the result is dense."""
    if not (is_operand(a) and is_operand(b)):
        return NotImplemented
    a, b = operands(ufunc.__name__, a, b)
    if issparse(a) and issparse(b):
        # Unlike NumPy, SciPy subtracts bools.
        differ = ufunc is subtract and a.dtype == b.dtype == bool
        return _combine(not_equal if differ else ufunc, a, b)
    matrix, other = (a, b) if issparse(a) else (b, a)
    if not is_scalar(other):
        return ufunc(_dense(a), _dense(b))
    if other != 0:
        raise NotImplementedError(
            f"{ufunc.__name__}: a scalar other than 0 would make the sparse array dense. "
            "Call toarray() first if that is meant"
        )
    return -matrix if ufunc is subtract and matrix is b else matrix.copy()


def _broadcast(x: SparseArray, shape: tuple[int, ...]) -> SparseArray:
    if x.shape == shape:
        return x
    target, x = _inputs.as_matrix_shape(shape), x._as_matrix()
    down, across = (new if old == 1 else 1 for old, new in zip(x.shape, target, strict=True))
    entry, copy = divmod(counting(x.nnz * down * across, x.data), max(down * across, 1))
    below, beside = divmod(copy, max(across, 1))
    rows, columns = x._coordinates()
    rows, columns = gather(rows, entry) + below, gather(columns, entry) + beside
    spread = from_entries(shape, rows, columns, gather(x.data, entry), x._pattern.dtype)
    return spread.asformat(x.format)


def _at_entries(ufunc: Any, matrix: SparseArray, other: Any) -> SparseArray:
    """ufunc(matrix, other) at the matrix's entries alone, for a scalar or a dense array."""
    if is_scalar(other):
        return matrix._with_data(_supported(ufunc(matrix.data, other)))
    shape = _inputs.checked_shape(np.broadcast_shapes(matrix.shape, other.shape))
    entries = _broadcast(matrix.tocoo(copy=False), shape)
    found = broadcast_to(other, shape)[entries._coordinates()[-len(shape) :]]
    return entries._with_data(_supported(ufunc(entries.data, found)))


def multiply(a: Any, b: Any) -> Any:
    if not (is_operand(a) and is_operand(b)):
        return NotImplemented
    a, b = operands("multiply", a, b)
    if issparse(a) and issparse(b):
        shape = np.broadcast_shapes(a.shape, b.shape)
        return _combine(_ufuncs.multiply, _broadcast(a, shape), _broadcast(b, shape))
    return _at_entries(_ufuncs.multiply, *((a, b) if issparse(a) else (b, a)))


def divide(a: SparseArray, b: Any) -> Any:
    """Dense for a sparse divisor, since 0 / 0 is NaN."""
    if not is_operand(b):
        return NotImplemented
    a, b = operands("divide", a, b)
    return a.toarray() / b.toarray() if issparse(b) else _at_entries(_ufuncs.divide, a, b)


def power(a: SparseArray, exponent: Any, dtype: Any) -> SparseArray:
    if not is_scalar(exponent) or exponent == 0:
        raise NotImplementedError(
            "a sparse array can only be raised to a scalar power other than 0: use toarray()"
        )
    return map_values(lambda x: (x if dtype is None else x.astype(dtype)) ** exponent, a)


def compare(ufunc: Any, a: SparseArray, b: Any) -> Any:
    if not is_operand(b):
        return NotImplemented
    if ufunc in (equal, not_equal) and issparse(b) and a.shape != b.shape:
        return ufunc is not_equal
    return choose(ufunc, a, b)


def choose(ufunc: Any, a: SparseArray, b: Any) -> Any:
    """For comparisons, maximum and minimum. Sparse unless b is a dense array.

    A result that is not 0 where `a` has no entry goes through a dense array.
    """
    name = ufunc.__name__
    a, b = operands(name, a, b)
    if issparse(b):
        if a.shape != b.shape or not getattr(np, name)(0, 0):
            return _combine(ufunc, a, b)
    elif not is_scalar(b):
        return ufunc(a.toarray(), b)
    elif not getattr(np, name)(0, b.item() if isinstance(b, ndarray) else b):
        distinct = a._canonical(compressed_format(a))
        return distinct._with_data(ufunc(distinct.data, b))._without_zeros()
    return ARRAY_TYPES["coo"](ufunc(a.toarray(), _dense(b))).asformat(compressed_format(a))
