"""A GPU's limits, under the two sets of names that CUDA's runtime has for them."""

import ctypes
from typing import Any

from gpuarr import _core
from gpuarr._runtime._device import _FIRST_GPU, Device

# The driver's CUdevice_attribute, then the name as an attribute, and as a property.
_LIMITS = [
    (1, "MaxThreadsPerBlock", "maxThreadsPerBlock"),
    *((2 + k, f"MaxBlockDim{axis}", None) for k, axis in enumerate("XYZ")),
    *((5 + k, f"MaxGridDim{axis}", None) for k, axis in enumerate("XYZ")),
    (8, "MaxSharedMemoryPerBlock", "sharedMemPerBlock"),
    (9, "TotalConstantMemory", "totalConstMem"),
    (10, "WarpSize", "warpSize"),
    (12, "MaxRegistersPerBlock", "regsPerBlock"),
    (16, "MultiProcessorCount", "multiProcessorCount"),
    (18, "Integrated", "integrated"),
    (33, "PciBusId", "pciBusID"),
    (34, "PciDeviceId", "pciDeviceID"),
    (37, "GlobalMemoryBusWidth", "memoryBusWidth"),
    (38, "L2CacheSize", "l2CacheSize"),
    (39, "MaxThreadsPerMultiProcessor", "maxThreadsPerMultiProcessor"),
    (75, "ComputeCapabilityMajor", "major"),
    (76, "ComputeCapabilityMinor", "minor"),
    (81, "MaxSharedMemoryPerMultiprocessor", "sharedMemPerMultiprocessor"),
    (82, "MaxRegistersPerMultiprocessor", "regsPerMultiprocessor"),
    (97, "MaxSharedMemoryPerBlockOptin", "sharedMemPerBlockOptin"),
    (106, "MaxBlocksPerMultiprocessor", "maxBlocksPerMultiProcessor"),
]


def attributes_of(device: Device) -> dict[str, int]:
    if device.type == "cpu":
        return {}
    ordinal = _core.start_device(device) - _FIRST_GPU
    query, value = ctypes.CDLL("libcuda.so.1").cuDeviceGetAttribute, ctypes.c_int()
    found = {}
    for code, name, _ in _LIMITS:
        if status := query(ctypes.byref(value), code, ordinal):
            raise _core.DeviceError(f"the driver's error {status} hides the {name} of {device}")
        found[name] = value.value
    return found


def properties_of(device: Device) -> dict[str, Any]:
    if device.type == "cpu":
        return {"name": b"cpu", "totalGlobalMem": _core.memory_info(device)[3]}
    gpu, limits = _core.describe_gpu(device), attributes_of(device)
    return {
        "name": gpu["name"].encode(),
        "totalGlobalMem": gpu["memory"],
        "maxThreadsDim": tuple(limits[f"MaxBlockDim{axis}"] for axis in "XYZ"),
        "maxGridSize": tuple(limits[f"MaxGridDim{axis}"] for axis in "XYZ"),
        **{name: limits[attribute] for _, attribute, name in _LIMITS if name},
    }
