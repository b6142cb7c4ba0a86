"""Interpolation on a grid, an axis at a time. Each method gives a stencil for each axis."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._lookup import pick, places_among
from gpuarr._core import evaluate, ndarray, where
from gpuarr._math._ufuncs import minimum
from gpuarr.interpolate._basis import basis_at, weighted_sum
from gpuarr.interpolate._slopes import monotone_end, monotone_inner
from gpuarr.interpolate._tables import fetched


class Stencil(NamedTuple):
    """Each point's index along an axis, how far from it to read, and what to make of the values."""

    origin: ndarray
    steps: Sequence[ndarray | int]
    combine: Callable[[list[ndarray]], ndarray]


def _cell(axis: ndarray, x: ndarray) -> tuple[ndarray, ndarray]:
    """The interval that holds x, or the nearest, and how far through it x lies."""
    index = places_among(axis[1:-1], x, "right")
    fraction = (x - pick(axis, index)) / (pick(axis[1:], index) - pick(axis, index))
    # Every corner reads them, and with the corners they would be more than one kernel holds.
    evaluate(index, fraction)
    return index, fraction


def nearest(axis: ndarray, x: ndarray) -> Stencil:
    if len(axis) == 1:
        return Stencil(zeros(x.shape, int, like=x), [0], lambda values: values[0])
    index, fraction = _cell(axis, x)
    return Stencil(index + (fraction > 0.5), [0], lambda values: values[0])


def linear(axis: ndarray, x: ndarray) -> Stencil:
    if len(axis) == 1:
        return nearest(axis, x)
    index, fraction = _cell(axis, x)
    return Stencil(index, [0, 1], functools.partial(weighted_sum, [1 - fraction, fraction]))


def spline(t: ndarray, k: int, x: ndarray, nu: int) -> Stencil:
    first, weights = basis_at(t, k, x.astype(np.float64, copy=False), nu)
    evaluate(first, *weights)
    return Stencil(first, range(k + 1), functools.partial(weighted_sum, weights))


def pchip(axis: ndarray, x: ndarray) -> Stencil:
    index, t = _cell(axis, x)
    last = len(axis) - 1
    steps: list[ndarray | int] = [-minimum(index, 1), 0, 1, minimum(last - index, 2)]
    h0, h1, h2 = (pick(axis, index + b) - pick(axis, index + a) for a, b in pairwise(steps))

    def combine(y: list[ndarray]) -> ndarray:
        m0, m1, m2 = (y[1] - y[0]) / h0, (y[2] - y[1]) / h1, (y[3] - y[2]) / h2
        left = where(index == 0, monotone_end(h1, h2, m1, m2), monotone_inner(h0, h1, m0, m1))
        right = where(
            index == last - 1, monotone_end(h1, h0, m1, m0), monotone_inner(h1, h2, m1, m2)
        )
        return y[1] + h1 * t * (m1 + (1 - t) * ((left - m1) * (1 - t) - (right - m1) * t))

    return Stencil(index, steps, combine)


def _combined(
    stencils: Sequence[Stencil],
    strides: Sequence[int],
    offset: ndarray | int,
    read: Callable[[ndarray | int], ndarray],
) -> ndarray:
    if not stencils:
        return read(offset)
    offsets = (offset + step * strides[0] for step in stencils[0].steps)
    return stencils[0].combine([_combined(stencils[1:], strides[1:], at, read) for at in offsets])


def contracted(table: ndarray, stencils: Sequence[Stencil], dtype: np.dtype[Any]) -> ndarray:
    """Applies the stencils to the table's first axes, the last of them first."""
    origin = weighted_sum(table.strides, (stencil.origin for stencil in stencils))

    def read(offset: ndarray | int) -> ndarray:
        return fetched(table, origin + offset, len(stencils)).astype(dtype, copy=False)

    return _combined(stencils, table.strides, 0, read)
