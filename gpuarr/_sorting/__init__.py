"""Sorting, searching in sorted arrays, and sets."""

from gpuarr._sorting._ordering import (
    argpartition,
    argsort,
    lexsort,
    partition,
    searchsorted,
    sort,
    sort_complex,
    top_k,
)
from gpuarr._sorting._sets import intersect1d, isin, setdiff1d, setxor1d, union1d
from gpuarr._sorting._unique import (
    unique,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)

__all__ = [
    "argpartition",
    "argsort",
    "intersect1d",
    "isin",
    "lexsort",
    "partition",
    "searchsorted",
    "setdiff1d",
    "setxor1d",
    "sort",
    "sort_complex",
    "top_k",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
