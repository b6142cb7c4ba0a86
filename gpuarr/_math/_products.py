"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._transfer import asarray, deliver, operands
from gpuarr._array._views import moveaxis
from gpuarr._core import matmul, ndarray, plain_dot
from gpuarr._runtime._registry import hook, method
from gpuarr._runtime._typing import ArrayLike

__all__ = ["dot", "matmul", "vdot"]


@hook
@np.errstate(all="ignore")
def cpu_matmul(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any]) -> None:
    np.matmul(a, b, out)


@method("dot")
def dot(a: Any, b: Any, out: ndarray | None = None) -> ndarray:
    """Sum products over the last axis of `a` and the second-to-last, or only, axis of `b`."""
    if out is None and (product := plain_dot(a, b)) is not None:
        return product
    x, y = operands("dot", a, b)
    if x.ndim == 0 or y.ndim == 0:
        result = asarray(x) * asarray(y)
    elif x.shape[-1] != y.shape[max(y.ndim - 2, 0)]:
        raise ValueError(f"dot: shapes {x.shape} and {y.shape} are not aligned")
    elif x.ndim == 1 or y.ndim <= 2:
        result = matmul(x, y)
    else:
        columns = moveaxis(y, -2, 0)
        others = columns.shape[1:]
        result = matmul(x, columns.reshape(len(columns), math.prod(others))).reshape(
            *x.shape[:-1], *others
        )
    if isinstance(out, ndarray) and out.dtype != result.dtype:
        raise ValueError(f"dot: out has dtype {out.dtype}, but the result has {result.dtype}")
    return deliver("dot", result, out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of conj(a) * b over all the elements."""
    x, y = operands("vdot", a, b)
    if x.size != y.size:
        raise ValueError(f"vdot: shapes {x.shape} and {y.shape} differ in size")
    if x.ndim != 1 or y.ndim != 1:
        x, y = x.reshape(-1), y.reshape(-1)
    return matmul(x.conj(), y)
