"""Picks a kernel of kernels/ndimage/interpolate.cu, and its grid, from shapes and the map."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from gpuarr.ndimage._affine import Affine
from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._launching import MOST_DIMS, THREADS, c_strides, for_axes, integers

# These follow the kernels.
_FRACTION_BITS, _FIXED_ROWS = 42, 3
_MOST_WEIGHTS, _ROWS_PER_THREAD, _FIELD_BYTES = 48, 4, 3416
_TALLEST_GRID = 65535
# With more, neighbouring threads do better to take a channel each.
_MOST_CHANNELS = 8


class Plan(NamedTuple):
    kernel: str
    grid: Shape
    block: Shape
    channels: int
    fields: bytes  # of Sampling, from `ndim` on


def _map_fields(points: Affine, in_fixed_point: bool) -> bytes:
    """Those of Sampling, from `map` on."""
    fields = b"".join(for_axes(row, "d") for row in (points.offset, points.bias, *points.matrix))
    # The rounding of the matrix grows with the indices, and must stay under float32's.
    is_short = len(points.matrix) <= _FIXED_ROWS and sum(points.shape) <= 2 ** (_FRACTION_BITS - 24)
    if not (in_fixed_point and is_short):
        return fields
    rows = list(zip(points.offset, points.matrix, strict=True))
    starts = [offset + sum(map(operator.mul, row, points.bias)) for offset, row in rows]
    for start, row in zip(starts, points.matrix, strict=True):
        farthest = abs(start) + sum(map(operator.mul, map(abs, row), points.shape))
        if not farthest < 2 ** (62 - _FRACTION_BITS):
            return fields
    first, *steps = ([round(v * 2**_FRACTION_BITS) for v in r] for r in (starts, *points.matrix))
    fixed = integers(1, *first).ljust(8 * (1 + _FIXED_ROWS + MOST_DIMS), b"\0")
    fields = fields.ljust(8 * MOST_DIMS * (2 + MOST_DIMS), b"\0")
    return fields + fixed + b"".join(map(for_axes, steps))


@functools.lru_cache(maxsize=64)
def pointwise_plan(
    shape: Shape,
    held: Shape,
    lengths: Shape,
    axes: tuple[int, ...],
    points: Affine | int,
    order: int,
    work: np.dtype[Any],
    is_packed: bool,
) -> Plan:
    """For an output of that shape, and coefficients of those lengths, of which a slab is held.

    `points` is the map, or the size in bytes of a given coordinate.
    """
    if len(axes) * (order + 1) > _MOST_WEIGHTS:
        raise ValueError(f"a spline of order {order} has too many taps in {len(axes)} axes")
    is_common = len(axes) in ((1, 2, 3) if order in (0, 1, 3) else (2,))
    is_common &= max(math.prod(held), *lengths) < 2**31
    strides, channels, widest = c_strides(held), 1, 32
    if isinstance(points, Affine):
        last = len(held) - 1
        has_channels = is_common and is_packed and work == np.float64 and len(axes) < 3
        if has_channels and held[last] <= _MOST_CHANNELS and points.ignores(last):
            shape, channels = shape[:-1], shape[-1]
        carried = [0 if k in axes else stride for k, stride in enumerate(strides)]
        source = integers(0, len(shape)) + for_axes(carried) + for_axes(c_strides(shape[:-1]))
        source += _map_fields(points, work == np.float32 and order > 0)
        columns = shape[-1]
        # Where an output's row crosses the input's rows, a squarer warp reads fewer cache lines.
        if any(abs(row[len(shape) - 1]) > 0.1 for row in points.matrix[:-1]):
            widest = 8
    else:
        # Given points need no shape, and a vector of them is cut into rows.
        source, columns = integers(points), 32 if len(shape) == 1 else shape[-1]
    size = math.prod(shape)
    rows = -(-size // columns)
    fields = integers(len(axes), size, rows, columns, channels)
    fields += for_axes([lengths[k] for k in axes]) + for_axes([strides[k] for k in axes]) + source

    width = min(1 << (columns - 1).bit_length(), widest if rows >= 16 else THREADS)
    patches = -(-rows // (_ROWS_PER_THREAD * THREADS // width))
    kernel = f"order{order}_{len(axes)}d" if is_common else "any"
    return Plan(
        f"interpolate.{kernel}_f{8 * work.itemsize}",
        (-(-columns // width), min(patches, _TALLEST_GRID), -(-patches // _TALLEST_GRID)),
        (width, THREADS // width),
        channels,
        fields.ljust(_FIELD_BYTES, b"\0"),
    )
