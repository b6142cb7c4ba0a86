"""Square linear systems and inverses."""

from __future__ import annotations

import math
from typing import Any

from numpy.linalg import LinAlgError

from gpuarr._array._parameters import listed
from gpuarr._array._transfer import operands
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, evaluate, ndarray
from gpuarr._runtime._typing import ArrayLike
from gpuarr.linalg import _lapack
from gpuarr.linalg._stacks import (
    any_set,
    as_columns,
    c_ordered,
    holds_nan,
    identities,
    poisoned,
    require_none,
    shaped_as,
    square_matrices,
    working_dtype,
)

SINGULAR = "Singular matrix. For a least-squares answer, use lstsq or pinv"


def _solve(function: str, a: ndarray, b: ndarray, dtype: Any) -> ndarray:
    x, info = _lapack.gesv(a, b, dtype)
    x = c_ordered(x)
    evaluate(x)
    if math.prod(x.shape[:-2]) and any_set(info):
        require_none(function, SINGULAR, (info != 0) & ~holds_nan(a))
        x = c_ordered(poisoned(a, x))
    return x


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The x for which a @ x == b. `b` is one vector, or matrices."""
    a, b = operands("solve", a, b)
    square_matrices("solve", a)
    dtype = working_dtype("solve", a, b)
    return shaped_as(b, _solve("solve", a, as_columns("solve", a, b), dtype))


def identity_for(a: ndarray, dtype: Any) -> ndarray:
    return identities(a.shape[:-2], a.shape[-1], a.shape[-1], dtype, a.device)


def inv(a: ArrayLike) -> ndarray:
    """The inverse of each matrix."""
    a = square_matrices("inv", a)
    dtype = working_dtype("inv", a)
    return _solve("inv", a, identity_for(a, dtype), dtype)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Any = None) -> ndarray:
    """The x for which tensordot(a, x, x.ndim) == b, once `axes` are moved to the end of `a`."""
    a, b = operands("tensorsolve", a, b)
    if axes is not None:
        a = moveaxis(a, tuple(listed(axes)), range(-len(axes), 0))
    shape = a.shape[b.ndim - a.ndim :]
    side = math.prod(shape)
    if a.size != side**2:
        raise LinAlgError(
            f"tensorsolve: shape {a.shape} does not split into a square matrix after the "
            f"{b.ndim} axes of b"
        )
    return solve(a.reshape(side, side), b.reshape(-1)).reshape(shape)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """The inverse under tensordot(inverse, a, ind)."""
    a = as_array(a, "tensorinv")
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)
