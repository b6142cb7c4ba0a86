"""SciPy's older matrix types: always 2-D, with `*` and `**` as the matrix product and power.

Each operation is that of the sparse array with the same parts, and its result is then reshaped.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import counting, ones_like
from gpuarr._array._transfer import array, deliver, is_scipy_sparse
from gpuarr._core import ndarray
from gpuarr._runtime._typing import Axes, DTypeLike, Order
from gpuarr._sharing._cuda_array import adopted
from gpuarr.sparse import _arithmetic, _dense, _indexing, _reductions
from gpuarr.sparse._array import Compressed, Coordinates, SparseArray
from gpuarr.sparse._assembly import from_entries
from gpuarr.sparse._pattern import INT64, sum_by

# What gives a matrix wherever an array's gives an array.
# fmt: off
_KEEPING_KIND = [
    "__abs__", "__add__", "__copy__", "__eq__", "__ge__", "__gt__", "__le__", "__lt__",
    "__matmul__", "__ne__", "__neg__", "__radd__", "__rmatmul__", "__round__", "__rsub__",
    "__sub__", "__truediv__", "arcsin", "arcsinh", "arctan", "arctanh", "asformat", "astype",
    "ceil", "conj", "conjugate", "copy", "deg2rad", "dot", "expm1", "floor", "log1p", "maximum",
    "minimum", "multiply", "power", "rad2deg", "rint", "sign", "sin", "sinh", "sqrt", "tan", "tanh",
    "transpose", "trunc",
]
# fmt: on


def _delivered(function: str, result: Any, out: Any) -> Any:
    if out is None:
        return result
    deliver(function, adopted(result), adopted(out), "unsafe")
    return out


class SparseMatrix(SparseArray):
    """What csr_matrix, csc_matrix and coo_matrix share."""

    _kind = "matrix"
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        if not (isinstance(arg1, SparseArray | tuple) or is_scipy_sparse(arg1)):
            arg1 = array(arg1, dtype, copy=None, ndmin=2)
        super().__init__(arg1, shape, dtype, copy, maxprint=maxprint)
        if self.ndim != 2:
            raise ValueError(f"a sparse matrix has 2 dimensions, not shape {self.shape}")
        if isinstance(arg1, tuple) and self._pattern.dtype == INT64:
            # Unlike its arrays, SciPy's matrices do not keep the width of the indices given.
            self._pattern = self._pattern.narrowed()

    def _as_array(self) -> SparseArray:
        return self._with_data(self._data)

    def _of_same_kind(self, result: Any) -> Any:
        return as_matrix(result)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._as_array(),)

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other) if _arithmetic.is_scalar(other) else self.__matmul__(other)

    def __rmul__(self, other: Any) -> Any:
        if is_scipy_sparse(other):
            return super().__rmul__(other)
        return self.multiply(other) if _arithmetic.is_scalar(other) else self.__rmatmul__(other)

    def __pow__(self, power: Any) -> Any:  # type: ignore[override]
        if self.shape[0] != self.shape[1]:
            raise TypeError(f"a matrix power needs a square matrix, not shape {self.shape}")
        try:
            exponent = operator.index(power)
        except TypeError:
            raise ValueError("exponent must be an integer: A.power(n) is elementwise") from None
        if exponent < 0:
            raise ValueError("exponent must be >= 0")
        if exponent == 0:
            # SciPy gives an array here too.
            at = counting(self.shape[0], self.device)
            return from_entries(self.shape, at, at, ones_like(at, self.dtype)).tocsr()
        if exponent == 1:
            return self.copy()
        half = self ** (exponent // 2)
        return self @ half @ half if exponent % 2 else half @ half

    def __getitem__(self, key: Any) -> Any:
        array = self._as_array().asformat(_arithmetic.compressed_format(self))
        found = array[key]
        if found.ndim != 1:
            return as_matrix(found)
        if isinstance(found, ndarray):
            return _dense.as_dense_matrix(found)
        first = _indexing.spelt_out(array, key)[0]
        is_column = isinstance(first, slice) or np.ndim(first) > 0
        row = found._as_matrix()
        return as_matrix((row.T if is_column else row).asformat(array.format))

    @property
    def real(self) -> SparseArray:
        """The real parts."""
        return as_matrix(self._as_array().real)

    @property
    def imag(self) -> SparseArray:
        """The imaginary parts."""
        return as_matrix(self._as_array().imag)

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> SparseArray:
        """The same elements in another 2-D shape, as a coo matrix."""
        array = self._as_array()
        result = array.reshape(*shape, order=order, copy=copy)
        if result.ndim != 2:
            raise ValueError(f"a sparse matrix has 2 dimensions, not shape {result.shape}")
        return self if result is array else as_matrix(result)

    def _along(self, axis: Any, line: Any) -> Any:
        """A reduction's vector as a row or a column."""
        if line.ndim == 0:
            return line
        row = _dense.as_dense_matrix(line) if isinstance(line, ndarray) else line._as_matrix()
        return as_matrix(row.T if _reductions.one_axis(self, axis) else row)

    def todense(self, order: Order | None = None, out: Any = None) -> Any:
        """A dense matrix on the same device. toarray() gives an array."""
        return _dense.as_dense_matrix(self.toarray(order, adopted(out)))

    def sum(self, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
        """The sum of all the elements, or a dense row or column of the sums along an axis."""
        return _delivered("sum", self._along(axis, super().sum(axis, dtype)), out)

    def mean(
        self, axis: Axes | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Any:
        """The mean of all the elements, or a dense row or column of the means along an axis."""
        return _delivered("mean", self._along(axis, super().mean(axis, dtype)), out)

    def _extreme(self, ufunc: Any, axis: Any, out: Any, explicit: bool) -> Any:
        return self._along(axis, super()._extreme(ufunc, axis, out, explicit))

    def argmax(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """Where the first largest element is: in C order, or as a row or column for an axis."""
        return self._along(axis, super().argmax(axis, out, explicit=explicit))

    def argmin(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """Where the first smallest element is: in C order, or as a row or column for an axis."""
        return self._along(axis, super().argmin(axis, out, explicit=explicit))

    def getnnz(self, axis: Axes | None = None) -> Any:
        """The number of stored entries, in all or along an axis."""
        axis = _reductions.one_axis(self, axis)
        if axis is None:
            return self.nnz
        lines = self._coordinates()[1 - axis]
        return sum_by(lines, ones_like(lines, np.int64), self.shape[1 - axis])

    def getrow(self, i: int) -> SparseArray:
        """A copy of row i, as a csr matrix."""
        return self[operator.index(i), :].tocsr()

    def getcol(self, j: int) -> SparseArray:
        """A copy of column j."""
        return self[:, operator.index(j)]

    def getH(self) -> SparseArray:
        """The conjugate transpose."""
        return self.conj().T

    def getformat(self) -> str:
        """The attribute `format`."""
        return self.format

    def get_shape(self) -> tuple[int, ...]:
        """The attribute `shape`."""
        return self.shape

    def asfptype(self) -> SparseArray:
        """The matrix itself if it holds floats, and otherwise a copy that does."""
        return self.astype(np.result_type(self.dtype, np.float32), copy=False)


def _keeping_kind(of_arrays: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(of_arrays)
    def method(self: SparseMatrix, *args: Any, **kwargs: Any) -> Any:
        array = self._as_array()
        result = of_arrays(array, *args, **kwargs)
        if of_arrays.__name__ in ("__radd__", "__rsub__", "__rmatmul__") and is_scipy_sparse(*args):
            return result  # It has the kind of the left operand.
        if isinstance(result, ndarray):
            # A product with a dense array is an array. Every other dense result is a matrix.
            is_product = of_arrays.__name__ in ("__matmul__", "__rmatmul__", "dot")
            if not is_product or any(isinstance(x, _dense.matrix | np.matrix) for x in args):
                return _dense.as_dense_matrix(result)
        return self if result is array else as_matrix(result)

    return method


for _name in _KEEPING_KIND:
    setattr(SparseMatrix, _name, _keeping_kind(getattr(SparseArray, _name)))


class csr_matrix(SparseMatrix, Compressed):
    """Compressed sparse rows, with `*` as the matrix product. Made as a csr_array is."""

    __module__ = "gpuarr.sparse"
    format = "csr"


class csc_matrix(SparseMatrix, Compressed):
    """Compressed sparse columns, with `*` as the matrix product. Made as a csc_array is."""

    __module__ = "gpuarr.sparse"
    format = "csc"


class coo_matrix(SparseMatrix, Coordinates):
    """Entries with their coordinates, with `*` as the matrix product. Made as a coo_array is."""

    __module__ = "gpuarr.sparse"
    format = "coo"


_TYPES = {kind.format: kind for kind in (csr_matrix, csc_matrix, coo_matrix)}


def as_matrix(result: Any) -> Any:
    """The matrix with a 2-D sparse array's parts. Anything else stays as it is."""
    if not isinstance(result, SparseArray) or result.ndim != 2:
        return result
    matrix = object.__new__(_TYPES[result.format])
    matrix._become(result)
    return matrix


def is_matrix(x: Any) -> bool:
    """Whether it is one of gpuarr's or SciPy's sparse matrices, rather than an array."""
    if is_scipy_sparse(x):
        return any(base.__name__ == "spmatrix" for base in type(x).__mro__)
    return isinstance(x, SparseMatrix)


def isspmatrix(x: Any) -> bool:
    """Whether x is one of gpuarr's sparse matrices. Its sparse arrays, and SciPy's, are not."""
    return isinstance(x, SparseMatrix)
