"""Filters that differentiate, and the sums of their squares or values over the axes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._creation import zeros
from gpuarr._core import evaluate, ndarray
from gpuarr._math._ufuncs import sqrt
from gpuarr.ndimage import _arguments as check
from gpuarr.ndimage._linear_filters import filter_output, gaussian_steps
from gpuarr.ndimage._passes import AxisFilter, DType, Edge, along, in_turn, margins_of, separable
from gpuarr.ndimage._slabs import Margin, filtered_in_slabs, is_too_large

__all__ = [
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "generic_gradient_magnitude",
    "generic_laplace",
    "laplace",
    "prewitt",
    "sobel",
]

# The derivative of an image along an axis, in a mode and of a dtype.
Derivative = Callable[[ndarray, int, Any, DType], ndarray]
# The term of a sum, by its number.
Term = Callable[[int], ndarray]

_DIFFERENCE = np.array([-1.0, 0, 1]).tobytes()
_SECOND_DIFFERENCE = np.array([1.0, -2, 1]).tobytes()


def _smoothed_difference(
    function: str, input: Any, axis: int, output: Any, edge: Edge, centre: float
) -> ndarray:
    x = check.image(function, input)
    axis = normalize_axis_index(axis, x.ndim)
    out = filter_output(function, output, x)
    modes = check.per_axis(function, "mode", edge.mode, x.ndim)
    smoothing = np.array([1, centre, 1]).tobytes()
    steps = [
        AxisFilter(i, _DIFFERENCE if i == axis else smoothing, 0, check.filter_mode(function, mode))
        for i, mode in enumerate(modes)
    ]
    steps.insert(0, steps.pop(axis))
    return out.deliver(separable(x, steps, edge.cval, out.dtype))


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: complex = 0.0
) -> ndarray:
    """The central difference along the axis, smoothed with [1, 1, 1] along the others."""
    return _smoothed_difference("prewitt", input, axis, output, Edge(mode, cval), 1.0)


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: complex = 0.0
) -> ndarray:
    """The central difference along the axis, smoothed with [1, 2, 1] along the others."""
    return _smoothed_difference("sobel", input, axis, output, Edge(mode, cval), 2.0)


def _total(term: Term, count: int) -> ndarray:
    """The sum of two stays pending. More are added in place, which takes less memory."""
    total = term(0)
    if count == 2:
        return total + term(1)
    for k in range(1, count):
        evaluate(total)
        total += term(k)
    return total


def _magnitude(term: Term, count: int) -> ndarray:
    def square(k: int) -> ndarray:
        own = term(k)
        return own * own

    squares = _total(square, count)
    return sqrt(squares).astype(squares.dtype, copy=False)


def _over_axes(
    function: str,
    combine: Callable[[Term, int], ndarray],
    derivative: Derivative,
    input: Any,
    output: Any,
    mode: Any,
    axes: Any,
    reaches: Callable[[], Sequence[int]] | None = None,
) -> ndarray:
    """`reaches` gives that of the derivatives along each of the image's axes, if it is known."""
    x = check.image(function, input)
    out = filter_output(function, output, x)
    axes = check.checked_axes(function, axes, x.ndim)
    if not axes:
        return out.deliver(x.astype(out.dtype, "C"))
    modes = check.per_axis(function, "mode", mode, len(axes))

    def filter(x: ndarray) -> ndarray:
        return combine(lambda k: derivative(x, axes[k], modes[k], out.dtype), len(axes))

    if reaches and is_too_large(x, 2, out.dtype):
        wraps = {check.filter_mode(function, own) == "wrap" for own in modes}
        if len(wraps) == 1:
            margins = [Margin(reach, *wraps) for reach in reaches()]
            return out.deliver(filtered_in_slabs(x, filter, margins, 3, out.dtype))
    return out.deliver(filter(x))


def _from_callback(
    callback: Callable[..., Any], cval: Any, args: Sequence[Any], kwargs: Mapping[str, Any] | None
) -> Derivative:
    """As in SciPy, the first call fills an array, and later ones get a dtype and return one."""
    is_first = True

    def derivative(x: ndarray, axis: int, mode: Any, dtype: DType) -> ndarray:
        nonlocal is_first
        if not is_first:
            term = callback(x, axis, dtype, mode, cval, *args, **kwargs or {})
            return term.astype(dtype, casting="same_kind", copy=False)
        is_first = False
        term = zeros(x.shape, dtype, device=x.device)
        callback(x, axis, term, mode, cval, *args, **kwargs or {})
        return term

    return derivative


def generic_laplace(
    input: Any,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> ndarray:
    """The sum over the axes of `derivative2(input, axis, output, mode, cval, *extra_arguments)`."""
    derivative = _from_callback(derivative2, cval, extra_arguments, extra_keywords)
    return _over_axes("generic_laplace", _total, derivative, input, output, mode, axes)


def generic_gradient_magnitude(
    input: Any,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> ndarray:
    """The length of the gradient whose parts are `derivative(input, axis, output, mode, cval)`."""
    part = _from_callback(derivative, cval, extra_arguments, extra_keywords)
    return _over_axes("generic_gradient_magnitude", _magnitude, part, input, output, mode, axes)


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: complex = 0.0, *, axes: Any = None
) -> ndarray:
    """The sum of the second differences along the axes."""

    def derivative(x: ndarray, axis: int, mode: Any, dtype: DType) -> ndarray:
        step = AxisFilter(axis, _SECOND_DIFFERENCE, 0, check.filter_mode("laplace", mode))
        return separable(x, [step], cval, dtype)

    x = check.image("laplace", input)
    return _over_axes("laplace", _total, derivative, x, output, mode, axes, lambda: [1] * x.ndim)


class _Gaussian(NamedTuple):
    """A derivative of the image smoothed with a Gaussian."""

    function: str
    ndim: int
    order: int
    sigma: Any
    cval: Any
    options: Mapping[str, Any]

    def _steps(self, orders: Any, mode: Any) -> list[AxisFilter]:
        axes = tuple(range(self.ndim))
        return gaussian_steps(self.function, axes, self.sigma, orders, mode, **self.options)

    def derivative(self, x: ndarray, axis: int, mode: Any, dtype: DType) -> ndarray:
        return in_turn(x, self._steps(along(axis, self.order, x.ndim, 0), mode), self.cval, dtype)

    def reaches(self) -> list[int]:
        return [margin.reach for margin in margins_of(self._steps(0, "reflect"), self.ndim)]


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> ndarray:
    """The Laplacian of the image smoothed with a Gaussian. It also takes truncate and radius."""
    function = "gaussian_laplace"
    x = check.image(function, input)
    axes = check.checked_axes(function, axes, x.ndim)
    sigmas = check.spread(check.per_axis(function, "sigma", sigma, len(axes)), axes, x.ndim, 0)
    smooth = _Gaussian(function, x.ndim, 2, sigmas, cval, kwargs)
    return _over_axes(function, _total, smooth.derivative, x, output, mode, axes, smooth.reaches)


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> ndarray:
    """The steepness of the image smoothed with a Gaussian. It also takes truncate and radius."""
    function = "gaussian_gradient_magnitude"
    x = check.image(function, input)
    smooth = _Gaussian(function, x.ndim, 1, sigma, cval, kwargs)
    return _over_axes(
        function, _magnitude, smooth.derivative, x, output, mode, axes, smooth.reaches
    )
