"""cupy.cuda's devices. Where gpuarr runs on the cpu device, that one is device 0."""

import ctypes
import functools
import operator
import threading
from typing import Any

from gpuarr import _core
from gpuarr._runtime import _device
from gpuarr._runtime._device import _CPU, _FIRST_GPU
from gpuarr._runtime._libraries import find_library
from gpuarr._runtime._scope import DEVICE, Scope
from gpuarr.compat._attributes import attributes_of

__all__ = ["Device", "get_cublas_handle", "get_device_id", "is_available"]

_this_thread = threading.local()


@functools.cache
def first_number() -> int:
    """gpuarr's number for device 0."""
    return _CPU if _core.start_device(None) == _CPU else _FIRST_GPU


def device_count() -> int:
    return 1 if first_number() == _CPU else _core.gpu_count()[0]


def keep_entered(scope: Scope, kind: str) -> None:
    """Enters the scope for this thread, until another of its kind takes its place."""
    earlier = vars(_this_thread).get(kind)
    if earlier is not None:
        earlier.__exit__()
    vars(_this_thread)[kind] = scope.__enter__()


class Device(_device.Device):
    """A GPU, by its number. With none, the current one."""

    def __init__(self, device: Any = None) -> None:
        if device is None or isinstance(device, _device.Device):
            number = _core.start_device(None) if device is None else device._value
        elif 0 <= (ordinal := operator.index(device)) < device_count():
            number = first_number() + ordinal
        else:
            raise _core.DeviceError(f"there is no device {device}: gpuarr finds {device_count()}")
        Scope.__init__(self, DEVICE, number)

    @property
    def id(self) -> int:
        """The GPU's number."""
        return self._value - first_number()

    @property
    def mem_info(self) -> tuple[int, int]:
        """The free and the total bytes."""
        return _core.memory_info(self)[2:4]

    @property
    def attributes(self) -> dict[str, int]:
        """The GPU's limits, by the names of CUDA's runtime."""
        return attributes_of(self)

    @property
    def compute_capability(self) -> str:
        """Such as "90"."""
        return str(_core.describe_gpu(self)["architecture"])

    @property
    def cublas_handle(self) -> int:
        """A handle on the default stream, one for each thread. gpuarr itself uses another."""
        key = f"cublas {self}"
        if key not in vars(_this_thread):
            vars(_this_thread)[key] = _new_cublas_handle(self)
        return vars(_this_thread)[key]

    def use(self) -> "Device":
        """Make it this thread's current device."""
        keep_entered(Device(self), "device")
        return self

    def synchronize(self) -> None:
        """Launch all pending work, and wait for it."""
        _core.synchronize()

    def __int__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>" if self.type == "cuda" else "<gpuarr's cpu device>"

    def __reduce__(self) -> tuple[Any, ...]:
        return numbered, (self._value,)


@functools.cache
def numbered(number: int) -> Device:
    return Device(_device._numbered(number))


def _new_cublas_handle(device: Device) -> int:
    if device.type == "cpu":
        raise _core.DeviceError("the cpu device has no cuBLAS handle")
    create, handle = ctypes.CDLL(find_library("cublas")).cublasCreate_v2, ctypes.c_void_p()
    if status := _core.call_on_gpu(device._value, lambda: create(ctypes.byref(handle))):
        raise _core.DeviceError(f"cublasCreate failed with status {status}")
    return handle.value or 0


def get_device_id() -> int:
    """The current device's number."""
    return Device().id


def get_cublas_handle() -> int:
    """The current device's `cublas_handle`."""
    return Device().cublas_handle


def is_available() -> bool:
    """Whether there is a device to compute on. The cpu device counts."""
    return device_count() > 0
