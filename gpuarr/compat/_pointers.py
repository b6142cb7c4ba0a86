"""CuPy's raw memory, held as arrays of bytes, so that gpuarr orders and bounds all work on it."""

import ctypes
import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._registry import attribute, hook
from gpuarr._runtime._typing import DTypeLike, Order
from gpuarr._sharing import _cuda_array

__all__ = [
    "MemoryPointer",
    "UnownedMemory",
    "alloc",
    "alloc_pinned_memory",
    "malloc_async",
    "malloc_managed",
]


class Memory:
    """An allocation, which is all of an array."""

    def __init__(self, array: ndarray) -> None:
        self._array, self.size = array, array.nbytes

    @property
    def ptr(self) -> int:
        """Its address."""
        return _cuda_array.MemoryPointer(self._array).ptr


class UnownedMemory(Memory):
    """`size` bytes of GPU memory that `owner` keeps alive. The address tells which GPU has them."""

    def __init__(self, ptr: int, size: int, owner: Any, device_id: int = -1) -> None:
        interface = {"shape": (size,), "typestr": "u1", "data": (ptr, False)}
        lender = SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
        super().__init__(_cuda_array.adopted(lender))


class MemoryPointer(_cuda_array.MemoryPointer):
    """A place in an allocation."""

    def __init__(self, mem: Memory, offset: int) -> None:
        self._array = mem._array
        if offset:
            self._array = self._bytes(1, offset)

    def _bytes(self, size: int, offset: int = 0) -> ndarray:
        return _core.strided(self._array, (size,), (1,), offset, np.uint8)

    @property
    def mem(self) -> Memory:
        """The allocation."""
        return Memory(self._array if self._array.base is None else self._array.base)

    @property
    def device_id(self) -> int:
        """The number of its device."""
        return int(self.device)  # type: ignore[call-overload]

    def __add__(self, offset: int) -> "MemoryPointer":
        return MemoryPointer(Memory(self._array), offset)

    def __sub__(self, offset: int) -> "MemoryPointer":
        return self + -offset

    def memset(self, value: int, size: int, stream: Any = None) -> None:
        """Set so many bytes to the value."""
        self._bytes(size)[...] = value & 0xFF

    def copy_from_device(self, src: "MemoryPointer", size: int, stream: Any = None) -> None:
        """Copy so many bytes from `src` to here."""
        self._bytes(size)[...] = src._bytes(size).to_device(self.device)

    def copy_from_host(self, mem: Any, size: int, stream: Any = None) -> None:
        """Copy so many bytes from an address of the host's to here."""
        self._bytes(size)[...] = _host_bytes(mem, size)

    def copy_to_host(self, mem: Any, size: int, stream: Any = None) -> None:
        """Copy so many bytes from here to an address of the host's."""
        self._bytes(size).to_host(_host_bytes(mem, size))

    memset_async, copy_from_device_async = memset, copy_from_device
    copy_from_host_async, copy_to_host_async = copy_from_host, copy_to_host


def _host_bytes(address: int | ctypes.c_void_p, size: int) -> NDArray[np.uint8]:
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (size,))


def _pointer_to(x: ndarray) -> MemoryPointer:
    """The array's memory. `x.data.ptr` is its address on the GPU."""
    return MemoryPointer(Memory(x), 0)


attribute("data", _pointer_to)


def alloc(size: int) -> MemoryPointer:
    """So many bytes of the current device's pool."""
    return _pointer_to(_core.empty(size, np.uint8))


malloc_async = alloc


def malloc_managed(size: int) -> MemoryPointer:
    """So many bytes of unified memory."""
    return _pointer_to(_core.empty(size, np.uint8, memory="unified"))


def alloc_pinned_memory(size: int) -> NDArray[Any]:
    """A buffer of so many bytes of pinned memory, for `numpy.frombuffer`."""
    return np.from_dlpack(_core.empty(size, np.uint8, memory="pinned"), device="cpu")


def _ndarray(
    shape: Any,
    dtype: DTypeLike = float,
    memptr: MemoryPointer | None = None,
    strides: tuple[int, ...] | None = None,
    order: Order | None = "C",
) -> ndarray:
    if memptr is None and strides is None:
        return _core.empty(shape, dtype, order or "C")
    if not isinstance(memptr, MemoryPointer):
        raise TypeError(f"memptr must be a cupy.cuda.MemoryPointer, not {type(memptr).__name__}")
    shape, dtype = np.broadcast_shapes(shape), np.dtype(dtype)
    if strides is None and order == "F":
        strides = tuple(math.prod(shape[:axis]) * dtype.itemsize for axis in range(len(shape)))
    elif strides is None:
        strides = _cuda_array.c_strides(shape, dtype.itemsize)
    return _core.strided(memptr._array, shape, strides, 0, dtype)


@hook
def construct(args: tuple[Any, ...], keywords: dict[str, Any] | None) -> ndarray:
    return _ndarray(*args, **keywords or {})
