"""Geometric transforms. Each places its outputs in the input, and samples a spline there."""

import functools
import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import full
from gpuarr._array._scratch import scratch_for
from gpuarr._array._transfer import operands
from gpuarr._array._views import may_share_memory
from gpuarr._core import empty, ndarray
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._affine import Affine
from gpuarr.ndimage._arguments import (
    Output,
    OutputLike,
    Shape,
    checked_mode,
    checked_output,
    image,
    on_host,
    per_axis,
)
from gpuarr.ndimage._sampling import Spline, sample
from gpuarr.ndimage._splines import checked_order, working_dtype

__all__ = ["affine_transform", "map_coordinates", "rotate", "shift", "zoom"]


def _transformed(
    function: str,
    x: ndarray,
    points: ndarray | Affine,
    output: Any,
    order: Any,
    mode: Any,
    cval: Any,
    prefilter: bool,
) -> ndarray:
    order, mode = checked_order(function, order), checked_mode(function, mode)
    shape = points.shape if isinstance(points, Affine) else points.shape[1:]
    if not x.ndim or not shape:
        raise RuntimeError(f"{function}: the input and the output each need at least one axis")
    if min(shape) < 0:
        raise ValueError(f"{function}: the output cannot have shape {shape}")
    out = checked_output(function, output, x, shape, x.dtype.kind == "c")
    if x.size == 0 or 0 in shape:
        if 0 not in shape and mode != "constant":
            raise ValueError(f"{function}: an empty array cannot be extended in mode {mode!r}")
        return out.deliver(full(shape, cval, device=x.device))
    inputs = (x,) if isinstance(points, Affine) else (x, points)
    result, scratch = _room(out, shape, inputs), scratch_for(*inputs)
    if x.dtype.kind == "c":
        parts = [
            (result.real, x.real, complex(cval).real),
            (result.imag, x.imag, complex(cval).imag),
        ]
    else:
        parts = [(result, x, float(cval))]
    for target, source, constant in parts:
        sample(target, source, points, Spline(order, mode, constant, prefilter), scratch)
    return result if result is out.array else out.deliver(result)


def _room(out: Output, shape: Shape, inputs: Sequence[ndarray]) -> ndarray:
    """What the kernels fill: the caller's array if they can."""
    x, given, dtype = inputs[0], out.array, out.dtype
    if dtype.kind == "c" and x.dtype.kind != "c":
        dtype = np.finfo(dtype).dtype
    elif dtype == np.float16:
        dtype = working_dtype(x.dtype, dtype)
    elif given is not None and not any(may_share_memory(given, read) for read in inputs):
        is_packed = given._c_contiguous and given._items_aligned
        return given if is_packed else empty(shape, dtype, like=x)
    return empty(shape, dtype, like=x)


def _floats(function: str, name: str, values: Any, count: int) -> list[float]:
    return list(map(float, per_axis(function, name, values, count)))


@updates("output")
def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> ndarray:
    """The input's values at fractional indices, which `coordinates` holds along its first axis.

    A spline of `order` 0 to 5 passes through the input. With `prefilter=False`, the input is taken
    for that spline's coefficients. Integer outputs are rounded, and clipped to their range.
    """
    x, points = operands("map_coordinates", input, coordinates)
    if points.dtype.kind == "c":
        raise TypeError("map_coordinates does not take complex coordinates")
    if points.ndim and len(points) != x.ndim:
        raise RuntimeError(
            f"map_coordinates: coordinates must have {x.ndim} along its first axis, one for each "
            f"of the input's, but has shape {points.shape}"
        )
    return _transformed("map_coordinates", x, points, output, order, mode, cval, prefilter)


