"""The names of cupyx.scipy.special that gpuarr has as NumPy's functions."""

from gpuarr import cbrt, exp2, expm1, log1p, sinc

__all__ = ["cbrt", "exp2", "expm1", "log1p", "sinc"]
