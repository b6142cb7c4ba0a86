"""Evaluates a real array's spline at given points, or at an affine map of an output's indices."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._lookup import packed
from gpuarr._core import empty, ndarray
from gpuarr.ndimage._arguments import MODES, Shape, extended
from gpuarr.ndimage._launching import (
    EDGES,
    MOST_DIMS,
    THREADS,
    by_scipy,
    c_strides,
    dense,
    for_axes,
    integers,
    launch,
    launch_grid,
    on_gpu,
    type_code,
)
from gpuarr.ndimage._splines import coefficients, working_dtype

Table = NDArray[np.float64]

# SciPy's prefilter has no rule for these modes, and extends the array by so many elements first.
_PADDED_MODES, _PADDING = ("nearest", "grid-constant"), 12
# As in interpolate.cu and resample.cu of kernels/ndimage/.
_MOST_WEIGHTS, _ROWS_PER_THREAD, _LINES_PER_THREAD = 48, 4, 16
_TALLEST_GRID = 65535


class Affine(NamedTuple):
    """coordinates = offset + matrix @ (indices + bias), summed in that order, as SciPy rounds them.

    With `axes`, the matrix has a row for each of those, and the other axes are passed through.
    """

    shape: Shape
    matrix: Table
    offset: Table
    bias: Table
    axes: tuple[int, ...] | None = None

    def coordinates(self, axes: tuple[int, ...]) -> Table:
        """On the host, for a plane along these axes of the output."""
        grid = np.indices([self.shape[k] for k in axes], sparse=True)
        rows = zip(self.matrix, self.offset, strict=True)
        terms = [(i + self.bias[k], k) for i, k in zip(grid, axes, strict=True)]
        return np.array([sum((i * row[k] for i, k in terms), start) for row, start in rows])


class Spline(NamedTuple):
    order: int
    mode: str
    cval: float
    padding: int
    work: np.dtype[Any]

    def fields(self, input: np.dtype[Any], output: np.dtype[Any]) -> bytes:
        taps_beyond = "mirror" if self.mode in ("constant", "wrap") else self.mode
        edge = EDGES[taps_beyond.removeprefix("grid-")]
        numbers = integers(self.order, MODES.index(self.mode), edge, self.padding)
        return numbers + struct.pack("d", self.cval) + integers(type_code(input), type_code(output))

    @property
    def suffix(self) -> str:
        return f"f{8 * self.work.itemsize}"


def _on_cpu(c: ndarray, spline: Spline, points: ndarray | Affine, dtype: np.dtype[Any]) -> ndarray:
    def sample(plane: ndarray, coordinates: Any) -> ndarray:
        options = (dtype, spline.order, spline.mode, spline.cval, False)
        return by_scipy(
            "map_coordinates", plane, coordinates + np.float64(spline.padding), *options
        )

    if not isinstance(points, Affine):
        return sample(c, points)
    if points.axes is None:
        return sample(c, points.coordinates(tuple(range(len(points.shape)))))
    out, coordinates = empty(points.shape, dtype, device=c.device), points.coordinates(points.axes)
    for index in np.ndindex(*(1 if k in points.axes else n for k, n in enumerate(c.shape))):
        plane = tuple(slice(None) if k in points.axes else i for k, i in enumerate(index))
        out[plane] = sample(c[plane], coordinates)
    return out


def _affine_fields(points: Affine, carried: list[int]) -> bytes:
    matrix = np.zeros((MOST_DIMS, MOST_DIMS))
    fields = for_axes(carried) + for_axes(points.offset, "d") + for_axes(points.bias, "d")
    matrix[: len(points.matrix), : len(points.shape)] = points.matrix
    return fields + matrix.tobytes() + for_axes(c_strides(points.shape[:-1]))


def _pointwise(
    c: ndarray,
    spline: Spline,
    points: ndarray | Affine,
    axes: tuple[int, ...],
    dtype: np.dtype[Any],
) -> ndarray:
    if len(axes) * (spline.order + 1) > _MOST_WEIGHTS:
        raise ValueError(f"a spline of order {spline.order} has too many taps in {len(axes)} axes")
    strides, coordinates = c_strides(c.shape), None
    if isinstance(points, Affine):
        shape = points.shape
        carried = [0 if k in axes else stride for k, stride in enumerate(strides)]
        source = integers(0, len(shape)) + _affine_fields(points, carried)
    else:
        shape = points.shape[1:]
        coordinates = packed(points, np.promote_types(points.dtype, np.float32))
        source = integers(coordinates.itemsize).ljust(8 * (2 + MOST_DIMS * (MOST_DIMS + 4)), b"\0")
    out = empty(shape, dtype, device=c.device)
    # Given points need no shape, and a vector of them is cut into rows.
    columns = 32 if coordinates is not None and len(shape) == 1 else shape[-1]
    rows = -(-out.size // columns)
    fields = spline.fields(c.dtype, dtype) + integers(len(axes), out.size, rows, columns)
    fields += for_axes([c.shape[k] for k in axes]) + for_axes([strides[k] for k in axes]) + source

    width = min(1 << (columns - 1).bit_length(), 32 if rows >= 16 else THREADS)
    patches = -(-rows // (_ROWS_PER_THREAD * THREADS // width))
    grid = (-(-columns // width), min(patches, _TALLEST_GRID), -(-patches // _TALLEST_GRID))
    is_common = spline.order in (0, 1, 3) and len(axes) <= 3 and c.size < 2**31
    kernel = f"order{spline.order}_{len(axes)}d" if is_common else "any"
    launch_grid(
        f"interpolate.{kernel}_{spline.suffix}",
        grid,
        (width, THREADS // width),
        (out,),
        (c, coordinates, fields),
    )
    return out


def _axis_by_axis(c: ndarray, spline: Spline, points: Affine, dtype: np.dtype[Any]) -> ndarray:
    """The axes that shrink most go first, which keeps the arrays in between small."""
    c = packed(c, spline.work)
    order = sorted(range(c.ndim), key=lambda k: (points.shape[k] / c.shape[k], -k))
    for axis in order:
        outer, inner = math.prod(c.shape[:axis]), math.prod(c.shape[axis + 1 :])
        length = points.shape[axis]
        shape = (*c.shape[:axis], length, *c.shape[axis + 1 :])
        out = empty(shape, dtype if axis == order[-1] else c.dtype, device=c.device)
        fields = spline.fields(c.dtype, out.dtype) + integers(outer, c.shape[axis], length, inner)
        fields += struct.pack(
            "3d", points.offset[axis], points.bias[axis], points.matrix[axis, axis]
        )
        if inner >= 8 * _LINES_PER_THREAD:
            lines = outer * -(-inner // (32 * _LINES_PER_THREAD)) * 32
        else:
            lines = -(-outer // _LINES_PER_THREAD) * inner
        kernel = f"resample.order{spline.order}_{spline.suffix}"
        launch(kernel, lines * length, (out,), (c, fields))
        c = out
    return c


def _separates(c: ndarray, spline: Spline, points: Affine, dtype: np.dtype[Any]) -> bool:
    """Whether a pass for each axis is quicker than all the taps at once, and as exact."""
    matrix = points.matrix
    if (
        points.axes
        or matrix.shape != (c.ndim, c.ndim)
        or (matrix != np.diag(np.diag(matrix))).any()
    ):
        return False
    # Later passes would round the constant, and linear weights often meet halves exactly.
    rounds_constant = spline.mode == "constant" and abs(spline.cval) > 0
    meets_halves = spline.order == 1 and dtype.kind != "f"
    return (spline.order + 1) ** c.ndim > 4 and not rounds_constant and not meets_halves


def sampled(
    x: ndarray,
    points: ndarray | Affine,
    order: int,
    mode: str,
    cval: float,
    prefilter: bool,
    dtype: np.dtype[Any],
) -> ndarray:
    """A new array of the dtype, or of a wider one. The input and the result have elements."""
    work = working_dtype(x.dtype, dtype)
    axes = points.axes if isinstance(points, Affine) and points.axes else tuple(range(x.ndim))
    padding = _PADDING if prefilter and order > 1 and mode in _PADDED_MODES else 0
    if padding:
        widths = [(padding * (axis in axes),) * 2 for axis in range(x.ndim)]
        x = extended(x, widths, mode.removeprefix("grid-"), cval)
    if order > 1:
        x = packed(coefficients(x, order, mode, axes, work) if prefilter else x, work)
    c, spline = dense(x), Spline(order, mode, cval, padding, work)
    stored = dtype if dtype.kind in "iu" or dtype == np.float32 else work
    if not on_gpu(c):
        return _on_cpu(c, spline, points, stored)
    if isinstance(points, Affine) and _separates(c, spline, points, stored):
        return _axis_by_axis(c, spline, points, stored)
    return _pointwise(c, spline, points, axes, stored)
