"""Shapes, axes and counts that come as device arrays, as all do after `import gpuarr as np`."""

from typing import Any

import numpy as np

from gpuarr._array._remembered import host_copy
from gpuarr._core import ndarray


def listed(value: Any) -> Any:
    """A device array as Python's numbers, in one download. Anything else as it is."""
    return value.tolist() if isinstance(value, ndarray) else value


def host_parameter(value: Any) -> Any:
    """A parameter that decides a shape, as a NumPy array."""
    if isinstance(value, list | tuple):
        return np.asarray([host_parameter(item) for item in value])
    return host_copy(value) if isinstance(value, ndarray) else np.asarray(value)
