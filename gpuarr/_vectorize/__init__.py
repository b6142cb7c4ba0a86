"""vectorize(): a Python function of elements, translated into a routine that programs can hold."""

from gpuarr._vectorize._function import vectorize

__all__ = ["vectorize"]
