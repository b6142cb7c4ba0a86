"""Uploads, downloads and the transfer guard."""

from __future__ import annotations

import importlib
import sys
from collections import deque
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._dtypes import result_type
from gpuarr._core import TransferError, ndarray
from gpuarr._runtime._callers import advice_for_library
from gpuarr._runtime._claims import updates
from gpuarr._runtime._device import Device
from gpuarr._runtime._registry import hook, method, namespace
from gpuarr._runtime._settings import transfer_mode
from gpuarr._runtime._streams import Stream, on_stream
from gpuarr._runtime._typing import ArrayLike, Casting, DeviceLike, DTypeLike, Order
from gpuarr._sharing._cuda_array import adopted

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "copyto",
    "get_array_module",
    "to_device",
    "to_host",
]

# Walked item by item, since NumPy would download each device array in them.
LISTS = (list, tuple, deque)
_NUMBERS = frozenset({bool, int, float, complex})
_PLAIN_OPERANDS = (ndarray, int, float, complex, np.generic)
_MAX_DIMS = 64


@hook
def is_scipy_sparse(obj: Any) -> bool:
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and issparse(obj)


# The base of the device's sparse types, and its to_device(obj, device, memory).
_sparse_uploaders: dict[type, Callable[[Any, Any, str], Any]] = {}


def register_sparse(base: type, upload: Callable[[Any, Any, str], Any]) -> None:
    _sparse_uploaders[base] = upload


def is_device_sparse(obj: Any) -> bool:
    return isinstance(obj, tuple(_sparse_uploaders))


def _upload_sparse(obj: Any, device: Any, memory: str) -> Any:
    importlib.import_module("gpuarr.sparse")  # It is loaded at first use, and then registers.
    (upload,) = _sparse_uploaders.values()
    return upload(obj, device, memory)


