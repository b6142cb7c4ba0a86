"""GPU memory that is shared by its address: `__cuda_array_interface__` and `x.data.ptr`."""

import math
import operator
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import DeviceError, ndarray
from gpuarr._runtime._device import Device
from gpuarr._runtime._registry import attribute
from gpuarr._runtime._streams import LEGACY_HANDLE
from gpuarr._sharing._dlpack import from_dlpack, gpu_of

_VERSION = 3
_ADDRESSES = range(1, 1 << 63)


class MemoryPointer:
    """Where an array's first element is. It keeps the array alive."""

    def __init__(self, array: ndarray) -> None:
        self._array = array

    @property
    def device(self) -> Device:
        """The Device that holds the memory."""
        return self._array.device

    @property
    def ptr(self) -> int:
        """The address, or 0 if the array is empty. Work on this memory is never deferred again."""
        if self.device.type == "cpu":
            raise DeviceError(
                "x.data.ptr is an address on a GPU, and this array is on the cpu device. "
                "np.from_dlpack(x) shares its memory"
            )
        return _core.export_address(self._array) if self._array.size else 0

    def __int__(self) -> int:
        return self.ptr

    def __repr__(self) -> str:
        return f"<the memory of a gpuarr array on {self.device}>"


def _data(x: ndarray) -> MemoryPointer:
    """The array's memory. `x.data.ptr` is its address on the GPU."""
    return MemoryPointer(x)


def _interface(x: ndarray) -> dict[str, Any]:
    """Version 3 of the CUDA Array Interface. Work on this memory is never deferred again."""
    if x.device.type == "cpu":
        raise AttributeError("an array on the cpu device has no __cuda_array_interface__")
    return {
        "version": _VERSION,
        "shape": x.shape,
        "typestr": x.dtype.str,
        "descr": x.dtype.descr,
        "data": (MemoryPointer(x).ptr, x._read_only),
        "strides": None if x._c_contiguous else x.strides,
        # gpuarr's own work has ended, but an earlier consumer may have left some here.
        "stream": LEGACY_HANDLE,
    }


attribute("data", _data)
attribute("__cuda_array_interface__", _interface)


def _malformed(owner: Any, fault: str) -> BufferError:
    return BufferError(f"the __cuda_array_interface__ of {type(owner).__name__} {fault}")


def _integers(values: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, values))


def c_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * itemsize for axis in range(len(shape)))


def _from_interface(owner: Any, interface: Any) -> ndarray:
    try:
        shape, dtype = _integers(interface["shape"]), np.dtype(interface["typestr"])
        address, read_only = interface["data"]
        address = operator.index(address or 0)
        strides = None if interface.get("strides") is None else _integers(interface["strides"])
    except (KeyError, TypeError, ValueError) as error:
        raise _malformed(owner, f"cannot be read: {error!r}") from None
    if interface.get("mask") is not None:
        raise TypeError("gpuarr has no masked arrays, and the mask would be lost")
    if dtype.kind not in "biufc" or not dtype.isnative:
        raise TypeError(f"gpuarr cannot share an array of dtype {dtype}: convert it first")
    if strides is None:
        strides = c_strides(shape, dtype.itemsize)
    if len(strides) != len(shape) or min(shape, default=0) < 0:
        raise _malformed(owner, f"has shape {shape} and strides {strides}")
    if interface.get("stream") == 0:
        raise _malformed(owner, "names stream 0, which is ambiguous and not allowed")
    if 0 in shape:
        # It has no address to tell its GPU by.
        device = gpu_of(owner) or Device()
        return _core.empty(shape, dtype, device=device if device.type == "cuda" else "cuda")

    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    low = address + sum(reach for reach in reaches if reach < 0)
    high = address + sum(reach for reach in reaches if reach > 0) + dtype.itemsize
    if low not in _ADDRESSES or high not in _ADDRESSES:
        raise _malformed(owner, f"reaches from address {low:#x} to {high:#x}")
    memory = _core.borrow_bytes(low, high - low, owner)
    memory._read_only = bool(read_only)
    # Before version 3 the stream is not named. A handle cannot be checked, and the driver crashes
    # on a stale one, so the wait is for every stream.
    if interface.get("stream", "unnamed") not in (None, LEGACY_HANDLE):
        _core.wait_for_all_libraries(memory._device_number)
    return _core.strided(memory, shape, strides, address - low, dtype)


def adopted(obj: Any) -> Any:
    """A gpuarr array over the memory of another library's GPU array, a poly1d or a matrix.

    Anything else is returned.
    """
    if isinstance(obj, ndarray):
        return obj
    if hasattr(type(obj), "_gpuarr_array"):
        return obj._gpuarr_array()
    interface = getattr(obj, "__cuda_array_interface__", None)
    if interface is None:
        return obj
    if not isinstance(interface, dict):
        raise _malformed(obj, "is not a dict")
    # PyTorch and JAX name no stream here, but keep streams in order through DLPack.
    if "stream" not in interface and hasattr(obj, "__dlpack__"):
        return from_dlpack(obj)
    return _from_interface(obj, interface)
