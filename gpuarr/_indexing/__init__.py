"""Index arrays and masks. Basic indexing, which makes views, is in the core."""

from gpuarr._indexing import _reduceat
from gpuarr._indexing._merging import scatter
from gpuarr._indexing._nonzero import argwhere, count_nonzero, flatnonzero, nonzero
from gpuarr._indexing._subscripts import locate
from gpuarr._indexing._taking import (
    choose,
    compress,
    extract,
    place,
    put,
    put_along_axis,
    putmask,
    take,
    take_along_axis,
)

__all__ = [
    "argwhere",
    "choose",
    "compress",
    "count_nonzero",
    "extract",
    "flatnonzero",
    "nonzero",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "scatter",
    "take",
    "take_along_axis",
]
