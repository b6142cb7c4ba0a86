"""Members of ndarray and ufunc that have no function of the same meaning."""

import math
import pickle
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import zeros
from gpuarr._array._views import broadcast_shapes, field
from gpuarr._core import ndarray, ufunc
from gpuarr._manipulation._gathering import fortran_or_c
from gpuarr._runtime._registry import attribute, hook, method


@method("dumps")
def _dumps(x: ndarray) -> bytes:
    """The array's pickle."""
    return pickle.dumps(x)


@method("getfield")
def _getfield(x: ndarray, dtype: Any, offset: int = 0) -> ndarray:
    """A view of part of each element's bytes as another dtype."""
    dtype = np.dtype(dtype)
    if not 0 <= offset <= x.itemsize - dtype.itemsize:
        raise ValueError(f"a field of {dtype} at offset {offset} does not lie within {x.dtype}")
    return field(x, dtype, offset)


@method("setfield")
def _setfield(x: ndarray, val: Any, dtype: Any, offset: int = 0) -> None:
    """Assign to the view that getfield() gives."""
    _core.check_output("setfield", x)
    _getfield(x, dtype, offset)[...] = val


@method("resize")
def _resize(x: ndarray, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape in place. Elements keep their order in memory, and new ones are zero."""
    if not new_shape or new_shape[0] is None:
        return
    shape = broadcast_shapes(new_shape[0] if len(new_shape) == 1 else new_shape)
    # A write between the copy and the change would be lost.
    _core.update(x, _resize_to, x, shape, refcheck)


def _resize_to(x: ndarray, shape: tuple[int, ...], refcheck: bool) -> None:
    if not x.flags.forc:
        raise ValueError("resize works only on a contiguous array")
    order, size = fortran_or_c(x), math.prod(shape)
    if size == x.size:
        successor = x.reshape(shape, order=order)
    elif x.base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    else:
        successor = zeros(shape, x.dtype, order, device=x, memory=x.memory)
        successor.ravel(order)[: x.size] = x.ravel(order)[:size]
    _core.take_over(x, successor, refcheck)


@hook
def set_shape(x: ndarray, shape: Any) -> None:
    if x._stands_for_scalar:
        raise AttributeError("a scalar's shape cannot be set: write x = x.reshape(shape)")
    successor = x.reshape(shape)
    if x.size and not _core.may_overlap(x, successor):
        raise AttributeError("this shape needs a copy of the array: write x = x.reshape(shape)")
    _core.take_over(x, successor, False)


def _refuse_subclass(kind: type) -> None:
    raise TypeError("gpuarr.ndarray cannot be subclassed: let the class hold an array instead")


ndarray.__init_subclass__ = classmethod(_refuse_subclass)  # type: ignore[assignment]


def _numpy_s(function: ufunc) -> np.ufunc:
    if function._numpy is None:
        raise AttributeError(f"{function.__name__} is not NumPy's, and does not list its loops")
    return function._numpy


def _types(function: ufunc) -> list[str]:
    """NumPy's loops for the ufunc, as in "ff->f", without those of dtypes that gpuarr lacks."""
    return [loop for loop in _numpy_s(function).types if set(loop) <= set("?bBhHiIlLqQefdFD->")]


attribute("types", _types, owner=ufunc)
attribute("ntypes", lambda function: len(_types(function)), owner=ufunc)


@method("resolve_dtypes", ufunc)
def _resolve_dtypes(function: ufunc, dtypes: Any, **options: Any) -> tuple[np.dtype[Any], ...]:
    """The dtypes of the loop that these operands would take."""
    return _numpy_s(function).resolve_dtypes(dtypes, **options)
