"""cupy.cuda.driver."""

from gpuarr._core import DeviceError as CUDADriverError

__all__ = ["CUDADriverError"]
