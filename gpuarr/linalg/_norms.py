"""Norms and condition numbers. A norm that needs no SVD fuses with its pending operand."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from gpuarr import _core
from gpuarr._array._views import expand_dims, moveaxis
from gpuarr._core import as_array, ndarray, where
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import isfinite, isnan, sqrt
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr.linalg._lapack import gesv
from gpuarr.linalg._solve import identity_for
from gpuarr.linalg._stacks import (
    MATRIX_AXES,
    c_ordered,
    holds_nan,
    real_dtype,
    square_matrices,
    squared_sizes,
    widened,
)
from gpuarr.linalg._svd import inexact_matrices, singular_values


def _inexact(function: str, x: Any) -> ndarray:
    x = as_array(x, function)
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def _of_vectors(x: ndarray, order: Any, axis: Any, keepdims: bool) -> ndarray:
    if order is None or order == 2:
        if x.itemsize == 2:
            # float16's squares underflow from 2e-4, where those of NumPy's dot product do not.
            return _of_vectors(x.astype(np.float32), 2, axis, keepdims).astype(x.dtype)
        return sqrt(squared_sizes(x).sum(axis, None, None, keepdims))
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order == np.inf:
        return abs(x).max(axis, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return abs(x).min(axis, keepdims=keepdims)
    if order == 0:
        return (x != 0).sum(axis, keepdims=keepdims).astype(real_dtype(x.dtype))
    if order == 1:
        return abs(x).sum(axis, keepdims=keepdims)
    return (abs(x) ** float(order)).sum(axis, keepdims=keepdims) ** (1 / float(order))


def _of_matrices(x: ndarray, order: Any, axes: Any, keepdims: bool) -> ndarray:
    """Apart from Frobenius's, each is a norm of a vector: of sums, or of singular values."""
    rows, columns = axes = normalize_axis_tuple(axes, x.ndim)
    if order in (None, "fro", "f"):
        return _of_vectors(x, 2, axes, keepdims)
    if order in (1, -1, np.inf, -np.inf):
        sums = abs(x).sum(rows if abs(order) == 1 else columns, keepdims=True)
        return _of_vectors(sums, order * np.inf, axes, keepdims)
    if order not in (2, -2, "nuc"):
        raise ValueError(f"Invalid norm order {order!r} for matrices")
    values = singular_values("norm", inexact_matrices("norm", moveaxis(x, axes, MATRIX_AXES)))
    result = _of_vectors(values, 1 if order == "nuc" else order * np.inf, -1, False)
    return expand_dims(result, axes) if keepdims else result


def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> ndarray:
    """A vector norm along one axis, or a matrix norm over two; by default Euclid's, over all."""
    if axis is ord is None and type(x) is ndarray and x.dtype.char in "df":
        return sqrt(_core.sum(x * x, None, None, None, keepdims))
    x = _inexact("norm", x)
    if axis is None and ord is None:
        return _of_vectors(x, None, None, keepdims)
    if axis is None:
        axis = tuple(range(x.ndim))
    elif not isinstance(axis, tuple):
        axis = (operator.index(axis),)
    if len(axis) not in (1, 2):
        raise ValueError(f"norm takes one axis or two, not {len(axis)} of shape {x.shape}")
    return (_of_vectors if len(axis) == 1 else _of_matrices)(x, ord, axis, keepdims)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes | None = None, keepdims: bool = False, ord: Any = 2
) -> ndarray:
    """The norm of the elements along the axes, taken as one vector."""
    return _of_vectors(_inexact("vector_norm", x), ord, axis, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """The norm of each matrix."""
    return _of_matrices(_inexact("matrix_norm", x), ord, MATRIX_AXES, keepdims)


def _finite_or_zero(x: ndarray) -> ndarray:
    return where(isfinite(x).all(MATRIX_AXES, keepdims=True), x, 0)


def cond(x: ArrayLike, p: ArrayLike | None = None) -> ndarray:
    """The condition number in the norm `p`, by default 2. It is inf for a singular matrix."""
    x = inexact_matrices("cond", x)
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond is not defined on empty matrices, as in shape {x.shape}")
    if p in (None, 2, -2, "nuc"):
        if p == "nuc":
            square_matrices("cond", x)
        s = singular_values("cond", _finite_or_zero(widened(x)))
        if p == "nuc":
            ratio = s.sum(-1) * (1 / s).sum(-1)
        else:
            ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        a = widened(square_matrices("cond", x))
        size = matrix_norm(a, ord=p)
        inverse, info = gesv(a, identity_for(a, a.dtype), a.dtype)
        ratio = where(info != 0, np.inf, size * matrix_norm(inverse, ord=p))
    ratio = where(holds_nan(x), np.nan, where(isnan(ratio), np.inf, ratio))
    return as_scalar(c_ordered(ratio, real_dtype(x.dtype)))
