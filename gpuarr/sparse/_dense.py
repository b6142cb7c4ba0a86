"""What stands for np.matrix, which SciPy's sparse matrices give as their dense results."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from gpuarr._array._dtypes import isscalar
from gpuarr._array._transfer import is_device_sparse
from gpuarr._core import ndarray
from gpuarr._manipulation._stacking import atleast_2d
from gpuarr._math._products import dot
from gpuarr._runtime._registry import namespace
from gpuarr.linalg import inv, matrix_power, pinv

# fmt: off
_REDUCTIONS = frozenset({
    "all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "ptp", "std", "sum", "var",
})
# fmt: on


def as_dense_matrix(x: Any) -> Any:
    """A vector as a row, and a 2-D array as it is. Anything else is returned."""
    if not isinstance(x, ndarray) or x.ndim not in (1, 2):
        return x
    return matrix(x if x.ndim == 2 else x[None])


def _unwrapped(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(_unwrapped, x))
    return x.A if isinstance(x, matrix) else x


def _call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*_unwrapped(args), **{name: _unwrapped(x) for name, x in kwargs.items()})


def _picks_column(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) == 2 and isscalar(key[1])


class matrix(NDArrayOperatorsMixin):
    """A device array that stays 2-D, with `*` and `**` as the matrix product and power.

    It has the attributes and methods of the array `A`. gpuarr's functions take it as that array.
    """

    __slots__ = ("A",)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, array: ndarray) -> None:
        self.A = array

    def _gpuarr_array(self) -> ndarray:
        return self.A

    @property
    def A1(self) -> ndarray:
        """The elements as a vector."""
        return self.A.ravel()

    @property
    def H(self) -> "matrix":
        """The conjugate transpose."""
        return matrix(self.A.conj().T)

    @property
    def I(self) -> "matrix":  # noqa: E743
        """The inverse, or the pseudo-inverse of a matrix that is not square."""
        rows, columns = self.A.shape
        return matrix(inv(self.A) if rows == columns else pinv(self.A))

    def to_host(self) -> Any:
        """NumPy's matrix, which shares nothing with this one."""
        return self.A.to_host().view(np.matrix)

    get = to_host

    def _reduce(self, name: str, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        found = _call(getattr(namespace(), name), self.A, axis, *args, **kwargs)
        is_column = found.ndim == 1 and normalize_axis_tuple(axis, 2) == (1,)
        return as_dense_matrix(found[:, None] if is_column else found)

    def __getattr__(self, name: str) -> Any:
        if name in _REDUCTIONS:
            return functools.partial(self._reduce, name)
        if name in ("getA", "getA1", "getH", "getI", "getT"):
            return lambda: getattr(self, name[3:])
        if name.startswith("_") and "dlpack" not in name and name != "__cuda_array_interface__":
            raise AttributeError(f"a gpuarr matrix has no attribute {name!r}")
        found = getattr(self.A, name)
        if not callable(found):
            return as_dense_matrix(found)
        return lambda *args, **kwargs: as_dense_matrix(_call(found, *args, **kwargs))

    def __getitem__(self, key: Any) -> Any:
        found = self.A[_unwrapped(key)]
        return as_dense_matrix(found[:, None] if found.ndim == 1 and _picks_column(key) else found)

    def __setitem__(self, key: Any, value: Any) -> None:
        if _picks_column(key) and isinstance(key[0], slice):
            self[key].A[...] = _unwrapped(value)
        else:
            self.A[_unwrapped(key)] = _unwrapped(value)

    def __len__(self) -> int:
        return len(self.A)

    def __iter__(self) -> Iterator["matrix"]:
        return map(as_dense_matrix, self.A)

    def __bool__(self) -> bool:
        return bool(self.A)

    # Stored pickles name this class.
    def __reduce__(self) -> tuple[Any, ...]:
        return matrix, (self.A,)

    def __copy__(self) -> "matrix":
        return matrix(self.A.copy("K"))

    def __repr__(self) -> str:
        return repr(self.A).replace("array", "matrix", 1).replace("\n ", "\n  ")

    def __str__(self) -> str:
        return str(self.A)

    def __mul__(self, other: Any) -> Any:
        if is_device_sparse(other):
            return NotImplemented
        return self @ atleast_2d(other) if np.ndim(other) else np.multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        return as_dense_matrix(dot(other, self.A))

    def __imul__(self, other: Any) -> Self:
        self.A[...] = _unwrapped(self * other)
        return self

    def __pow__(self, power: Any) -> "matrix":
        return matrix(matrix_power(self.A, operator.index(power)))

    def __rpow__(self, other: Any) -> Any:
        return NotImplemented

    def __ipow__(self, power: Any) -> Self:
        self.A[...] = (self**power).A
        return self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.A, dtype, copy=copy)

    def _apply_gpuarr_ufunc(self, ufunc: Any) -> Any:
        return _each_as_matrix(ufunc(self.A))

    def __array_ufunc__(self, ufunc: Any, how: str, *inputs: Any, **options: Any) -> Any:
        if any(map(is_device_sparse, inputs)):
            return NotImplemented
        result = _call(getattr(ufunc, how), *inputs, **options)
        out = options.get("out", ())
        return _each_as_matrix(result) if not out else out[0] if len(out) == 1 else out

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any
    ) -> Any:
        if function.__name__ in _REDUCTIONS and args and args[0] is self:
            return self._reduce(function.__name__, *args[1:], **kwargs)
        return _call(function, *args, **kwargs)


def _each_as_matrix(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(as_dense_matrix, result))
    return as_dense_matrix(result)
