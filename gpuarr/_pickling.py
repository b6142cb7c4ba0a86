"""Pickles and copies. A pickle holds a NumPy array, so it opens with or without a GPU."""

import pickle
from typing import Any

from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._device import Device, device_names
from gpuarr._registry import method

_FORMAT = 1


# Stored pickles name this function: it keeps its place, its name and every past format.
def restore(version: int, values: NDArray[Any], details: dict[str, Any]) -> ndarray:
    if version > _FORMAT:
        raise pickle.UnpicklingError(f"this array has format {version}: upgrade gpuarr to open it")
    device = details["device"]
    if device is not None and device != "cpu" and device not in device_names():
        device = None
    x = _core.upload(values, device, details["memory"])
    x._stands_for_scalar = details["scalar"] and x.ndim == 0
    x._stands_for_number = details.get("number", False) and x._stands_for_scalar
    return x


@method("__reduce__")
def _reduce(x: ndarray) -> tuple[Any, ...]:
    # An array on the current device follows the reader's current device.
    device = None if x.device == Device() else str(x.device)
    details = {"device": device, "memory": x.memory, "scalar": x._stands_for_scalar}
    details["number"] = x._stands_for_number
    return restore, (_FORMAT, x.to_host(), details)


@method("__copy__")
@method("__deepcopy__")
def _copy(x: ndarray, memo: Any = None) -> ndarray:
    return x.copy("K")
