"""An affine map from an output's indices to coordinates in the input."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._launching import MOST_DIMS, for_axes, integers

Vector = Sequence[float]

# As in kernels/ndimage/splines.cuh.
_FRACTION_BITS, _FIXED_ROWS = 42, 3


class Affine(NamedTuple):
    """coordinates = offset + matrix @ (indices + bias), summed in that order, as SciPy rounds them.

    The matrix has a row for each of the input's `axes`. Its other axes are passed through.
    """

    shape: Shape
    axes: tuple[int, ...]
    matrix: Sequence[Vector]
    offset: Vector
    bias: Vector

    @classmethod
    def scaling(cls, shape: Shape, scale: Vector, bias: Vector, offset: float = 0.0) -> "Affine":
        ndim = len(shape)
        matrix = [[0.0] * k + [own] + [0.0] * (ndim - 1 - k) for k, own in enumerate(scale)]
        return cls(shape, tuple(range(ndim)), matrix, [offset] * ndim, bias)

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

    def fields(self, in_fixed_point: bool) -> bytes:
        """Those of Sampling in kernels/ndimage/interpolate.cu, from `map` on."""
        fields = b"".join(for_axes(row, "d") for row in (self.offset, self.bias, *self.matrix))
        # The rounding of the matrix grows with the indices, and must stay under float32's.
        is_short = len(self.matrix) <= _FIXED_ROWS and sum(self.shape) <= 2 ** (_FRACTION_BITS - 24)
        if not (in_fixed_point and is_short):
            return fields
        rows = list(zip(self.offset, self.matrix, strict=True))
        starts = [offset + sum(map(operator.mul, row, self.bias)) for offset, row in rows]
        for start, row in zip(starts, self.matrix, strict=True):
            farthest = abs(start) + sum(map(operator.mul, map(abs, row), self.shape))
            if not farthest < 2 ** (62 - _FRACTION_BITS):
                return fields
        start, *steps = ([round(v * 2**_FRACTION_BITS) for v in r] for r in (starts, *self.matrix))
        fixed = integers(1, *start).ljust(8 * (1 + _FIXED_ROWS + MOST_DIMS), b"\0")
        fields = fields.ljust(8 * MOST_DIMS * (2 + MOST_DIMS), b"\0")
        return fields + fixed + b"".join(map(for_axes, steps))
