"""cupyx.scipy.signal's designs of filters."""

from typing import Any

from gpuarr.compat._designs import on_device
from gpuarr.signal import _design

__all__ = sorted(set(_design.NAMES) - {"windows"})


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return on_device(getattr(_design.scipy_signal(), name))
