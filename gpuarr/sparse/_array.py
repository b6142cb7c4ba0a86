"""The three sparse array types. Their work is done in the modules that they call."""

from __future__ import annotations

import math
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from gpuarr._array._creation import arange, zeros
from gpuarr._array._transfer import asarray, deliver, is_scipy_sparse, to_device
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import (
    absolute,
    add,
    arcsin,
    arcsinh,
    arctan,
    arctanh,
    ceil,
    deg2rad,
    equal,
    expm1,
    floor,
    fmax,
    fmin,
    greater,
    greater_equal,
    less,
    less_equal,
    log1p,
    maximum,
    minimum,
    not_equal,
    rad2deg,
    rint,
    sign,
    sin,
    sinh,
    sqrt,
    subtract,
    tan,
    tanh,
    trunc,
)
from gpuarr._runtime._device import Device
from gpuarr._runtime._typing import Axes, Casting, DeviceLike, DTypeLike, Order
from gpuarr._tools._display import sparse_html
from gpuarr.sparse import (
    _arithmetic,
    _editing,
    _indexing,
    _inputs,
    _products,
    _protocols,
    _reductions,
)
from gpuarr.sparse._assembly import ARRAY_TYPES, Assembled, assemble, from_entries
from gpuarr.sparse._assembly import issparse as issparse  # Stored pickles name it here.
from gpuarr.sparse._inputs import Parts, as_matrix_shape, checked_dtype, checked_shape
from gpuarr.sparse._pattern import (
    Pattern,
    accumulate,
    c_order,
    gather,
    places_of,
    wide,
)

_PICKLE_FORMAT = 1
_TITLES = {"csr": "Compressed Sparse Row", "csc": "Compressed Sparse Column", "coo": "COOrdinate"}


def _refuse_out(out: Any) -> None:
    if out is not None:
        raise ValueError("the extremes of a sparse array take no out")


def _of_each_element(ufunc: Any) -> Callable[[SparseArray], SparseArray]:
    """The method for a function that takes 0 to 0."""

    def method(self: SparseArray) -> SparseArray:
        return _arithmetic.map_values(ufunc, self)

    method.__name__ = ufunc.__name__
    method.__doc__ = f"The {ufunc.__name__} of each element."
    return method


