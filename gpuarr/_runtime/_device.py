"""Devices and their memory."""

import functools
import gc
import importlib
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._runtime._callers import caller
from gpuarr._runtime._registry import attribute, hook
from gpuarr._runtime._scope import DEVICE, Scope

__all__ = ["Device", "devices", "free_cached_memory", "memory_info", "set_memory_limit"]

# As in csrc/device/device.h.
_CPU, _FIRST_GPU, _MAX_GPUS = 1, 2, 64


@functools.cache
def _number_of(name: str) -> int:
    if name == "cpu":
        return _CPU
    gpu = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not gpu or int(gpu[1] or 0) >= _MAX_GPUS:
        raise ValueError(f"{name!r} is not a device: use 'cpu', 'cuda' or 'cuda:N'")
    return _FIRST_GPU + int(gpu[1] or 0)


@hook
def device_number(device: Any) -> int:
    if isinstance(device, Device):
        return device._value
    if isinstance(device, _core.ndarray):
        return device._device_number
    if isinstance(device, str):
        return _number_of(device)
    raise TypeError(f"a device is a Device or a name such as 'cuda:0', not {device!r}")


def _name_of(number: int) -> str:
    return "cpu" if number == _CPU else f"cuda:{number - _FIRST_GPU}"


class Device(Scope):
    """Where arrays live: "cpu", "cuda" or "cuda:N". With no name, the current device.

    As a context manager it is where new arrays go, for the current thread or task.
    """

    def __init__(self, name: "str | Device | _core.ndarray | None" = None) -> None:
        super().__init__(DEVICE, _core.start_device(name))

    @property
    def type(self) -> str:
        """Either "cpu" or "cuda"."""
        return str(self).partition(":")[0]

    def __str__(self) -> str:
        return _name_of(self._value)

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Device):
            return self._value == other._value
        return str(self) == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


@functools.cache
def _numbered(number: int) -> Device:
    """Unlike Device(), this does not start it, which takes time and some of a GPU's memory."""
    device = Device.__new__(Device)
    Scope.__init__(device, DEVICE, number)
    return device


def _device_of(x: _core.ndarray) -> Device:
    """The Device that holds the array."""
    return _numbered(x._device_number)


attribute("device", _device_of)


def device_names() -> list[str]:
    """The names of devices()."""
    return [*(f"cuda:{ordinal}" for ordinal in range(_core.gpu_count()[0])), "cpu"]


def devices() -> list[Device]:
    """Every GPU that is visible, then the cpu. Each is started at its first use."""
    return [_numbered(_number_of(name)) for name in device_names()]


@hook
def choose_default_device() -> None:
    count, why_none = _core.gpu_count()
    _core.set_default(DEVICE, _FIRST_GPU if count else _CPU)
    if not count:
        warnings.warn(
            f"gpuarr is running on the cpu device, because {why_none}. "
            "Set GPUARR_DEVICE=cpu if that is what you want.",
            RuntimeWarning,
            stacklevel=caller()[2],
        )


@hook
def import_subpackages() -> None:
    """NumPy's need no import statement, so programs reach for them in the middle of a loop."""
    for name in ("linalg", "fft", "random"):
        importlib.import_module(f"gpuarr.{name}")


# Each drops a cache that holds device memory.
cache_clearers: list[Callable[[], object]] = []


@hook
def reclaim_memory() -> None:
    for clear in cache_clearers:
        clear()
    gc.collect()
    _core.release_orphans()


def memory_info(device: Device | str | None = None) -> dict[str, int | None]:
    """Bytes: `in_use` by arrays, `reserved` from the driver, `free`, `total`, `limit`."""
    in_use, reserved, free, total, limit = _core.memory_info(device)
    return {
        "in_use": in_use,
        "reserved": reserved,
        "free": free,
        "total": total,
        "limit": limit or None,
    }


def free_cached_memory(device: Device | str | None = None) -> None:
    """Give the memory that no array uses back to the driver. Waits for the device."""
    reclaim_memory()
    _core.free_cached_memory(device)


def set_memory_limit(nbytes: int | None, device: Device | str | None = None) -> None:
    """Raise OutOfMemoryError before arrays hold more than `nbytes`. None lifts the limit."""
    if nbytes is not None and operator.index(nbytes) <= 0:
        raise ValueError(f"a memory limit is a positive number of bytes or None, not {nbytes}")
    _core.set_memory_limit(device, nbytes or 0)
