"""Users' own CUDA, called as CuPy's is."""

from gpuarr._user_kernels._elementwise import ElementwiseKernel
from gpuarr._user_kernels._raw import RawKernel, RawModule

__all__ = ["ElementwiseKernel", "RawKernel", "RawModule"]
