"""cupyx.scipy.signal.windows."""

from typing import Any

from gpuarr.compat._designs import on_device
from gpuarr.signal._design import scipy_signal

__all__ = list(scipy_signal().windows.__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return on_device(getattr(scipy_signal().windows, name))