@updates("output")
def affine_transform(
    input: ArrayLike,
    matrix: ArrayLike,
    offset: ArrayLike = 0.0,
    output_shape: Sequence[int] | None = None,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> ndarray:
    """For each index o of the output, the input at `matrix @ o + offset`. See map_coordinates.

    `matrix` may be a diagonal alone, or hold the offset as a last column, with or without the last
    row of homogeneous coordinates.
    """
    function = "affine_transform"
    x, matrix = image(function, input), on_host(matrix, np.float64)
    if output_shape is None:
        output_shape = output.shape if isinstance(output, ndarray) else x.shape
    shape, n = tuple(map(operator.index, output_shape)), x.ndim
    if matrix.shape == (n + 1, n + 1) and matrix[n].tolist() != [0] * n + [1]:
        raise ValueError(f"{function}: a homogeneous matrix ends in the row {[0] * n + [1]}")
    if matrix.shape in ((n, n + 1), (n + 1, n + 1)):
        matrix, offset = matrix[:n, :n], matrix[:n, n]
    if matrix.shape != (n, len(shape)) and (matrix.shape, len(shape)) != ((n,), n):
        raise RuntimeError(
            f"{function}: a matrix of shape {matrix.shape} cannot map the {len(shape)} axes of the "
            f"output to the {n} of the input"
        )
    offset = _floats(function, "offset", offset, n)
    if matrix.ndim == 1 and matrix.all():
        points = Affine.scaling(shape, matrix.tolist(), (offset / matrix).tolist())
    else:
        full_matrix = np.diag(matrix) if matrix.ndim == 1 else matrix
        points = Affine.of(shape, range(n), full_matrix, offset)
    return _transformed(function, x, points, output, order, mode, cval, prefilter)


@updates("output")
def shift(
    input: ArrayLike,
    shift: ArrayLike,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> ndarray:
    """The input moved by so many elements, whole or not, along each axis. See map_coordinates."""
    x = image("shift", input)
    backwards = [-distance for distance in _floats("shift", "shift", shift, x.ndim)]
    points = Affine.scaling(x.shape, [1.0] * x.ndim, backwards)
    return _transformed("shift", x, points, output, order, mode, cval, prefilter)


@updates("output")
def zoom(
    input: ArrayLike,
    zoom: ArrayLike,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> ndarray:
    """The input resized by a factor for each axis. See map_coordinates.

    The centres of the first and last elements stay in place, or with `grid_mode` their outer edges.
    """
    x = image("zoom", input)
    factors = per_axis("zoom", "zoom", zoom, x.ndim)
    if x.ndim and prefilter and all(factor == 1 for factor in factors):
        checked_order("zoom", order)
        out = checked_output("zoom", output, x, is_complex=x.dtype.kind == "c")
        return out.deliver(x.astype(out.dtype))
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(f'with grid_mode, use mode="grid-{mode}" in place of "{mode}"', stacklevel=3)
    shape = tuple(round(float(n * factor)) for n, factor in zip(x.shape, factors, strict=True))
    ends = 0 if grid_mode else 1
    scale = [
        (n - ends) / (m - ends) if m != ends else 1 for n, m in zip(x.shape, shape, strict=True)
    ]
    half = 0.5 if grid_mode else 0.0
    points = Affine.scaling(shape, scale, [half] * x.ndim, 0 - half)
    return _transformed("zoom", x, points, output, order, mode, cval, prefilter)


def _rotation(degrees: float) -> NDArray[np.float64]:
    """Exact at the right angles, where rounding would move a whole edge outside the input."""
    quarters = int(degrees / 90 + math.copysign(0.5, degrees))
    rest = math.radians(degrees - 90 * quarters)
    cos, sin = math.cos(rest), math.sin(rest)
    for _ in range(quarters % 4):
        cos, sin = -sin, cos
    return np.array([[cos, sin], [-sin, cos]])


@functools.lru_cache(maxsize=32)
def _turning(input_shape: Shape, plane: tuple[int, ...], degrees: float, grows: bool) -> Affine:
    rotation = _rotation(degrees)
    before = after = np.array([input_shape[axis] for axis in plane])
    if grows:
        corners = rotation @ (before[:, None] * [[0, 0, 1, 1], [0, 1, 0, 1]])
        after = np.array([int(max(row) - min(row) + 0.5) for row in corners.tolist()])
    shape, matrix = list(input_shape), np.zeros((2, len(input_shape)))
    for k, axis in enumerate(plane):
        shape[axis], matrix[:, axis] = int(after[k]), rotation[:, k]
    offset = (before - 1) / 2 - rotation @ ((after - 1) / 2)
    return Affine.of(tuple(shape), plane, matrix, offset.tolist())


@updates("output")
def rotate(
    input: ArrayLike,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> ndarray:
    """The input turned by `angle` degrees in the plane of two axes. See map_coordinates.

    With `reshape`, the output grows to hold all of it.
    """
    x, given = image("rotate", input), list(axes)
    plane = sorted({int(axis) % x.ndim for axis in given if axis in range(-x.ndim, x.ndim)})
    if len(given) != 2 or len(plane) != 2:
        raise ValueError(f"rotate needs two different axes of the input's {x.ndim}, not {axes}")
    points = _turning(x.shape, tuple(plane), float(angle), bool(reshape))
    return _transformed("rotate", x, points, output, order, mode, cval, prefilter)