class SparseArray(Assembled):
    """What the sparse arrays and matrices of all formats share."""

    format: ClassVar[str]
    _kind = "array"
    maxprint = 50
    __array_priority__ = 20.0

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        shape = None if shape is None else checked_shape(shape)
        if isinstance(arg1, SparseArray):
            parts = Parts(arg1._shape, arg1._pattern, arg1._transposed, arg1._data)
        elif is_scipy_sparse(arg1):
            parts = _inputs.from_scipy(arg1, None)
        elif isinstance(arg1, tuple):
            parts = _inputs.from_tuple(arg1, self.format, shape, dtype)
        else:
            parts = _inputs.from_dense(asarray(arg1, dtype))
        if shape is not None and shape != parts.shape:
            raise ValueError(f"shape={shape} was given, but the input has shape {parts.shape}")
        matrix = assemble(*parts).asformat(self.format)
        dtype = checked_dtype(matrix.dtype if dtype is None else dtype)
        self._become(matrix._with_data(matrix._data.astype(dtype, copy=copy)))
        if maxprint is not None:
            self.maxprint = maxprint

    @property
    def _data(self) -> ndarray:
        # The values are read through the pattern, unchecked.
        if self._values.shape != (self._pattern.count,):
            raise ValueError(f"the data of a sparse array was resized: assign {self.nnz} values")
        return self._values

    def _become(self, other: SparseArray) -> None:
        self._shape, self._pattern = other._shape, other._pattern
        self._transposed, self._values = other._transposed, other._data

    def _with_data(self, data: ndarray) -> SparseArray:
        return assemble(self._shape, self._pattern, self._transposed, data)

    def _as_array(self) -> SparseArray:
        """The sparse array with the same parts, where this is a sparse matrix."""
        return self

    def _of_same_kind(self, result: Any) -> Any:
        """A sparse array as a sparse matrix, where this is one."""
        return result

    def _coordinates(self) -> tuple[ndarray, ndarray]:
        return self._pattern.coordinates(self._transposed)

    def _canonical(self, format: str, keep: bool = False) -> SparseArray:
        """In that format, sorted and free of duplicates. It may share this array's data."""
        by_column = format == "csc"
        way = self._pattern.regrouped(self._transposed != by_column, format != "coo", keep)
        return assemble(self._shape, way.pattern, by_column, way.apply(self._data))

    def _distinct(self) -> SparseArray:
        """The same format, free of duplicates."""
        return self if self._pattern.is_ordered() else self._canonical(self.format)

    def _without_zeros(self) -> SparseArray:
        places = places_of(self._data != 0)
        if places.size == self.nnz:
            return self
        pattern = self._pattern.taking(places)
        return assemble(self._shape, pattern, self._transposed, gather(self._data, places))

    def _as_matrix(self) -> SparseArray:
        return assemble(as_matrix_shape(self._shape), self._pattern, self._transposed, self._data)

    def _as_vector(self) -> SparseArray:
        """One row or one column as a 1-D array."""
        row = self if self._shape[0] == 1 else self.T
        if row._transposed:
            row = row._canonical("coo")
        return assemble(row._shape[1:], row._pattern, False, row._data)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes, 1 or 2."""
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the values."""
        return self._values.dtype

    @property
    def device(self) -> Device:
        """The Device that holds the array."""
        return self._values.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, with explicit zeros and duplicates."""
        return self._pattern.count

    size = nnz

    @property
    def data(self) -> ndarray:
        """The stored values. They may be written to, or replaced by as many others."""
        return self._data

    @data.setter
    def data(self, values: Any) -> None:
        values = asarray(values, device=_inputs.device_of("data", self, values))
        if values.shape != (self.nnz,):
            raise ValueError(f"data must have shape {(self.nnz,)}, not {values.shape}")
        checked_dtype(values.dtype)
        self._values = values

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted and free of duplicates."""
        return not (self.format == "coo" and self._transposed) and self._pattern.is_ordered()

    def sum_duplicates(self) -> None:
        """Sort the entries, and add those at the same place, in place."""
        self._become(self._canonical(self.format))

    def eliminate_zeros(self) -> None:
        """Remove the stored zeros, in place."""
        self._become(self._without_zeros())

    def asformat(self, format: str | None, copy: bool = False) -> SparseArray:
        """The array as "csr", "csc" or "coo". A compressed result of a conversion is canonical."""
        if format is None or format == self.format:
            return self.copy() if copy else self
        if format not in _TITLES:
            raise ValueError(f"gpuarr's sparse formats are 'csr', 'csc' and 'coo', not {format!r}")
        if format == "csc" and self.ndim == 1:
            raise ValueError(f"a csc array has 2 dimensions, not shape {self._shape}")
        if format == "coo":
            result = assemble(
                self._shape, self._pattern.in_layout(False), self._transposed, self._data
            )
        else:
            result = self._canonical(format)
        # Of SciPy's conversions, only that to coo shares the data.
        shares = result._data is self._data and (copy or format != "coo")
        return result.copy() if shares else result

    def tocsr(self, copy: bool = False) -> SparseArray:
        """The array in compressed rows."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> SparseArray:
        """The array in compressed columns."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool | None = None) -> SparseArray:
        """The array as entries with their coordinates."""
        return self.asformat("coo", self.format != "coo" if copy is None else copy)

    def toarray(self, order: Order | None = None, out: ndarray | None = None) -> ndarray:
        """A dense array on the same device."""
        if order is not None and out is not None:
            raise ValueError("toarray takes order or out, not both")
        order = order or ("F" if self.format == "csc" else "C")
        dense = zeros(self._shape, self.dtype, order, device=self._data)
        rows, columns = self._coordinates()
        offsets = wide(rows) * dense.strides[0] + wide(columns) * dense.strides[-1]
        return deliver("toarray", accumulate(dense, offsets, self._data), out, "no")

    todense = toarray

    def _arguments(self) -> tuple[Any, ...]:
        """What the constructor takes to make this array again."""
        raise NotImplementedError

    def to_host(self) -> Any:
        """SciPy's array of the same format, which shares nothing with this one."""
        from scipy import sparse

        def download(part: Any) -> Any:
            return tuple(map(download, part)) if isinstance(part, tuple) else part.to_host()

        return getattr(sparse, type(self).__name__)(download(self._arguments()), self._shape)

    get = to_host

    def to_device(self, device: DeviceLike, /) -> SparseArray:
        """The array on that device: itself, or a copy."""
        return self if self.device == Device(device) else to_device(self, device)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (_PICKLE_FORMAT, self.format, self._shape, self._arguments())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _protocols.as_numpy(self, dtype, sys._getframe().f_back)

    def __array_ufunc__(self, ufunc: Any, how: str, *inputs: Any, **options: Any) -> Any:
        return _protocols.apply_ufunc(ufunc, how, inputs, options)

    def _apply_gpuarr_ufunc(self, ufunc: Any) -> Any:
        return _protocols.apply_ufunc(ufunc, "__call__", (self,), {})

    def __copy__(self) -> SparseArray:
        return self._with_data(self._data)

    def copy(self) -> SparseArray:
        """A copy of the values. The indices never change, and are shared."""
        return self._with_data(self._data.copy())

    def astype(
        self, dtype: DTypeLike, casting: Casting = "unsafe", copy: bool = True
    ) -> SparseArray:
        """The array with another dtype. As in SciPy, duplicates are added after the cast."""
        if checked_dtype(dtype) == self.dtype:
            return self.copy() if copy else self
        return self._with_data(self._data.astype(dtype, casting=casting))._distinct()

    def transpose(self, axes: Any = None, copy: bool = False) -> SparseArray:
        """The transpose, which shares the data. That of a csr array is a csc array."""
        if axes is not None and tuple(axes) != tuple(reversed(range(self.ndim))):
            raise ValueError(f"a sparse array can only have its axes reversed, not {axes}")
        flipped = self._transposed != (self.ndim == 2)
        result = assemble(self._shape[::-1], self._pattern, flipped, self._data)
        return result.copy() if copy else result

    @property
    def T(self) -> SparseArray:
        """The transpose."""
        return self.transpose()

    @property
    def mT(self) -> SparseArray:
        """The transpose, which needs 2 dimensions."""
        if self.ndim < 2:
            raise ValueError("a matrix transpose needs 2 dimensions")
        return self.transpose()

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> SparseArray:
        """The same elements in another shape, as a coo array."""
        lengths = list(shape[0] if len(shape) == 1 and np.iterable(shape[0]) else shape)
        size = math.prod(self._shape)
        if lengths.count(-1) == 1 and math.prod(lengths):
            lengths[lengths.index(-1)] = size // -math.prod(lengths)
        new = checked_shape(lengths)
        if math.prod(new) != size or size >= 2**63 or order not in ("C", "F"):
            raise ValueError(f"cannot reshape {self._shape} into {new} in order {order!r}")
        if new == self._shape:
            return self.copy() if copy else self
        if order == "F":
            return self.T.reshape(new[::-1], copy=copy).T
        rows, columns = self._coordinates()
        rows, columns = divmod(wide(rows) * self._shape[-1] + columns, max(new[-1], 1))
        data = self._data.copy() if copy else self._data
        return from_entries(new, rows, columns, data, self._pattern.dtype)

    def conjugate(self, copy: bool = True) -> SparseArray:
        """The complex conjugate of each element."""
        if self.dtype.kind == "c":
            return self._with_data(self._data.conj())
        return self.copy() if copy else self

    conj = conjugate

    @property
    def real(self) -> SparseArray:
        """The real parts."""
        return self._with_data(self._data.real)

    @property
    def imag(self) -> SparseArray:
        """The imaginary parts."""
        return self._with_data(
            self._data.imag if self.dtype.kind == "c" else self._data.imag.copy()
        )

    def nonzero(self) -> tuple[ndarray, ...]:
        """The indices of the stored values that are not zero."""
        entries = self.tocsr() if self.format == "csc" else self
        coords = entries._without_zeros()._coordinates()[-self.ndim :]
        return tuple(indices.astype(self._pattern.dtype) for indices in coords)

    def count_nonzero(self, axis: Axes | None = None) -> ndarray:
        """How many elements are not zero, in all or along an axis."""
        distinct = self._distinct()
        return distinct._with_data(distinct._data != 0).sum(axis)

    def sum(
        self, axis: Axes | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
    ) -> ndarray:
        """The sum of all the elements, or a dense vector of the sums along an axis."""
        return deliver("sum", _reductions.total(self, axis, dtype), out, "unsafe")

    def mean(
        self, axis: Axes | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
    ) -> ndarray:
        """The mean of all the elements, zeros included, or the means along an axis."""
        return deliver("mean", _reductions.mean(self, axis, dtype), out, "unsafe")

    def _extreme(self, ufunc: Any, axis: Any, out: Any, explicit: bool) -> Any:
        _refuse_out(out)
        found = _reductions.extreme(self, axis, ufunc, explicit)
        return coo_array(found) if found.ndim else found

    def max(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """The largest element, or a coo vector of them. `explicit` looks only at those stored."""
        return self._extreme(maximum, axis, out, explicit)

    def min(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """The smallest element, or a coo vector of them. `explicit` looks only at those stored."""
        return self._extreme(minimum, axis, out, explicit)

    def nanmax(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """As max, but passing over NaNs."""
        return self._extreme(fmax, axis, out, explicit)

    def nanmin(self, axis: Axes | None = None, out: None = None, *, explicit: bool = False) -> Any:
        """As min, but passing over NaNs."""
        return self._extreme(fmin, axis, out, explicit)

    def argmax(
        self, axis: Axes | None = None, out: None = None, *, explicit: bool = False
    ) -> ndarray:
        """Where the first largest element is: in C order, or along an axis."""
        _refuse_out(out)
        return _reductions.place_of_extreme(self, axis, maximum, explicit)

    def argmin(
        self, axis: Axes | None = None, out: None = None, *, explicit: bool = False
    ) -> ndarray:
        """Where the first smallest element is: in C order, or along an axis."""
        _refuse_out(out)
        return _reductions.place_of_extreme(self, axis, minimum, explicit)

    def diagonal(self, k: int = 0) -> ndarray:
        """The elements A[i, i + k] as a dense vector."""
        return _reductions.diagonal(self, k)

    def trace(self, offset: int = 0) -> ndarray:
        """The sum of the elements A[i, i + offset]."""
        return self.diagonal(offset).sum()

    def __getitem__(self, key: Any) -> Any:
        return _indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _editing.set_item(self, key, value)

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Set the elements A[i, i + k] to a scalar, or as many of them as there are values."""
        _editing.set_diagonal(self, values, k)

    def __iter__(self) -> Iterator[Any]:
        rows = self.tocsr()
        return (rows[i] for i in range(self._shape[0]))

    def __len__(self) -> int:
        raise TypeError("a sparse array's length is ambiguous: use shape[0] or nnz")

    def __bool__(self) -> bool:
        if math.prod(self._shape) != 1:
            raise ValueError(f"the truth of a sparse array of shape {self._shape} is ambiguous")
        return bool(self.toarray())

    def __matmul__(self, other: Any) -> Any:
        return _products.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        if is_scipy_sparse(other):
            return _arithmetic.uploaded("matmul", other, self) @ self
        return _products.reflected_matmul(self, other)

    def dot(self, other: Any) -> Any:
        """The matrix product, or the product with a scalar."""
        return self * other if _arithmetic.is_scalar(other) else self @ other

    def __neg__(self) -> SparseArray:
        return self._with_data(-self._data)

    def __round__(self, ndigits: int = 0) -> SparseArray:
        return _arithmetic.map_values(lambda values: values.round(ndigits), self)

    __abs__ = _of_each_element(absolute)
    arcsin = _of_each_element(arcsin)
    arcsinh = _of_each_element(arcsinh)
    arctan = _of_each_element(arctan)
    arctanh = _of_each_element(arctanh)
    ceil = _of_each_element(ceil)
    deg2rad = _of_each_element(deg2rad)
    expm1 = _of_each_element(expm1)
    floor = _of_each_element(floor)
    log1p = _of_each_element(log1p)
    rad2deg = _of_each_element(rad2deg)
    rint = _of_each_element(rint)
    sign = _of_each_element(sign)
    sin = _of_each_element(sin)
    sinh = _of_each_element(sinh)
    sqrt = _of_each_element(sqrt)
    tan = _of_each_element(tan)
    tanh = _of_each_element(tanh)
    trunc = _of_each_element(trunc)

    def __add__(self, other: Any) -> Any:
        return _arithmetic.add(add, self, other)

    def __radd__(self, other: Any) -> Any:
        if is_scipy_sparse(other):
            return _arithmetic.uploaded("add", other, self) + self
        return _arithmetic.add(add, other, self)

    def __sub__(self, other: Any) -> Any:
        return _arithmetic.add(subtract, self, other)

    def __rsub__(self, other: Any) -> Any:
        if is_scipy_sparse(other):
            return _arithmetic.uploaded("subtract", other, self) - self
        return _arithmetic.add(subtract, other, self)

    def __mul__(self, other: Any) -> Any:
        return _arithmetic.multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        if is_scipy_sparse(other):
            return _arithmetic.uploaded("multiply", other, self) * self
        return _arithmetic.multiply(other, self)

    def multiply(self, other: Any) -> Any:
        """The elementwise product, with broadcasting."""
        return self * other

    def __truediv__(self, other: Any) -> Any:
        return _arithmetic.divide(self, other)

    def __imul__(self, other: Any) -> Self:
        if not _arithmetic.is_scalar(other):
            return NotImplemented
        self._values *= other
        return self

    def __itruediv__(self, other: Any) -> Self:
        if not _arithmetic.is_scalar(other):
            return NotImplemented
        self._values /= other
        return self

    def power(self, n: Any, dtype: DTypeLike | None = None) -> SparseArray:
        """Each element to a scalar power other than 0."""
        return _arithmetic.power(self, n, dtype)

    __pow__ = power

    def maximum(self, other: Any) -> Any:
        """The larger of each pair of elements."""
        return _arithmetic.choose(maximum, self, other)

    def minimum(self, other: Any) -> Any:
        """The smaller of each pair of elements."""
        return _arithmetic.choose(minimum, self, other)

    def __eq__(self, other: Any) -> Any:
        return _arithmetic.compare(equal, self, other)

    def __ne__(self, other: Any) -> Any:
        return _arithmetic.compare(not_equal, self, other)

    def __lt__(self, other: Any) -> Any:
        return _arithmetic.compare(less, self, other)

    def __le__(self, other: Any) -> Any:
        return _arithmetic.compare(less_equal, self, other)

    def __gt__(self, other: Any) -> Any:
        return _arithmetic.compare(greater, self, other)

    def __ge__(self, other: Any) -> Any:
        return _arithmetic.compare(greater_equal, self, other)

    def __repr__(self) -> str:
        return (
            f"<{_TITLES[self.format]} sparse {self._kind} of dtype '{self.dtype}' "
            f"on {self.device}\n\twith {self.nnz} stored elements and shape {self._shape}>"
        )

    def _repr_html_(self) -> str:
        return sparse_html(self)

    def __str__(self) -> str:
        if self.nnz == 0:
            return repr(self)
        shown = min(self.nnz, self.maxprint)
        head = shown // 2
        places = arange(shown, device=self._data)
        places = where(places < head, places, places + (self.nnz - shown))
        coords = [gather(x, places).tolist() for x in self._coordinates()[-self.ndim :]]
        values = gather(self._data, places).to_host()
        lines = [f"  {tuple(at)}\t{value}" for *at, value in zip(*coords, values, strict=True)]
        if shown < self.nnz:
            lines.insert(head, "  :\t:")
        return "\n".join([repr(self), "  Coords\tValues", *lines])


class Compressed(SparseArray):
    """What the csr and csc formats share."""

    @property
    def indices(self) -> ndarray:
        """Each entry's column (csr) or row (csc). Read-only."""
        return self._pattern.columns

    @property
    def indptr(self) -> ndarray:
        """Where each row (csr) or column (csc) starts among the entries. Read-only."""
        return self._pattern.rows

    @property
    def has_sorted_indices(self) -> bool:
        """Whether the indices within each row, or column, are in order."""
        return self._pattern.is_ordered(strictly=False)

    def sort_indices(self) -> None:
        """Sort the entries of each row (csr) or column (csc), in place. Duplicates stay."""
        if not self.has_sorted_indices:
            old = self._pattern
            order = c_order(*old.coordinates(False), old.shape)
            columns = gather(old.columns, order)
            pattern = Pattern(old.shape, old.rows, columns, old.dtype, compressed=True)
            self._become(assemble(self.shape, pattern, self._transposed, gather(self.data, order)))

    def sorted_indices(self) -> SparseArray:
        """A copy with sorted indices."""
        result = type(self)(self, copy=True)
        result.sort_indices()
        return result

    def _arguments(self) -> tuple[Any, ...]:
        return self._data, self.indices, self.indptr


class Coordinates(SparseArray):
    """The coo format."""

    @property
    def coords(self) -> tuple[ndarray, ...]:
        """The entries' indices along each axis. Read-only."""
        return self._coordinates()[-self.ndim :]

    @property
    def row(self) -> ndarray:
        """The row of each stored entry."""
        return self._coordinates()[0]

    @property
    def col(self) -> ndarray:
        """The column of each stored entry."""
        return self._coordinates()[1]

    def _arguments(self) -> tuple[Any, ...]:
        return self._data, self.coords


class csr_array(Compressed):
    """Compressed sparse rows, the format that multiplies fastest.

    Made from a dense array, a sparse array of gpuarr's or SciPy's, a shape, (data, (row, col))
    or (data, indices, indptr). Host data is uploaded.
    """

    __module__ = "gpuarr.sparse"
    format = "csr"


class csc_array(Compressed):
    """Compressed sparse columns. Made as a csr_array is."""

    __module__ = "gpuarr.sparse"
    format = "csc"


class coo_array(Coordinates):
    """Entries with their coordinates, in any order. Those at the same place add up.

    Made from a dense array, a sparse array of gpuarr's or SciPy's, a shape or (data, (row, col)).
    Host data is uploaded.
    """

    __module__ = "gpuarr.sparse"
    format = "coo"


ARRAY_TYPES.update(csr=csr_array, csc=csc_array, coo=coo_array)


# Stored pickles name this function: it keeps its place, its name and every past format.
def restore(version: int, format: str, shape: Any, arguments: tuple[Any, ...]) -> SparseArray:
    if version > _PICKLE_FORMAT:
        raise pickle.UnpicklingError(
            f"this sparse array has format {version}: upgrade gpuarr to open it"
        )
    return ARRAY_TYPES[format](arguments, shape)
