"""Filters and windows are designed by SciPy. Programs for CuPy expect them on the device."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray


def _downloaded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_downloaded, value))
    return value.to_host()[()] if isinstance(value, ndarray) else value


def _uploaded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_uploaded, value))
    return asarray(value) if isinstance(value, np.ndarray) else value


def on_device(design: Any) -> Callable[..., Any]:
    """SciPy's function, for arguments and results on the device. A class stays as it is."""

    @functools.wraps(design)
    def designed(*args: Any, **kwargs: Any) -> Any:
        options = {name: _downloaded(value) for name, value in kwargs.items()}
        return _uploaded(design(*_downloaded(args), **options))

    return design if isinstance(design, type) else designed
