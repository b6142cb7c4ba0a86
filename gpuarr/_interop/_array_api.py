"""The entry points of the Array API standard. Its functions are gpuarr's own."""

from types import ModuleType
from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._runtime._device import Device, devices
from gpuarr._runtime._registry import method, namespace
from gpuarr._sharing._dlpack import from_dlpack

__all__ = ["__array_api_version__", "__array_namespace_info__", "from_dlpack"]

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = _VERSIONS[-1]


@method("__array_namespace__")
def _array_namespace(x: ndarray, /, *, api_version: str | None = None) -> ModuleType:
    """The gpuarr module."""
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(
            f"gpuarr follows versions {', '.join(_VERSIONS)} of the Array API standard, "
            f"not {api_version!r}"
        )
    return namespace()


class __array_namespace_info__:
    """What the namespace supports. All devices have the same dtypes, which are NumPy's."""

    def capabilities(self) -> dict[str, Any]:
        """The optional parts of the standard."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        """Where new arrays go."""
        return Device()

    def devices(self) -> tuple[Device, ...]:
        """Every GPU that is visible, then the cpu."""
        return tuple(devices())

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """The dtype that each kind of number gets unless told."""
        Device(device)
        return dict(np.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes, or those of a kind, by name."""
        Device(device)
        return dict(np.__array_namespace_info__().dtypes(kind=kind))
