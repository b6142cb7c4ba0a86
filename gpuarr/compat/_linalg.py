"""Where cupy.linalg's defaults differ from NumPy's."""

from typing import Any

import numpy as np

from gpuarr import linalg
from gpuarr._array._transfer import operands
from gpuarr._core import ndarray

__all__ = ["lstsq"]


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[ndarray, ...]:
    """As NumPy's, but by default it drops the singular values that are noise in a's precision."""
    a, b = operands("lstsq", a, b)
    if rcond is None and a.dtype in (np.float32, np.complex64):
        rcond = float(np.finfo(a.dtype).eps) * max(a.shape, default=1)
    return linalg.lstsq(a, b, rcond)
