"""cupyx.scipy's own function."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from gpuarr._array import _transfer

__all__ = ["get_array_module"]


def get_array_module(*args: Any) -> ModuleType:
    """cupyx.scipy if any argument is on a device, and otherwise scipy."""
    on_host = _transfer.get_array_module(*args) is np
    return importlib.import_module("scipy" if on_host else "cupyx.scipy")
