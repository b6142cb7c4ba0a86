"""Correlation, convolution, and the filters that smooth."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.polynomial.hermite_e import hermeval

from gpuarr._core import ndarray
from gpuarr._math._sliding import Reducer, Weights
from gpuarr.ndimage import _arguments as check
from gpuarr.ndimage._passes import AxisFilter, Edge, correlated, separable, stored_as

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "uniform_filter",
    "uniform_filter1d",
]


def _weights(weights: Any, x: ndarray) -> Weights:
    """They stay where they are: a launch carries small ones from the host."""
    if isinstance(weights, ndarray):
        return check.on_device(weights, x)
    on_host = check.on_host(weights)
    return on_host.astype(np.complex128 if on_host.dtype.kind == "c" else np.float64, copy=False)


def _as_correlation(weights: Weights, convolves: bool) -> Weights:
    if convolves:
        return weights[(slice(None, None, -1),) * weights.ndim + (...,)]
    return weights.conj() if weights.dtype.kind == "c" else weights


def filter_output(
    function: str, output: Any, x: ndarray, weights: Weights | None = None
) -> check.Output:
    is_complex = x.dtype.kind == "c" or (weights is not None and weights.dtype.kind == "c")
    return check.checked_output(function, output, x, is_complex=is_complex)


def _correlate(
    function: str, input: Any, weights: Any, output: Any, edge: Edge, origin: Any, axes: Any
) -> ndarray:
    x = check.image(function, input)
    convolves = function == "convolve"
    given = _as_correlation(_weights(weights, x), convolves)
    axes = check.checked_axes(function, axes, x.ndim)
    shape = check.window_shape(function, "weights", given.shape, axes, x.ndim)
    origins = check.checked_origins(function, origin, axes, shape)
    if convolves:
        origins = list(map(check.mirrored_origin, origins, shape))
    out = filter_output(function, output, x, given)
    edge = Edge(check.filter_mode(function, edge.mode), edge.cval)
    window = given.reshape(shape)
    return out.deliver(correlated(x, window, origins, edge, stored_as(out.dtype), is_1d=False))


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> ndarray:
    """The sum of each element's neighbours, times the conjugates of the weights."""
    return _correlate("correlate", input, weights, output, Edge(mode, cval), origin, axes)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> ndarray:
    """The sum of each element's neighbours, times the weights reversed along every axis."""
    return _correlate("convolve", input, weights, output, Edge(mode, cval), origin, axes)


def _axis_filter(
    function: str, axis: int, window: Weights | int, origin: Any, mode: Any
) -> AxisFilter:
    length = window if isinstance(window, int) else window.size
    origin = operator.index(origin)
    if origin:
        check.checked_origins(function, origin, (0,), (length,))
    return AxisFilter(axis, window, origin, check.filter_mode(function, mode))


def _correlate1d(
    function: str, input: Any, weights: Any, axis: int, output: Any, edge: Edge, origin: int
) -> ndarray:
    x = check.image(function, input)
    convolves = function == "convolve1d"
    window = _as_correlation(_weights(weights, x), convolves)
    out = filter_output(function, output, x, window)
    check.window_shape(function, "weights", window.shape, (0,), 1)
    step = _axis_filter(function, normalize_axis_index(axis, x.ndim), window, origin, edge.mode)
    if convolves:
        step = step._replace(origin=check.mirrored_origin(step.origin, window.size))
    return out.deliver(separable(x, [step], edge.cval, out.dtype))


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> ndarray:
    """Correlate each line along the axis with a vector of weights."""
    return _correlate1d("correlate1d", input, weights, axis, output, Edge(mode, cval), origin)


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> ndarray:
    """Convolve each line along the axis with a vector of weights."""
    return _correlate1d("convolve1d", input, weights, axis, output, Edge(mode, cval), origin)


