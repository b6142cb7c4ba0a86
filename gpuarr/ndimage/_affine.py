"""An affine map from an output's indices to coordinates in the input."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._launching import MOST_DIMS, for_axes, integers

Vector = tuple[float, ...]

# As in kernels/ndimage/splines.cuh.
_FRACTION_BITS, _FIXED_ROWS = 42, 3


class Affine(NamedTuple):
    """coordinates = offset + matrix @ (indices + bias), summed in that order, as SciPy rounds them.

    The matrix has a row for each of the input's `axes`. Its other axes are passed through.
    """

    shape: Shape
    axes: tuple[int, ...]
    matrix: tuple[Vector, ...]
    offset: Vector
    bias: Vector

    @classmethod
    def of(
        cls, shape: Shape, axes: Iterable[int], matrix: Any, offset: Iterable[float]
    ) -> "Affine":
        """From a NumPy matrix, with no bias."""
        rows = tuple(map(tuple, matrix.tolist()))
        return cls(shape, tuple(axes), rows, tuple(offset), (0.0,) * len(shape))

    @classmethod
    def scaling(
        cls, shape: Shape, scale: Iterable[float], bias: Iterable[float], offset: float = 0.0
    ) -> "Affine":
        ndim = len(shape)
        rows = [(0.0,) * k + (own,) + (0.0,) * (ndim - 1 - k) for k, own in enumerate(scale)]
        return cls(shape, tuple(range(ndim)), tuple(rows), (offset,) * ndim, tuple(bias))

    def keeps_axes_apart(self, ndim: int) -> bool:
        """For an input of that rank."""
        rows = zip(self.axes, self.matrix, strict=True)
        return len(self.shape) == ndim and not any(
            any(row[:axis]) or any(row[axis + 1 :]) for axis, row in rows
        )

    def maps_a_stack(self) -> bool:
        """Whether it does the same to each image along the first axis."""
        return 0 not in self.axes and not any(row[0] for row in self.matrix)

    def without_still_axes(self, input_shape: Shape) -> "Affine":
        """Passes through the axes that the map leaves as they are, such as colour channels."""
        if len(self.shape) != len(input_shape):
            return self
        moving = [
            (axis, row, offset)
            for axis, row, offset in zip(self.axes, self.matrix, self.offset, strict=True)
            if self.shape[axis] != input_shape[axis]
            or offset != -self.bias[axis]
            or any(entry != (k == axis) for k, entry in enumerate(row))
        ]
        if not moving:
            return self
        axes, matrix, offsets = zip(*moving, strict=True)
        return Affine(self.shape, axes, matrix, offsets, self.bias)

    def coordinates(self, axes: tuple[int, ...], slab: range) -> NDArray[np.float64]:
        """On the host, for these axes of the output, and a slab along the first of them."""
        grid = np.ix_(
            np.arange(slab.start, slab.stop), *(np.arange(self.shape[k]) for k in axes[1:])
        )
        rows = zip(self.matrix, self.offset, strict=True)
        terms = [(i + self.bias[k], k) for i, k in zip(grid, axes, strict=True)]
        return np.array([sum((i * row[k] for i, k in terms), start) for row, start in rows])


@functools.lru_cache(maxsize=32)
def map_fields(points: Affine, in_fixed_point: bool) -> bytes:
    """Those of Sampling in kernels/ndimage/interpolate.cu, from `map` on."""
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
