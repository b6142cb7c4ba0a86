"""Matrix and vector norms of sparse arrays."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr._core import ndarray
from gpuarr._math._ufuncs import maximum, minimum, sqrt, square
from gpuarr.sparse import _arithmetic, _reductions
from gpuarr.sparse._array import SparseArray
from gpuarr.sparse._assembly import issparse
from gpuarr.sparse.linalg._eigen import eigsh
from gpuarr.sparse.linalg._operator import Matrix
from gpuarr.sparse.linalg._vectors import magnitude


def _spectral(x: SparseArray) -> ndarray:
    tall = x if x.shape[0] >= x.shape[1] else x.T
    if tall.shape[1] < 2 or x.nnz == 0:
        return norm(x)
    scale = magnitude(x.data)
    tall = tall._with_data(tall.data / scale)
    gram = Matrix(tall).H @ Matrix(tall)
    with x.device:
        return scale * sqrt(eigsh(gram, 1, return_eigenvectors=False, rng=0).max())


def _of_vectors(sizes: SparseArray, ord: Any, axis: int) -> ndarray:
    if isinstance(ord, str):
        raise ValueError(f"norm: {ord!r} is not an order for vectors")
    ord = 2 if ord is None else float(ord)
    if math.isinf(ord):
        return _reductions.extreme(sizes, axis, maximum if ord > 0 else minimum)
    if ord == 0:
        return sizes.count_nonzero(axis)
    return sizes.power(ord).sum(axis) ** (1 / ord)


def norm(x: Any, ord: Any = None, axis: Any = None) -> ndarray:
    """A norm of a sparse matrix, or with one axis the norms of its columns (0) or rows (1).

    A matrix's `ord` is None or "fro", 1, -1, inf, -inf or 2. A vector's is any number.
    """
    (x,) = _arithmetic.operands("norm", x)
    if not issparse(x):
        raise TypeError("norm takes a sparse array. For a dense one use gpuarr.linalg.norm")
    x = x._distinct()
    if x.dtype.kind not in "fc":
        x = x.astype(float)
    sizes = abs(x)
    frobenius = ord is None or ord in ("fro", "f")
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if frobenius and (axis is None or len(axes) == 2):
        return sqrt(square(sizes.data).sum())
    if x.ndim == 1:
        return _of_vectors(sizes._as_matrix(), ord, 1).sum()
    if len(axes) == 1:
        return _of_vectors(sizes, ord, axes[0])
    if ord == 2:
        return _spectral(x)
    if ord == -2:
        raise NotImplementedError("norm: the smallest singular value of a sparse matrix (ord=-2)")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"norm: {ord!r} is not an order for matrices")
    sums = sizes.sum(axes[math.isinf(ord)])
    return sums.max() if ord > 0 else sums.min()