def host_array(obj: Any, dtype: Any = None, order: Any = None) -> NDArray[Any]:
    """np.asarray, for host data whose every part survives it."""
    if isinstance(obj, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError("gpuarr has no masked arrays, and the mask would be lost: pass x.filled()")
    if type(obj) is not np.ndarray and (is_scipy_sparse(obj) or is_device_sparse(obj)):
        raise TypeError(
            f"a dense array is needed, not a sparse {type(obj).__name__}. Use A.toarray(), or the "
            "operators and methods of the sparse array that gpuarr.to_device(A) gives"
        )
    return np.asarray(obj, dtype, order)


def _arrays_within(sequence: Any, depth: int = 1) -> list[Any]:
    """The items of nested lists that are not numbers."""
    if depth > _MAX_DIMS:
        raise ValueError(f"the lists are nested more than {_MAX_DIMS} deep")
    if _NUMBERS.issuperset(map(type, sequence)):
        return []
    found = []
    for item in sequence:
        if isinstance(item, LISTS):
            found += _arrays_within(item, depth + 1)
        elif not isinstance(item, int | float | complex | np.generic | range):
            found.append(adopted(item))
    return found


def _upload(host: NDArray[Any], device: Any, memory: str = "device") -> ndarray:
    if host.ndim == 0 and host.dtype.kind in "biufc":
        # A scalar travels as a kernel's argument.
        return _core.create((), None, host[()].dtype, "C", device, memory, host[()])
    return _core.upload(host, device, memory)


def _from_object(obj: Any, dtype: Any, device: Any) -> ndarray:
    """Uploads host data. The device items of a list are stacked where they are."""
    if isinstance(obj, LISTS):
        plain = dtype is None and device is None
        if plain and (stacked := _core.join(obj, 0, True, None)) is not None:
            return stacked
        within = _arrays_within(obj)
        if on_device := [item for item in within if isinstance(item, ndarray)]:
            device = on_device[0].device if device is None else device
            items = [asarray(item, dtype, device=device) for item in obj]
            if len({item.shape for item in items}) > 1:
                shapes = " and ".join(sorted({str(item.shape) for item in items})[:2])
                raise ValueError(f"cannot make one array of items with shapes {shapes}")
            common = result_type(*{item.dtype for item in items})
            if (stacked := _core.join(items, 0, True, common)) is None:
                raise ValueError(f"an array can have at most {_MAX_DIMS} dimensions")
            return stacked
        for item in within:
            host_array(item)
    elif isinstance(obj := adopted(obj), ndarray):
        return asarray(obj, dtype, device=device)
    return _upload(host_array(obj, dtype), device)


def _moved(x: ndarray, device: Any, memory: str) -> ndarray:
    """A copy of x, through the host only if it changes device."""
    if x.device != Device(device):
        return _core.upload(x.to_host(), device, memory)
    return _core.create(None, x, None, "K", None, memory, x)


class _Sparse(Protocol):
    def tocsr(self) -> Any: ...


@overload
def to_device(
    obj: _Sparse, device: DeviceLike | None = None, *, memory: str = "device"
) -> SparseArray: ...
@overload
def to_device(obj: Any, device: DeviceLike | None = None, *, memory: str = "device") -> ndarray: ...
def to_device(obj: Any, device: DeviceLike | None = None, *, memory: str = "device") -> Any:
    """Copy an array, list or scalar to a device, by default the current one. The dtype is kept.

    `memory` is "device", or "pinned" or "unified", which the host can address too.
    A sparse array or matrix of SciPy's becomes gpuarr.sparse's of the same kind.
    """
    if isinstance(obj, LISTS):
        stacked = _from_object(obj, None, device)
        return stacked if memory == "device" else _moved(stacked, stacked.device, memory)
    if isinstance(obj := adopted(obj), ndarray):
        return _moved(obj, device, memory)
    if is_scipy_sparse(obj) or is_device_sparse(obj):
        return _upload_sparse(obj, device, memory)
    return _upload(host_array(obj), device, memory)


@method("to_device")
def _to_other_device(x: ndarray, device: Any, /, *, stream: Stream | None = None) -> ndarray:
    """The array on that device: itself, or a copy."""
    if stream is not None:
        with on_stream(stream, x.device if Device(device) == "cpu" else Device(device)):
            return _to_other_device(x, device)
    return x if x.device == Device(device) else _moved(x, device, "device")


def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    device: DeviceLike | None = None,
    like: ndarray | None = None,
) -> ndarray:
    """An array of the object's values. Host data is uploaded.

    Another library's GPU array is copied on the GPU, or shared if `copy` is not true.
    """
    if isinstance(copy, str):
        raise ValueError(f"copy is True, False or None, not {copy!r}")
    if ndmin > (ndmax or _MAX_DIMS) or not 0 <= ndmax <= _MAX_DIMS:
        raise ValueError(f"ndmin={ndmin} and ndmax={ndmax} must rise, and be at most {_MAX_DIMS}")
    object = adopted(object)
    if device is None and isinstance(like, ndarray):
        device = like.device
    if not isinstance(object, ndarray):
        x = _from_object(object, dtype, device)
        if 0 < ndmax < x.ndim and isinstance(object, LISTS):
            raise ValueError(f"the lists have {x.ndim} dimensions, more than ndmax={ndmax}")
    else:
        x = object if device is None else object.to_device(device)
    dtype = x.dtype if dtype is None else dtype
    if order == "A" and not copy and x.dtype == dtype:
        order = "K"
    x = x.astype(dtype, order or "K", copy=x is object and bool(copy or x._stands_for_scalar))
    if x is not object:
        if copy is not None and not copy:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        x._stands_for_scalar = False
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: Order | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: ndarray | None = None,
) -> ndarray:
    """The object itself if it is a fitting gpuarr array, and otherwise array(a)."""
    if (
        type(a) is ndarray
        and (order is None and copy is None)
        and (dtype is None or dtype is a.dtype)
        and (device is None or (type(device) is Device and device._value == a._device_number))
        and not a._stands_for_scalar
    ):
        return a
    return array(a, dtype, copy=copy, order=order, device=device, like=like)


asanyarray = asarray


def ascontiguousarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ndarray | None = None
) -> ndarray:
    """A C-contiguous array of at least one dimension."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ndarray | None = None
) -> ndarray:
    """A Fortran-contiguous array of at least one dimension."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def _wraps_device_array(obj: Any) -> bool:
    """As xarray's arrays do in `data`, and Dask's in chunks that `_meta` describes."""
    if isinstance(obj, np.ndarray) or is_device_sparse(obj) or not getattr(obj, "ndim", 0):
        return False
    inner = getattr(obj, "data", obj)
    return isinstance(getattr(inner, "_meta", inner), ndarray)


def _how_to_upload() -> str:
    return advice_for_library('transfers("auto")', 'transfers="auto"') or (
        'Upload it once with gpuarr.to_device(), or work inside `with gpuarr.transfers("auto"):`'
    )