@functools.lru_cache(maxsize=64, typed=True)
def _gaussian_weights(sigma: float, order: int, radius: int) -> bytes:
    """For a correlation. Each derivative is the bell times a Hermite polynomial."""
    distances = np.arange(-radius, radius + 1)
    bell = np.exp(-0.5 / (sigma * sigma) * distances**2)
    bell /= bell.sum()
    if order:
        bell = bell * hermeval(distances / sigma, [0] * order + [float(sigma) ** -order])
    return bell.tobytes()


def _gaussian_step(
    function: str, axis: int, sigma: Any, order: Any, mode: Any, truncate: float, radius: Any
) -> AxisFilter:
    sigma = sigma if isinstance(sigma, float | np.floating) else float(sigma)
    if radius is None:
        radius = int(truncate * float(sigma) + 0.5)
    if not isinstance(radius, int | np.integer) or radius < 0:
        raise ValueError(f"{function}: the radius must be an integer of at least 0, not {radius!r}")
    if order < 0:
        raise ValueError(f"{function}: the order must be at least 0, not {order}")
    weights = _gaussian_weights(sigma, operator.index(order), int(radius))
    return AxisFilter(axis, weights, 0, check.filter_mode(function, mode))


def gaussian_steps(
    function: str,
    axes: tuple[int, ...],
    sigma: Any,
    order: Any,
    mode: Any,
    truncate: float = 4.0,
    radius: Any = None,
) -> list[AxisFilter]:
    named = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    values = [check.per_axis(function, name, value, len(axes)) for name, value in named.items()]
    return [
        _gaussian_step(function, axis, sigma, order, mode, truncate, radius)
        for axis, sigma, order, mode, radius in zip(axes, *values, strict=True)
        if sigma > 1e-15
    ]


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> ndarray:
    """Smooth with a Gaussian, or with its derivatives of that order, along each axis in turn."""
    function = "gaussian_filter"
    x = check.image(function, input)
    out = filter_output(function, output, x)
    axes = check.checked_axes(function, axes, x.ndim)
    steps = gaussian_steps(function, axes, sigma, order, mode, truncate, radius)
    return out.deliver(separable(x, steps, cval, out.dtype))


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> ndarray:
    """Smooth along one axis with a Gaussian, or with its derivative of that order."""
    function = "gaussian_filter1d"
    x = check.image(function, input)
    out = filter_output(function, output, x)
    axis = normalize_axis_index(axis, x.ndim)
    step = _gaussian_step(function, axis, sigma, order, mode, truncate, radius)
    return out.deliver(separable(x, [step], cval, out.dtype))


def box_steps(
    function: str, axes: tuple[int, ...], size: Any, origin: Any, mode: Any
) -> list[AxisFilter]:
    named = {"size": size, "origin": origin, "mode": mode}
    values = [check.per_axis(function, name, value, len(axes)) for name, value in named.items()]
    return [
        _axis_filter(function, axis, int(size), origin, mode)
        for axis, size, origin, mode in zip(axes, *values, strict=True)
        if size > 1
    ]


def box_filter1d(
    function: str,
    reducer: Reducer,
    x: ndarray,
    size: int,
    axis: int,
    output: Any,
    edge: Edge,
    origin: int,
) -> ndarray:
    axis = normalize_axis_index(axis, x.ndim)
    if size < 1:
        raise RuntimeError(f"{function}: size must be at least 1, not {size}")
    out = filter_output(function, output, x)
    step = _axis_filter(function, axis, operator.index(size), origin, edge.mode)
    return out.deliver(separable(x, [step], edge.cval, out.dtype, reducer))


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> ndarray:
    """The mean of a box around each element, taken along each axis in turn."""
    function = "uniform_filter"
    x = check.image(function, input)
    out = filter_output(function, output, x)
    steps = box_steps(function, check.checked_axes(function, axes, x.ndim), size, origin, mode)
    return out.deliver(separable(x, steps, cval, out.dtype))


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> ndarray:
    """The moving mean along one axis."""
    x = check.image("uniform_filter1d", input)
    return box_filter1d("uniform_filter1d", "sum", x, size, axis, output, Edge(mode, cval), origin)
