"""Cuts an image into slabs, for work that would take too much scratch memory at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._scratch import scratch_for, slabs
from gpuarr._core import empty, ndarray
from gpuarr.ndimage._arguments import extended


def slab_axis(shape: Sequence[int], axes: Sequence[int]) -> int:
    """The first of the axes that is not far shorter than the others. Its slabs are the densest."""
    longest = max(shape[axis] for axis in axes)
    return next(axis for axis in axes if 4 * shape[axis] >= longest)


def slice_of(axis: int, rows: range) -> tuple[slice, ...]:
    return (*(slice(None),) * axis, slice(rows.start, rows.stop))


class Margin(NamedTuple):
    """How far a filter reaches along an axis, and whether it wraps round."""

    reach: int = 0
    wraps: bool = False


def is_too_large(x: ndarray, arrays: float, dtype: np.dtype[Any]) -> bool:
    """Whether so many arrays of the shape of x are more scratch than it allows."""
    return arrays * x.size * dtype.itemsize > scratch_for(x)


def filtered_in_slabs(
    x: ndarray,
    filter: Callable[[ndarray], ndarray],
    margins: Sequence[Margin],
    arrays: float,
    dtype: np.dtype[Any],
) -> ndarray:
    """filter(x), which holds so many arrays of the dtype at once, with its result."""
    axis = slab_axis(x.shape, range(x.ndim))
    length, (reach, wraps) = x.shape[axis], margins[axis]
    row_bytes = (arrays * dtype.itemsize + wraps * x.itemsize) * x.size / length
    # Thinner slabs would spend most of their time on their margins.
    thickest = max(int(scratch_for(x) / row_bytes) - 2 * reach, 2 * reach, 1)
    if thickest + 2 * reach >= length:
        return filter(x)
    result = empty(x.shape, dtype, like=x)
    widths = [(reach * (k == axis),) * 2 for k in range(x.ndim)]
    for rows in slabs(length, thickest):
        before = reach if wraps else min(reach, rows.start)
        start = rows.start if wraps else rows.start - before
        source = extended(x, widths, "wrap", 0) if wraps else x
        part = source[slice_of(axis, range(start, start + before + len(rows) + reach))]
        result[slice_of(axis, rows)] = filter(part)[
            slice_of(axis, range(before, before + len(rows)))
        ]
    return result
