"""cupy.cuda.runtime's queries."""

from typing import Any

from gpuarr import _core
from gpuarr._core import DeviceError as CUDARuntimeError
from gpuarr._core import synchronize as deviceSynchronize
from gpuarr.compat._attributes import properties_of
from gpuarr.compat._devices import Device
from gpuarr.compat._devices import device_count as getDeviceCount
from gpuarr.compat._devices import get_device_id as getDevice

__all__ = [
    "CUDARuntimeError",
    "deviceSynchronize",
    "driverGetVersion",
    "getDevice",
    "getDeviceCount",
    "getDeviceProperties",
    "is_hip",
    "memGetInfo",
    "runtimeGetVersion",
    "setDevice",
    "streamSynchronize",
]

is_hip = False


def setDevice(device: int) -> None:
    """Make it this thread's current device."""
    Device(device).use()


def streamSynchronize(stream: int) -> None:
    """Wait for the stream with this handle, and for all of gpuarr's others."""
    deviceSynchronize()


def getDeviceProperties(device: int) -> dict[str, Any]:
    """The name, the memory and the limits of a GPU."""
    return properties_of(Device(device))


def memGetInfo() -> tuple[int, int]:
    """The current device's free and total bytes."""
    return Device().mem_info


def driverGetVersion() -> int:
    """The newest CUDA that the driver runs, such as 13000, or 0 on the cpu device."""
    return 0 if Device().type == "cpu" else _core.describe_gpu(None)["driver"]


def runtimeGetVersion() -> int:
    """The version of the CUDA that compiles kernels, such as 13000."""
    major, minor = _core.nvrtc_version()
    return 1000 * major + 10 * minor
