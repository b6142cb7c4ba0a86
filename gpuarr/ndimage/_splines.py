"""The coefficients of the spline that passes through an array's values.

The recursive filter that gives them has a response that falls at least twofold with each step. So
a window of a few dozen weights equals it to rounding, and has no serial dependence.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from gpuarr._core import ndarray
from gpuarr._math._elementwise import from_parts
from gpuarr._math._sliding import slide
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import OutputLike, cast, checked_mode, checked_output, image

__all__ = ["spline_filter", "spline_filter1d"]

# The B-spline of each order at the integers, up to a factor.
_KNOT_VALUES = {2: (1, 6, 1), 3: (1, 4, 1), 4: (1, 76, 230, 76, 1), 5: (1, 26, 66, 26, 1)}
# SciPy filters under the mirror mode wherever it has no exact rule.
_EXTENSIONS = {"reflect": "reflect", "nearest": "reflect", "grid-wrap": "wrap"}


def checked_order(function: str, order: Any, least: int = 0) -> int:
    if not least <= order <= 5:
        raise RuntimeError(f"{function}: the spline's order lies from {least} to 5, not {order}")
    return operator.index(order)


def working_dtype(input: np.dtype[Any], output: np.dtype[Any]) -> np.dtype[Any]:
    """float32 between floats that are no wider, and otherwise float64, as in SciPy."""
    return np.dtype(np.float32 if input.char in "efF" and output.char in "efF" else np.float64)


def by_parts(x: ndarray, cval: Any, function: Callable[[ndarray, float], ndarray]) -> ndarray:
    """A function of a real array and a constant, taken of the real and imaginary parts."""
    if x.dtype.kind != "c":
        return function(x, float(cval))
    return from_parts(function(x.real, complex(cval).real), function(x.imag, complex(cval).imag))


@functools.cache
def _inverse_weights(order: int, dtype: np.dtype[Any]) -> NDArray[np.float64]:
    """The inverse of sampling the B-spline, out to where the rest is lost in rounding."""
    poles = [root for root in np.roots(_KNOT_VALUES[order]) if abs(root) < 1]
    reach = math.ceil(math.log(np.finfo(dtype).eps / 4) / math.log(max(map(abs, poles))))
    distances = abs(np.arange(-reach, reach + 1))
    factors = [(1 - pole) / (1 + pole) * pole**distances for pole in poles]
    weights = functools.reduce(lambda a, b: np.convolve(a, b, "same"), factors)
    return weights / weights.sum()


def coefficients(x: ndarray, order: int, mode: str, axes: Iterable[int], dtype: Any) -> ndarray:
    """Of a real array, for an order above 1. Never x itself."""
    weights, extension = _inverse_weights(order, np.dtype(dtype)), _EXTENSIONS.get(mode, "mirror")
    filtered = x
    for axis in axes:
        if x.shape[axis] > 1:
            window = weights.reshape([-1 if k == axis else 1 for k in range(x.ndim)])
            filtered = slide(filtered, window, mode=extension, dtype=dtype, work=dtype)
    return filtered.astype(dtype, copy=filtered is x)


def _filtered(function: str, x: ndarray, order: int, axes: Any, output: Any, mode: Any) -> ndarray:
    out = checked_output(function, output, x, is_complex=x.dtype.kind == "c")
    if order < 2:
        return out.deliver(x.astype(out.dtype))
    mode, dtype = checked_mode(function, mode), working_dtype(x.dtype, out.dtype)

    def along_each(part: ndarray, _: float) -> ndarray:
        if out.dtype.kind in "fc":
            return coefficients(part, order, mode, axes, dtype)
        for axis in axes:
            part = cast(coefficients(part, order, mode, [axis], dtype), out.dtype)
        return part.copy()

    return out.deliver(by_parts(x, 0, along_each))


@updates("output")
def spline_filter1d(
    input: ArrayLike,
    order: int = 3,
    axis: int = -1,
    output: OutputLike = np.float64,
    mode: str = "mirror",
) -> ndarray:
    """The coefficients of the spline of this order through the values along one axis."""
    order, x = checked_order("spline_filter1d", order), image("spline_filter1d", input)
    axes = [normalize_axis_index(axis, x.ndim)] if order > 1 else []
    return _filtered("spline_filter1d", x, order, axes, output, mode)


@updates("output")
def spline_filter(
    input: ArrayLike, order: int = 3, output: OutputLike = np.float64, mode: str = "mirror"
) -> ndarray:
    """The coefficients of the spline through all the values, for calls with `prefilter=False`."""
    order, x = checked_order("spline_filter", order, 2), image("spline_filter", input)
    return _filtered("spline_filter", x, order, range(x.ndim), output, mode)
