"""An affine map from an output's indices to coordinates in the input."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr.ndimage._arguments import Shape

Vector = tuple[float, ...]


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

    def ignores(self, axis: int) -> bool:
        """Whether it does the same to each image along the axis."""
        return axis not in self.axes and not any(row[axis] for row in self.matrix)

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
