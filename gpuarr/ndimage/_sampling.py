"""Evaluates a real array's spline at given points, or at an affine map of an output's indices."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._lookup import packed
from gpuarr._core import call_on_cpu, empty, ndarray
from gpuarr.ndimage._arguments import MODES, Shape, extended
from gpuarr.ndimage._launching import (
    EDGES,
    MOST_DIMS,
    THREADS,
    c_strides,
    dense,
    for_axes,
    integers,
    launch,
    launch_grid,
    on_gpu,
    scipys,
    type_code,
)
from gpuarr.ndimage._splines import coefficients, working_dtype

Table = NDArray[np.float64]

# SciPy's prefilter has no rule for these modes, and extends the array by so many elements first.
_PADDED_MODES, _PADDING = ("nearest", "grid-constant"), 12
# As in interpolate.cu and resample.cu of kernels/ndimage/.
_MOST_WEIGHTS, _ROWS_PER_THREAD, _LINES_PER_THREAD = 48, 4, 16
_FRACTION_BITS, _SAMPLING_BYTES = 42, 3464
_TALLEST_GRID = 65535
# The elements that a pass between two axes may always take.
_LEAST_SCRATCH = 1 << 22
# Bounds the memory of the coordinates on cpu.
_POINTS_PER_SLAB = 1 << 18


class Affine(NamedTuple):
    """coordinates = offset + matrix @ (indices + bias), summed in that order, as SciPy rounds them.

    With `axes`, the matrix has a row for each of those, and the other axes are passed through.
    """

    shape: Shape
    matrix: Table
    offset: Table
    bias: Table
    axes: tuple[int, ...] | None = None

    def coordinates(self, axes: tuple[int, ...], slab: range) -> Table:
        """On the host, for these axes of the output, and a slab along the first of them."""
        grid = np.ix_(
            np.arange(slab.start, slab.stop), *(np.arange(self.shape[k]) for k in axes[1:])
        )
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


def _on_cpu(
    out: NDArray[Any], c: NDArray[Any], spline: Spline, points: NDArray[Any] | Affine
) -> None:
    def sample(plane: NDArray[Any], coordinates: NDArray[Any]) -> NDArray[Any]:
        shifted = coordinates + np.float64(spline.padding) if spline.padding else coordinates
        options = (out.dtype, spline.order, spline.mode, spline.cval, False)
        return scipys("map_coordinates")(plane, shifted, *options)

    if not isinstance(points, Affine):
        out[...] = sample(c, points)
        return
    axes = points.axes or tuple(range(len(points.shape)))
    # The axes that are passed through go first.
    last = range(-len(axes), 0)
    targets = np.moveaxis(out, axes, last)
    sources = np.moveaxis(c, axes, last) if points.axes else c
    length = points.shape[axes[0]]
    step = max(_POINTS_PER_SLAB // math.prod(points.shape[k] for k in axes[1:]), 1)
    for start in range(0, length, step):
        coordinates = points.coordinates(axes, range(start, min(start + step, length)))
        for plane in np.ndindex(targets.shape[: -len(axes)]):
            targets[*plane, start : start + step] = sample(sources[plane], coordinates)


def _map_fields(offset: NDArray[Any], bias: Table, matrix: NDArray[Any], rows: int) -> bytes:
    """An AffineMap with room for so many coordinates."""
    padded = np.zeros((rows + 2, MOST_DIMS), matrix.dtype)
    padded[0, : len(offset)], padded[1, : len(bias)] = offset, bias
    padded[2 : 2 + len(matrix), : len(bias)] = matrix
    return padded[0, :rows].tobytes() + padded[1:].tobytes()


def _affine_fields(points: Affine, carried: list[int]) -> bytes:
    shape, matrix = points.shape, points.matrix
    fields = integers(0, len(shape)) + for_axes(carried) + for_axes(c_strides(shape[:-1]))
    fields += _map_fields(points.offset, points.bias, matrix, MOST_DIMS)
    with np.errstate(all="ignore"):
        offset = points.offset + matrix @ points.bias
        fits = (abs(offset) + abs(matrix) @ shape < 2.0 ** (62 - _FRACTION_BITS)).all()
    # The rounding of the matrix grows with the indices, and must stay under float32's.
    if not fits or len(matrix) > 3 or sum(shape) > 2 ** (_FRACTION_BITS - 24):
        return fields
    start, steps = (np.rint(a * 2.0**_FRACTION_BITS).astype(np.int64) for a in (offset, matrix))
    return fields + integers(1) + _map_fields(start, np.zeros(len(shape)), steps, 3)


def _patch_width(points: ndarray | Affine) -> int:
    """Where an output's row crosses the input's rows, a squarer warp reads fewer cache lines."""
    crosses_rows = isinstance(points, Affine) and (abs(points.matrix[:-1, -1]) > 0.1).any()
    return 8 if crosses_rows else 32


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
        source = _affine_fields(points, carried)
    else:
        shape = points.shape[1:]
        coordinates = packed(points, np.promote_types(points.dtype, np.float32))
        source = integers(coordinates.itemsize)
    out = empty(shape, dtype, device=c.device)
    # Given points need no shape, and a vector of them is cut into rows.
    columns = 32 if coordinates is not None and len(shape) == 1 else shape[-1]
    rows = -(-out.size // columns)
    fields = spline.fields(c.dtype, dtype) + integers(len(axes), out.size, rows, columns)
    fields += for_axes([c.shape[k] for k in axes]) + for_axes([strides[k] for k in axes]) + source

    width = min(1 << (columns - 1).bit_length(), _patch_width(points) if rows >= 16 else THREADS)
    patches = -(-rows // (_ROWS_PER_THREAD * THREADS // width))
    grid = (-(-columns // width), min(patches, _TALLEST_GRID), -(-patches // _TALLEST_GRID))
    is_common = len(axes) in ((1, 2, 3) if spline.order in (0, 1, 3) else (2,)) and c.size < 2**31
    kernel = f"order{spline.order}_{len(axes)}d" if is_common else "any"
    launch_grid(
        f"interpolate.{kernel}_{spline.suffix}",
        grid,
        (width, THREADS // width),
        (out,),
        (c, coordinates, fields.ljust(_SAMPLING_BYTES, b"\0")),
    )
    return out


def _resample(
    out: ndarray, c: ndarray, spline: Spline, points: Affine, axis: int, first: int
) -> ndarray:
    """Fills `out` along one axis, where it holds the outputs from `first` on."""
    outer, inner = math.prod(c.shape[:axis]), math.prod(c.shape[axis + 1 :])
    fields = spline.fields(c.dtype, out.dtype)
    fields += integers(outer, c.shape[axis], out.shape[axis], inner, first)
    fields += struct.pack("3d", points.offset[axis], points.bias[axis], points.matrix[axis, axis])
    if inner >= 8 * _LINES_PER_THREAD:
        lines = outer * -(-inner // (32 * _LINES_PER_THREAD)) * 32
    else:
        lines = -(-outer // _LINES_PER_THREAD) * inner
    kernel = f"resample.order{spline.order}_{spline.suffix}"
    launch(kernel, lines * out.shape[axis], (out,), (c, fields))
    return out


def _axis_by_axis(c: ndarray, spline: Spline, points: Affine, dtype: np.dtype[Any]) -> ndarray:
    """The axes that shrink most go first, which keeps the arrays in between small.

    Where those would still be large, the output is made in slabs along its first axis.
    """
    c, out = packed(c, spline.work), empty(points.shape, dtype, device=c.device)
    growth = [after / before for after, before in zip(out.shape, c.shape, strict=True)]
    order = sorted(range(c.ndim), key=lambda k: (growth[k], -k))
    slabs = math.ceil(out.size / growth[order[-1]] / max(c.size, _LEAST_SCRATCH))
    if slabs > 1:
        order = [0, *(axis for axis in order if axis)]
    step = -(-len(out) // slabs)
    for first in range(0, len(out), step):
        slab, part = out[first : first + step], c
        for axis in order:
            shape = (*part.shape[:axis], slab.shape[axis], *part.shape[axis + 1 :])
            target = slab if axis == order[-1] else empty(shape, c.dtype, device=c.device)
            part = _resample(target, part, spline, points, axis, 0 if axis else first)
    return out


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
        shape = points.shape if isinstance(points, Affine) else points.shape[1:]
        out = empty(shape, stored, device=c.device)
        call_on_cpu(
            _on_cpu, (out,), (c, spline, points if isinstance(points, Affine) else dense(points))
        )
        return out
    if isinstance(points, Affine) and _separates(c, spline, points, stored):
        return _axis_by_axis(c, spline, points, stored)
    return _pointwise(c, spline, points, axes, stored)
