"""Views whose elements may overlap."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._parameters import listed
from gpuarr._array._transfer import asarray
from gpuarr._core import as_array, ndarray
from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr._runtime._typing import ArrayLike, Axes, ShapeLike

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> ndarray:
    """A view with any shape and strides.

    One that reaches outside the memory is a ValueError, whatever `check_bounds` says.
    """
    x = asarray(as_array(x, "as_strided"))
    shape = x.shape if shape is None else tuple(listed(shape))
    if strides is None and x._c_contiguous:
        strides = [x.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    view = _core.strided(x, shape, x.strides if strides is None else tuple(listed(strides)))
    view._read_only = x._read_only or not writeable
    return view


def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: Axes | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """A view of every window of a shape. The axes within a window come last."""
    x = as_array(x, "sliding_window_view")
    windows = [operator.index(length) for length in np.atleast_1d(listed(window_shape)).tolist()]
    axes = (
        range(x.ndim)
        if axis is None
        else normalize_axis_tuple(listed(axis), x.ndim, allow_duplicate=True)
    )
    if len(windows) != len(axes):
        raise ValueError(f"window_shape has {len(windows)} lengths, for {len(axes)} axes")
    shape = list(x.shape)
    for place, window in zip(axes, windows, strict=True):
        if not 0 <= window <= shape[place]:
            raise ValueError(f"a window of {window} does not fit axis {place} of shape {x.shape}")
        shape[place] -= window - 1
    strides = [*x.strides, *(x.strides[place] for place in axes)]
    return as_strided(x, shape + windows, strides, writeable=writeable)


_explain_missing_names(globals())
