"""Evaluates a real array's spline at given points, or at an affine map of an output's indices.

On a GPU, coefficients that would take too much memory are made a slab at a time. Each slab's launch
stores the outputs that lie in it, so the host need not know where the points are.
"""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._lookup import packed
from gpuarr._array._scratch import slabs
from gpuarr._core import call_on_cpu, empty, evaluate, ndarray
from gpuarr._manipulation._gathering import with_length
from gpuarr.ndimage._affine import Affine
from gpuarr.ndimage._arguments import MODES, Shape
from gpuarr.ndimage._launching import (
    EDGES,
    dense,
    launch,
    launch_grid,
    on_gpu,
    scipys,
    type_code,
)
from gpuarr.ndimage._sampling_plans import pointwise_plan
from gpuarr.ndimage._slabs import slab_axis, slice_of
from gpuarr.ndimage._splines import Coefficients, working_dtype

# SciPy's prefilter has no rule for these modes, and extends the array by so many elements first.
_PADDED_MODES, _PADDING = ("nearest", "grid-constant"), 12
# As in kernels/ndimage/resample.cu.
_LINES_PER_THREAD = 16
# Bounds the memory of the coordinates on cpu.
_POINTS_PER_SLAB = 1 << 18


class Spline(NamedTuple):
    order: int
    mode: str
    cval: float
    prefilter: bool

    @property
    def padding(self) -> int:
        return _PADDING if self.prefilter and self.order > 1 and self.mode in _PADDED_MODES else 0

    def fields(self, c: ndarray, out: ndarray, channels: int = 1) -> bytes:
        taps_beyond = "mirror" if self.mode in ("constant", "wrap") else self.mode
        edge = EDGES[taps_beyond.removeprefix("grid-")]
        rules = self.order, MODES.index(self.mode), edge, self.padding, self.cval
        types = type_code(c.dtype), type_code(out.dtype)
        return struct.pack("4qd3q", *rules, *types, channels if out._c_contiguous else 2)

    def coefficients(self, x: ndarray, axes: tuple[int, ...], work: np.dtype[Any]) -> Coefficients:
        order = self.order if self.prefilter else 0
        return Coefficients(x, axes, order, self.mode, work, self.padding, self.cval)


class _Slab(NamedTuple):
    """As in kernels/ndimage/splines.cuh, but `axis` counts among all the array's."""

    axis: int
    held: range
    own: range

    def fields(self, axes: Sequence[int]) -> bytes:
        held, own = self.held, self.own
        return struct.pack(
            "3q2d", axes.index(self.axis), held.start, len(held), own.start, own.stop
        )

    def outputs(self, every: range, length: int, offset: float, bias: float, scale: float) -> range:
        """Those that it may own along its axis. Any may, if coordinates fold back from beyond."""
        low, high = (offset + (index + bias) * scale for index in (0, len(every) - 1))
        if not 0 <= low < high <= length - 1:
            return every
        start, stop = (int((end - low) / scale) for end in (self.own.start, self.own.stop))
        return every[max(start - 1, 0) : max(stop + 2, 0)]


def _whole(length: int = 0) -> bytes:
    return struct.pack("3q16x", -1, 0, length)


