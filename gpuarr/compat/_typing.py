"""cupy.typing."""

from gpuarr._core import ndarray as NDArray
from gpuarr._runtime._typing import ArrayLike, DTypeLike

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]
