"""Other shapes, orders and dtypes over the same memory."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._parameters import listed
from gpuarr._array._transfer import _MAX_DIMS, LISTS, asarray, operands
from gpuarr._core import as_array, ndarray
from gpuarr._runtime._registry import attribute, method
from gpuarr._runtime._typing import ArrayLike, Axes, Order, ShapeLike

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "imag",
    "matrix_transpose",
    "may_share_memory",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "real",
    "reshape",
    "shape",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
]

_NO_BYTES = np.dtype([])
_FLOATS_BY_SIZE = {4: np.dtype(np.float32), 8: np.dtype(np.float64)}


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return _shape_within(a, _MAX_DIMS)


def _shape_within(a: Any, levels: int) -> tuple[int, ...]:
    if type(a) in (float, int):
        return ()
    if not isinstance(a, LISTS):
        return a.shape if isinstance(a, ndarray) else np.shape(a)
    if not levels:
        raise ValueError(f"the lists are nested more than {_MAX_DIMS} deep")
    shapes = {_shape_within(item, levels - 1) for item in a} or {()}
    if len(shapes) > 1:
        raise ValueError("the sequence has an inhomogeneous shape")
    return (len(a), *shapes.pop())


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Any = None) -> int:
    """The number of elements, in all or along the axes."""
    return math.prod(shape(a)) if axis is None else np.size(np.broadcast_to(False, shape(a)), axis)


def reshape(
    a: ArrayLike, /, shape: ShapeLike, order: Order | None = "C", *, copy: bool | None = None
) -> ndarray:
    """The same elements in another shape: a view where possible."""
    return as_array(a, "reshape").reshape(shape, order=order, copy=copy)


def transpose(a: ArrayLike, axes: Axes | None = None) -> ndarray:
    """A view with the axes in another order, by default reversed."""
    return as_array(a, "transpose").transpose(axes)


permute_dims = transpose


@method("swapaxes")
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    """A view with two axes exchanged."""
    x = as_array(a, "swapaxes")
    axes = list(range(x.ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    axes[first], axes[second] = second, first
    return x.transpose(axes)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes exchanged."""
    x = as_array(x, "matrix_transpose")
    if x.ndim < 2:
        raise ValueError(f"a matrix transpose needs at least 2 dimensions, not shape {x.shape}")
    return swapaxes(x, -1, -2)


attribute("mT", matrix_transpose)


