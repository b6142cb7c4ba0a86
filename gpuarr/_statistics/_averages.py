"""Ranges, weighted averages and covariances."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr._array._creation import full_like
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate
from gpuarr._array._remembered import check_once
from gpuarr._array._transfer import operands
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, empty, ndarray
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts
from gpuarr._math._reductions import initial_option, reduced_axes
from gpuarr._math._ufuncs import multiply, rint, sqrt, subtract
from gpuarr._runtime._typing import ArrayLike, Axes, DTypeLike
from gpuarr._statistics._scatter_matrix import scatter_matrix

__all__ = ["average", "corrcoef", "cov", "minmax", "ptp"]


def minmax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: tuple[ndarray, ndarray] | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> tuple[ndarray, ndarray]:
    """The smallest value and the largest, along the axes. `initial` is one value or a pair."""
    x = as_array(a, "minmax")
    if out is not None and not isinstance(out, tuple):
        raise TypeError(f"minmax: out must be a tuple of two arrays, not {type(out).__name__}")
    outs, starts = (pair if isinstance(pair, tuple) else (pair, pair) for pair in (out, initial))
    if len(outs) != 2 or len(starts) != 2:
        raise ValueError("minmax: a tuple for out or initial must have two entries")
    # Either output may be part of x.
    x = x if out is None else x.copy("K")
    least, greatest = (
        find(axis, into, keepdims, where=where, **initial_option(start))
        for find, into, start in zip((x.min, x.max), outs, starts, strict=True)
    )
    return least, greatest


def ptp(
    a: ArrayLike, axis: Axes | None = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The largest value less the smallest, along the axes."""
    x = as_array(a, "ptp")
    return subtract(x.max(axis, keepdims=keepdims), x.min(axis, keepdims=keepdims), out=out)


def aligned_weights(function: str, weights: ndarray, x: ndarray, axis: Any) -> ndarray:
    """Weights of x's shape, or of the shape of its reduced axes, made to broadcast with x."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(
            f"{function}: the weights have shape {weights.shape} and the data {x.shape}, "
            "so axis= must say along which axes they lie"
        )
    axes = normalize_axis_tuple(axis, x.ndim)
    if weights.shape != tuple(x.shape[i] for i in axes):
        raise ValueError(
            f"{function}: weights of shape {weights.shape} do not fit axes {axes} "
            f"of shape {x.shape}"
        )
    padded = weights[(...,) + (None,) * (x.ndim - len(axes))]
    return moveaxis(padded, range(len(axes)), axes)


def _check_total(total: ndarray) -> None:
    if not (total.all() if total.ndim else total):
        raise ZeroDivisionError("average: the weights sum to zero")


def average(
    a: ArrayLike,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean along the axes; with `returned`, the sum of the weights too."""
    x = as_array(a, "average")
    axis = None if axis is None else reduced_axes(x, axis)
    total: Any
    if weights is None:
        mean = x.mean(axis, keepdims=keepdims)
        total = float(math.prod(x.shape[i] for i in reduced_axes(x, axis)))
    else:
        given = operands("average", x, weights)[1]
        w = aligned_weights("average", given, x, axis)
        dtype = np.promote_types(x.dtype, w.dtype)
        if x.dtype.kind in "biu":
            dtype = np.promote_types(dtype, np.float64)
        total = w.sum(axis, dtype, keepdims=keepdims)
        # Recorded before the wait, so that the two sums can share a pass.
        mean = multiply(x, w, dtype=dtype).sum(axis, keepdims=keepdims) / total
        check_once(given, ("total", w.shape, axis, dtype), lambda: _check_total(total))
    return (mean, as_scalar(full_like(mean, total))) if returned else mean


def _variables_in_rows(x: ndarray, rowvar: bool) -> ndarray:
    if x.ndim > 2:
        raise ValueError(f"cov takes at most 2 dimensions, not shape {x.shape}")
    return x.reshape(1, x.size) if x.ndim < 2 else x if rowvar else x.T


def _observation_weights(name: str, given: Any, data: ndarray) -> Any:
    if given is None:
        return None
    weights = operands("cov", data, given)[1].astype(np.float64, copy=False)
    if name == "fweights" and (weights != rint(weights)).any():
        raise TypeError("cov: fweights must be whole numbers")
    if weights.shape != data.shape[1:]:
        raise RuntimeError(
            f"cov: {name} has shape {weights.shape}, but there are {data.shape[1]} observations"
        )
    if (weights < 0).any():
        raise ValueError(f"cov: {name} cannot be negative")
    return weights


def _centred_products(data: ndarray, weights: Any, dtype: DTypeLike) -> ndarray:
    # Measured from a pivot among the data, the mean is rounded relative to their spread. The first
    # observation serves, unless its weight may be small.
    first, data = data[:, :1].astype(dtype, copy=False), data.astype(dtype, copy=False)
    data = data - (first if weights is None else average(data, 1, weights, keepdims=True))
    centred = subtract(data, average(data, 1, weights, keepdims=True)).astype(dtype, copy=False)
    return centred @ (centred if weights is None else centred * weights).conj().T


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The covariance matrix of the variables in the rows, or else in the columns."""
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError(f"cov: ddof must be a whole number, not {ddof}")
    given = operands("cov", m, *([] if y is None else [y]))
    dtype = result_type(*given, np.float64) if dtype is None else dtype
    if np.dtype(dtype).kind in "biu":
        raise TypeError(f"cov: dtype must be a float or complex one, not {np.dtype(dtype)}")
    # NumPy takes a `y` of one row for one variable, whatever rowvar says.
    blocks = [
        _variables_in_rows(x, rowvar or (i == 1 and x.shape[:1] == (1,)))
        for i, x in enumerate(given)
    ]
    if len(blocks[0]) == 0:
        return empty((0, 0), device=blocks[0].device)
    data = blocks[0] if y is None else concatenate(blocks, dtype=dtype, casting="unsafe")
    repeats = _observation_weights("fweights", fweights, data)
    trust = _observation_weights("aweights", aweights, data)
    weights = trust if repeats is None else repeats if trust is None else repeats * trust
    freedom: Any = data.shape[1] - ddof
    if weights is not None:
        total = weights.sum()
        freedom = float(total - (ddof if trust is None else ddof * (weights * trust).sum() / total))
    if freedom <= 0:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)

    is_plain = weights is None and np.dtype(dtype) == np.float64 and data.dtype.kind != "c"
    products = scatter_matrix(data) if is_plain else None
    if products is None:
        products = _centred_products(data, weights, dtype)
    return (products * (math.inf if freedom <= 0 else 1 / freedom)).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Pearson's correlation of each pair of variables."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = sqrt(c.reshape(-1)[:: len(c) + 1].real)
    c = c / deviations[:, None] / deviations
    # Rounding can take a coefficient just past 1.
    if c.dtype.kind == "c":
        return from_parts(*(part.clip(-1, 1) for part in complex_parts(c)))
    return c.clip(-1, 1)
