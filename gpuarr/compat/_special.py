"""The names of cupyx.scipy.special that gpuarr has as NumPy's functions."""

from gpuarr._math._ufuncs import cbrt, exp2, expm1, log1p
from gpuarr._numerics._pointwise import sinc

__all__ = ["cbrt", "exp2", "expm1", "log1p", "sinc"]