def moveaxis(a: ArrayLike, source: Axes, destination: Axes) -> ndarray:
    """A view with axes moved to new places; the others keep their order."""
    x = as_array(a, "moveaxis")
    moved = normalize_axis_tuple(listed(source), x.ndim, "source")
    places = normalize_axis_tuple(listed(destination), x.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must have the same number of elements")
    placed = dict(zip(places, moved, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved)
    return x.transpose(
        [placed[place] if place in placed else next(others) for place in range(x.ndim)]
    )


@method("squeeze")
def squeeze(a: ArrayLike, axis: Any = None) -> ndarray:
    """A view without axes of length 1."""
    x = as_array(a, "squeeze")
    if axis is None:
        return x.reshape([length for length in x.shape if length != 1])
    return x.reshape(np.broadcast_to(False, x.shape).squeeze(axis).shape)


def expand_dims(a: ArrayLike, axis: Axes) -> ndarray:
    """A view with new axes of length 1."""
    x = as_array(a, "expand_dims")
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    ndim = x.ndim + len(axes)
    new, lengths = normalize_axis_tuple(axes, ndim), iter(x.shape)
    return x.reshape([1 if place in new else next(lengths) for place in range(ndim)])


def _in_reading_order(x: ndarray, order: Any) -> ndarray:
    """A view whose C order is `order`."""
    order = "C" if order is None else order.upper() if isinstance(order, str) else order
    if order == "K":
        # A broadcast axis keeps the place that it has in a ufunc's result, which is not computed.
        model = _core.ufuncs["isnan"](x) if 0 in x.strides else x
        return x.transpose(slowest_first(model.strides))
    if order not in ("C", "F", "A"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    return x.T if order == "F" or (order == "A" and x.flags.fnc) else x


@method("ravel")
def ravel(a: ArrayLike, order: Order | None = "C") -> ndarray:
    """The elements as a contiguous vector: a view where possible."""
    if type(a) is ndarray and order == "C" and a._c_contiguous:
        return a.reshape(-1)
    x = _in_reading_order(as_array(a, "ravel"), order)
    return x.reshape(-1, copy=None if x._c_contiguous else True)


@method("flatten")
def _flatten(x: ndarray, order: Any = "C") -> ndarray:
    """A copy of the elements as a vector."""
    return _in_reading_order(x, order).reshape(-1, copy=True)


def broadcast_shapes(*args: Any) -> tuple[int, ...]:
    """The shape that these broadcast to. NumPy's own function stops at 32 dimensions."""
    # Elements of no size let NumPy check a shape without taking memory.
    shapes = [np.empty(listed(shape), _NO_BYTES).shape for shape in args]
    common = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, -len(shape)):
            if common[axis] == 1:
                common[axis] = length
            elif length not in (1, common[axis]):
                raise ValueError(
                    "shape mismatch: objects cannot be broadcast to a single shape: "
                    + " and ".join(map(str, shapes))
                )
    return tuple(common)


def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> ndarray:
    """A read-only view that repeats the array to the shape."""
    x = as_array(array, "broadcast_to")
    shape = broadcast_shapes(shape)
    added = len(shape) - x.ndim
    if added < 0 or any(
        have not in (1, want) for have, want in zip(x.shape, shape[added:], strict=True)
    ):
        raise ValueError(f"cannot broadcast an array of shape {x.shape} to shape {shape}")
    strides = [
        0 if length == 1 else stride for length, stride in zip(x.shape, x.strides, strict=True)
    ]
    view = _core.strided(x, shape, [0] * added + strides)
    view._read_only = True
    return view


def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[ndarray, ...]:
    """The arrays, each repeated to their common shape."""
    arrays = operands("broadcast_arrays", *args)
    common = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(asarray(x) if x.shape == common else broadcast_to(x, common) for x in arrays)


def field(x: ndarray, dtype: Any, offset: int) -> ndarray:
    """A view of the bytes from that offset in each element. That of a scalar is a scalar."""
    view = _core.strided(asarray(x), x.shape, x.strides, offset, dtype)
    view._stands_for_scalar = x._stands_for_scalar
    return view


@method("view")
def _view(x: ndarray, dtype: Any = None) -> ndarray:
    """The same bytes as another dtype. The last axis takes up a change of size."""
    dtype = x.dtype if dtype is None else np.dtype(dtype)
    if dtype.itemsize == x.itemsize or dtype.kind not in "biufc":
        return field(x, dtype, 0)
    if x.ndim == 0:
        raise ValueError(
            "Changing the dtype of a 0d array is only supported if the itemsize is unchanged"
        )
    if x.shape[-1] != 1 and x.size and x.strides[-1] != x.itemsize:
        raise ValueError(
            "To change to a dtype of a different size, the last axis must be contiguous"
        )
    length, rest = divmod(x.shape[-1] * x.itemsize, dtype.itemsize)
    if rest:
        raise ValueError(
            f"the last axis has {x.shape[-1] * x.itemsize} bytes, which {dtype} does not divide"
        )
    return _core.strided(x, (*x.shape[:-1], length), (*x.strides[:-1], dtype.itemsize), 0, dtype)


def _complex_part(x: ndarray, part: int) -> ndarray:
    half = x.itemsize // 2
    view = field(x, _FLOATS_BY_SIZE[half], part * half)
    view._stands_for_number = x._stands_for_number
    return view


def real(val: ArrayLike) -> ndarray:
    """The real parts, as a view."""
    x = val if isinstance(val, ndarray) else as_array(val, "real")
    return _complex_part(x, 0) if x.dtype.kind == "c" else x


def imag(val: ArrayLike) -> ndarray:
    """The imaginary parts, as a view; read-only zeros for a real array."""
    x = val if isinstance(val, ndarray) else as_array(val, "imag")
    if x.dtype.kind == "c":
        return _complex_part(x, 1)
    zeros = _core.create(None, x, None, "A", None, None, 0)
    zeros._read_only, zeros._stands_for_scalar = True, x._stands_for_scalar
    zeros._stands_for_number = x._stands_for_number
    return zeros


def _set_real(x: ndarray, value: Any) -> None:
    _core.check_output("real", x)
    real(x)[...] = value


def _set_imag(x: ndarray, value: Any) -> None:
    if x.dtype.kind != "c":
        raise TypeError("array does not have imaginary part to set")
    _core.check_output("imag", x)
    imag(x)[...] = value


attribute("real", real, _set_real)
attribute("imag", imag, _set_imag)


def may_share_memory(a: Any, b: Any, /, max_work: None = None) -> bool:
    """False only if the arrays share no byte."""
    if max_work is not None:
        raise ValueError(
            "may_share_memory takes no max_work: use shares_memory for an exact answer"
        )
    return isinstance(a, ndarray) and isinstance(b, ndarray) and _core.may_overlap(a, b)


def slowest_first(strides: tuple[int, ...]) -> list[int]:
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