@hook
def as_operand(obj: Any, device: str | None, function: str, position: int) -> Any:
    """A gpuarr array or a NumPy scalar for an operand that is neither."""
    if isinstance(obj := adopted(obj), ndarray):
        return obj
    listed = isinstance(obj, (*LISTS, range))
    parts = _arrays_within(obj) if isinstance(obj, LISTS) else [] if listed else [obj]
    for part in parts:
        if isinstance(part, ndarray):
            continue
        if is_scipy_sparse(part):
            raise TransferError(
                f"{function}: operand {position + 1} is a host matrix (SciPy's "
                f"{type(part).__name__} of shape {part.shape}, {part.dtype}), and gpuarr does not "
                "upload unasked. Upload it once with gpuarr.to_device()"
            )
        if _wraps_device_array(part):
            raise TypeError(
                f"{function}: operand {position + 1} is a {type(part).__module__.split('.')[0]} "
                f"{type(part).__name__} around gpuarr's data. Call NumPy's function or the "
                "object's method, which keep the data on the device, or pass the inner array"
            )
        host = host_array(part)
        if host.dtype.kind not in "biufc":
            what = f"dtype {host.dtype}" if host.ndim else type(part).__name__
            raise TypeError(
                f"{function}: gpuarr cannot compute with {what} (operand {position + 1})"
            )
        if host.ndim and transfer_mode() != "auto":
            raise TransferError(
                f"{function}: operand {position + 1} {'holds' if listed else 'is'} a host array "
                f"({type(part).__name__} of shape {host.shape}, {host.dtype}), and gpuarr does not "
                f"upload unasked. {_how_to_upload()}"
            )
        if not listed and not host.ndim:
            return host[()]
    return _from_object(obj, None, device)


@hook
def as_assigned(obj: Any, dtype: np.dtype[Any], device: str) -> ndarray:
    """The right-hand side of x[...] = obj, which is an explicit upload."""
    if obj is None:
        raise TypeError(f"cannot assign None to an array of {dtype}")
    return _from_object(obj, dtype, device)


def operands(function: str, *objects: Any) -> list[ndarray]:
    """The objects as arrays on one device, under the transfer guard."""
    device = None
    for obj in objects:
        if type(obj) is ndarray:
            device = obj
            break
    arrays = []
    for position, obj in enumerate(objects):
        if not isinstance(obj, _PLAIN_OPERANDS):
            obj = as_operand(
                obj, None if device is None else str(device.device), function, position
            )
        device = _core.as_array(obj, function, device)
        arrays.append(device)
    return arrays


def deliver(function: str, result: ndarray, out: Any, casting: Any = "same_kind") -> ndarray:
    """The result, or `out` with the result stored in it. The shapes must be equal."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return result
    _core.check_output(function, out)
    if out.shape != result.shape:
        raise ValueError(
            f"{function}: out has shape {out.shape}, but the result has shape {result.shape}"
        )
    copyto(out, result, casting)
    return out


@updates("dst")
def copyto(
    dst: ndarray, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    """Copy values into `dst`, with broadcasting. A host `src` is uploaded."""
    _core.check_output("copyto", dst)
    if type(src) in _NUMBERS:
        # NumPy judges a Python number by its value.
        cell = np.empty((), dst.dtype)
        np.copyto(cell, src, casting)
        src = cell[()]
    elif isinstance(src, ndarray) and src._stands_for_number:
        dtype = result_type(dst, src)
        src = _core.create((), None, dtype, "C", dst, None, src)
    if not isinstance(src, ndarray):
        src = _from_object(src, None, dst.device)
    if not np.can_cast(src.dtype, dst.dtype, casting):
        raise TypeError(
            f"Cannot cast array data from {src.dtype!r} to {dst.dtype!r} "
            f"according to the rule {casting!r}"
        )
    if where is not True:
        mask = _core.as_array(where, "copyto", dst)
        # Python's numbers, alone or in lists, count by their truth.
        if mask.dtype != bool and isinstance(where, ndarray | np.ndarray):
            raise TypeError(f"copyto: where= must have dtype bool, not {mask.dtype}")
        src = _core.where(mask, src.astype(dst.dtype, copy=False), dst)
    dst[...] = src


for _name in ("to_host", "get", "to_numpy"):
    method(_name)(_core.to_host)


@overload
def to_host(x: _Sparse) -> Any: ...
@overload
def to_host(x: Any, out: NDArray[Any] | None = None) -> NDArray[Any]: ...
def to_host(x: Any, out: NDArray[Any] | None = None) -> Any:
    """A NumPy array with the values of x, which shares nothing with it. SciPy's, if x is sparse."""
    if isinstance(x, LISTS) and any(isinstance(item, ndarray) for item in _arrays_within(x)):
        x = array(x)
    if isinstance(x := adopted(x), ndarray):
        return x.to_host(out)
    if is_scipy_sparse(x) or is_device_sparse(x):
        if out is not None:
            raise TypeError("to_host does not take out= for a sparse array")
        return x.copy() if is_scipy_sparse(x) else x.to_host()
    if out is None:
        return np.array(x)
    np.copyto(out, x)
    return out


asnumpy = to_host


def get_array_module(*arrays: Any) -> ModuleType:
    """gpuarr if any argument is one of its arrays, and otherwise numpy."""
    for x in arrays:
        if isinstance(x, ndarray) or is_device_sparse(x) or hasattr(type(x), "_gpuarr_array"):
            return namespace()
    return np
