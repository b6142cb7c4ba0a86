"""Discrete cosine and sine transforms, with SciPy's signatures."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._core import as_array, ndarray
from gpuarr._manipulation._gathering import along
from gpuarr._manipulation._padding import pad
from gpuarr._math._elementwise import from_parts
from gpuarr._runtime._typing import ArrayLike, Axes, FFTNorm, ShapeLike
from gpuarr.fft._arguments import check_hints, norm_factor, scipy_axes
from gpuarr.fft._cosines import transform

_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}


def _along(
    function: str, x: ndarray, type: int, n: int | None, axis: int, norm: Any, orthogonalize: Any
) -> ndarray:
    is_sine, undoes = "dst" in function, function.startswith("i")
    if operator.index(type) not in _INVERSE_TYPES:
        raise ValueError(f"{function}: type is 1, 2, 3 or 4, not {type}")
    axis = normalize_axis_index(axis, x.ndim)
    n = x.shape[axis] if n is None else operator.index(n)
    period = 2 * (n if type != 1 else n + 1 if is_sine else n - 1)
    if n < 1 or period == 0:
        raise ValueError(f"{function}: type {type} cannot transform {n} points (axis {axis})")
    scale = norm_factor(function, norm, period, undoes)
    edge = math.sqrt(2) if (norm == "ortho" if orthogonalize is None else orthogonalize) else 1.0
    x = x.astype(np.promote_types(x.dtype, "f4" if x.dtype.kind in "fc" else "f8"), copy=False)
    if n < x.shape[axis]:
        x = x[along(axis, slice(n))]
    elif n > x.shape[axis]:
        x = pad(x, [(0, n - length if i == axis else 0) for i, length in enumerate(x.shape)])
    options = (axis, _INVERSE_TYPES[type] if undoes else type, is_sine, scale, edge)
    if x.dtype.kind == "c":
        return from_parts(transform(x.real, *options), transform(x.imag, *options))
    return transform(x, *options)


def _one_axis(
    function: str, x: Any, type: int, n: Any, axis: int, norm: Any, workers: Any, orthogonalize: Any
) -> ndarray:
    check_hints(function, workers)
    return _along(function, as_array(x, function), type, n, axis, norm, orthogonalize)


def _many_axes(
    function: str, x: Any, type: int, s: Any, axes: Any, norm: Any, workers: Any, orthogonalize: Any
) -> ndarray:
    check_hints(function, workers)
    x = as_array(x, function)
    s, axes = scipy_axes(function, x.ndim, s, axes)
    for axis, n in zip(axes, s or [-1] * len(axes), strict=True):
        x = _along(function, x, type, None if n == -1 else n, axis, norm, orthogonalize)
    return x


def dct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The discrete cosine transform of type 1, 2, 3 or 4, cut or padded to n points."""
    return _one_axis("dct", x, type, n, axis, norm, workers, orthogonalize)


def idct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The inverse of dct."""
    return _one_axis("idct", x, type, n, axis, norm, workers, orthogonalize)


def dst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The discrete sine transform of type 1, 2, 3 or 4, cut or padded to n points."""
    return _one_axis("dst", x, type, n, axis, norm, workers, orthogonalize)


def idst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The inverse of dst."""
    return _one_axis("idst", x, type, n, axis, norm, workers, orthogonalize)


def dctn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """dct along several axes, by default all, cut or padded to the lengths s."""
    return _many_axes("dctn", x, type, s, axes, norm, workers, orthogonalize)


def idctn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The inverse of dctn."""
    return _many_axes("idctn", x, type, s, axes, norm, workers, orthogonalize)


def dstn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """dst along several axes, by default all, cut or padded to the lengths s."""
    return _many_axes("dstn", x, type, s, axes, norm, workers, orthogonalize)


def idstn(
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> ndarray:
    """The inverse of dstn."""
    return _many_axes("idstn", x, type, s, axes, norm, workers, orthogonalize)