def _slabs(c: Coefficients, spline: Spline, axis: int, peak: int, scratch: int) -> Iterator[_Slab]:
    """For work that would hold `peak` bytes with the whole of the axis."""
    length, margin = c.shape[axis], spline.order // 2 + 2
    if c.padding:
        scratch -= 2 * c.reach * math.prod(c.shape) // length * c.x.itemsize
    for own in slabs(length, max(scratch * length // peak - 2 * margin, 2 * margin)):
        held = range(own.start - margin, own.stop + margin)
        if spline.mode != "grid-wrap":
            held = range(max(held.start, 0), min(held.stop, length))
        yield _Slab(axis, held, own)


def _on_cpu(
    out: NDArray[Any], c: NDArray[Any], spline: Spline, points: NDArray[Any] | Affine
) -> None:
    def sample(plane: NDArray[Any], coordinates: NDArray[Any]) -> NDArray[Any]:
        shifted = coordinates + np.float64(spline.padding) if spline.padding else coordinates
        options = (out.dtype, spline.order, spline.mode, spline.cval, False)
        values = scipys("map_coordinates")(plane, shifted, *options)
        return values.view(np.uint8) if out.dtype == np.bool_ else values

    if not isinstance(points, Affine):
        out[...] = sample(c, points)
        return
    has_planes = len(points.axes) < c.ndim
    axes = points.axes if has_planes else tuple(range(out.ndim))
    # The axes that are passed through go first.
    last = range(-len(axes), 0)
    targets = np.moveaxis(out, axes, last)
    sources = np.moveaxis(c, axes, last) if has_planes else c
    length = points.shape[axes[0]]
    step = max(_POINTS_PER_SLAB // math.prod(points.shape[k] for k in axes[1:]), 1)
    for start in range(0, length, step):
        coordinates = points.coordinates(axes, range(start, min(start + step, length)))
        for plane in np.ndindex(targets.shape[: -len(axes)]):
            targets[*plane, start : start + step] = sample(sources[plane], coordinates)


def _pointwise(
    out: ndarray,
    c: ndarray,
    whole: Coefficients,
    spline: Spline,
    points: ndarray | Affine,
    slab: _Slab | None = None,
) -> None:
    coordinates = None if isinstance(points, Affine) else points
    source = points if isinstance(points, Affine) else points.itemsize
    shapes = out.shape, c.shape, whole.shape, whole.axes
    plan = pointwise_plan(*shapes, source, spline.order, whole.dtype, out._c_contiguous)
    fields = spline.fields(c, out, plan.channels) + (slab.fields(whole.axes) if slab else _whole())
    launch_grid(plan.kernel, plan.grid, plan.block, (out,), (c, coordinates, fields + plan.fields))


def _resample(
    out: ndarray,
    c: ndarray,
    spline: Spline,
    points: Affine,
    axis: int,
    length: int,
    slab: _Slab | None,
) -> ndarray:
    """Fills `out` along one axis, where the whole of the coefficients have that length."""
    outer, inner = math.prod(c.shape[:axis]), math.prod(c.shape[axis + 1 :])
    fields = spline.fields(c, out)
    row = points.axes.index(axis)
    line = points.offset[row], points.bias[axis], points.matrix[row][axis]
    covered = range(out.shape[axis])
    if slab and slab.axis == axis:
        fields += slab.fields([axis])
        covered = slab.outputs(covered, length, line[0] + spline.padding, *line[1:])
    else:
        fields += _whole(length)
    sizes = outer, length, out.shape[axis], inner, covered.start, len(covered)
    fields += struct.pack("6q3d", *sizes, *line)
    if inner >= 8 * _LINES_PER_THREAD:
        lines = outer * -(-inner // (32 * _LINES_PER_THREAD)) * 32
    else:
        lines = -(-outer // _LINES_PER_THREAD) * inner
    kernel = f"resample.order{spline.order}_f{8 * c.itemsize}"
    launch(kernel, lines * len(covered), (out,), (c, fields))
    return out


def _peak_of_passes(c: Coefficients, order: Sequence[int], final: Shape) -> int:
    """The most bytes that are held at once, if the axes are resampled in this order."""
    shape = c.shape
    first = math.prod(shape)
    sizes = [first * (c.arrays_at_once > 1), first * (c.arrays_at_once > 0)]
    for axis in order[:-1]:
        shape = with_length(shape, axis, final[axis])
        sizes.append(math.prod(shape))
    return max(map(sum, itertools.pairwise(sizes))) * c.dtype.itemsize


def _axis_by_axis(
    out: ndarray, c: Coefficients, spline: Spline, points: Affine, scratch: int
) -> None:
    """The axes that shrink most go first, which keeps the arrays in between small.

    An axis that is cut into slabs goes last.
    """
    lengths = c.shape
    order = sorted(c.axes, key=lambda k: (out.shape[k] / lengths[k], -k))
    parts: Iterator[_Slab | None] = iter([None])
    if _peak_of_passes(c, order, out.shape) > scratch:
        order.append(order.pop(order.index(slab_axis(lengths, c.axes))))
        # A slab of the input itself may need a copy.
        peak = _peak_of_passes(c, order, out.shape) + c.x.nbytes * (c.arrays_at_once == 0)
        parts = _slabs(c, spline, order[-1], peak, scratch)
    for slab in parts:
        part = c.slab(slab.axis, slab.held) if slab else c.whole()
        evaluate(part)
        for axis in order[:-1]:
            shape = with_length(part.shape, axis, out.shape[axis])
            part = _resample(
                empty(shape, c.dtype, like=out), part, spline, points, axis, lengths[axis], slab
            )
        _resample(out, part, spline, points, order[-1], lengths[order[-1]], slab)
        del part


def _separates(x: ndarray, out: ndarray, spline: Spline, points: Affine) -> bool:
    """Whether a pass for each axis is quicker than all the taps at once, and as exact."""
    # Later passes would round the constant, and linear weights often meet halves exactly.
    rounds_constant = spline.mode == "constant" and abs(spline.cval) > 0
    meets_halves = spline.order == 1 and out.dtype.kind != "f"
    # A thread that resamples one axis shares its taps among several lines.
    few_taps = 2 if len(points.axes) == 1 < x.ndim else 4
    has_many_taps = (spline.order + 1) ** len(points.axes) > few_taps
    return (
        has_many_taps and not (rounds_constant or meets_halves) and points.keeps_axes_apart(x.ndim)
    )


def _on_gpu(
    out: ndarray, c: Coefficients, spline: Spline, points: ndarray | Affine, scratch: int
) -> None:
    x, axes = c.x, c.axes
    peak = c.arrays_at_once * math.prod(c.shape) * c.dtype.itemsize if spline.order > 1 else 0
    if peak > scratch and len(x) > 1 and isinstance(points, Affine) and points.ignores(0):
        # Its images need no margins.
        for group in slabs(len(x), scratch * len(x) // peak):
            own = slice_of(0, group)
            _on_gpu(out[own], c._replace(x=x[own]), spline, points, scratch)
        return None
    if isinstance(points, Affine) and _separates(x, out, spline, points):
        return _axis_by_axis(out, c, spline, points, scratch)
    if peak <= scratch:
        return _pointwise(out, c.whole() if spline.order > 1 else dense(x), c, spline, points)
    for slab in _slabs(c, spline, slab_axis(c.shape, axes), peak, scratch):
        _pointwise(out, c.slab(slab.axis, slab.held), c, spline, points, slab)


def sample(
    out: ndarray, x: ndarray, points: ndarray | Affine, spline: Spline, scratch: int
) -> None:
    """Fills `out`, which is packed, or a part of a packed complex array. Neither is empty."""
    if not isinstance(points, Affine):
        points = packed(points, np.promote_types(points.dtype, np.float32))
    # Where it falls on a sample, a linear spline still takes a NaN from the next.
    elif on_gpu(x) and (spline.prefilter if spline.order > 1 else x.dtype.kind != "f"):
        points = points.without_still_axes(x.shape)
    axes = points.axes if isinstance(points, Affine) else tuple(range(x.ndim))
    c = spline.coefficients(x, axes, working_dtype(x.dtype, out.dtype))
    if on_gpu(x):
        _on_gpu(out, c, spline, points, scratch)
    else:
        call_on_cpu(_on_cpu, (out,), (c.whole() if spline.order > 1 else dense(x), spline, points))
